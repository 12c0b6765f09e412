//! Arithmetic operators. Each returns a `Result`: `(&a + &b)?`.

use crate::{Arg, Op, Operand, Result, Tensor};
use once_cell::sync::OnceCell;
use std::ops;

// One type per kind of literal, so that `2 * &x` and `0.5 * &x` need no suffix.
macro_rules! number_first {
    ($operator:ident, $method:ident, $op:literal: $($number:ty),*) => {$(
        impl ops::$operator<&Tensor> for $number {
            type Output = Result<Tensor>;

            fn $method(self, tensor: &Tensor) -> Result<Tensor> {
                crate::call!(concat!($op, ".Tensor"), self, tensor)?.into_tensor()
            }
        }

        impl ops::$operator<Tensor> for $number {
            type Output = Result<Tensor>;

            fn $method(self, tensor: Tensor) -> Result<Tensor> {
                ops::$operator::$method(self, &tensor)
            }
        }
    )*};
}

/// The op, looked up once for each place that names it.
macro_rules! cached {
    ($name:expr) => {{
        static OP: OnceCell<Op> = OnceCell::new();
        OP.get_or_try_init(|| crate::find($name))?
    }};
}

macro_rules! binary {
    ($($operator:ident $method:ident $op:literal $($numbers:ty)*;)*) => {$(
        impl<T: Operand> ops::$operator<T> for &Tensor {
            type Output = Result<Tensor>;

            #[inline]
            fn $method(self, other: T) -> Result<Tensor> {
                let (op, other) = match other.tensor_or_number() {
                    Ok(tensor) => (cached!(concat!($op, ".Tensor")), Arg::Tensor(tensor)),
                    Err(number) => (cached!(concat!($op, ".Scalar")), number.into_arg()),
                };
                op.call_with(&[Arg::Tensor(self), other], &[])?.into_tensor()
            }
        }

        impl<T: Operand> ops::$operator<T> for Tensor {
            type Output = Result<Tensor>;

            #[inline]
            fn $method(self, other: T) -> Result<Tensor> {
                ops::$operator::$method(&self, other)
            }
        }

        number_first!($operator, $method, $op: $($numbers),*);
    )*};
}

binary! {
    Add add "add" i64 f64;
    Sub sub "sub" i64 f64;
    Mul mul "mul" i64 f64;
    Div div "div" i64 f64;
    Rem rem "remainder" i64 f64;
    BitAnd bitand "bitwise_and" i64 bool;
    BitOr bitor "bitwise_or" i64 bool;
    BitXor bitxor "bitwise_xor" i64 bool;
    Shl shl "__lshift__";
    Shr shr "__rshift__";
}

macro_rules! unary {
    ($($operator:ident $method:ident $op:literal;)*) => {$(
        impl ops::$operator for &Tensor {
            type Output = Result<Tensor>;

            fn $method(self) -> Result<Tensor> {
                cached!($op).call_with(&[Arg::Tensor(self)], &[])?.into_tensor()
            }
        }

        impl ops::$operator for Tensor {
            type Output = Result<Tensor>;

            fn $method(self) -> Result<Tensor> {
                ops::$operator::$method(&self)
            }
        }
    )*};
}

unary! {
    Neg neg "neg.default";
    Not not "bitwise_not.default";
}
