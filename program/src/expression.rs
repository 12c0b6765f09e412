//! Formulas over sizes. The format spells a size in SymPy's prefix form, and a guard in Python.

use crate::symbolic::Operator;
use opforge_runtime::Scalar;

/// These bound the recursion of everything here.
const MAX_BYTES: usize = 2048;
const MAX_DEPTH: usize = 64;

/// With their precedence. A longer sign comes before its prefix.
#[rustfmt::skip]
const INFIX: [(&str, u8); 15] = [
    ("or", 1), ("and", 2), ("==", 4), ("!=", 4), ("<=", 4), (">=", 4), ("<", 4), (">", 4),
    ("+", 5), ("-", 5), ("**", 8), ("*", 6), ("//", 6), ("/", 6), ("%", 6),
];

pub enum Expression {
    Number(Scalar),
    Variable(usize),
    Apply(Operator, Vec<Expression>),
}

/// Gives the index of a variable: a symbol such as `s3`, or a size such as `L['x'].size()[0]`.
pub type Variables<'a> = &'a mut dyn FnMut(&str) -> Option<usize>;

impl Expression {
    /// `None` for anything but arithmetic on known variables.
    pub fn parse(text: &str, variables: Variables) -> Option<Expression> {
        let mut parser = Parser { rest: (text.len() <= MAX_BYTES).then_some(text)?, variables };
        parser.expression(0, 0).filter(|_| parser.rest.trim().is_empty())
    }

    pub fn evaluate(&self, values: &[Option<i64>]) -> Option<Scalar> {
        match self {
            Expression::Number(number) => Some(*number),
            Expression::Variable(index) => values[*index].map(Scalar::Int),
            Expression::Apply(operator, operands) => {
                let (first, rest) = operands.split_first()?;
                let first = first.evaluate(values)?;
                if rest.is_empty() {
                    return operator.apply(&[first]).ok();
                }
                rest.iter()
                    .try_fold(first, |left, right| operator.apply(&[left, right.evaluate(values)?]).ok())
            }
        }
    }

    /// The variable, its factor and the offset of `a * s + b`, which is the form of a derived dimension.
    pub fn linear(&self) -> Option<(usize, i64, i64)> {
        use Expression::{Apply, Number, Variable};
        match self {
            Variable(index) => Some((*index, 1, 0)),
            Apply(operator, operands) => {
                let ([Number(Scalar::Int(n)), other] | [other, Number(Scalar::Int(n))]) = &operands[..]
                else {
                    return None;
                };
                let (index, factor, offset) = other.linear()?;
                match operator {
                    Operator::Add => Some((index, factor, offset.checked_add(*n)?)),
                    Operator::Mul => Some((index, factor.checked_mul(*n)?, offset.checked_mul(*n)?)),
                    _ => None,
                }
            }
            Number(_) => None,
        }
    }

    pub fn spell(&self, names: &[String]) -> String {
        match self {
            Expression::Number(number) => number.into_arg().to_string(),
            Expression::Variable(index) => names[*index].clone(),
            Expression::Apply(operator, operands) => {
                let (sign, parts) =
                    (operator.sign(), Vec::from_iter(operands.iter().map(|each| each.spell(names))));
                match INFIX.iter().any(|(infix, _)| *infix == sign) {
                    true if parts.len() == 1 => format!("{sign}{}", parts[0]),
                    true => format!("({})", parts.join(&format!(" {sign} "))),
                    false => format!("{sign}({})", parts.join(", ")),
                }
            }
        }
    }
}

struct Parser<'a, 'v> {
    rest: &'a str,
    variables: Variables<'v>,
}

impl<'a> Parser<'a, '_> {
    fn eat(&mut self, token: &str) -> bool {
        self.rest.trim_start().strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn until(&mut self, end: char) -> Option<&'a str> {
        let (before, rest) = self.rest.split_once(end)?;
        self.rest = rest;
        Some(before)
    }

    fn expression(&mut self, weakest: u8, depth: usize) -> Option<Expression> {
        let mut left = (depth < MAX_DEPTH).then(|| self.operand(depth + 1))??;
        let mut has_compared = false;
        while let Some(&(sign, precedence)) =
            INFIX.iter().find(|(sign, _)| self.rest.trim_start().starts_with(sign))
            && precedence >= weakest
        {
            // Python reads `a < b < c` as two tests.
            if precedence == 4 && std::mem::replace(&mut has_compared, true) {
                return None;
            }
            self.eat(sign);
            let right = self.expression(precedence + u8::from(sign != "**"), depth + 1)?;
            left = Expression::Apply(Operator::named(sign)?, vec![left, right]);
        }
        Some(left)
    }

    fn operand(&mut self, depth: usize) -> Option<Expression> {
        for (sign, operator, precedence) in [("-", Operator::Neg, 7), ("not ", Operator::Not, 3)] {
            if self.eat(sign) {
                return Some(Expression::Apply(operator, vec![self.expression(precedence, depth)?]));
            }
        }
        if self.eat("(") {
            return self.expression(0, depth).filter(|_| self.eat(")"));
        }
        if self.eat("Symbol('") {
            let (name, _assumptions) = (self.until('\'')?, self.until(')')?);
            return (self.variables)(name).map(Expression::Variable);
        }
        if self.eat("Integer(") {
            return self.until(')')?.parse().ok().map(|value| Expression::Number(Scalar::Int(value)));
        }
        let word = self.word()?;
        if let Ok(number) = word.parse().map(Scalar::Int).or_else(|_| word.parse().map(Scalar::Float)) {
            return Some(Expression::Number(number));
        }
        if !self.eat("(") {
            return (self.variables)(word).map(Expression::Variable);
        }
        let mut operands = vec![self.expression(0, depth)?];
        while self.eat(",") {
            operands.push(self.expression(0, depth)?);
        }
        self.eat(")").then_some(Expression::Apply(Operator::named(word)?, operands))
    }

    /// A number, or a dotted name with any subscripts and empty calls.
    fn word(&mut self) -> Option<&'a str> {
        let text = self.rest.trim_start();
        self.rest = text;
        loop {
            self.rest = self.rest.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_' || c == '.');
            if self.eat("[") {
                self.until(']')?;
            } else if !self.eat("()") {
                return Some(&text[..text.len() - self.rest.len()]);
            }
        }
    }
}
