//! The Rust types that tensors hold.

use crate::{DType, Scalar};
use half::{bf16, f16};
use num_complex::Complex;

/// A Rust type with the same bytes as one of PyTorch's dtypes.
///
/// The trait is sealed: the runtime relies on the sizes, and on every bit pattern being a value
/// (which it checks for `bool`).
pub trait Element:
    sealed::Sealed + Copy + Default + PartialEq + Send + Sync + Into<Scalar> + 'static
{
    /// The dtype of a tensor of these.
    const DTYPE: DType;
}

mod sealed {
    pub trait Sealed {}
}

macro_rules! elements {
    ($($element:ty => $dtype:ident,)*) => {$(
        impl sealed::Sealed for $element {}

        impl Element for $element {
            const DTYPE: DType = DType::$dtype;
        }
    )*};
}

elements! {
    bool => Bool,
    u8 => UInt8,
    u16 => UInt16,
    u32 => UInt32,
    u64 => UInt64,
    i8 => Int8,
    i16 => Int16,
    i32 => Int32,
    i64 => Int64,
    f16 => Float16,
    bf16 => BFloat16,
    f32 => Float32,
    f64 => Float64,
    Complex<f16> => Complex32,
    Complex<f32> => Complex64,
    Complex<f64> => Complex128,
}
