//! TH's numbers: `real`, which has a tensor's own type, and `accreal`, which is 64 bits wide.

use opforge::{DType, Element, Result, Scalar, Tensor, Value, error, f16};

/// TH's `accreal`: a float for a floating-point tensor, and an integer for an integer one.
pub type Wide = Scalar;

/// The element type of a C prefix.
pub trait Real: Element {
    /// `f64` or `i64`.
    type Wide: Real;

    /// Converts as a C cast does: a fraction is dropped, and an integer wraps.
    fn from_scalar(number: Scalar) -> Self;
}

macro_rules! reals {
    ($($wide:ty, $widen:ident: $($element:ty),*;)*) => {$($(
        impl Real for $element {
            type Wide = $wide;

            #[inline]
            fn from_scalar(number: Scalar) -> $element {
                $widen(number) as $element
            }
        }
    )*)*};
}

reals! {
    i64, to_integer: u8, i8, i16, i32, i64;
    f64, to_float: f32, f64;
}

impl Real for f16 {
    type Wide = f64;

    #[inline]
    fn from_scalar(number: Scalar) -> f16 {
        f16::from_f64(to_float(number))
    }
}

/// Evaluates `$typed` with `$element` as the dtype's [`Real`], or else `$other`.
macro_rules! with_real {
    ($dtype:expr, $element:ident => $typed:expr, _ => $other:expr) => {
        with_real!(@ $dtype, $element, $typed, $other,
            Float32 f32, Float64 f64, Int64 i64, Int32 i32, Int16 i16, Int8 i8, UInt8 u8, Float16 opforge::f16)
    };
    (@ $dtype:expr, $element:ident, $typed:expr, $other:expr, $($variant:ident $real:ty),*) => {
        match $dtype {
            $(opforge::DType::$variant => {
                type $element = $real;
                $typed
            })*
            _ => $other,
        }
    };
}
pub(crate) use with_real;

#[inline]
pub fn to_float(number: Scalar) -> f64 {
    number.to_f64().unwrap_or(f64::NAN)
}

#[inline]
pub fn to_integer(number: Scalar) -> i64 {
    match number {
        Scalar::Int(value) => value,
        Scalar::UInt(value) => value as i64,
        other => to_float(other) as i64,
    }
}

#[inline]
pub fn is_integer(dtype: DType) -> bool {
    use DType::*;
    matches!(dtype, Bool | UInt8 | UInt16 | UInt32 | UInt64 | Int8 | Int16 | Int32 | Int64)
}

/// The dtype of `accreal`.
pub fn wide(dtype: DType) -> DType {
    match dtype {
        _ if is_integer(dtype) => DType::Int64,
        _ => wide_float(dtype),
    }
}

pub fn wide_float(dtype: DType) -> DType {
    if dtype.is_complex() { DType::Complex128 } else { DType::Float64 }
}

/// The number as C would pass it for this dtype. Where C leaves the conversion undefined, it is an error.
#[inline]
pub fn cast<T: Real>(number: Scalar) -> Result<T> {
    const INT64_RANGE: std::ops::Range<f64> = i64::MIN as f64..i64::MAX as f64;
    #[cold]
    fn undefined(number: Scalar, dtype: DType) -> opforge::Error {
        error!(Value, "{} has no value as {dtype}", Value::from(number))
    }
    match number {
        Scalar::Complex(_) => Err(undefined(number, T::DTYPE)),
        Scalar::Float(value) if is_integer(T::DTYPE) && !INT64_RANGE.contains(&value) => {
            Err(undefined(number, T::DTYPE))
        }
        _ => Ok(T::from_scalar(number)),
    }
}

/// As [`cast`], where ATen's own conversion would differ.
#[inline(always)]
pub fn real(number: Scalar, dtype: DType) -> Result<Scalar> {
    match (dtype, number) {
        (DType::Float32 | DType::Float64 | DType::Int64, Scalar::Int(value)) => Ok(Scalar::Int(value)),
        (DType::Float32 | DType::Float64, Scalar::Float(value)) if value.abs() <= f32::MAX.into() => {
            Ok(Scalar::Float(value))
        }
        _ => converted(number, dtype),
    }
}

/// As [`cast`]. ATen converts for the dtypes that TH lacked.
#[inline(never)]
pub fn converted(number: Scalar, dtype: DType) -> Result<Scalar> {
    with_real!(dtype, T => Ok(cast::<T>(number)?.into()), _ => Ok(number))
}

/// The number as a 0-d CPU tensor, which ATen's arithmetic takes beside a tensor on any device.
pub fn operand(number: Scalar, dtype: DType) -> Result<Tensor> {
    with_real!(dtype, T => holding(cast::<T>(number)?), _ => Tensor::full([], number, dtype))
}

#[inline]
fn holding<T: Element>(value: T) -> Result<Tensor> {
    Tensor::build([], |elements| Ok(elements.fill(value)))
}

/// The product of two `real`s.
pub fn product(a: Scalar, b: Scalar, dtype: DType) -> Result<Scalar> {
    let product = match (converted(a, dtype)?, converted(b, dtype)?) {
        (Scalar::Int(a), Scalar::Int(b)) => Scalar::Int(a.wrapping_mul(b)),
        (a, b) if dtype.is_complex() => Scalar::Complex(a.to_complex() * b.to_complex()),
        (a, b) => Scalar::Float(to_float(a) * to_float(b)),
    };
    converted(product, dtype)
}

pub fn negated(number: Scalar, dtype: DType) -> Result<Scalar> {
    product(number, Scalar::Int(-1), dtype)
}
