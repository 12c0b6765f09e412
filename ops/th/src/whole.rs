//! Reducing a whole tensor to a number. Sums and products are accumulated in 64 bits.

use crate::geometry::shape_of;
use crate::number::{Wide, wide, wide_float};
use crate::operands::{alike, reshaped};
use opforge::{Result, Scalar, Tensor, ensure};
use opforge_ops as ops;
use opforge_th_macros::th;

fn one_element(input: &Tensor, op: fn(&Tensor) -> Result<Tensor>) -> Result<Scalar> {
    ensure!(input.numel() > 0, Value, "the tensor is empty");
    number(&op(input)?)
}

/// As `Tensor::scalar`, with no second op for the dtypes that TH has.
pub(crate) fn number(single: &Tensor) -> Result<Scalar> {
    crate::element::get(single, &[0])
}

fn widened(input: &Tensor) -> Result<Tensor> {
    input.to(wide_float(input.dtype()))
}

/// The least element.
#[th]
pub fn minall(input: &Tensor) -> Result<Scalar> {
    one_element(input, ops::min_t)
}

/// The greatest element.
#[th]
pub fn maxall(input: &Tensor) -> Result<Scalar> {
    one_element(input, ops::max_t)
}

/// The middle element, or the lower of two.
#[th]
pub fn medianall(input: &Tensor) -> Result<Scalar> {
    one_element(input, ops::median_t)
}

/// The sum.
#[th]
pub fn sumall(input: &Tensor) -> Result<Wide> {
    number(&ops::sum_ts(input, Some(wide(input.dtype())))?)
}

/// The product.
#[th]
pub fn prodall(input: &Tensor) -> Result<Wide> {
    number(&ops::prod_ts(input, Some(wide(input.dtype())))?)
}

/// The mean.
#[th]
pub fn meanall(input: &Tensor) -> Result<Wide> {
    number(&ops::mean_ts(input, Some(wide_float(input.dtype())))?)
}

/// The variance. If `biased`, it divides by `n`, and otherwise by `n - 1`.
#[th]
pub fn varall(input: &Tensor, biased: bool) -> Result<Wide> {
    number(&ops::var_tb(&widened(input)?, !biased)?)
}

/// The standard deviation. If `biased`, it divides by `n`, and otherwise by `n - 1`.
#[th]
pub fn stdall(input: &Tensor, biased: bool) -> Result<Wide> {
    number(&ops::std_tb(&widened(input)?, !biased)?)
}

/// The `p`-norm of the elements.
#[th]
pub fn normall(input: &Tensor, p: Scalar) -> Result<Wide> {
    number(&ops::linalg_vector_norm_ts(&widened(input)?, p)?)
}

/// The `p`-norm of the difference.
#[th]
pub fn dist(input: &Tensor, source: &Tensor, p: Scalar) -> Result<Wide> {
    alike(&[input, source])?;
    number(&ops::dist_tts(input, &reshaped(source, &shape_of(input)?)?, p)?)
}
