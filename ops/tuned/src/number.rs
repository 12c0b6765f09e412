//! What the kernels need of an element type.

use opforge::num_traits::{AsPrimitive, NumCast};
use opforge::{Element, Scalar};

pub trait Number: Element + PartialOrd + NumCast + AsPrimitive<f64> + AsPrimitive<i64> {
    const IS_FLOAT: bool;
    /// The bits of [`key`](Number::key) that are in use.
    const KEY_BITS: u32;

    /// The number, unless libtorch would promote the tensor for it, refuse it, or round it differently.
    fn from_scalar(scalar: Scalar) -> Option<Self>;

    /// An integer that sorts as libtorch sorts the number: both zeros alike, and NaN last.
    fn key(self) -> u64;

    #[inline(always)]
    fn is_unordered(self) -> bool {
        self.partial_cmp(&self).is_none()
    }
}

macro_rules! floats {
    ($($float:ty, $bits:ty;)*) => {$(
        impl Number for $float {
            const IS_FLOAT: bool = true;
            const KEY_BITS: u32 = <$bits>::BITS;

            #[inline(always)]
            fn from_scalar(scalar: Scalar) -> Option<$float> {
                match scalar {
                    Scalar::Float(value) if !value.is_finite() || value.abs() <= <$float>::MAX as f64 => Some(value as $float),
                    Scalar::Int(value) if value.unsigned_abs() <= 1 << <$float>::MANTISSA_DIGITS => Some(value as $float),
                    _ => None,
                }
            }

            #[inline(always)]
            fn key(self) -> u64 {
                const SIGN: $bits = 1 << (<$bits>::BITS - 1);
                let bits = (self + 0.0).to_bits();
                (if self.is_nan() { <$bits>::MAX } else if bits & SIGN != 0 { !bits } else { bits | SIGN }) as u64
            }
        }
    )*};
}

floats! {
    f32, u32;
    f64, u64;
}

macro_rules! integers {
    ($($integer:ty),*) => {$(
        impl Number for $integer {
            const IS_FLOAT: bool = false;
            const KEY_BITS: u32 = <$integer>::BITS;

            #[inline(always)]
            fn from_scalar(scalar: Scalar) -> Option<$integer> {
                if let Scalar::Int(value) = scalar { NumCast::from(value) } else { None }
            }

            #[inline(always)]
            fn key(self) -> u64 {
                (self as i64).wrapping_sub(<$integer>::MIN as i64) as u64
            }
        }
    )*};
}

integers!(i64, i32, i16, i8, u8);
