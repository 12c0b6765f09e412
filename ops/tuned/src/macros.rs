//! The spellings that keep the tables of kernels short.

/// Overrides: each row is an overload, its parameters, and an expression that gives its result or `None`.
macro_rules! overrides {
    ($($name:literal ($($params:tt)*) $(-> $result:ty)? => $body:expr;)*) => {$(
        overrides!(@one $name ($($params)*) ($($result,)? Tensor,) $body);
    )*};
    (@one $name:literal ($($params:tt)*) ($result:ty, $($_default:ty,)?) $body:expr) => {
        const _: () = {
            #[opforge::op($name, overrides, priority = -1)]
            #[inline(always)]
            fn kernel($($params)*) -> Result<Option<$result>> {
                if crate::is_enabled() && opforge::kernel::is_plain_context() { $body } else { Ok(None) }
            }
        };
    };
}

/// The functional, in-place and out forms of an op. `$target` is where each form's result goes.
macro_rules! forms {
    ($([$new:literal $(, in_place $in_place:literal)? $(, out $out:literal)?] ($first:ident $params:tt)
        |$target:ident| $body:expr;)*) => {$(
        forms!(@new $new $first $params $target $body);
        $(forms!(@in_place $in_place $first $params $target $body);)?
        $(forms!(@out $out $first $params $target $body);)?
    )*};
    (@new $name:literal $first:ident [$($params:tt)*] $target:ident $body:expr) => {
        overrides!($name ($first: &Tensor, $($params)*) => { let $target = Target::New; $body };);
    };
    (@in_place $name:literal $first:ident [$($params:tt)*] $target:ident $body:expr) => {
        overrides!($name (#[in_place] $first: &Tensor, $($params)*) => { let $target = Target::InPlace; $body };);
    };
    (@out $name:literal $first:ident [$($params:tt)*] $target:ident $body:expr) => {
        overrides!($name (#[out] out: &Tensor, $first: &Tensor, $($params)*) => { let $target = Target::Out(out); $body };);
    };
}

/// The value in an `Option`, or else declines the call.
macro_rules! or_decline {
    ($option:expr) => {
        match $option {
            Some(value) => value,
            None => return Ok(None),
        }
    };
}

/// Declines the call unless the condition holds.
macro_rules! require {
    ($condition:expr) => {
        or_decline!(bool::then_some($condition, ()))
    };
}

/// Evaluates `$body` with `$element` as the dtype's Rust type, or declines the call.
macro_rules! dispatch {
    ($dtype:expr, floats, $element:ident => $body:expr) => {
        dispatch!($dtype, [Float32 f32, Float64 f64], $element => $body)
    };
    ($dtype:expr, numbers, $element:ident => $body:expr) => {
        dispatch!($dtype, [Float32 f32, Float64 f64, Int64 i64, Int32 i32, Int16 i16, Int8 i8, UInt8 u8], $element => $body)
    };
    ($dtype:expr, [$($variant:ident $rust:ty),*], $element:ident => $body:expr) => {
        match $dtype {
            $(opforge::DType::$variant => {
                type $element = $rust;
                $body
            })*
            _ => Ok(None),
        }
    };
}

/// A function that is compiled for AVX-512, for AVX2 and for neither, and picks one when it is called.
macro_rules! vectorised {
    ($($function:item)*) => {$(
        #[multiversion::multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl+fma", "x86_64+avx2+fma"))]
        $function
    )*};
}
