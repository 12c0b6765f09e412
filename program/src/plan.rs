//! A whole model, made ready for one device: its graph joined to its weights and its signature.

use crate::aliasing::Aliases;
use crate::compile::Compiler;
use crate::execute::Frame;
use crate::format::{self, InputSpec, Model, OutputSpec};
use crate::graph::Graph;
use crate::signature::{Signature, is_returned};
use crate::weights::Weights;
use crate::{Outputs, Profile, optimize};
use opforge_runtime::{Arg, Device, Keywords, Result, Value, call, ensure, error, no_grad};
use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

pub struct Plan {
    pub signature: Signature,
    pub device: Device,
    graph: Graph,
    /// By slot.
    weights: Vec<Value>,
    /// How many leading nodes depend only on constants. The first call runs them, so that loading computes nothing.
    constant_nodes: usize,
    /// The weights and those nodes' results, by slot.
    constants: OnceLock<Vec<Value>>,
    /// For each output of the graph, the input slot that it is copied to, if it is not returned.
    write_backs: Vec<Option<usize>>,
    output_names: Arc<[String]>,
    /// Calls take turns if they change the model's buffers.
    turn: Option<Mutex<()>>,
}

impl Plan {
    pub fn new(json: &str, weights: &Weights, device: Device) -> Result<Plan> {
        let model = format::parse_model(json)?;
        let (source, specs) = (&model.graph_module.graph, &model.graph_module.signature);
        ensure!(
            (specs.input_specs.len(), specs.output_specs.len())
                == (source.inputs.len(), source.outputs.len()),
            Format,
            "its signature does not match its graph"
        );
        let mut compiler = Compiler::new(device);
        let (mut graph, names) = compiler.graph(source, 0)?;
        let mut values = input_values(&model, weights, &mut compiler)?;
        compiler.finish()?;
        values.resize_with(graph.slots, Value::default);
        let (mut signature, write_backs) = (Signature::new(&model)?, write_backs(&model)?);

        let mut is_written = vec![false; graph.slots];
        write_backs.iter().flatten().for_each(|&slot| is_written[slot] = true);
        Aliases::Declared.mark_written(&graph, &mut is_written);
        // A write must reach the caller's tensor, not a copy.
        signature.slots.iter_mut().for_each(|input| input.wants_contiguous &= !is_written[input.slot]);
        let mut is_constant: Vec<_> = values.iter().map(|value| !value.is_none()).collect();
        let has_state =
            is_constant.iter().zip(&is_written).any(|(&is_weight, &is_written)| is_weight && is_written);

        let metas: Vec<_> = names.iter().map(|name| source.tensor_values.get((*name)?)).collect();
        // Weights may share memory, so a model that writes to one has no constants.
        if has_state {
            is_constant.fill(false);
        }
        let constant_nodes = optimize::hoist_constants(&mut graph, &metas, &mut is_constant, is_written);
        optimize::reuse_buffers(&mut graph, &metas, &is_constant);
        if device == Device::Cpu && std::env::var_os("OPFORGE_KERNELS").is_none_or(|value| value != "0") {
            optimize::add_shortcuts(&mut graph, &metas, &is_constant, constant_nodes)?;
        }
        graph.plan_frees();
        Ok(Plan {
            output_names: signature.outputs().iter().map(|port| port.name.clone()).collect(),
            signature,
            device,
            graph,
            weights: values,
            constant_nodes,
            constants: OnceLock::new(),
            write_backs,
            turn: has_state.then(Mutex::default),
        })
    }

    pub fn run(&self, args: &[Arg], keywords: Keywords, profile: Option<&mut Profile>) -> Result<Outputs> {
        let mut values = vec![Value::None; self.graph.slots];
        self.signature.bind(args, keywords, self.device, &mut values)?;
        let _turn = self.turn.as_ref().map(|turn| turn.lock().unwrap_or_else(PoisonError::into_inner));
        let mut frame = Frame { values, shared: self.constants()? };
        // Nodes free the inputs, and some must be written afterwards.
        let targets: Vec<_> =
            self.write_backs.iter().flatten().map(|&slot| frame.get(slot).clone()).collect();
        frame.run(&self.graph.nodes[self.constant_nodes..], profile)?;
        let (mut targets, mut values) = (targets.iter(), Vec::with_capacity(self.output_names.len()));
        for (output, write_back) in self.graph.outputs.iter().zip(&self.write_backs) {
            let value = frame.evaluate(output)?;
            match write_back.and_then(|_| targets.next()) {
                Some(target) => drop(no_grad(|| call!("copy_.default", target, value))?),
                None => values.push(value),
            }
        }
        Ok(Outputs { names: self.output_names.clone(), values })
    }

    fn constants(&self) -> Result<&[Value]> {
        if let Some(constants) = self.constants.get() {
            return Ok(constants);
        }
        let mut frame = Frame { values: self.weights.clone(), shared: &[] };
        frame.run(&self.graph.nodes[..self.constant_nodes], None)?;
        Ok(self.constants.get_or_init(|| frame.values))
    }
}

/// The weight of each input of the graph that has one.
fn input_values(model: &Model, weights: &Weights, compiler: &mut Compiler) -> Result<Vec<Value>> {
    let value_of = |spec: &InputSpec| {
        let (subject, value) = match spec {
            InputSpec::Parameter(each) | InputSpec::Buffer(each) | InputSpec::TensorConstant(each) => {
                (&*each.name, weights.get(&each.name).map(Value::Tensor))
            }
            InputSpec::UserInput(_) | InputSpec::ConstantInput(_) => return Ok(Value::None),
            InputSpec::CustomObj(_) => {
                ("objects", Err(error!(NotImplemented, "script objects, which are pickles")))
            }
            InputSpec::Token(_) => ("tokens", Err(error!(NotImplemented, "effect tokens"))),
        };
        value.or_else(|error| compiler.tolerate(subject, error).map(|()| Value::None))
    };
    model.graph_module.signature.input_specs.iter().map(value_of).collect()
}

fn write_backs(model: &Model) -> Result<Vec<Option<usize>>> {
    let (module, mut slots) = (&model.graph_module, HashMap::new());
    for (slot, (spec, input)) in module.signature.input_specs.iter().zip(&module.graph.inputs).enumerate() {
        match spec {
            InputSpec::Parameter(each) | InputSpec::Buffer(each) | InputSpec::TensorConstant(each) => {
                slots.insert((true, Some(&*each.name)), slot)
            }
            _ => slots.insert((false, input.name()), slot),
        };
    }
    let target = |spec: &OutputSpec| {
        let key = match spec {
            _ if is_returned(spec) => return Ok(None),
            OutputSpec::BufferMutation(each) => (true, Some(&*each.name)),
            OutputSpec::UserInputMutation(each) => (false, Some(&*each.name)),
            _ => return Err(error!(NotImplemented, "it returns an effect token")),
        };
        let slot = slots
            .get(&key)
            .ok_or_else(|| error!(Format, "it writes to `{}`, which it lacks", key.1.unwrap_or("")));
        slot.map(|slot| Some(*slot))
    };
    module.signature.output_specs.iter().map(target).collect()
}
