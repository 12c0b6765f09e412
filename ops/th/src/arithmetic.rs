//! Elementwise arithmetic, with a number or with another tensor.

use crate::number::{Real, is_integer, negated, product, real, to_float};
use crate::operands::Output::SameType;
use crate::operands::{Binary, binary, binary_with, elementwise, has_negative, with_number};
use opforge::kernel::Open;
use opforge::{DType, Device, Result, Scalar, Tensor, ensure};
use opforge_ops as ops;
use opforge_th_macros::th;

macro_rules! pairs {
    ($($(#[$doc:meta])* $by_number:ident $by_tensor:ident => $op:expr,)*) => {$(
        $(#[$doc])*
        #[th]
        pub fn $by_number(#[in_place] result: &Tensor, input: &Tensor, value: Scalar) -> Result<()> {
            binary_with(result, input, value, $op)
        }

        $(#[$doc])*
        #[th]
        pub fn $by_tensor(#[in_place] result: &Tensor, input: &Tensor, source: &Tensor) -> Result<()> {
            binary(SameType, [result, input, source], $op)
        }
    )*};
}

pairs! {
    /// The product.
    mul cmul => ops::mul_out_ttt,
    /// The quotient. For integers it is truncated.
    div cdiv => divide,
    /// The remainder with the sign of the dividend.
    fmod cfmod => |result, a, b| dividing(result, a, b, ops::fmod_out_ttt),
    /// The remainder with the sign of the divisor.
    remainder cremainder => |result, a, b| dividing(result, a, b, ops::remainder_out_ttt),
    /// Shifts integers left, and multiplies floats by a power of two.
    lshift clshift => shift_left,
    /// Shifts integers right, filling with zeros, and divides floats by a power of two.
    rshift crshift => shift_right,
    /// The bitwise and of integers.
    bitand cbitand => ops::bitwise_and_out_ttt,
    /// The bitwise or of integers.
    bitor cbitor => ops::bitwise_or_out_ttt,
    /// The bitwise exclusive or of integers.
    bitxor cbitxor => ops::bitwise_xor_out_ttt,
}

fn divide(result: &Tensor, dividend: &Tensor, divisor: &Tensor) -> Result<Tensor> {
    if is_integer(dividend.dtype()) {
        dividing(result, dividend, divisor, |result, a, b| ops::div_out_ttts(result, a, b, Some("trunc")))
    } else {
        ops::div_out_ttt(result, dividend, divisor)
    }
}

/// The CPU traps on the least integer over -1, and ATen lets it. Negating both sides there gives the wrapped answer.
fn dividing(result: &Tensor, dividend: &Tensor, divisor: &Tensor, op: Binary) -> Result<Tensor> {
    fn may_trap<T: Real>(divisor: &Tensor) -> Result<bool> {
        let (tensors, minus_one) = ([divisor], T::from_scalar(Scalar::Int(-1)));
        let open = Open::new(&tensors, &[])?;
        let view = open.input(0);
        Ok(view.span().map_or(view.device() == Device::Cpu, |span| span.contains(&minus_one)))
    }
    let is_at_risk = match divisor.dtype() {
        DType::Int32 => may_trap::<i32>(divisor)?,
        DType::Int64 => may_trap::<i64>(divisor)?,
        _ => false,
    };
    if !is_at_risk {
        return op(result, dividend, divisor);
    }
    let sign = ops::masked_fill__tts(&ops::ones_like_t(divisor)?, &ops::eq_ts(divisor, -1)?, -1)?;
    op(result, &(dividend * &sign)?, &(divisor * &sign)?)
}

fn shift_left(result: &Tensor, input: &Tensor, count: &Tensor) -> Result<Tensor> {
    if is_integer(input.dtype()) {
        ops::bitwise_left_shift_out_ttt(result, input, count)
    } else {
        ops::mul_out_ttt(result, input, &ops::exp2_t(count)?)
    }
}

fn shift_right(result: &Tensor, input: &Tensor, count: &Tensor) -> Result<Tensor> {
    let greatest: i64 = match input.dtype() {
        dtype @ (DType::Int8 | DType::Int16 | DType::Int32 | DType::Int64) => {
            i64::MAX >> (64 - 8 * dtype.size())
        }
        dtype if is_integer(dtype) => return ops::bitwise_right_shift_out_ttt(result, input, count),
        _ => return ops::div_out_ttt(result, input, &ops::exp2_t(count)?),
    };
    // ATen's shift copies the sign bit, so the copies are masked off. A count past the width keeps no bit.
    let upper_bits = ops::bitwise_left_shift_ts(&ops::bitwise_right_shift_st(greatest, count)?, 1)?;
    let lowest_bit = ops::ne_ts(&ops::bitwise_left_shift_st(1, count)?, 0)?;
    let kept = ops::bitwise_or_tt(&upper_bits, &lowest_bit)?;
    ops::bitwise_and__tt(&ops::bitwise_right_shift_out_ttt(result, input, count)?, &kept)
}

/// `input + value`.
#[th]
pub fn add(#[in_place] result: &Tensor, input: &Tensor, value: Scalar) -> Result<()> {
    binary_with(result, input, value, ops::add_out_ttt)
}

/// `input - value`.
#[th]
pub fn sub(#[in_place] result: &Tensor, input: &Tensor, value: Scalar) -> Result<()> {
    binary_with(result, input, value, ops::sub_out_ttt)
}

/// `input + value * alpha`.
#[th]
pub fn add_scaled(#[in_place] result: &Tensor, input: &Tensor, value: Scalar, alpha: Scalar) -> Result<()> {
    defined_add(result, input, product(value, alpha, input.dtype())?)
}

/// `input - value * alpha`.
#[th]
pub fn sub_scaled(#[in_place] result: &Tensor, input: &Tensor, value: Scalar, alpha: Scalar) -> Result<()> {
    defined_sub(result, input, product(value, alpha, input.dtype())?)
}

/// `input + value * source`.
#[th]
pub fn cadd(#[in_place] result: &Tensor, input: &Tensor, value: Scalar, source: &Tensor) -> Result<()> {
    let value = real(value, input.dtype())?;
    elementwise(SameType, [result, input, source], |[result, a, b]| ops::add_out_ttts(result, a, b, value))
}

/// `input - value * source`.
#[th]
pub fn csub(#[in_place] result: &Tensor, input: &Tensor, value: Scalar, source: &Tensor) -> Result<()> {
    defined_cadd(result, input, negated(value, input.dtype())?, source)
}

/// `input + value * first * second`.
#[th]
pub fn addcmul(
    #[in_place] result: &Tensor,
    input: &Tensor,
    value: Scalar,
    first: &Tensor,
    second: &Tensor,
) -> Result<()> {
    let value = real(value, input.dtype())?;
    elementwise(SameType, [result, input, first, second], |[result, input, a, b]| {
        ops::addcmul_out_tttts(result, input, a, b, value)
    })
}

/// `input + value * first / second`. For integers the quotient is truncated.
#[th]
pub fn addcdiv(
    #[in_place] result: &Tensor,
    input: &Tensor,
    value: Scalar,
    first: &Tensor,
    second: &Tensor,
) -> Result<()> {
    let dtype = input.dtype();
    let value = real(value, dtype)?;
    elementwise(SameType, [result, input, first, second], |[result, input, a, b]| {
        if !is_integer(dtype) {
            return ops::addcdiv_out_tttts(result, input, a, b, value);
        }
        // C widens the narrow integers before it multiplies.
        let promoted = if dtype == DType::Int64 { dtype } else { DType::Int32 };
        let term = ops::mul_ts(&a.to(promoted)?, value)?;
        ops::add_out_ttt(result, input, &divide(&term, &term, &b.to(promoted)?)?.to(dtype)?)
    })
}

/// `input` to the power of `value`.
#[th]
pub fn pow(#[in_place] result: &Tensor, input: &Tensor, value: Scalar) -> Result<()> {
    with_number(SameType, [result, input], value, ops::pow_out_tts)
}

/// `value` to the power of `input`.
#[th]
pub fn tpow(#[in_place] result: &Tensor, value: Scalar, input: &Tensor) -> Result<()> {
    check_exponents(input)?;
    with_number(SameType, [result, input], value, |result, a, value| ops::pow_out_tst(result, value, a))
}

/// `input` to the power of `source`.
#[th]
pub fn cpow(#[in_place] result: &Tensor, input: &Tensor, source: &Tensor) -> Result<()> {
    check_exponents(source)?;
    binary(SameType, [result, input, source], ops::pow_out_ttt)
}

fn check_exponents(exponents: &Tensor) -> Result<()> {
    let is_refused = is_integer(exponents.dtype()) && has_negative(exponents)?;
    ensure!(!is_refused, Value, "integers to negative integer powers are not allowed");
    Ok(())
}

/// `min` where `input` is below it, `max` where `input` is above that, and `input` elsewhere.
#[th]
pub fn clamp(#[in_place] result: &Tensor, input: &Tensor, min: Scalar, max: Scalar) -> Result<()> {
    let dtype = input.dtype();
    let (min, max) = (real(min, dtype)?, real(max, dtype)?);
    elementwise(SameType, [result, input], |[result, input]| {
        // Where the bounds cross, ATen gives `max` throughout.
        let below = (to_float(min) > to_float(max)).then(|| ops::lt_ts(input, min)).transpose()?;
        let clamped = ops::clamp_out_ttss(result, input, min, max)?;
        below.map_or(Ok(clamped), |below| ops::masked_fill__tts(result, &below, min))
    })
}

/// The greater of each pair.
#[th]
pub fn cmax(#[in_place] result: &Tensor, input: &Tensor, source: &Tensor) -> Result<()> {
    binary(SameType, [result, input, source], ops::maximum_out_ttt)
}

/// The lesser of each pair.
#[th]
pub fn cmin(#[in_place] result: &Tensor, input: &Tensor, source: &Tensor) -> Result<()> {
    binary(SameType, [result, input, source], ops::minimum_out_ttt)
}

/// The greater of each element and `value`.
#[th]
pub fn cmaxValue(#[in_place] result: &Tensor, input: &Tensor, value: Scalar) -> Result<()> {
    with_number(SameType, [result, input], value, ops::clamp_min_out_tts)
}

/// The lesser of each element and `value`.
#[th]
pub fn cminValue(#[in_place] result: &Tensor, input: &Tensor, value: Scalar) -> Result<()> {
    with_number(SameType, [result, input], value, ops::clamp_max_out_tts)
}
