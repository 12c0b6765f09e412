//! The C++ forms of scalars, devices and symbolic integers.

use super::tensor_impl;
use crate::{DType, Device, Result, Scalar, ensure, error};
use num_complex::Complex64;

/// A `c10::Scalar`.
#[repr(C, align(16))]
#[derive(Clone, Copy)]
pub struct CppScalar {
    tag: u64,
    padding: u64,
    value: [u64; 2],
}

impl From<Scalar> for CppScalar {
    #[inline(always)]
    fn from(scalar: Scalar) -> CppScalar {
        let (tag, value) = match scalar {
            Scalar::Float(value) => (0, [value.to_bits(), 0]),
            Scalar::Int(value) => (1, [value as u64, 0]),
            Scalar::UInt(value) => (if i64::try_from(value).is_ok() { 1 } else { 2 }, [value, 0]),
            Scalar::Complex(value) => (3, [value.re.to_bits(), value.im.to_bits()]),
            Scalar::Bool(value) => (4, [value.into(), 0]),
        };
        CppScalar { tag, padding: 0, value }
    }
}

impl CppScalar {
    #[inline(always)]
    pub fn words(self) -> [u64; 4] {
        [self.tag, self.padding, self.value[0], self.value[1]]
    }

    /// Reads a scalar in place: C++ leaves its unused words uninitialised.
    pub fn get(&self) -> Result<Scalar> {
        Ok(match self.tag as u32 {
            0 => Scalar::Float(f64::from_bits(self.value[0])),
            1 => Scalar::Int(self.value[0] as i64),
            2 => Scalar::from(self.value[0]),
            3 => {
                Scalar::Complex(Complex64::new(f64::from_bits(self.value[0]), f64::from_bits(self.value[1])))
            }
            4 => Scalar::Bool(self.value[0] != 0),
            _ => return Err(symbolic()),
        })
    }
}

pub fn symbolic() -> crate::Error {
    error!(NotImplemented, "the result is symbolic, so it has no value yet")
}

/// A `SymInt` below this is read as a pointer.
const LEAST_SYMINT: i64 = -(1 << 62);

#[inline(always)]
pub fn symint(value: i64) -> Result<u64> {
    ensure!(
        value >= LEAST_SYMINT,
        Value,
        "{value} is below -2^62, the least size or index that libtorch takes"
    );
    Ok(value as u64)
}

pub fn symint_from(word: u64) -> Result<i64> {
    Some(word as i64).filter(|&value| value >= LEAST_SYMINT).ok_or_else(symbolic)
}

#[inline(always)]
pub fn dtype_code(dtype: DType) -> Result<u64> {
    ensure!(tensor_impl::knows_dtype(dtype), Type, "this release of libtorch has no dtype {dtype}");
    Ok(dtype as u64)
}

const CPU: u8 = 0;
const CUDA: u8 = 1;
const META: u8 = 14;
const NO_INDEX: u8 = u8::MAX;

/// A `c10::Device`: its type, then its index.
#[inline]
pub fn device_word(device: Device) -> Result<u64> {
    let bytes = match device {
        Device::Cpu => [CPU, NO_INDEX],
        Device::Meta => [META, NO_INDEX],
        Device::Other { kind, index } => [kind, index as u8],
        Device::Cuda(index) => {
            super::library()?.cuda().map_err(|error| error.context(format_args!("cannot use {device}")))?;
            ensure!(i8::try_from(index).is_ok(), Value, "there is no device {device}");
            [CUDA, index]
        }
    };
    Ok(u16::from_le_bytes(bytes).into())
}

#[inline]
pub fn device_from(word: u64) -> Device {
    match (word as u16).to_le_bytes() {
        [CPU, _] => Device::Cpu,
        [META, _] => Device::Meta,
        [CUDA, index] => Device::Cuda(if index == NO_INDEX { 0 } else { index }),
        [kind, index] => Device::Other { kind, index: index as i8 },
    }
}
