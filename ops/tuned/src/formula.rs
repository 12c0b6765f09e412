//! An elementwise formula, compiled to one loop for each dtype. Everything around the loop is shared.

use crate::number::Number;

/// Writes each element from up to three operands and three constants. It returns whether it met an input for
/// which libtorch has no one answer, such as a NaN that its vector and scalar code treat differently.
pub type Loop<T, O> = fn(&mut [O], [&[T]; 3], &[T; 3]) -> bool;

#[derive(Clone, Copy)]
pub enum Body<T> {
    Absent,
    Number(Loop<T, T>),
    Truth(Loop<T, bool>),
}

pub struct Formula {
    pub f32: Body<f32>,
    pub f64: Body<f64>,
    pub i64: Body<i64>,
    pub i32: Body<i32>,
    pub i16: Body<i16>,
    pub i8: Body<i8>,
    pub u8: Body<u8>,
    /// Whether the loop ever refuses an input.
    pub refuses: bool,
    /// Whether the first constant multiplies the second operand. Where that is one number, some builds of libtorch
    /// round the product first, and some do not.
    pub scales_second: bool,
    /// The most elements for which the loop is 1.5 times as fast as libtorch's.
    pub limit: usize,
}

/// For ops that libtorch runs at the speed of memory, so that only its set-up can be saved.
pub const SMALL: usize = 1 << 12;
/// For ops that libtorch runs well, but on one thread or with a slower loop until the data leaves the cache.
pub const CACHED: usize = 1 << 15;
pub const ANY: usize = usize::MAX;

pub trait Typed: Number {
    fn body(formula: &Formula) -> Body<Self>;
}

macro_rules! typed {
    ($($element:ident)*) => {$(
        impl Typed for $element {
            #[inline(always)]
            fn body(formula: &Formula) -> Body<$element> {
                formula.$element
            }
        }
    )*};
}

typed!(f32 f64 i64 i32 i16 i8 u8);

#[inline(always)]
pub fn plain_loop<T: Copy, O>(
    out: &mut [O],
    operands: [&[T]; 3],
    each: impl Fn([T; 3]) -> (O, bool),
) -> bool {
    let (length, mut is_refused) = (out.len(), false);
    let (a, b, c) = (&operands[0][..length], &operands[1][..length], &operands[2][..length]);
    for at in 0..length {
        let refused;
        (out[at], refused) = each([a[at], b[at], c[at]]);
        is_refused |= refused;
    }
    is_refused
}

vectorised! {
    pub fn vector_loop<T: Copy, O, F: Fn([T; 3]) -> (O, bool)>(out: &mut [O], operands: [&[T]; 3], each: F) -> bool {
        plain_loop(out, operands, each)
    }
}

/// Each row is `NAME, limit, kind: |[operands], [constants]| float formula, integers: formula, unless: refusal;`.
macro_rules! formulas {
    ($($name:ident, $limit:expr, $kind:ident: |[$($operand:pat),*], [$($constant:pat),*]| $float:expr
        $(, integers: $integer:expr)? $(, unless: $refusal:expr)?;)*) => {$(
        formulas!(@one $name $limit, $kind ([$($operand,)* ..] [$($constant,)* ..]) $float, ($($integer)?) ($($refusal)?));
    )*};
    (@one $name:ident $limit:expr, $kind:ident $patterns:tt $float:expr, $integer:tt ($($refusal:expr)?)) => {
        pub static $name: crate::formula::Formula = crate::formula::Formula {
            f32: formulas!(@loop vector_loop f32 $kind $patterns ($float) $($refusal)?),
            f64: formulas!(@loop vector_loop f64 $kind $patterns ($float) $($refusal)?),
            i64: formulas!(@loop vector_loop i64 $kind $patterns $integer),
            i32: formulas!(@loop vector_loop i32 $kind $patterns $integer),
            // Baseline vectors already hold many of these, and each version of a loop costs build time.
            i16: formulas!(@loop plain_loop i16 $kind $patterns $integer),
            i8: formulas!(@loop plain_loop i8 $kind $patterns $integer),
            u8: formulas!(@loop plain_loop u8 $kind $patterns $integer),
            refuses: !stringify!($($refusal)?).is_empty(),
            scales_second: false,
            limit: $limit,
        };
    };
    (@loop $runner:ident $element:ident $kind:ident $patterns:tt ()) => {
        crate::formula::Body::Absent
    };
    (@loop $runner:ident $element:ident $kind:ident ($operands:tt $constants:tt) ($value:expr) $($refusal:expr)?) => {
        crate::formula::Body::$kind(|out, operands, &constants| {
            #[allow(dead_code)]
            type T = $element;
            let $constants: [$element; 3] = constants;
            crate::formula::$runner(out, operands, #[inline(always)] move |$operands: [$element; 3]| ($value, false $(| $refusal)?))
        })
    };
}
pub(crate) use formulas;
