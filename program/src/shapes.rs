//! The rules that the inputs' sizes must keep: fixed sizes, shared symbols, ranges and guards.

use crate::expression::Expression;
use crate::format::{Model, SymInt};
use crate::symbolic::is_true;
use opforge_runtime::Scalar;
use smallvec::SmallVec;
use std::collections::HashMap;

/// A variable is one size of one input, or a symbol. A call's values for them are by index.
pub type Values = SmallVec<Option<i64>, 16>;

#[derive(Default)]
pub struct Shapes {
    names: Vec<String>,
    indices: HashMap<String, usize>,
    /// What a size must equal.
    formulas: Vec<(usize, Expression)>,
    ranges: Vec<(usize, i64, i64)>,
    guards: Vec<Expression>,
}

impl Shapes {
    fn symbol(&mut self, name: &str) -> usize {
        *self.indices.entry(name.to_owned()).or_insert_with(|| {
            self.names.push(name.to_owned());
            self.names.len() - 1
        })
    }

    /// A formula that cannot be read allows anything.
    fn formula(&mut self, size: &SymInt) -> Option<Expression> {
        match size {
            SymInt::AsInt(value) => Some(Expression::Number(Scalar::Int(*value))),
            SymInt::AsExpr { expr_str } => Expression::parse(expr_str, &mut |name| Some(self.symbol(name))),
        }
    }

    pub fn spell(&mut self, size: &SymInt) -> String {
        self.formula(size).map_or_else(|| "?".to_owned(), |formula| formula.spell(&self.names))
    }

    /// Adds a size of an input, which guards know as `source`, and returns its variable.
    pub fn add_size(&mut self, name: String, source: String, size: &SymInt) -> usize {
        let variable = self.names.len();
        self.names.push(name);
        self.indices.insert(source, variable);
        let formula = self.formula(size);
        self.formulas.extend(formula.map(|formula| (variable, formula)));
        variable
    }

    /// Adds what the model asks of the variables so far. A guard on anything but sizes is left out.
    pub fn add_constraints(&mut self, model: &Model) {
        for (name, range) in &model.range_constraints {
            // Export claims a minimum of 2 for every dynamic size, yet smaller ones give right results.
            let least = range.min_val.filter(|&least| least > 2).unwrap_or(i64::MIN);
            let most = range.max_val.unwrap_or(i64::MAX);
            self.ranges.extend(self.indices.get(name).map(|&variable| (variable, least, most)));
        }
        self.ranges.retain(|&(_, least, most)| (least, most) != (i64::MIN, i64::MAX));
        self.ranges.sort_unstable();
        let parse = |guard: &String| Expression::parse(guard, &mut |name| self.indices.get(name).copied());
        self.guards = model.guards_code.iter().filter_map(parse).collect();
    }

    pub fn unknown_values(&self) -> Values {
        std::iter::repeat_n(None, self.names.len()).collect()
    }

    /// Finds the symbols from the sizes, and says which rule is broken.
    pub fn check(&self, values: &mut Values) -> Result<(), String> {
        for (size, formula) in &self.formulas {
            if let Some((symbol, factor, offset)) =
                formula.linear().filter(|(symbol, ..)| values[*symbol].is_none())
            {
                values[symbol] = values[*size].and_then(|size| size.checked_sub(offset)?.checked_div(factor));
            }
        }
        for (size, formula) in &self.formulas {
            if let (Some(given), Some(Scalar::Int(needed))) = (values[*size], formula.evaluate(values))
                && given != needed
            {
                let (name, formula) = (&self.names[*size], formula.spell(&self.names));
                let value =
                    if formula == needed.to_string() { String::new() } else { format!(" = {needed}") };
                return Err(format!("{name} is {given}, not {formula}{value}"));
            }
        }
        for &(symbol, least, most) in &self.ranges {
            if let Some(value) = values[symbol].filter(|value| !(least..=most).contains(value)) {
                let range = self.spell_range(symbol, least, most);
                return Err(format!("{} is {value}, and the model needs {range}", self.names[symbol]));
            }
        }
        match self.guards.iter().find(|guard| guard.evaluate(values).is_some_and(|holds| !is_true(holds))) {
            Some(guard) => Err(format!("the model was exported for {}", guard.spell(&self.names))),
            None => Ok(()),
        }
    }

    fn spell_range(&self, symbol: usize, least: i64, most: i64) -> String {
        let least = if least == i64::MIN { String::new() } else { format!("{least} <= ") };
        let most = if most == i64::MAX { String::new() } else { format!(" <= {most}") };
        format!("{least}{}{most}", self.names[symbol])
    }

    pub fn conditions(&self) -> Vec<String> {
        let ranges = self.ranges.iter().map(|&(symbol, least, most)| self.spell_range(symbol, least, most));
        ranges.chain(self.guards.iter().map(|guard| guard.spell(&self.names))).collect()
    }
}
