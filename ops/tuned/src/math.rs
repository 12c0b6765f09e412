//! Transcendental functions with no branch and no table, so that loops over them vectorise.
//!
//! Each reduces its argument and sums a Taylor series far enough for the type: the error is a few units in the last place.

pub trait Math: Sized {
    fn fast_exp(self) -> Self;
    fn fast_exp_m1(self) -> Self;
    fn fast_ln(self) -> Self;
    fn fast_ln_1p(self) -> Self;
    fn fast_tanh(self) -> Self;
    /// The sine, after adding `quarter_turns` right angles. It is accurate up to [`TRIGONOMETRIC_LIMIT`].
    fn fast_sin(self, quarter_turns: u8) -> Self;
    /// Within `low..=high`. A NaN stays one, and of two zeros this one stays.
    fn bounded(self, low: Self, high: Self) -> Self;
}

pub const TRIGONOMETRIC_LIMIT: u16 = 30_000;

/// `sign^n / (first + step * n)!` for each `n`.
const fn factorial_series<const N: usize>(first: u32, step: u32, sign: f64) -> [f64; N] {
    let (mut terms, mut n, mut factor, mut term) = ([0.0; N], 0, 1, 1.0);
    while n < N {
        while factor <= first + step * n as u32 {
            term /= factor as f64;
            factor += 1;
        }
        terms[n] = term;
        term *= sign;
        n += 1;
    }
    terms
}

/// 1/3, 1/5, 1/7 and so on.
const fn odd_reciprocals<const N: usize>() -> [f64; N] {
    let (mut terms, mut n) = ([0.0; N], 0);
    while n < N {
        terms[n] = 1.0 / (2 * n + 3) as f64;
        n += 1;
    }
    terms
}

// What a float64 leaves out of these constants.
const LN_2_REST: f64 = 2.319_046_813_846_299_6e-17;
const HALF_PI_REST: f64 = 6.123_233_995_736_766e-17;

macro_rules! math {
    ($float:ident, $bits:ty, exp: $exp_terms:literal, ln: $ln_terms:literal, sin: $sin_terms:literal) => {
        const _: () = {
            use std::{f64::consts as wide, $float::consts};

            const FRACTION_BITS: u32 = $float::MANTISSA_DIGITS - 1;
            const BIAS: $bits = $float::MAX_EXP as $bits - 1;
            /// Adding this rounds to an integer, which lands in the low bits.
            const ROUNDER: $float = (3u64 << (FRACTION_BITS - 1)) as $float;
            const LN_2_LOW: $float = (wide::LN_2 - consts::LN_2 as f64 + LN_2_REST) as $float;
            const HALF_PI_GAP: f64 = wide::FRAC_PI_2 - consts::FRAC_PI_2 as f64 + HALF_PI_REST;

            #[inline(always)]
            fn polynomial<const N: usize>(x: $float, terms: [f64; N]) -> $float {
                let (mut sum, mut n) = (terms[N - 1] as $float, N - 1);
                while n > 0 {
                    n -= 1;
                    sum = sum.mul_add(x, terms[n] as $float);
                }
                sum
            }

            /// The nearest integer to `x`, as a float and as an integer.
            #[inline(always)]
            fn rounded(x: $float) -> ($float, $bits) {
                let shifted = x + ROUNDER;
                (shifted - ROUNDER, (shifted.to_bits() as $bits).wrapping_sub(ROUNDER.to_bits() as $bits))
            }

            #[inline(always)]
            fn power_of_two(exponent: $bits) -> $float {
                $float::from_bits((exponent.wrapping_add(BIAS) << FRACTION_BITS) as _)
            }

            /// `p`, `a` and `b` such that `exp(x) = (1 + p) * a * b`. Two factors reach subnormals and infinity.
            #[inline(always)]
            fn exp_parts(x: $float) -> ($float, $float, $float) {
                const LIMIT: $float = (BIAS + FRACTION_BITS as $bits + 8) as $float * consts::LN_2;
                let x = x.bounded(-LIMIT, LIMIT);
                let (whole, exponent) = rounded(x * consts::LOG2_E);
                let r = whole.mul_add(-LN_2_LOW, whole.mul_add(-consts::LN_2, x));
                let p =
                    (r * r).mul_add(polynomial(r, const { factorial_series::<$exp_terms>(2, 1, 1.0) }), r);
                (p, power_of_two(exponent >> 1), power_of_two(exponent.wrapping_sub(exponent >> 1)))
            }

            impl Math for $float {
                #[inline(always)]
                fn bounded(self, low: $float, high: $float) -> $float {
                    let raised = if self < low { low } else { self };
                    if raised > high { high } else { raised }
                }

                #[inline(always)]
                fn fast_exp(self) -> $float {
                    let (p, a, b) = exp_parts(self);
                    p.mul_add(a, a) * b
                }

                #[inline(always)]
                fn fast_exp_m1(self) -> $float {
                    let (p, a, b) = exp_parts(self);
                    let near = p.mul_add(a * b, a * b - 1.0).copysign(self);
                    if self > FRACTION_BITS as $float { p.mul_add(a, a) * b } else { near }
                }

                #[inline(always)]
                fn fast_ln(self) -> $float {
                    const SCALE: $bits = FRACTION_BITS as $bits + 1;
                    let is_subnormal = self < $float::MIN_POSITIVE;
                    let bits =
                        (if is_subnormal { self * power_of_two(SCALE) } else { self }).to_bits() as $bits;
                    // The fraction is from sqrt(1/2) to sqrt(2), where the series in s converges fast.
                    let exponent =
                        bits.wrapping_sub(consts::FRAC_1_SQRT_2.to_bits() as $bits) >> FRACTION_BITS;
                    let f = $float::from_bits(bits.wrapping_sub(exponent << FRACTION_BITS) as _) - 1.0;
                    let s = f / (f + 2.0);
                    let tail = 2.0 * s * s * polynomial(s * s, const { odd_reciprocals::<$ln_terms>() });
                    let exponent = (exponent as i32 - if is_subnormal { SCALE as i32 } else { 0 }) as $float;
                    let finite =
                        exponent.mul_add(consts::LN_2, exponent.mul_add(LN_2_LOW, s.mul_add(tail - f, f)));
                    let edge = if self == 0.0 {
                        $float::NEG_INFINITY
                    } else if self > 0.0 {
                        self
                    } else {
                        $float::NAN
                    };
                    if (self > 0.0) & (self < $float::INFINITY) { finite } else { edge }
                }

                #[inline(always)]
                fn fast_ln_1p(self) -> $float {
                    // The second term restores what the sum has rounded away.
                    let sum = 1.0 + self;
                    let lost =
                        if (sum > 0.0) & (sum < $float::INFINITY) { (self - (sum - 1.0)) / sum } else { 0.0 };
                    (sum.fast_ln() + lost).copysign(self)
                }

                #[inline(always)]
                fn fast_tanh(self) -> $float {
                    let t = (-2.0 * self.abs()).fast_exp_m1();
                    (t / (t + 2.0)).copysign(self)
                }

                #[inline(always)]
                fn fast_sin(self, quarter_turns: u8) -> $float {
                    let (whole, quadrant) = rounded(self * consts::FRAC_2_PI);
                    let parts = [
                        consts::FRAC_PI_2,
                        HALF_PI_GAP as $float,
                        (HALF_PI_GAP - HALF_PI_GAP as $float as f64) as $float,
                    ];
                    let r =
                        whole.mul_add(-parts[2], whole.mul_add(-parts[1], whole.mul_add(-parts[0], self)));
                    let r = if whole == 0.0 { self } else { r };
                    let sine = r * polynomial(r * r, const { factorial_series::<$sin_terms>(1, 2, -1.0) });
                    let cosine =
                        polynomial(r * r, const { factorial_series::<{ $sin_terms + 1 }>(0, 2, -1.0) });
                    let quadrant = quadrant.wrapping_add(quarter_turns.into());
                    let magnitude = if quadrant & 1 == 0 { sine } else { cosine };
                    if quadrant & 2 == 0 { magnitude } else { -magnitude }
                }
            }
        };
    };
}

math!(f32, i32, exp: 6, ln: 4, sin: 5);
math!(f64, i64, exp: 12, ln: 10, sin: 8);
