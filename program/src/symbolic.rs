//! Arithmetic on sizes, with Python's semantics. An integer that leaves 64 bits is an error.

use opforge_runtime::{Result, Scalar, error};

#[derive(Clone, Copy, Debug, PartialEq)]
#[rustfmt::skip]
pub enum Operator {
    Add, Sub, Mul, FloorDiv, TrueDiv, Mod, Pow, And, Or, ShiftLeft, ShiftRight, Max, Min,
    Eq, Ne, Lt, Le, Gt, Ge, Neg, Pos, Not, Trunc, Floor, Ceil, Float, Sqrt, IfElse,
}

use Operator::*;

/// Each operator's spellings: as a node's target, in a guard's Python, and in a size's SymPy. The first match wins.
const SPELLINGS: [(Operator, &[&str]); 28] = [
    (Add, &["_operator.add", "+", "Add"]),
    (Sub, &["_operator.sub", "-"]),
    (Mul, &["_operator.mul", "*", "Mul"]),
    (FloorDiv, &["_operator.floordiv", "//", "FloorDiv"]),
    (TrueDiv, &["_operator.truediv", "/"]),
    (Mod, &["_operator.mod", "%", "Mod", "PythonMod"]),
    (Pow, &["_operator.pow", "**", "Pow"]),
    (And, &["_operator.and_", "and"]),
    (Or, &["_operator.or_", "or"]),
    (ShiftLeft, &["_operator.lshift"]),
    (ShiftRight, &["_operator.rshift"]),
    (Max, &["torch.sym_max", "max", "Max"]),
    (Min, &["torch.sym_min", "min", "Min"]),
    (Eq, &["_operator.eq", "=="]),
    (Ne, &["_operator.ne", "!="]),
    (Lt, &["_operator.lt", "<"]),
    (Le, &["_operator.le", "<="]),
    (Gt, &["_operator.gt", ">"]),
    (Ge, &["_operator.ge", ">="]),
    (Neg, &["_operator.neg", "-"]),
    (Pos, &["_operator.pos", "Integer"]),
    (Not, &["torch.sym_not", "not"]),
    (Trunc, &["math.trunc", "torch.sym_int", "int"]),
    (Floor, &["math.floor"]),
    (Ceil, &["math.ceil"]),
    (Float, &["torch.sym_float", "float"]),
    (Sqrt, &["torch._sym_sqrt", "torch.sym_sqrt", "math.sqrt"]),
    (IfElse, &["torch.sym_ite"]),
];

impl Operator {
    pub fn named(name: &str) -> Option<Operator> {
        SPELLINGS.iter().find(|(_, spellings)| spellings.contains(&name)).map(|(operator, _)| *operator)
    }

    /// Its spelling in Python source.
    pub fn sign(self) -> &'static str {
        let spellings =
            SPELLINGS.iter().find(|(operator, _)| *operator == self).map_or(&[][..], |found| found.1);
        spellings.get(1).or(spellings.first()).unwrap_or(&"?")
    }

    pub fn apply(self, numbers: &[Scalar]) -> Result<Scalar> {
        match (self, numbers) {
            (IfElse, &[test, yes, no]) => Some(if is_true(test) { yes } else { no }),
            (_, &[only]) => self.unary(only),
            (And, &[Scalar::Bool(a), Scalar::Bool(b)]) => Some(Scalar::Bool(a & b)),
            (Or, &[Scalar::Bool(a), Scalar::Bool(b)]) => Some(Scalar::Bool(a | b)),
            (_, &[a, b]) => match (integer(a), integer(b)) {
                (Some(a), Some(b)) => self.compare(a, b).or_else(|| self.on_integers(a, b)),
                _ => a
                    .to_f64()
                    .zip(b.to_f64())
                    .and_then(|(a, b)| self.compare(a, b).or_else(|| self.on_floats(a, b))),
            },
            _ => None,
        }
        .ok_or_else(|| error!(Value, "{self:?} of {numbers:?} is undefined, or overflows"))
    }

    fn unary(self, number: Scalar) -> Option<Scalar> {
        let real = number.to_f64()?;
        let whole = |real: f64| (real.abs() < i64::MAX as f64).then_some(Scalar::Int(real as i64));
        match (self, integer(number)) {
            (Not, _) => Some(Scalar::Bool(!is_true(number))),
            (Float, _) | (Pos, None) => Some(Scalar::Float(real)),
            (Sqrt, _) if real >= 0.0 => Some(Scalar::Float(real.sqrt())),
            (Pos | Trunc | Floor | Ceil, Some(value)) => Some(Scalar::Int(value)),
            (Neg, Some(value)) => value.checked_neg().map(Scalar::Int),
            (Neg, None) => Some(Scalar::Float(-real)),
            (Trunc, None) => whole(real),
            (Floor, None) => whole(real.floor()),
            (Ceil, None) => whole(real.ceil()),
            _ => None,
        }
    }

    fn compare<T: PartialOrd>(self, a: T, b: T) -> Option<Scalar> {
        Some(Scalar::Bool(match self {
            Eq => a == b,
            Ne => a != b,
            Lt => a < b,
            Le => a <= b,
            Gt => a > b,
            Ge => a >= b,
            _ => return None,
        }))
    }

    fn on_integers(self, a: i64, b: i64) -> Option<Scalar> {
        // Rust rounds a quotient toward zero, and Python down.
        let rounds_up = || a.checked_rem(b).map(|rest| rest != 0 && (rest < 0) != (b < 0));
        Some(Scalar::Int(match self {
            Add => a.checked_add(b)?,
            Sub => a.checked_sub(b)?,
            Mul => a.checked_mul(b)?,
            FloorDiv => a.checked_div(b)? - i64::from(rounds_up()?),
            Mod => a.checked_rem(b)? + if rounds_up()? { b } else { 0 },
            Pow if b >= 0 => a.checked_pow(b.try_into().ok()?)?,
            And => a & b,
            Or => a | b,
            ShiftLeft => a.checked_mul(2i64.checked_pow(b.try_into().ok()?)?)?,
            ShiftRight if b >= 0 => a >> b.min(63),
            Max => a.max(b),
            Min => a.min(b),
            _ => return self.on_floats(a as f64, b as f64),
        }))
    }

    fn on_floats(self, a: f64, b: f64) -> Option<Scalar> {
        let rest = || if a % b != 0.0 && (a < 0.0) != (b < 0.0) { a % b + b } else { a % b };
        Some(Scalar::Float(match self {
            Add => a + b,
            Sub => a - b,
            Mul => a * b,
            TrueDiv if b != 0.0 => a / b,
            FloorDiv if b != 0.0 => ((a - rest()) / b).round(),
            Mod if b != 0.0 => rest(),
            Pow => Some(a.powf(b)).filter(|power| power.is_finite() || !(a.is_finite() && b.is_finite()))?,
            Max => a.max(b),
            Min => a.min(b),
            _ => return None,
        }))
    }
}

pub fn is_true(number: Scalar) -> bool {
    number.to_f64() != Some(0.0)
}

fn integer(number: Scalar) -> Option<i64> {
    match number {
        Scalar::Int(value) => Some(value),
        Scalar::Bool(value) => Some(value.into()),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The results are CPython's.
    #[test]
    fn follows_python() {
        let (int, real) = (Scalar::Int, Scalar::Float);
        let cases: [(_, &[_], _); 16] = [
            (FloorDiv, &[int(7), int(-2)], Some(int(-4))),
            (Mod, &[int(7), int(-2)], Some(int(-1))),
            (Mod, &[real(-7.5), int(2)], Some(real(0.5))),
            (FloorDiv, &[real(-7.5), int(2)], Some(real(-4.0))),
            (Pow, &[int(2), int(-1)], Some(real(0.5))),
            (TrueDiv, &[int(6), int(3)], Some(real(2.0))),
            (ShiftLeft, &[int(-3), int(4)], Some(int(-48))),
            (ShiftRight, &[int(-3), int(100)], Some(int(-1))),
            (Add, &[true.into(), true.into()], Some(int(2))),
            (Or, &[true.into(), false.into()], Some(true.into())),
            (IfElse, &[false.into(), int(1), int(2)], Some(int(2))),
            (Mod, &[int(1), int(0)], None),
            (TrueDiv, &[int(1), int(0)], None),
            (Mul, &[int(i64::MAX), int(2)], None),
            (Trunc, &[real(f64::NAN)], None),
            (Sqrt, &[int(-1)], None),
        ];
        for (operator, numbers, expected) in cases {
            assert_eq!(operator.apply(numbers).ok(), expected, "{operator:?} {numbers:?}");
        }
    }
}
