//! Arithmetic operators. Each returns a `Result`: `(&a + &b)?`.

use crate::{Arg, Op, Operand, Result, Tensor, call};
use once_cell::sync::OnceCell;
use std::ops;

/// The op, looked up once for each place that names it.
macro_rules! cached {
    ($name:expr) => {{
        static OP: OnceCell<Op> = OnceCell::new();
        OP.get_or_try_init(|| crate::find($name))?
    }};
}

macro_rules! binary {
    ($($operator:ident $method:ident $op:literal;)*) => {$(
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
    )*};
}

binary! {
    Add add "add";
    Sub sub "sub";
    Mul mul "mul";
    Div div "div";
    Rem rem "remainder";
    BitAnd bitand "bitwise_and";
    BitOr bitor "bitwise_or";
    BitXor bitxor "bitwise_xor";
    Shl shl "__lshift__";
    Shr shr "__rshift__";
}

// One type per kind of literal, so that `2 * &x` and `0.5 * &x` need no suffix.
macro_rules! number_first {
    ($($operator:ident $method:ident for $($number:ty),* => |$value:ident, $tensor:ident| $result:expr;)*) => {$($(
        impl ops::$operator<&Tensor> for $number {
            type Output = Result<Tensor>;

            fn $method(self, $tensor: &Tensor) -> Result<Tensor> {
                let $value = self;
                $result
            }
        }

        impl ops::$operator<Tensor> for $number {
            type Output = Result<Tensor>;

            fn $method(self, tensor: Tensor) -> Result<Tensor> {
                ops::$operator::$method(self, &tensor)
            }
        }
    )*)*};
}

// As in Python, the number goes second where it can: there it keeps its precision beside a float16 tensor.
number_first! {
    Add add for i64, f64 => |number, tensor| tensor + number;
    Sub sub for i64, f64 => |number, tensor| call!("rsub.Scalar", tensor, number)?.into_tensor();
    Mul mul for i64, f64 => |number, tensor| tensor * number;
    Div div for i64, f64 => |number, tensor| ops::Mul::mul(call!("reciprocal", tensor)?.into_tensor()?, number);
    Rem rem for i64, f64 => |number, tensor| call!("remainder.Scalar_Tensor", number, tensor)?.into_tensor();
    BitAnd bitand for i64, bool => |number, tensor| tensor & number;
    BitOr bitor for i64, bool => |number, tensor| tensor | number;
    BitXor bitxor for i64, bool => |number, tensor| tensor ^ number;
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
