//! Elementwise functions.

use crate::number::{is_integer, operand, real};
use crate::operands::Output::SameType;
use crate::operands::{binary, elementwise, same_shape, unary};
use opforge::{DType, Result, Scalar, Tensor};
use opforge_ops as ops;
use opforge_th_macros::th;

macro_rules! functions {
    ($($name:ident => $op:expr, $doc:literal;)*) => {$(
        #[doc = $doc]
        #[th]
        pub fn $name(#[in_place] result: &Tensor, input: &Tensor) -> Result<()> {
            unary(result, input, $op)
        }
    )*};
}

functions! {
    neg => ops::neg_out_tt, "`-input`.";
    cinv => ops::reciprocal_out_tt, "`1 / input`.";
    abs => ops::abs_out_tt, "The absolute value.";
    sign => ops::sign_out_tt, "-1, 0 or 1. For NaN it is 0.";
    sigmoid => ops::sigmoid_out_tt, "The logistic function.";
    log => ops::log_out_tt, "The natural logarithm.";
    log1p => ops::log1p_out_tt, "`log(1 + input)`.";
    exp => ops::exp_out_tt, "The exponential.";
    expm1 => ops::expm1_out_tt, "`exp(input) - 1`.";
    lgamma => ops::lgamma_out_tt, "The logarithm of the gamma function's magnitude.";
    digamma => ops::digamma_out_tt, "The first derivative of `lgamma`.";
    trigamma => |result, input| ops::polygamma_out_tlt(result, 1, input), "The second derivative of `lgamma`.";
    cos => ops::cos_out_tt, "The cosine.";
    acos => ops::acos_out_tt, "The inverse cosine.";
    cosh => ops::cosh_out_tt, "The hyperbolic cosine.";
    sin => ops::sin_out_tt, "The sine.";
    asin => ops::asin_out_tt, "The inverse sine.";
    sinh => ops::sinh_out_tt, "The hyperbolic sine.";
    tan => ops::tan_out_tt, "The tangent.";
    atan => ops::atan_out_tt, "The inverse tangent.";
    tanh => ops::tanh_out_tt, "The hyperbolic tangent.";
    erf => ops::erf_out_tt, "The error function.";
    erfinv => ops::erfinv_out_tt, "The inverse error function.";
    sqrt => ops::sqrt_out_tt, "The square root.";
    rsqrt => ops::rsqrt_out_tt, "`1 / sqrt(input)`.";
    ceil => ops::ceil_out_tt, "Rounds up.";
    floor => ops::floor_out_tt, "Rounds down.";
    round => round_half_away, "Rounds to the nearest integer, and halves away from 0.";
    trunc => ops::trunc_out_tt, "Rounds towards 0.";
    frac => ops::frac_out_tt, "`input - trunc(input)`.";
}

/// Adding a half itself would round the number just below a half up to 1, so this adds that number.
fn round_half_away(result: &Tensor, input: &Tensor) -> Result<Tensor> {
    let dtype = input.dtype();
    let precision = match dtype {
        _ if is_integer(dtype) => return ops::copy__tt(result, input),
        DType::BFloat16 => 8,
        DType::Float16 => 11,
        DType::Float32 => f32::MANTISSA_DIGITS,
        _ => f64::MANTISSA_DIGITS,
    };
    let below_half = operand(Scalar::Float(0.5 - 0.5f64.powi(precision as i32 + 1)), dtype)?;
    ops::trunc_out_tt(result, &ops::add__tt(&ops::copysign_tt(&below_half, input)?, input)?)
}

/// The derivative of order `n` of `digamma`.
#[th]
pub fn polygamma(#[in_place] result: &Tensor, n: i64, input: &Tensor) -> Result<()> {
    elementwise(SameType, [result, input], |[result, input]| ops::polygamma_out_tlt(result, n, input))
}

/// The angle whose tangent is `input / source`.
#[th]
pub fn atan2(#[in_place] result: &Tensor, input: &Tensor, source: &Tensor) -> Result<()> {
    binary(SameType, [result, input, source], ops::atan2_out_ttt)
}

/// `start + weight * (end - start)`.
#[th]
pub fn lerp(#[in_place] result: &Tensor, start: &Tensor, end: &Tensor, weight: Scalar) -> Result<()> {
    let weight = real(weight, start.dtype())?;
    elementwise(SameType, [result, start, end], |[result, a, b]| ops::lerp_out_ttts(result, a, b, weight))
}

/// The reparameterised gradient of a Dirichlet sample `x`, for the concentration `alpha` out of `total`.
#[th]
pub fn dirichlet_grad(#[in_place] result: &Tensor, x: &Tensor, alpha: &Tensor, total: &Tensor) -> Result<()> {
    same_shape(&[x, alpha, total])?;
    elementwise(SameType, [result, x, alpha, total], |[result, x, alpha, total]| {
        ops::_dirichlet_grad_out_tttt(result, x, alpha, total)
    })
}
