//! Comparisons, which write 0 or 1: as bytes, or in the `T` forms in the input's own type.

use crate::operands::Output::{Bytes, SameType};
use crate::operands::{alike, binary, with_number};
use opforge::{Result, Scalar, Tensor};
use opforge_ops as ops;
use opforge_th_macros::th;

macro_rules! comparisons {
    ($($sign:literal: $value:ident $value_t:ident $tensor:ident $tensor_t:ident => $by_number:ident $by_tensor:ident,)*) => {$(
        #[doc = concat!("`input ", $sign, " value`, as bytes.")]
        #[th]
        pub fn $value(#[in_place] mask: &Tensor, input: &Tensor, value: Scalar) -> Result<()> {
            with_number(Bytes, [mask, input], value, $by_number)
        }

        #[doc = concat!("`input ", $sign, " value`, in the input's type.")]
        #[th]
        pub fn $value_t(#[in_place] result: &Tensor, input: &Tensor, value: Scalar) -> Result<()> {
            with_number(SameType, [result, input], value, $by_number)
        }

        #[doc = concat!("`input ", $sign, " source`, as bytes.")]
        #[th]
        pub fn $tensor(#[in_place] mask: &Tensor, input: &Tensor, source: &Tensor) -> Result<()> {
            binary(Bytes, [mask, input, source], ops::$by_tensor)
        }

        #[doc = concat!("`input ", $sign, " source`, in the input's type.")]
        #[th]
        pub fn $tensor_t(#[in_place] result: &Tensor, input: &Tensor, source: &Tensor) -> Result<()> {
            binary(SameType, [result, input, source], ops::$by_tensor)
        }

        fn $by_number(result: &Tensor, input: &Tensor, value: Scalar) -> Result<Tensor> {
            ops::$by_number(result, input, value)
        }
    )*};
}

comparisons! {
    "<": ltValue ltValueT ltTensor ltTensorT => lt_out_tts lt_out_ttt,
    "<=": leValue leValueT leTensor leTensorT => le_out_tts le_out_ttt,
    ">": gtValue gtValueT gtTensor gtTensorT => gt_out_tts gt_out_ttt,
    ">=": geValue geValueT geTensor geTensorT => ge_out_tts ge_out_ttt,
    "!=": neValue neValueT neTensor neTensorT => ne_out_tts ne_out_ttt,
    "==": eqValue eqValueT eqTensor eqTensorT => eq_out_tts eq_out_ttt,
}

/// Whether the shapes and the elements are the same.
#[th]
pub fn equal(input: &Tensor, source: &Tensor) -> Result<bool> {
    alike(&[input, source])?;
    ops::equal_tt(input, source)
}
