//! Views. The `new…` forms return one, and the others rebind their first argument to it.

use crate::geometry::{check_dim, first};
use crate::operands::alike;
use opforge::{MemoryFormat, Result, Tensor, ensure};
use opforge_ops as ops;
use opforge_th_macros::th;

/// Makes the tensor a view of exactly what the source views.
#[th]
pub fn set(#[in_place] tensor: &Tensor, source: &Tensor) -> Result<()> {
    // `set_` would take the memory and lose the mark.
    let is_lazy = alike(&[source, tensor])?.is_complex() && ops::is_conj_t(source)?;
    ensure!(!is_lazy, Type, "a tensor cannot be set to a lazy conjugate: call `resolve_conj` first");
    ops::set__tt(tensor, source).map(drop)
}

/// Another tensor that views the same elements.
#[th]
pub fn newWithTensor(tensor: &Tensor) -> Result<Tensor> {
    ops::alias_t(tensor)
}

/// A contiguous copy.
#[th]
pub fn newClone(tensor: &Tensor) -> Result<Tensor> {
    ops::clone_tM(tensor, Some(MemoryFormat::Contiguous))
}

/// The tensor itself if it is contiguous, and otherwise a copy that is.
#[th]
pub fn newContiguous(tensor: &Tensor) -> Result<Tensor> {
    ops::contiguous_t(tensor)
}

/// A view in another shape, in which one size may be -1.
#[th]
pub fn newView(tensor: &Tensor, size: &[i64]) -> Result<Tensor> {
    ops::view_tl(tensor, size)
}

/// A view in which dimensions of size 1 repeat to fill this size.
#[th]
pub fn newExpand(tensor: &Tensor, size: &[i64]) -> Result<Tensor> {
    ops::expand_tl(tensor, size)
}

/// A view of `size` slices along `dim`, from `start` on.
#[th]
pub fn newNarrow(tensor: &Tensor, dim: i64, start: i64, size: i64) -> Result<Tensor> {
    check_dim(dim, tensor.dim())?;
    ensure!(start >= 0, Index, "the start {start} is negative");
    ops::narrow_tlll(tensor, dim, start, size)
}

/// A view of one slice along `dim`, without that dimension.
#[th]
pub fn newSelect(tensor: &Tensor, dim: i64, slice: i64) -> Result<Tensor> {
    check_dim(dim, tensor.dim())?;
    ensure!(slice >= 0, Index, "the slice {slice} is negative");
    ops::select_tll(tensor, dim, slice)
}

/// A view with two dimensions swapped.
#[th]
pub fn newTranspose(tensor: &Tensor, dim1: i64, dim2: i64) -> Result<Tensor> {
    let rank = tensor.dim();
    check_dim(dim1, rank).and(check_dim(dim2, rank))?;
    ops::transpose_tll(tensor, dim1, dim2)
}

/// A view of the windows of `size` along `dim`, `step` apart, with a new last dimension that runs through each.
#[th]
pub fn newUnfold(tensor: &Tensor, dim: i64, size: i64, step: i64) -> Result<Tensor> {
    check_dim(dim, tensor.dim())?;
    // ATen multiplies the step by the stride unchecked.
    let stride = crate::properties::defined_stride(tensor, dim)?;
    ensure!(
        size >= 0 && stride.checked_mul(step).is_some(),
        Value,
        "size {size} or step {step} is out of range"
    );
    ops::unfold_tlll(tensor, dim, size, step)
}

fn squeezed(tensor: &Tensor, dim: i64) -> Result<Tensor> {
    check_dim(dim, tensor.dim())?;
    ops::squeeze_tl(tensor, dim)
}

fn unsqueezed(tensor: &Tensor, dim: i64) -> Result<Tensor> {
    check_dim(dim, tensor.dim() + 1)?;
    ops::unsqueeze_tl(tensor, dim)
}

macro_rules! rebinding {
    ($($doc:literal $name:ident($($param:ident),*) => $view:expr,)*) => {$(
        #[doc = concat!("Rebinds the tensor to ", $doc, ". With no source, the tensor is its own.")]
        #[th]
        pub fn $name(#[in_place] tensor: &Tensor, source: Option<&Tensor>, $($param: i64),*) -> Result<()> {
            defined_set(tensor, &$view(source.unwrap_or(tensor), $($param),*)?)
        }
    )*};
}

rebinding! {
    "the source's `newNarrow`" narrow(dim, start, size) => defined_newNarrow,
    "the source's `newSelect`" select(dim, slice) => defined_newSelect,
    "the source's `newTranspose`" transpose(dim1, dim2) => defined_newTranspose,
    "the source's `newUnfold`" unfold(dim, size, step) => defined_newUnfold,
    "the source without its dimensions of size 1" squeeze() => ops::squeeze_t,
    "the source without `dim`, if its size is 1" squeeze1d(dim) => squeezed,
    "the source with a new dimension of size 1 at `dim`" unsqueeze1d(dim) => unsqueezed,
}

/// Rebinds the tensor to the source's `newExpand`.
#[th]
pub fn expand(#[in_place] tensor: &Tensor, source: &Tensor, size: &[i64]) -> Result<()> {
    defined_set(tensor, &ops::expand_tl(source, size)?)
}

/// Rebinds the first `count` tensors to the sources, all expanded to the one shape that they broadcast to.
#[th]
pub fn expandNd(#[in_place] tensors: &[Tensor], sources: &[Tensor], count: i64) -> Result<()> {
    let (tensors, sources) = (first(tensors, count)?, first(sources, count)?);
    tensors.iter().zip(sources).try_for_each(|(tensor, source)| alike(&[source, tensor]).map(drop))?;
    // A view of its own keeps each source from a rebinding that comes before its turn.
    let views = ops::broadcast_tensors_l(&sources.iter().map(ops::alias_t).collect::<Result<Vec<_>>>()?)?;
    tensors.iter().zip(&views).try_for_each(|(tensor, view)| defined_set(tensor, view))
}
