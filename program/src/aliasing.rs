//! Which values a graph may write to, directly or through a view.

use crate::graph::{Action, Graph, Node};
use opforge_runtime::schema::Schema;

/// Ops whose result is always new memory, which their gradient does not keep.
const FRESH: [&str; 16] = [
    "linear",
    "addmm",
    "mm",
    "bmm",
    "matmul",
    "conv1d",
    "conv2d",
    "conv3d",
    "convolution",
    "batch_norm",
    "layer_norm",
    "embedding",
    "add",
    "sub",
    "mul",
    "div",
];

pub fn is_fresh(node: &Node) -> bool {
    node.aten_name().is_some_and(|name| FRESH.contains(&name))
}

/// What to assume about whether a result shares memory with an operand.
#[derive(Clone, Copy)]
pub enum Aliases {
    /// It does where the schema says so.
    Declared,
    /// It may unless the op is known not to, since some, such as `type_as`, return an operand without saying so.
    Possible,
}

impl Aliases {
    /// How many leading operands a node's results may share memory with.
    fn count(self, node: &Node) -> usize {
        match (self, &node.action) {
            (_, Action::Arithmetic(_)) => 0,
            _ if is_fresh(node) => 0,
            (_, Action::Call(_, schema)) if returns_alias(schema) && schema.output_count() == 0 => 1,
            (Aliases::Declared, Action::Call(..)) => 0,
            _ => node.operands.len(),
        }
    }

    /// Adds the slots that a node writes to, and then all that share memory with a marked slot made after them.
    pub fn mark_written(self, graph: &Graph, marked: &mut [bool]) {
        for node in graph.nodes.iter().rev() {
            let shared = if node.result_slots().any(|slot| marked[slot]) { self.count(node) } else { 0 };
            let written = self.written_operands(node);
            for (index, operand) in node.operands.iter().enumerate() {
                if index < shared || written.get(index) == Some(&true) {
                    operand.for_each_slot(&mut |slot| marked[slot] = true);
                }
            }
        }
    }

    pub fn written_operands(self, node: &Node) -> Vec<bool> {
        match &node.action {
            Action::Arithmetic(_) => Vec::new(),
            Action::Call(_, schema) => {
                // The normalisations update their running statistics without saying so in their schemas.
                let trains =
                    node.operand(&["training", "use_input_stats"]).is_some_and(|flag| !flag.is_false());
                schema
                    .params
                    .iter()
                    .map(|param| param.written || trains && param.name.starts_with("running_"))
                    .collect()
            }
            Action::Control(_, graphs) => {
                let writes_an_input = |graph: &Graph| {
                    let mut marked = vec![false; graph.slots];
                    self.mark_written(graph, &mut marked);
                    marked[..graph.inputs].contains(&true)
                };
                vec![graphs.iter().any(writes_an_input); node.operands.len()]
            }
        }
    }
}

/// As in `-> Tensor(a)`.
fn returns_alias(schema: &Schema) -> bool {
    schema.to_string().rsplit_once("->").is_some_and(|(_, results)| results.contains("Tensor("))
}
