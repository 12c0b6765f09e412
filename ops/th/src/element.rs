//! Reading and writing one element.

use crate::geometry::at_least_1d;
use crate::number::{cast, real, with_real};
use opforge::kernel::{Open, View};
use opforge::{Result, Scalar, Tensor, error};
use opforge_ops as ops;
use opforge_th_macros::th;

/// The element's distance from the first.
#[inline(always)]
fn locate(view: View, position: &[i64]) -> Result<usize> {
    #[cold]
    fn outside(position: &[i64], shape: &[i64]) -> opforge::Error {
        error!(Index, "there is no element {position:?} in a tensor of shape {shape:?}")
    }
    let shape = at_least_1d(view.shape());
    if shape.len() != position.len() || position.iter().zip(shape).any(|(&at, &size)| at < 0 || at >= size) {
        return Err(outside(position, view.shape()));
    }
    Ok(position.iter().zip(view.strides()).map(|(at, stride)| at * stride).sum::<i64>() as usize)
}

/// TH's types are read directly where they lie in main memory, and all else through ATen.
#[inline(never)]
pub(crate) fn get(tensor: &Tensor, position: &[i64]) -> Result<Scalar> {
    let tensors = [tensor];
    let open = Open::new(&tensors, &[])?;
    let view = open.input(0);
    let at = locate(view, position)?;
    with_real!(view.dtype(), T => if let Some(span) = view.span::<T>() { return Ok(span[at].into()) }, _ => {});
    drop(open);
    view_of(tensor, position)?.scalar()
}

#[inline(never)]
fn set(tensor: &Tensor, position: &[i64], value: Scalar) -> Result<()> {
    let tensors = [tensor];
    let mut open = Open::new(&[], &tensors)?;
    let (at, dtype) = (locate(open.output(0), position)?, open.output(0).dtype());
    with_real!(
        dtype,
        T => if let (value, Some((span, _))) = (cast::<T>(value)?, open.span_mut(0)?) {
            span[at] = value;
            return Ok(());
        },
        _ => {}
    );
    drop(open);
    ops::fill__ts(&view_of(tensor, position)?, real(value, dtype)?).map(drop)
}

/// The element as a 0-d view.
#[cold]
fn view_of(tensor: &Tensor, position: &[i64]) -> Result<Tensor> {
    position.iter().take(tensor.dim()).try_fold(tensor.clone(), |view, &at| ops::select_tll(&view, 0, at))
}

macro_rules! accessors {
    ($($get:ident $set:ident: $($at:ident)*,)*) => {$(
        /// One element of a tensor that has as many dimensions as there are indices.
        #[th]
        pub fn $get(tensor: &Tensor, $($at: i64),*) -> Result<Scalar> {
            get(tensor, &[$($at),*])
        }

        /// Writes one element of a tensor that has as many dimensions as there are indices.
        #[th]
        pub fn $set(#[in_place] tensor: &Tensor, $($at: i64,)* value: Scalar) -> Result<()> {
            set(tensor, &[$($at),*], value)
        }
    )*};
}

accessors! {
    get1d set1d: x0,
    get2d set2d: x0 x1,
    get3d set3d: x0 x1 x2,
    get4d set4d: x0 x1 x2 x3,
}
