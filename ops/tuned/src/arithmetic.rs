//! Arithmetic and comparisons, with tensors and with numbers.

use crate::elementwise::{Call, Mode, map, map_number};
use crate::formula::{ANY, CACHED, Formula, SMALL, formulas};
use crate::job::Target;
use crate::math::Math;
use opforge::{Result, Scalar, Tensor};

formulas! {
    PLUS, SMALL, Number: |[a, b], [alpha]| b.mul_add(alpha, a), integers: a.wrapping_add(b.wrapping_mul(alpha));
    MINUS, SMALL, Number: |[a, b], [alpha]| b.mul_add(-alpha, a), integers: a.wrapping_sub(b.wrapping_mul(alpha));
    RSUB, SMALL, Number: |[a, b], [alpha]| a.mul_add(-alpha, b), integers: b.wrapping_sub(a.wrapping_mul(alpha));
    MUL, SMALL, Number: |[a, b], []| a * b, integers: a.wrapping_mul(b);
    DIV, SMALL, Number: |[a, b], []| a / b;
    // Which of two zeros libtorch keeps depends on their place in the tensor.
    MAXIMUM, SMALL, Number: |[a, b], []| if (a > b) | a.is_nan() { a } else { b }, integers: a.max(b),
        unless: (a == b) & (a.to_bits() != b.to_bits());
    MINIMUM, SMALL, Number: |[a, b], []| if (a < b) | a.is_nan() { a } else { b }, integers: a.min(b),
        unless: (a == b) & (a.to_bits() != b.to_bits());
    CLAMP, SMALL, Number: |[x], [low, high]| x.bounded(low, high), integers: x.max(low).min(high);
    ADDCMUL, SMALL, Number: |[x, a, b], [scale]| (scale * a).mul_add(b, x),
        integers: x.wrapping_add(scale.wrapping_mul(a).wrapping_mul(b));
    ADDCDIV, SMALL, Number: |[x, a, b], [scale]| x + scale * a / b;
    // Starting from the nearer end keeps both ends exact.
    LERP, SMALL, Number: |[start, end, weight], []|
        if weight.abs() < 0.5 { weight.mul_add(end - start, start) } else { (weight - 1.0).mul_add(end - start, end) };
}

pub static ADD: Formula = Formula { scales_second: true, ..PLUS };
pub static SUB: Formula = Formula { scales_second: true, ..MINUS };

pub fn is_ordered(low: Scalar, high: Scalar) -> bool {
    low.to_f64().zip(high.to_f64()).is_some_and(|(low, high)| low <= high)
}

forms! {
    ["add.Tensor", in_place "add_.Tensor", out "add.out"] (a [b: &Tensor, alpha: Scalar]) |to| map(&ADD, &[a, b], &[alpha], to);
    ["add.Scalar", in_place "add_.Scalar"] (a [b: Scalar, alpha: Scalar]) |to| map_number(&ADD, a, b, &[alpha], to);
    ["sub.Tensor", in_place "sub_.Tensor", out "sub.out"] (a [b: &Tensor, alpha: Scalar]) |to| map(&SUB, &[a, b], &[alpha], to);
    ["sub.Scalar", in_place "sub_.Scalar"] (a [b: Scalar, alpha: Scalar]) |to| map_number(&SUB, a, b, &[alpha], to);
    ["rsub.Scalar"] (a [b: Scalar, alpha: Scalar]) |to| map_number(&RSUB, a, b, &[alpha], to);
    ["mul.Tensor", in_place "mul_.Tensor", out "mul.out"] (a [b: &Tensor]) |to| map(&MUL, &[a, b], &[], to);
    ["mul.Scalar", in_place "mul_.Scalar"] (a [b: Scalar]) |to| map_number(&MUL, a, b, &[], to);
    ["div.Tensor", in_place "div_.Tensor", out "div.out"] (a [b: &Tensor]) |to| map(&DIV, &[a, b], &[], to);
    ["div.Scalar", in_place "div_.Scalar"] (a [b: Scalar]) |to| map_number(&DIV, a, b, &[], to);
    ["maximum", out "maximum.out"] (a [b: &Tensor]) |to| map(&MAXIMUM, &[a, b], &[], to);
    ["minimum", out "minimum.out"] (a [b: &Tensor]) |to| map(&MINIMUM, &[a, b], &[], to);
    ["addcmul", in_place "addcmul_", out "addcmul.out"] (x [a: &Tensor, b: &Tensor, scale: Scalar]) |to| map(&ADDCMUL, &[x, a, b], &[scale], to);
    ["addcdiv", in_place "addcdiv_", out "addcdiv.out"] (x [a: &Tensor, b: &Tensor, scale: Scalar]) |to| map(&ADDCDIV, &[x, a, b], &[scale], to);
    ["lerp.Tensor", in_place "lerp_.Tensor", out "lerp.Tensor_out"] (a [b: &Tensor, weight: &Tensor]) |to| map(&LERP, &[a, b, weight], &[], to);
    ["lerp.Scalar", in_place "lerp_.Scalar", out "lerp.Scalar_out"] (a [b: &Tensor, weight: Scalar])
        |to| Call { formula: &LERP, tensors: &[a, b], number: Some(weight), constants: &[], mode: Mode::Map }.run(to);
    ["clamp", in_place "clamp_", out "clamp.out"] (x [low: Option<Scalar>, high: Option<Scalar>]) |to| {
        require!(low.is_some() || high.is_some());
        let (low, high) = (low.unwrap_or(f64::NEG_INFINITY.into()), high.unwrap_or(f64::INFINITY.into()));
        if is_ordered(low, high) { map(&CLAMP, &[x], &[low, high], to) } else { Ok(None) }
    };
}

/// A comparison gives bools, except in place, where it gives 0 and 1.
macro_rules! comparisons {
    ($($operator:tt: $tensor:literal $tensor_out:literal $tensor_in_place:literal,
        $number:literal $number_out:literal $number_in_place:literal;)*) => {$(
        const _: () = {
            formulas! {
                TEST, ANY, Truth: |[a, b], []| a $operator b, integers: a $operator b;
                FLAG, CACHED, Number: |[a, b], []| T::from(a $operator b), integers: T::from(a $operator b);
            }
            forms! {
                [$tensor, in_place $tensor_in_place, out $tensor_out] (a [b: &Tensor])
                    |to| map(if matches!(to, Target::InPlace) { &FLAG } else { &TEST }, &[a, b], &[], to);
                [$number, in_place $number_in_place, out $number_out] (a [b: Scalar])
                    |to| map_number(if matches!(to, Target::InPlace) { &FLAG } else { &TEST }, a, b, &[], to);
            }
        };
    )*};
}

comparisons! {
    ==: "eq.Tensor" "eq.Tensor_out" "eq_.Tensor", "eq.Scalar" "eq.Scalar_out" "eq_.Scalar";
    !=: "ne.Tensor" "ne.Tensor_out" "ne_.Tensor", "ne.Scalar" "ne.Scalar_out" "ne_.Scalar";
    <: "lt.Tensor" "lt.Tensor_out" "lt_.Tensor", "lt.Scalar" "lt.Scalar_out" "lt_.Scalar";
    <=: "le.Tensor" "le.Tensor_out" "le_.Tensor", "le.Scalar" "le.Scalar_out" "le_.Scalar";
    >: "gt.Tensor" "gt.Tensor_out" "gt_.Tensor", "gt.Scalar" "gt.Scalar_out" "gt_.Scalar";
    >=: "ge.Tensor" "ge.Tensor_out" "ge_.Tensor", "ge.Scalar" "ge.Scalar_out" "ge_.Scalar";
}
