//! Saves work that is plainly not needed, and changes no result.

use crate::aliasing::{Aliases, is_fresh};
use crate::compile::exact_op;
use crate::format::TensorMeta;
use crate::graph::{Action, Graph, Node, Operand};

/// A larger result is not kept, or dequantizing a model's weights would multiply its memory.
const MAX_FOLDED_ELEMENTS: i64 = 1 << 22;
/// An op with one of these in its name, or in a parameter's, may give another result each time.
const UNREPEATABLE: [&str; 6] = ["rand", "empty", "dropout", "generator", "train", "bernoulli"];
/// Pointwise ops whose in-place form has the same overloads and parameters.
const IN_PLACE: [&str; 10] =
    ["relu", "gelu", "silu", "tanh", "sigmoid", "hardtanh", "add", "sub", "mul", "div"];

/// Moves the nodes that depend only on constants to the front, and returns their count.
///
/// `is_constant` starts with the weights. `is_exposed` starts with what is written outside the graph.
pub fn hoist_constants(
    graph: &mut Graph,
    metas: &[Option<&TensorMeta>],
    is_constant: &mut [bool],
    mut is_exposed: Vec<bool>,
) -> usize {
    // A value that a call writes to or hands out must be made anew by each call.
    graph.outputs.iter().for_each(|output| output.for_each_slot(&mut |slot| is_exposed[slot] = true));
    Aliases::Possible.mark_written(graph, &mut is_exposed);
    let is_small = |slot: usize| {
        let mut sizes = metas[slot].iter().flat_map(|meta| &meta.sizes);
        sizes
            .try_fold(1i64, |count, size| count.checked_mul(size.fixed()?))
            .is_some_and(|n| n <= MAX_FOLDED_ELEMENTS)
    };
    let (mut hoisted, rest): (Vec<_>, Vec<_>) =
        std::mem::take(&mut graph.nodes).into_iter().partition(|node| {
            let mut folds =
                is_repeatable(node) && node.result_slots().all(|slot| !is_exposed[slot] && is_small(slot));
            node.for_each_input(&mut |slot| folds &= is_constant[slot] && !is_exposed[slot]);
            node.result_slots().for_each(|slot| is_constant[slot] = folds);
            folds
        });
    let count = hoisted.len();
    hoisted.extend(rest);
    graph.nodes = hoisted;
    count
}

fn is_repeatable(node: &Node) -> bool {
    let (Action::Call(_, schema), Some(name)) = (&node.action, node.aten_name()) else { return false };
    let mut names = schema.params.iter().map(|param| &*param.name).chain([name]);
    !node.results.is_empty() && !names.any(|name| UNREPEATABLE.iter().any(|part| name.contains(part)))
}

/// Lets a pointwise op write over an operand that was made for it alone, and has the form of its result.
pub fn reuse_buffers(graph: &mut Graph, metas: &[Option<&TensorMeta>], is_constant: &[bool]) {
    let (mut uses, mut is_spare) = (vec![0usize; graph.slots], vec![false; graph.slots]);
    graph.nodes.iter().for_each(|node| node.for_each_input(&mut |slot| uses[slot] += 1));
    graph.outputs.iter().for_each(|output| output.for_each_slot(&mut |slot| uses[slot] += 1));
    for node in &mut graph.nodes {
        let (&[Some(result)], Action::Call(_, schema)) = (&node.results[..], &node.action) else { continue };
        is_spare[result] = is_fresh(node) && uses[result] == 1 && !is_constant[result];
        if let Some(&Operand::Slot(slot)) = node.operands.first()
            && is_spare[slot]
            && metas[slot].is_some()
            && metas[slot] == metas[result]
            && let Some(name) = node.aten_name().filter(|name| IN_PLACE.contains(name))
            && ["", "Tensor", "Scalar"].contains(&&*schema.overload)
        {
            let overload = if schema.overload.is_empty() { "default" } else { &schema.overload };
            if let Ok((op, schema)) = exact_op(&format!("{name}_.{overload}")) {
                node.action = Action::Call(op, schema);
            }
        }
    }
}
