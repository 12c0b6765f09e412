//! Histograms of equal bins. If `min` equals `max`, the input's own range is used.

use crate::number::{converted, is_integer, real, to_float};
use crate::operands::{alike, store, write};
use opforge::{DType, Result, Scalar, Tensor, ensure};
use opforge_ops as ops;
use opforge_th_macros::th;

fn check(result: &Tensor, input: &Tensor, bins: i64) -> Result<DType> {
    ensure!(bins > 0, Value, "there must be at least one bin, not {bins}");
    alike(&[input, result])
}

/// How many elements fall in each bin from `min` to `max`, both included.
#[th]
pub fn histc(#[in_place] result: &Tensor, input: &Tensor, bins: i64, min: Scalar, max: Scalar) -> Result<()> {
    let dtype = check(result, input, bins)?;
    let (min, max) = (real(min, dtype)?, real(max, dtype)?);
    if is_integer(dtype) {
        return store(result, &ops::histc_tlss(&input.to(DType::Float64)?, bins, min, max)?.to(dtype)?);
    }
    write(result, &[bins], &[input], &|out| ops::histc_out_ttlss(out, input, bins, min, max))
}

/// As `histc` for each row of a matrix, with one range for all the rows.
#[th]
pub fn bhistc(
    #[in_place] result: &Tensor,
    input: &Tensor,
    bins: i64,
    min: Scalar,
    max: Scalar,
) -> Result<()> {
    let (dtype, [rows, _]) = (check(result, input, bins)?, input.dims()?);
    let (mut min, mut max) = (to_float(converted(min, dtype)?), to_float(converted(max, dtype)?));
    if min == max && input.numel() > 0 {
        let (least, greatest) = ops::aminmax_t(input)?;
        (min, max) = (to_float(least.scalar()?), to_float(greatest.scalar()?));
    }
    if min == max {
        (min, max) = (min - 1.0, max + 1.0);
    }
    ensure!(min < max && (max - min).is_finite(), Value, "{min} to {max} is not a finite, rising range");
    let values = input.to(if dtype == DType::Float32 { dtype } else { DType::Float64 })?;
    let is_inside = ops::logical_and_tt(&ops::ge_ts(&values, min)?, &ops::le_ts(&values, max)?)?;
    let scaled = ops::mul__ts(&ops::div__ts(&(&values - min)?, max - min)?, bins)?;
    // What is outside the range counts for 0, so any valid bin will do for it.
    let bin = ops::clamp__tss(&scaled.to(DType::Int64)?, 0, bins - 1)?;
    let counts = Tensor::zeros([rows, bins], (DType::Int64, input.device()))?;
    store(result, &ops::scatter_add__tltt(&counts, 1, &bin, &is_inside.to(DType::Int64)?)?.to(dtype)?)
}
