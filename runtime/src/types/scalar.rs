//! A number of any kind.

use crate::Arg;
use half::{bf16, f16};
use num_complex::{Complex, Complex64};

/// A number whose kind takes part in type promotion, as a Python number's does.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Scalar {
    Bool(bool),
    Int(i64),
    /// An integer above `i64::MAX`.
    UInt(u64),
    Float(f64),
    Complex(Complex64),
}

impl Scalar {
    /// The number as an argument.
    #[inline]
    pub const fn into_arg(self) -> Arg<'static> {
        match self {
            Scalar::Bool(value) => Arg::Bool(value),
            Scalar::Int(value) => Arg::Int(value),
            Scalar::UInt(value) => Arg::UInt(value),
            Scalar::Float(value) => Arg::Float(value),
            Scalar::Complex(value) => Arg::Complex(value),
        }
    }

    /// The nearest float, unless the number is complex.
    #[inline]
    pub fn to_f64(self) -> Option<f64> {
        match self {
            Scalar::Bool(value) => Some(f64::from(value)),
            Scalar::Int(value) => Some(value as f64),
            Scalar::UInt(value) => Some(value as f64),
            Scalar::Float(value) => Some(value),
            Scalar::Complex(_) => None,
        }
    }

    /// The nearest complex number.
    pub fn to_complex(self) -> Complex64 {
        match self {
            Scalar::Complex(value) => value,
            real => real.to_f64().unwrap_or_default().into(),
        }
    }
}

macro_rules! scalar_from {
    ($($($source:ty),* => |$value:ident| $scalar:expr;)*) => {$($(
        impl From<$source> for Scalar {
            #[inline]
            #[allow(clippy::useless_conversion)]
            fn from($value: $source) -> Scalar {
                $scalar
            }
        }
    )*)*};
}

scalar_from! {
    bool => |value| Scalar::Bool(value);
    i8, i16, i32, i64, u8, u16, u32 => |value| Scalar::Int(i64::from(value));
    isize => |value| Scalar::Int(value as i64);
    u64 => |value| i64::try_from(value).map_or(Scalar::UInt(value), Scalar::Int);
    usize => |value| Scalar::from(value as u64);
    f16, bf16, f32, f64 => |value| Scalar::Float(f64::from(value));
    Complex<f16>, Complex<f32>, Complex<f64> =>
        |value| Scalar::Complex(Complex64::new(f64::from(value.re), f64::from(value.im)));
}
