//! Walks a graph.

use crate::graph::{Action, Control, Graph, ListOf, Node, Operand};
use crate::onednn::Shortcut;
use crate::operands::as_tensor;
use crate::profile::Profile;
use crate::symbolic::is_true;
use opforge_runtime::{
    Arg, Op, Result, Scalar, Tensor, Value, autocast, call, enable_grad, ensure, error, no_grad,
};
use smallvec::SmallVec;
use std::time::Instant;

/// The values of one run of one graph.
pub struct Frame<'a> {
    pub values: Vec<Value>,
    /// What every run has in common, by slot. It is read where `values` has nothing, so runs touch no shared count.
    pub shared: &'a [Value],
}

impl Frame<'_> {
    pub fn run(&mut self, nodes: &[Node], mut profile: Option<&mut Profile>) -> Result<()> {
        for node in nodes {
            self.step(node, profile.as_deref_mut()).map_err(|error| error.context(&node.origin))?;
            node.frees.iter().for_each(|&slot| self.values[slot] = Value::None);
        }
        Ok(())
    }

    pub fn get(&self, slot: usize) -> &Value {
        match &self.values[slot] {
            Value::None => self.shared.get(slot).unwrap_or(&Value::None),
            own => own,
        }
    }

    pub fn evaluate_all(&self, operands: &[Operand]) -> Result<Vec<Value>> {
        operands.iter().map(|operand| self.evaluate(operand)).collect()
    }

    pub fn evaluate(&self, operand: &Operand) -> Result<Value> {
        match operand {
            Operand::Default => Ok(Value::None),
            Operand::Constant(value) => Ok(value.clone()),
            Operand::Slot(slot) => Ok(self.get(*slot).clone()),
            Operand::Number(slot) => as_tensor(self.get(*slot)),
            Operand::List(kind, items) => {
                let list = Value::List(self.evaluate_all(items)?);
                match kind {
                    ListOf::Ints => list.extract().map(Value::Ints),
                    ListOf::Tensors => list.extract().map(Value::Tensors),
                    ListOf::Anything => Ok(list),
                }
            }
        }
    }

    fn step(&mut self, node: &Node, profile: Option<&mut Profile>) -> Result<()> {
        let result = match (&node.action, profile) {
            (Action::Call(op, _), None) => self.call(*op, node)?,
            (Action::Call(op, schema), Some(profile)) => {
                let start = Instant::now();
                let result = self.call(*op, node)?;
                profile.add(schema, start.elapsed());
                result
            }
            (Action::Arithmetic(operator), _) => {
                let numbers = node.operands.iter().map(|operand| number(&self.evaluate(operand)?));
                operator.apply(&numbers.collect::<Result<Vec<_>>>()?)?.into_arg().to_value()
            }
            (Action::Control(control, graphs), profile) => {
                Value::List(control.run(graphs, self.evaluate_all(&node.operands)?, profile)?)
            }
        };
        if !node.results.is_empty() {
            let (mut count, expected) = (0, node.results.len());
            self.store(result, &node.results, &mut count);
            ensure!(count == expected, Runtime, "it gave {count} results, and was exported with {expected}");
        }
        Ok(())
    }

    fn call(&self, op: Op, node: &Node) -> Result<Value> {
        if let Some(result) = node.shortcut.as_deref().and_then(|shortcut| self.take(shortcut)) {
            return Ok(result);
        }
        let (operands, mut made) = (&node.operands, SmallVec::<Value, 4>::new());
        for operand in operands.iter().filter(|each| matches!(each, Operand::Number(_) | Operand::List(..))) {
            made.push(self.evaluate(operand)?);
        }
        let (mut made, mut args) = (made.iter(), SmallVec::<Arg, 12>::new());
        args.extend(operands.iter().map(|operand| match operand {
            Operand::Default => Arg::Default,
            Operand::Constant(value) => value.as_arg(),
            Operand::Slot(slot) => self.get(*slot).as_arg(),
            Operand::Number(_) | Operand::List(..) => made.next().map_or(Arg::None, Value::as_arg),
        }));
        op.call_with(&args, &[])
    }

    fn take(&self, shortcut: &Shortcut) -> Option<Value> {
        let tensor =
            |&slot: &usize| if let Value::Tensor(tensor) = self.get(slot) { Some(tensor) } else { None };
        shortcut.call(&shortcut.slots.iter().map(tensor).collect::<Option<Vec<_>>>()?)
    }

    fn store(&mut self, result: Value, slots: &[Option<usize>], count: &mut usize) {
        match result {
            Value::List(items) => items.into_iter().for_each(|item| self.store(item, slots, count)),
            Value::Tensors(items) => items.into_iter().for_each(|item| self.store(item.into(), slots, count)),
            leaf => {
                if let Some(&Some(slot)) = slots.get(*count) {
                    self.values[slot] = leaf;
                }
                *count += 1;
            }
        }
    }
}

fn number(value: &Value) -> Result<Scalar> {
    match value {
        Value::Tensor(tensor) => tensor.scalar(),
        other => other.as_arg().scalar().ok_or_else(|| error!(Type, "{other} is not a number")),
    }
}

impl Graph {
    fn call(&self, mut values: Vec<Value>, profile: Option<&mut Profile>) -> Result<Vec<Value>> {
        let (given, expected) = (values.len(), self.inputs);
        ensure!(given == expected, Format, "a subgraph takes {expected} inputs, and is given {given}");
        values.resize_with(self.slots, Value::default);
        let mut frame = Frame { values, shared: &[] };
        frame.run(&self.nodes, profile)?;
        frame.evaluate_all(&self.outputs)
    }
}

impl Control {
    /// Loading has checked the number of graphs, and that `Cond` and `Map` have the operands that they index.
    fn run(
        self,
        graphs: &[Graph],
        mut values: Vec<Value>,
        mut profile: Option<&mut Profile>,
    ) -> Result<Vec<Value>> {
        let holds = |test: Option<&Value>| number(test.unwrap_or(&Value::None)).map(is_true);
        match self {
            Control::Cond => {
                let branch = usize::from(!holds(values.first())?);
                graphs[branch].call(values.split_off(1), profile)
            }
            Control::GradMode(true) => enable_grad(|| graphs[0].call(values, profile)),
            Control::GradMode(false) => no_grad(|| graphs[0].call(values, profile)),
            Control::Autocast(device, dtype) => autocast(device, dtype, || graphs[0].call(values, profile)),
            Control::While => {
                while holds(graphs[0].call(values.clone(), profile.as_deref_mut())?.first())? {
                    let carried = graphs[1].call(values.clone(), profile.as_deref_mut())?;
                    values.iter_mut().zip(carried).for_each(|(value, next)| *value = next);
                }
                values.truncate(graphs[1].outputs.len());
                Ok(values)
            }
            Control::Map(mapped) => {
                let mut columns = vec![Vec::new(); graphs[0].outputs.len()];
                for row in 0..values[0].clone().into_tensor()?.size(0)? {
                    let mut inputs = values.clone();
                    for input in &mut inputs[..mapped] {
                        *input = call!("select.int", *input, 0, row)?;
                    }
                    for (column, result) in
                        columns.iter_mut().zip(graphs[0].call(inputs, profile.as_deref_mut())?)
                    {
                        column.push(result.into_tensor()?);
                    }
                }
                columns.iter().map(|column| Tensor::stack(column, 0).map(Value::Tensor)).collect()
            }
        }
    }
}
