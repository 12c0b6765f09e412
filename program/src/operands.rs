//! Turns the format's arguments into operands.

use crate::codes;
use crate::format::Argument;
use crate::graph::{ListOf, Operand};
use opforge_runtime::native::wrapped_number;
use opforge_runtime::schema::{Literal, Param, Schema, Type};
use opforge_runtime::{Complex, Device, Result, Value, ensure, error};
use std::collections::HashMap;

/// The names that one graph has defined so far.
pub struct Scope<'a> {
    slots: HashMap<&'a str, usize>,
    /// By slot.
    pub names: Vec<Option<&'a str>>,
    pub device: Device,
}

impl<'a> Scope<'a> {
    pub fn new(device: Device) -> Scope<'a> {
        Scope { slots: HashMap::new(), names: Vec::new(), device }
    }

    pub fn define(&mut self, name: Option<&'a str>) -> usize {
        let slot = self.names.len();
        self.names.push(name);
        self.slots.extend(name.map(|name| (name, slot)));
        slot
    }

    /// Gives each leaf of a node's outputs a slot.
    pub fn define_results(&mut self, outputs: &'a [Argument]) -> Vec<Option<usize>> {
        let mut results = Vec::new();
        for output in outputs {
            match output {
                Argument::AsTensors(list) => {
                    results.extend(list.iter().map(|each| Some(self.define(Some(&each.name)))))
                }
                single => results.push(single.name().map(|name| self.define(Some(name)))),
            }
        }
        results
    }

    /// Makes `name` another name for a slot.
    pub fn rename(&mut self, name: &'a str, slot: usize) {
        self.slots.insert(name, slot);
    }

    fn slot(&self, name: &str) -> Result<Operand> {
        let slot =
            self.slots.get(name).ok_or_else(|| error!(Format, "`{name}` is used before it is defined"))?;
        Ok(Operand::Slot(*slot))
    }

    pub fn operands(&self, arguments: &mut dyn Iterator<Item = &Argument>) -> Result<Vec<Operand>> {
        arguments.map(|argument| self.operand(argument)).collect()
    }

    pub fn operand(&self, argument: &Argument) -> Result<Operand> {
        use Argument::*;
        Ok(Operand::Constant(match argument {
            AsName(name) => return self.slot(name),
            AsTensor(tensor) => return self.slot(&tensor.name),
            AsSymInt(inner) => return self.operand(inner),
            AsTensors(list) => {
                let items = list.iter().map(|each| self.slot(&each.name));
                return Ok(Operand::List(ListOf::Tensors, items.collect::<Result<_>>()?));
            }
            AsSymInts(list) => return Ok(Operand::List(ListOf::Ints, self.operands(&mut list.iter())?)),
            AsOptionalTensors(list) => {
                return Ok(Operand::List(ListOf::Anything, self.operands(&mut list.iter())?));
            }
            AsNone(_) => Value::None,
            AsInt(value) => Value::Int(*value),
            AsInts(list) => Value::Ints(list.clone()),
            AsIntLists(lists) => Value::List(lists.iter().cloned().map(Value::Ints).collect()),
            AsFloat(value) => Value::Float(value.0),
            AsFloats(list) => Value::Floats(list.iter().map(|each| each.0).collect()),
            AsBool(value) => Value::Bool(*value),
            AsBools(list) => Value::Bools(list.clone()),
            AsString(text) => Value::Str(text.clone()),
            AsStrings(list) => Value::List(list.iter().cloned().map(Value::Str).collect()),
            AsComplex { real, imag } => Value::Complex(Complex::new(real.0, imag.0)),
            AsScalarType(code) => Value::DType(codes::dtype(*code)?),
            AsMemoryFormat(code) => Value::MemoryFormat(codes::memory_format(*code)?),
            AsLayout(code) => Value::Layout(codes::layout(*code)?),
            // The device that the model was exported on stands for the one that it runs on.
            AsDevice { r#type } => Value::Device(if r#type == "meta" { Device::Meta } else { self.device }),
            AsGraph { .. } | AsOperator(_) => {
                return Err(error!(
                    NotImplemented,
                    "an argument is a graph, an operator, a dict or a nested list"
                ));
            }
        }))
    }

    /// Puts named arguments in the schema's order, in the forms that the registry takes fastest.
    pub fn bind(&self, schema: &Schema, given: &[crate::format::NamedArgument]) -> Result<Vec<Operand>> {
        let is_known = |name: &str| schema.params.iter().any(|param| param.name == name);
        if let Some(unknown) = given.iter().find(|each| !is_known(&each.name)) {
            return Err(error!(NotImplemented, "it has no parameter `{}` in this libtorch", unknown.name));
        }
        let makes_from_nothing = schema.params.iter().all(|param| *param.ty.leaf() != Type::Tensor);
        let bind_one = |param: &Param| {
            let argument = given.iter().find(|each| each.name == param.name).map(|each| &each.arg);
            match argument {
                None | Some(Argument::AsNone(_))
                    if makes_from_nothing && *param.ty.leaf() == Type::Device =>
                {
                    Ok(Operand::Constant(Value::Device(self.device)))
                }
                Some(argument) => self.for_param(argument, param),
                None if param.default == Some(Literal::None) => Ok(Operand::Constant(Value::None)),
                None => {
                    ensure!(
                        param.default.is_some(),
                        NotImplemented,
                        "it needs `{}` in this libtorch",
                        param.name
                    );
                    Ok(Operand::Default)
                }
            }
        };
        let mut operands = schema.params.iter().map(bind_one).collect::<Result<Vec<_>>>()?;
        while operands.pop_if(|last| matches!(last, Operand::Default)).is_some() {}
        Ok(operands)
    }

    fn for_param(&self, argument: &Argument, param: &Param) -> Result<Operand> {
        let operand = self.operand(argument)?;
        if *param.ty.required() != Type::Tensor || param.written {
            return Ok(operand);
        }
        let is_number =
            matches!(argument, Argument::AsSymInt(inner) if matches!(**inner, Argument::AsName(_)));
        Ok(match operand {
            Operand::Slot(slot) if is_number => Operand::Number(slot),
            Operand::Constant(value) => Operand::Constant(as_tensor(&value)?),
            other => other,
        })
    }
}

/// A number becomes a tensor that promotes as the number does. Anything else stays.
pub fn as_tensor(value: &Value) -> Result<Value> {
    value
        .as_arg()
        .scalar()
        .map_or_else(|| Ok(value.clone()), |number| wrapped_number(number).map(Value::Tensor))
}
