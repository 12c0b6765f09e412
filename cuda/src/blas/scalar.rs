//! Numbers in host memory, as cuBLAS reads and writes them.

use super::DataType;
use opforge::{Arg, Complex, Result, Scalar, bf16, ensure, error, f16};

/// `cuComplex`, which is aligned more strictly than [`Complex`].
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C, align(8))]
pub struct C32(pub Complex<f32>);

/// `cuDoubleComplex`, which is aligned more strictly than [`Complex`].
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C, align(16))]
pub struct C64(pub Complex<f64>);

/// Room for a number of any type, in little-endian order.
#[derive(Clone, Copy, Default)]
#[repr(C, align(16))]
pub(super) struct HostNumber([u64; 2]);

impl HostNumber {
    pub fn new(param: &str, arg: Arg, data_type: DataType) -> Result<HostNumber> {
        let number = arg.scalar().ok_or_else(|| error!(Type, "`{param}` must be a number"))?;
        let Complex { re, im } = number.to_complex();
        ensure!(im == 0.0 || data_type != data_type.real(), Type, "`{param}` is {arg}, but must be real");
        let single = |part: f64| u64::from((part as f32).to_bits());
        Ok(HostNumber(match data_type {
            DataType::F16 => [f16::from_f64(re).to_bits().into(), 0],
            DataType::BF16 => [bf16::from_f64(re).to_bits().into(), 0],
            DataType::F32 | DataType::C32 => [single(re) | single(im) << 32, 0],
            DataType::F64 | DataType::C64 => [re.to_bits(), im.to_bits()],
            DataType::I32 | DataType::I8 | DataType::CI8 => {
                ensure!(
                    f64::from(re as i32) == re,
                    Value,
                    "`{param}` is {arg}, but must be a 32-bit integer"
                );
                [re as i32 as u64, 0]
            }
        }))
    }

    pub fn get(self, data_type: DataType) -> Scalar {
        let ([low, high], single) = (self.0, |bits: u64| f32::from_bits(bits as u32));
        match data_type {
            DataType::F16 => f16::from_bits(low as u16).into(),
            DataType::BF16 => bf16::from_bits(low as u16).into(),
            DataType::F32 => single(low).into(),
            DataType::F64 => f64::from_bits(low).into(),
            DataType::C32 => Complex::new(single(low), single(low >> 32)).into(),
            DataType::C64 => Complex::new(f64::from_bits(low), f64::from_bits(high)).into(),
            DataType::I32 | DataType::I8 | DataType::CI8 => (low as i32).into(),
        }
    }
}
