//! Filling, copying and selecting under a byte mask.

use crate::geometry::shape_of;
use crate::number::real;
use crate::operands::{alike, check_dtype, reshaped, write};
use opforge::kernel::Open;
use opforge::{DType, Device, Result, Scalar, Tensor, ensure};
use opforge_ops as ops;
use opforge_th_macros::th;

/// A checked mask, as ATen takes it.
struct Mask {
    bools: Tensor,
    ones: i64,
}

impl Mask {
    /// With `from_host`, the mask is on the CPU wherever the tensor is.
    fn new(mask: &Tensor, tensor: &Tensor, from_host: bool) -> Result<Mask> {
        check_dtype("the mask", mask, DType::UInt8)?;
        let (device, found) = (tensor.device(), mask.device());
        let wanted = if from_host { Device::Cpu } else { device };
        ensure!(found == wanted, Type, "the mask must be on {wanted}, not on {found}");
        let mask = reshaped(mask, &shape_of(tensor)?)?;
        let (greatest, ones) = greatest_and_sum(&mask)?;
        ensure!(greatest <= 1, Value, "a mask holds only 0 and 1, but this one holds {greatest}");
        let bools = ops::view_ts(&mask, DType::Bool)?;
        Ok(Mask { bools: if found == device { bools } else { bools.to(device)? }, ones })
    }

    fn fill(self, tensor: &Tensor, value: Scalar) -> Result<()> {
        ops::masked_fill__tts(tensor, &self.bools, real(value, tensor.dtype())?).map(drop)
    }

    fn copy(self, tensor: &Tensor, source: &Tensor) -> Result<()> {
        alike(&[tensor, source])?;
        // ATen finds this out half way through on the CPU, and by an assertion that is fatal on a GPU.
        let (ones, count) = (self.ones, source.numel());
        ensure!(ones <= count, Value, "the mask has {ones} ones, but the source has only {count} elements");
        let source = if source.is_same(tensor) { &ops::clone_t(source)? } else { source };
        ops::masked_scatter__ttt(tensor, &self.bools, source).map(drop)
    }

    fn select(self, result: &Tensor, source: &Tensor, mask: &Tensor) -> Result<()> {
        alike(&[source, result])?;
        write(result, &[self.ones], &[source, mask], &|out| {
            ops::masked_select_out_ttt(out, source, &self.bools)
        })
    }
}

fn greatest_and_sum(mask: &Tensor) -> Result<(u8, i64)> {
    if let Some(bytes) = Open::new(&[mask], &[])?.input(0).elements::<u8>() {
        // Narrow sums vectorise well, and 255 ones fit a byte.
        let sum = |part: &[u8]| i64::from(part.iter().fold(0u8, |sum, &byte| sum.wrapping_add(byte)));
        return Ok((bytes.iter().fold(0, |most, &byte| byte.max(most)), bytes.chunks(128).map(sum).sum()));
    }
    if mask.numel() == 0 {
        return Ok((0, 0));
    }
    Ok((ops::max_t(mask)?.item()?, ops::sum_t(mask)?.item()?))
}

macro_rules! masked {
    ($($fill:ident $copy:ident $select:ident => $from_host:literal, $note:literal;)*) => {$(
        #[doc = concat!("Writes `value` where the mask is 1.", $note)]
        #[th]
        pub fn $fill(#[in_place] tensor: &Tensor, mask: &Tensor, value: Scalar) -> Result<()> {
            Mask::new(mask, tensor, $from_host)?.fill(tensor, value)
        }

        #[doc = concat!("Writes the source's elements, in order, where the mask is 1.", $note)]
        #[th]
        pub fn $copy(#[in_place] tensor: &Tensor, mask: &Tensor, source: &Tensor) -> Result<()> {
            Mask::new(mask, tensor, $from_host)?.copy(tensor, source)
        }

        #[doc = concat!("The vector of the source's elements where the mask is 1.", $note)]
        #[th]
        pub fn $select(#[in_place] result: &Tensor, source: &Tensor, mask: &Tensor) -> Result<()> {
            Mask::new(mask, source, $from_host)?.select(result, source, mask)
        }
    )*};
}

masked! {
    maskedFill maskedCopy maskedSelect => false, "";
    maskedFillByte maskedCopyByte maskedSelectByte => true, " The mask is on the CPU, wherever the rest is.";
}
