//! A graph that is ready to run: every op is resolved, and every name is the index of a slot.

use crate::onednn::Shortcut;
use crate::symbolic::Operator;
use opforge_runtime::schema::Schema;
use opforge_runtime::{DType, Device, Op, Value};

#[derive(Default)]
pub struct Graph {
    /// The inputs have the first slots.
    pub inputs: usize,
    pub slots: usize,
    pub nodes: Vec<Node>,
    pub outputs: Vec<Operand>,
}

pub struct Node {
    pub action: Action,
    /// For an op, one for each parameter of its schema, up to the last that is given.
    pub operands: Vec<Operand>,
    /// A quicker way to the same result, which is tried first.
    pub shortcut: Option<Box<Shortcut>>,
    /// Where each leaf of the result goes.
    pub results: Vec<Option<usize>>,
    /// The slots that no later node needs.
    pub frees: Vec<usize>,
    /// The node's name and its Python source line.
    pub origin: String,
}

pub enum Action {
    Call(Op, &'static Schema),
    Arithmetic(Operator),
    /// Runs subgraphs on the operands.
    Control(Control, Vec<Graph>),
}

#[derive(Clone, Copy)]
pub enum Control {
    /// The first operand picks one of two graphs.
    Cond,
    /// The graphs are the test and the body, whose results replace the first operands.
    While,
    /// Runs on each row of this many operands, and stacks the results.
    Map(usize),
    GradMode(bool),
    Autocast(Device, Option<DType>),
}

pub enum Operand {
    Default,
    Constant(Value),
    Slot(usize),
    /// A number in a slot, for a parameter that takes a tensor.
    Number(usize),
    List(ListOf, Vec<Operand>),
}

#[derive(Clone, Copy)]
pub enum ListOf {
    Ints,
    Tensors,
    Anything,
}

impl Operand {
    pub fn for_each_slot(&self, visit: &mut dyn FnMut(usize)) {
        match self {
            Operand::Slot(slot) | Operand::Number(slot) => visit(*slot),
            Operand::List(_, items) => items.iter().for_each(|item| item.for_each_slot(visit)),
            Operand::Default | Operand::Constant(_) => {}
        }
    }

    pub fn is_false(&self) -> bool {
        matches!(self, Operand::Constant(Value::Bool(false)))
    }
}

impl Node {
    pub fn new(action: Action, operands: Vec<Operand>, origin: String) -> Node {
        Node { action, operands, shortcut: None, results: Vec::new(), frees: Vec::new(), origin }
    }

    pub fn for_each_input(&self, visit: &mut dyn FnMut(usize)) {
        self.operands.iter().for_each(|operand| operand.for_each_slot(visit));
    }

    pub fn result_slots(&self) -> impl Iterator<Item = usize> {
        self.results.iter().flatten().copied()
    }

    /// The name of its op without the overload, if that is one of ATen's.
    pub fn aten_name(&self) -> Option<&'static str> {
        if let Action::Call(_, schema) = self.action { schema.name.strip_prefix("aten::") } else { None }
    }

    /// The operand for the first parameter that has one of these names.
    pub fn operand(&self, names: &[&str]) -> Option<&Operand> {
        let Action::Call(_, schema) = self.action else { return None };
        let index = schema.params.iter().position(|param| names.contains(&&*param.name))?;
        Some(self.operands.get(index).unwrap_or(&Operand::Default))
    }
}

impl Graph {
    /// Has each value freed by the last node that uses it.
    pub fn plan_frees(&mut self) {
        let mut is_needed = vec![false; self.slots];
        self.outputs.iter().for_each(|output| output.for_each_slot(&mut |slot| is_needed[slot] = true));
        for node in self.nodes.iter_mut().rev() {
            let mut frees = Vec::new();
            let mut visit = |slot: usize| {
                if !std::mem::replace(&mut is_needed[slot], true) {
                    frees.push(slot);
                }
            };
            node.result_slots().for_each(&mut visit);
            node.for_each_input(&mut visit);
            node.frees = frees;
        }
    }
}
