//! What a model takes and returns, and the check of a call against it.

use crate::codes;
use crate::format::{Argument, Graph, InputSpec, Model, OutputSpec, SymInt};
use crate::names::{self, Leaf};
use crate::shapes::{Shapes, Values};
use opforge_runtime::{Arg, DType, Device, Keywords, Layout, Result, Value, call, error};
use smallvec::SmallVec;
use std::collections::HashMap;
use std::fmt;

/// A model's inputs and outputs. It prints as `opforge run` does.
pub struct Signature {
    inputs: Vec<Port>,
    outputs: Vec<Port>,
    /// One for each input.
    pub(crate) slots: Vec<InputSlot>,
    positions: HashMap<String, usize>,
    shapes: Shapes,
}

/// An input or an output.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Port {
    /// The name, with dots for the levels of tuples and dicts: `batch.ids`.
    pub name: String,
    /// A tensor's dtype, or `None` for anything else.
    pub dtype: Option<DType>,
    /// A tensor's sizes. A dynamic one is `None`.
    pub shape: Vec<Option<i64>>,
    form: String,
}

pub(crate) struct InputSlot {
    pub slot: usize,
    /// Those of a tensor's sizes, or that of an integer.
    variables: Vec<usize>,
    /// The graph's views assume the example's strides.
    pub wants_contiguous: bool,
}

impl Signature {
    /// The inputs, by position. Those that export made constants are not among them.
    pub fn inputs(&self) -> &[Port] {
        &self.inputs
    }

    /// The outputs, by position.
    pub fn outputs(&self) -> &[Port] {
        &self.outputs
    }

    pub(crate) fn new(model: &Model) -> Result<Signature> {
        let (module, mut shapes) = (&model.graph_module, Shapes::default());
        let (graph, specs) = (&module.graph, &module.signature);
        let is_user_input = |slot: &usize| matches!(specs.input_specs[*slot], InputSpec::UserInput(_));
        let is_leaf = |slot: &usize| {
            is_user_input(slot) || matches!(specs.input_specs[*slot], InputSpec::ConstantInput(_))
        };
        let leaves: Vec<_> = (0..graph.inputs.len()).filter(is_leaf).collect();
        let (mut inputs, mut slots) = (Vec::new(), Vec::new());
        for (slot, leaf) in named(&leaves, &graph.inputs, names::of_inputs(module)) {
            // `None`, given for an optional input, has no name.
            let Some(name) = graph.inputs[slot].name().filter(|_| is_user_input(&slot)) else { continue };
            let (meta, Leaf { name: shown, source }) = (graph.tensor_values.get(name), leaf);
            let variables = match meta {
                Some(meta) => Vec::from_iter(meta.sizes.iter().enumerate().map(|(dim, size)| {
                    shapes.add_size(format!("{shown}.shape[{dim}]"), format!("{source}.size()[{dim}]"), size)
                })),
                None => Vec::from_iter(
                    graph.sym_int_values.get(name).map(|n| shapes.add_size(shown.clone(), source, n)),
                ),
            };
            let wants_contiguous =
                meta.is_some_and(|meta| meta.strides.last().and_then(SymInt::fixed) == Some(1));
            slots.push(InputSlot { slot, variables, wants_contiguous });
            inputs.push(Port::new(shown, &graph.inputs[slot], graph, &mut shapes)?);
        }
        shapes.add_constraints(model);
        let returned: Vec<_> =
            (0..graph.outputs.len()).filter(|&at| is_returned(&specs.output_specs[at])).collect();
        let outputs = named(&returned, &graph.outputs, names::of_outputs(module));
        let outputs = outputs.map(|(at, leaf)| Port::new(leaf.name, &graph.outputs[at], graph, &mut shapes));
        let outputs = outputs.collect::<Result<_>>()?;
        let positions =
            inputs.iter().enumerate().map(|(position, port)| (port.name.clone(), position)).collect();
        Ok(Signature { inputs, outputs, slots, positions, shapes })
    }

    /// Checks a call, and puts its inputs in their slots.
    pub(crate) fn bind(
        &self,
        args: &[Arg],
        keywords: Keywords,
        device: Device,
        frame: &mut [Value],
    ) -> Result<()> {
        let given =
            self.check(args, keywords, device).map_err(|reason| error!(Arguments, "{reason}\n{self}"))?;
        for (arg, input) in given.into_iter().zip(&self.slots) {
            frame[input.slot] = match arg {
                Arg::Tensor(tensor)
                    if input.wants_contiguous
                        && !tensor.is_contiguous()
                        && tensor.layout() == Layout::Strided =>
                {
                    call!("contiguous.default", tensor)?
                }
                other => other.to_value(),
            };
        }
        Ok(())
    }

    fn check<'a>(
        &self,
        args: &[Arg<'a>],
        keywords: Keywords<'a>,
        device: Device,
    ) -> Result<SmallVec<Arg<'a>, 8>, String> {
        if args.len() > self.inputs.len() {
            return Err(format!("the model takes {} inputs, not {}", self.inputs.len(), args.len()));
        }
        let mut given = SmallVec::from(args);
        given.resize(self.inputs.len(), Arg::Default);
        for &(name, arg) in keywords {
            let position =
                self.positions.get(name).ok_or_else(|| format!("the model has no input `{name}`"))?;
            if !matches!(std::mem::replace(&mut given[*position], arg), Arg::Default) {
                return Err(format!("the input `{name}` is given twice"));
            }
        }
        let mut values = self.shapes.unknown_values();
        for ((arg, port), input) in given.iter().zip(&self.inputs).zip(&self.slots) {
            port.check(*arg, device, &input.variables, &mut values)
                .map_err(|fault| format!("the input `{}` {fault}", port.name))?;
        }
        self.shapes.check(&mut values).map(|()| given)
    }
}

pub fn is_returned(spec: &OutputSpec) -> bool {
    matches!(spec, OutputSpec::UserOutput(_) | OutputSpec::GradientToParameter(_))
}

/// Pairs each chosen argument with its leaf. If the tree does not fit, the graph's own names serve.
fn named(
    chosen: &[usize],
    arguments: &[Argument],
    leaves: Option<Vec<Leaf>>,
) -> impl Iterator<Item = (usize, Leaf)> {
    let own =
        |&at: &usize| Leaf { name: arguments[at].name().unwrap_or("none").to_owned(), ..Leaf::default() };
    let leaves = leaves.filter(|leaves| leaves.len() == chosen.len());
    chosen.iter().copied().zip(leaves.unwrap_or_else(|| chosen.iter().map(own).collect()))
}

impl Port {
    fn new(name: String, argument: &Argument, graph: &Graph, shapes: &mut Shapes) -> Result<Port> {
        let Some(meta) = argument.name().and_then(|name| graph.tensor_values.get(name)) else {
            let is_int = argument.name().is_some_and(|name| graph.sym_int_values.contains_key(name));
            let form = match argument {
                _ if is_int => "int",
                Argument::AsSymInt(_) => "number",
                Argument::AsNone(_) => "None",
                _ => "constant",
            };
            return Ok(Port { name, dtype: None, shape: Vec::new(), form: form.to_owned() });
        };
        let (dtype, sizes) =
            (codes::dtype(meta.dtype)?, Vec::from_iter(meta.sizes.iter().map(|size| shapes.spell(size))));
        let shape = meta.sizes.iter().map(SymInt::fixed).collect();
        Ok(Port { name, dtype: Some(dtype), shape, form: format!("{dtype}[{}]", sizes.join(", ")) })
    }

    /// Notes the sizes too.
    fn check(
        &self,
        arg: Arg,
        device: Device,
        variables: &[usize],
        values: &mut Values,
    ) -> Result<(), String> {
        match (arg, self.dtype) {
            (Arg::Default, _) => return Err("is missing".to_owned()),
            (Arg::Tensor(tensor), Some(dtype))
                if tensor.dtype() == dtype && tensor.dim() == variables.len() =>
            {
                if tensor.device() != device {
                    return Err(format!("is on {}, and the model is on {device}", tensor.device()));
                }
                (0..).zip(variables).for_each(|(dim, &variable)| values[variable] = tensor.size(dim).ok());
            }
            (Arg::Int(value), None) => variables.iter().for_each(|&variable| values[variable] = Some(value)),
            (Arg::Float(_) | Arg::Bool(_), None) if variables.is_empty() => {}
            (Arg::Tensor(tensor), _) => {
                return Err(format!("is {}{:?}, not {}", tensor.dtype(), tensor.shape(), self.form));
            }
            (other, _) => return Err(format!("is {other}, not {}", self.form)),
        }
        Ok(())
    }
}

/// As in `x: float32[s0, 3]`.
impl fmt::Display for Port {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.name, self.form)
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("inputs:")?;
        self.inputs.iter().try_for_each(|port| write!(f, "\n  {port}"))?;
        self.shapes.conditions().iter().try_for_each(|condition| write!(f, "\n  where {condition}"))?;
        f.write_str("\noutputs:")?;
        self.outputs.iter().try_for_each(|port| write!(f, "\n  {port}"))
    }
}
