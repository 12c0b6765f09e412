//! Resolves each node of the format's graph, and gathers all that cannot run.

use crate::format::{self, Argument, MAX_NESTING};
use crate::graph::{Action, Control, Graph, Node, Operand};
use crate::operands::Scope;
use crate::symbolic::Operator;
use opforge_runtime::schema::Schema;
use opforge_runtime::{DType, Device, Error, ErrorKind, Op, Result, Value, ensure, error, find};
use std::collections::{BTreeMap, HashSet};

/// Explaining an unknown op searches every name, so the list has to end somewhere.
const MAX_LISTED: usize = 100;
/// A model has no business with files. `from_file` is refused as an unsafe op.
const FORBIDDEN: &str = "aten::save";
/// Decompositions use ops that skip their checks. These take the same arguments and make them.
const CHECKED_FORMS: [(&str, &str); 3] = [
    ("torch.ops.aten._unsafe_index.Tensor", "torch.ops.aten.index.Tensor"),
    ("torch.ops.aten._unsafe_index_put.default", "torch.ops.aten.index_put.default"),
    ("torch.ops.aten._unsafe_view.default", "torch.ops.aten.view.default"),
];

pub struct Compiler {
    device: Device,
    /// The reason, by what it is about.
    unsupported: BTreeMap<String, String>,
    unknown_ops: HashSet<String>,
}

impl Compiler {
    pub fn new(device: Device) -> Compiler {
        Compiler { device, unsupported: BTreeMap::new(), unknown_ops: HashSet::new() }
    }

    /// Notes what is merely unsupported and goes on, so that one error can list it all.
    pub fn tolerate(&mut self, subject: &str, error: Error) -> Result<()> {
        if error.kind() != ErrorKind::NotImplemented {
            return Err(error);
        }
        self.unsupported.entry(subject.to_owned()).or_insert_with(|| error.to_string());
        if self.unsupported.len() < MAX_LISTED { Ok(()) } else { self.finish() }
    }

    pub fn finish(&self) -> Result<()> {
        let lines: String = self.unsupported.values().map(|reason| format!("\n  {reason}")).collect();
        let more = if self.unsupported.len() < MAX_LISTED { "" } else { "\n  and perhaps more" };
        ensure!(lines.is_empty(), NotImplemented, "it needs what is not supported:{lines}{more}");
        Ok(())
    }

    /// Also returns each slot's name.
    pub fn graph<'a>(
        &mut self,
        source: &'a format::Graph,
        depth: usize,
    ) -> Result<(Graph, Vec<Option<&'a str>>)> {
        if depth > MAX_NESTING {
            return Err(format::too_deep());
        }
        let (mut scope, mut nodes) = (Scope::new(self.device), Vec::with_capacity(source.nodes.len()));
        source.inputs.iter().for_each(|input| _ = scope.define(input.name()));
        for each in &source.nodes {
            // It repeats what export saw, which the check of the inputs ensures.
            if each.target == "torch.ops.aten._assert_tensor_metadata.default" {
                continue;
            }
            let mut node = match self.node(each, &scope, depth) {
                Ok(node) => node,
                Err(error) => {
                    let is_unsupported = error.kind() == ErrorKind::NotImplemented;
                    let context = if is_unsupported { each.target.clone() } else { origin(each) };
                    self.tolerate(&each.target, error.context(context))?;
                    scope.define_results(&each.outputs);
                    continue;
                }
            };
            match (passes_on(&node), each.outputs.first().and_then(Argument::name)) {
                (Some(slot), Some(name)) => scope.rename(name, slot),
                _ => {
                    node.results = scope.define_results(&each.outputs);
                    nodes.push(node);
                }
            }
        }
        let outputs = scope.operands(&mut source.outputs.iter())?;
        let mut graph = Graph { inputs: source.inputs.len(), slots: scope.names.len(), nodes, outputs };
        graph.plan_frees();
        Ok((graph, scope.names))
    }

    fn node(&mut self, source: &format::Node, scope: &Scope, depth: usize) -> Result<Node> {
        let (action, operands) = if let Some(name) = source.target.strip_prefix("torch.ops.higher_order.") {
            self.control(name, source, scope, depth)?
        } else if source.target.starts_with("torch.ops.") {
            let (op, schema) = self.op(&source.target)?;
            (Action::Call(op, schema), scope.bind(schema, &source.inputs)?)
        } else {
            let operator =
                Operator::named(&source.target).ok_or_else(|| error!(NotImplemented, "it is not an op"))?;
            (Action::Arithmetic(operator), scope.operands(&mut source.inputs.iter().map(|input| &input.arg))?)
        };
        Ok(Node::new(action, operands, origin(source)))
    }

    fn op(&mut self, target: &str) -> Result<(Op, &'static Schema)> {
        let unknown = || match target.starts_with("torch.ops.aten.") {
            true => error!(NotImplemented, "this libtorch has no such op"),
            false => error!(NotImplemented, "no such op is registered: load its library first, as a plugin"),
        };
        if self.unknown_ops.contains(target) || target.matches('.').count() != 4 {
            return Err(unknown());
        }
        let name =
            CHECKED_FORMS.iter().find(|(unchecked, _)| *unchecked == target).map_or(target, |pair| pair.1);
        let (op, schema) = match exact_op(name) {
            Err(error) if error.kind() == ErrorKind::UnknownOp => {
                self.unknown_ops.insert(target.to_owned());
                return Err(unknown());
            }
            found => found?,
        };
        ensure!(schema.name != FORBIDDEN, NotImplemented, "a model may not open files");
        Ok((op, schema))
    }

    fn control(
        &mut self,
        name: &str,
        node: &format::Node,
        scope: &Scope,
        depth: usize,
    ) -> Result<(Action, Vec<Operand>)> {
        let is_known = ["cond", "while_loop", "map_impl", "wrap_with_set_grad_enabled", "wrap_with_autocast"];
        ensure!(is_known.contains(&name), NotImplemented, "this higher-order op is not implemented");
        let (mut graphs, mut given) = (Vec::new(), Vec::new());
        for input in &node.inputs {
            match &input.arg {
                Argument::AsGraph { graph } => graphs.push(self.graph(graph, depth + 1)?.0),
                other => given.push(scope.operand(other)?),
            }
        }
        use Operand::{Constant, List};
        let (control, settings) = match (name, graphs.len(), &given[..]) {
            ("cond", 2, [_, ..]) => (Control::Cond, 0),
            ("while_loop", 2, _) => (Control::While, 0),
            ("map_impl", 1, [List(_, mapped), ..]) if !mapped.is_empty() => (Control::Map(mapped.len()), 0),
            ("wrap_with_set_grad_enabled", 1, [Constant(Value::Bool(on)), ..]) => (Control::GradMode(*on), 1),
            ("wrap_with_autocast", 1, [_, Constant(dtype), Constant(Value::Bool(on)), _, ..]) => {
                (self.autocast(dtype, *on), 4)
            }
            _ => return Err(error!(Format, "these are not the arguments of {name}")),
        };
        let mut operands = Vec::new();
        for operand in given.into_iter().skip(settings) {
            match operand {
                List(_, items) => operands.extend(items),
                Constant(list) if list.as_arg().items().is_some() => operands.extend(
                    list.as_arg().items().into_iter().flatten().map(|item| Constant(item.to_value())),
                ),
                single => operands.push(single),
            }
        }
        Ok((Action::Control(control, graphs), operands))
    }

    /// As `torch.autocast`, which has a default for each device and is off for a dtype that it cannot cast to.
    fn autocast(&self, dtype: &Value, is_on: bool) -> Control {
        let (device, default) = match self.device {
            Device::Cuda(_) => (self.device, DType::Float16),
            _ => (Device::Cpu, DType::BFloat16),
        };
        let dtype = if let Value::DType(dtype) = dtype { *dtype } else { default };
        Control::Autocast(device, Some(dtype).filter(|dtype| is_on && dtype.size() == 2))
    }
}

/// The one overload that a name spells, if safe code may call it.
pub fn exact_op(name: &str) -> Result<(Op, &'static Schema)> {
    let op = find(name)?;
    let overload = op.overloads().next().ok_or_else(|| error!(UnknownOp, "`{name}` has no overload"))?;
    match overload.hazard() {
        Some(hazard) => Err(error!(NotImplemented, "it is unsafe to call: {hazard}")),
        None => Ok((op, overload.schema())),
    }
}

/// The slot that a node returns untouched, as dropout does outside training.
fn passes_on(node: &Node) -> Option<usize> {
    let is_idle = node.aten_name()?.trim_end_matches('_').ends_with("dropout")
        && node.aten_name() != Some("native_dropout")
        && node.operand(&["train"])?.is_false();
    if let (true, Operand::Slot(slot)) = (is_idle, node.operands.first()?) { Some(*slot) } else { None }
}

/// The node's name, and the innermost line of its stack that is the model's own rather than torch's.
fn origin(node: &format::Node) -> String {
    let first_output = || match node.outputs.first()? {
        Argument::AsTensors(list) => Some(&*list.first()?.name),
        single => single.name(),
    };
    let name = node.name.as_deref().or_else(first_output).unwrap_or(&node.target);
    let frames =
        || node.metadata.stack_trace.iter().flat_map(|trace| trace.rsplit("File \"")).filter_map(frame);
    match frames().find(|(file, ..)| !file.contains("/torch/")).or_else(|| frames().next()) {
        Some((file, line, code)) => format!("node `{name}` ({file}:{line}: `{code}`)"),
        None => format!("node `{name}`"),
    }
}

/// Splits `model.py", line 3, in forward\n    return x`.
fn frame(text: &str) -> Option<(&str, &str, &str)> {
    let (file, rest) = text.split_once("\", line ")?;
    Some((file, rest.split([',', '\n']).next()?, rest.lines().nth(1).unwrap_or_default().trim()))
}
