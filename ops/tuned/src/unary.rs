//! Functions of one tensor, alone and over lists.

#![allow(clippy::unnecessary_cast, reason = "each integer formula serves every width")]

use crate::elementwise::map;
use crate::foreach::Lists;
use crate::formula::{ANY, CACHED, SMALL, formulas};
use crate::job::Target;
use crate::math::{Math, TRIGONOMETRIC_LIMIT};
use opforge::{Result, Scalar, Tensor};

formulas! {
    NEG, SMALL, Number: |[x], []| -x, integers: x.wrapping_neg();
    ABS, SMALL, Number: |[x], []| x.abs(), integers: (x as i64).wrapping_abs() as T;
    SIGN, SMALL, Number: |[x], []| T::from(x > 0.0) - T::from(x < 0.0), integers: (x as i64).signum() as T;
    RELU, SMALL, Number: |[x], []| if x < 0.0 { 0.0 } else { x }, integers: (x as i64).max(0) as T;
    SQUARE, SMALL, Number: |[x], []| x * x, integers: x.wrapping_mul(x);
    FLOOR, SMALL, Number: |[x], []| x.floor();
    CEIL, SMALL, Number: |[x], []| x.ceil();
    TRUNC, SMALL, Number: |[x], []| x.trunc();
    ROUND, SMALL, Number: |[x], []| x.round_ties_even();
    RECIPROCAL, SMALL, Number: |[x], []| 1.0 / x;
    SQRT, ANY, Number: |[x], []| x.sqrt();
    RSQRT, ANY, Number: |[x], []| 1.0 / x.sqrt();
    EXP, ANY, Number: |[x], []| x.fast_exp();
    EXPM1, ANY, Number: |[x], []| x.fast_exp_m1();
    LOG, ANY, Number: |[x], []| x.fast_ln();
    LOG1P, ANY, Number: |[x], []| x.fast_ln_1p();
    TANH, ANY, Number: |[x], []| x.fast_tanh();
    SIGMOID, CACHED, Number: |[x], []| 1.0 / (1.0 + (-x).fast_exp());
    SIN, ANY, Number: |[x], []| x.fast_sin(0), unless: x.abs() > T::from(TRIGONOMETRIC_LIMIT);
    COS, ANY, Number: |[x], []| x.fast_sin(1), unless: x.abs() > T::from(TRIGONOMETRIC_LIMIT);
}

macro_rules! unary {
    ($($formula:ident: $new:literal $in_place:literal $out:literal, $list:literal $list_in_place:literal;)*) => {$(
        forms!([$new, in_place $in_place, out $out] (x []) |to| map(&$formula, &[x], &[], to););
        overrides! {
            $list (xs: &[Tensor]) -> Vec<Tensor> => Lists::of(&$formula, &[xs]).run();
            $list_in_place (#[in_place] xs: &[Tensor]) -> () => Lists::of(&$formula, &[xs]).run_in_place();
        }
    )*};
}

unary! {
    NEG: "neg" "neg_" "neg.out", "_foreach_neg" "_foreach_neg_";
    ABS: "abs" "abs_" "abs.out", "_foreach_abs" "_foreach_abs_";
    SIGN: "sign" "sign_" "sign.out", "_foreach_sign" "_foreach_sign_";
    FLOOR: "floor" "floor_" "floor.out", "_foreach_floor" "_foreach_floor_";
    CEIL: "ceil" "ceil_" "ceil.out", "_foreach_ceil" "_foreach_ceil_";
    TRUNC: "trunc" "trunc_" "trunc.out", "_foreach_trunc" "_foreach_trunc_";
    ROUND: "round" "round_" "round.out", "_foreach_round" "_foreach_round_";
    RECIPROCAL: "reciprocal" "reciprocal_" "reciprocal.out", "_foreach_reciprocal" "_foreach_reciprocal_";
    SQRT: "sqrt" "sqrt_" "sqrt.out", "_foreach_sqrt" "_foreach_sqrt_";
    RSQRT: "rsqrt" "rsqrt_" "rsqrt.out", "_foreach_rsqrt" "_foreach_rsqrt_";
    EXP: "exp" "exp_" "exp.out", "_foreach_exp" "_foreach_exp_";
    EXPM1: "expm1" "expm1_" "expm1.out", "_foreach_expm1" "_foreach_expm1_";
    LOG: "log" "log_" "log.out", "_foreach_log" "_foreach_log_";
    LOG1P: "log1p" "log1p_" "log1p.out", "_foreach_log1p" "_foreach_log1p_";
    TANH: "tanh" "tanh_" "tanh.out", "_foreach_tanh" "_foreach_tanh_";
    SIGMOID: "sigmoid" "sigmoid_" "sigmoid.out", "_foreach_sigmoid" "_foreach_sigmoid_";
    SIN: "sin" "sin_" "sin.out", "_foreach_sin" "_foreach_sin_";
    COS: "cos" "cos_" "cos.out", "_foreach_cos" "_foreach_cos_";
}

forms! {
    ["relu", in_place "relu_"] (x []) |to| map(&RELU, &[x], &[], to);
    ["square", in_place "square_", out "square.out"] (x []) |to| map(&SQUARE, &[x], &[], to);
    ["pow.Tensor_Scalar", in_place "pow_.Scalar", out "pow.Tensor_Scalar_out"] (x [exponent: Scalar])
        |to| if exponent == Scalar::Int(2) { map(&SQUARE, &[x], &[], to) } else { Ok(None) };
}
