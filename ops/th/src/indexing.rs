//! Reading and writing at the positions in an int64 tensor.

use crate::geometry::{at_least_1d, check_dim, is_equal, is_with_size, shape_of, with_size};
use crate::number::real;
use crate::operands::{alike, check_dtype, has_negative, ready, reshaped, store, write};
use opforge::{DType, Result, Scalar, Tensor, ensure};
use opforge_ops as ops;
use opforge_th_macros::th;

/// Checks what the functions along a dimension share, and returns the dtype.
#[inline(never)]
fn check(tensors: &[&Tensor], dim: i64, index: &Tensor) -> Result<DType> {
    check_dim(dim, tensors[0].dim())?;
    check_dtype("the index", index, DType::Int64)?;
    alike(tensors)
}

/// The source, with its slices along `dim` in the shape of the tensor's. They need only have as many elements.
fn as_slices_of(tensor: &Tensor, dim: i64, source: &Tensor) -> Result<Tensor> {
    let (rest, count) = with_size(shape_of(source)?, dim, 1)?;
    let (wanted, _) = with_size(shape_of(tensor)?, dim, 1)?;
    if rest == wanted {
        return Ok(source.clone());
    }
    let (mut stacked, _) = with_size(wanted, dim, count)?;
    if let Some(leading) = stacked.get_mut(..=dim as usize) {
        leading.rotate_right(1);
    }
    ops::movedim_tll(&reshaped(&ops::movedim_tll(source, dim, 0)?, &stacked)?, 0, dim)
}

/// The source's slices along `dim` that the index lists.
#[th]
pub fn indexSelect(#[in_place] result: &Tensor, source: &Tensor, dim: i64, index: &Tensor) -> Result<()> {
    let op = |out: &Tensor| ops::index_select_out_ttlt(out, source, dim, index);
    let fits = |[result, source, index]: [&[i64]; 3]| matches!(index, &[count] if is_with_size(result, source, dim, Some(count)));
    if ready([result, source, index], 2, fits).is_some() && index.dtype() == DType::Int64 {
        return op(result).map(drop);
    }
    check(&[source, result], dim, index)?;
    let (shape, _) = with_size(shape_of(source)?, dim, index.numel())?;
    write(result, &shape, &[source, index], &op)
}

/// Copies the source's slices along `dim` to those that the index lists.
#[th]
pub fn indexCopy(#[in_place] tensor: &Tensor, dim: i64, index: &Tensor, source: &Tensor) -> Result<()> {
    check(&[tensor, source], dim, index)?;
    ops::index_copy__tltt(tensor, dim, index, &as_slices_of(tensor, dim, source)?).map(drop)
}

/// Adds the source's slices along `dim` to those that the index lists.
#[th]
pub fn indexAdd(#[in_place] tensor: &Tensor, dim: i64, index: &Tensor, source: &Tensor) -> Result<()> {
    check(&[tensor, source], dim, index)?;
    ops::index_add__tltt(tensor, dim, index, &as_slices_of(tensor, dim, source)?).map(drop)
}

/// Fills the slices along `dim` that the index lists.
#[th]
pub fn indexFill(#[in_place] tensor: &Tensor, dim: i64, index: &Tensor, value: Scalar) -> Result<()> {
    let value = real(value, check(&[tensor], dim, index)?)?;
    ensure!(!has_negative(index)?, Index, "an index is negative");
    ops::index_fill__tlts(tensor, dim, index, value).map(drop)
}

/// The elements at these row-major positions, in the index's shape. A negative one counts from the end.
#[th]
pub fn take(#[in_place] result: &Tensor, source: &Tensor, index: &Tensor) -> Result<()> {
    check(&[source, result], 0, index)?;
    write(result, &shape_of(index)?, &[source, index], &|out| ops::take_out_ttt(out, source, index))
}

/// Writes, or adds, the source's elements at these row-major positions. A negative one counts from the end.
#[th]
pub fn put(#[in_place] tensor: &Tensor, index: &Tensor, source: &Tensor, accumulate: bool) -> Result<()> {
    check(&[tensor, source], 0, index)?;
    ops::put__tttb(tensor, index, source, accumulate).map(drop)
}

/// For `dim` 0, `result[i][j] = source[index[i][j]][j]`. The index has the source's size in every other dimension.
#[th]
pub fn gather(#[in_place] result: &Tensor, source: &Tensor, dim: i64, index: &Tensor) -> Result<()> {
    let op = |out: &Tensor| ops::gather_out_ttlt(out, source, dim, index);
    let fits = |[result, source, index]: [&[i64]; 3]| {
        is_equal(result, index)
            && index.get(dim as usize).is_some_and(|&size| is_with_size(index, source, dim, Some(size)))
    };
    if ready([result, source, index], 2, fits).is_some() && index.dtype() == DType::Int64 {
        return op(result).map(drop);
    }
    check(&[source, result], dim, index)?;
    let shape = shape_of(index)?;
    let ((ours, _), (theirs, _)) = (with_size(shape.clone(), dim, 1)?, with_size(shape_of(source)?, dim, 1)?);
    ensure!(
        at_least_1d(&ours) == at_least_1d(&theirs),
        Value,
        "the index's shape {shape:?} must be the source's, {:?}, apart from dimension {dim}",
        source.shape()
    );
    write(result, &shape, &[source, index], &op)
}

/// For `dim` 0, `tensor[index[i][j]][j] = source[i][j]`.
#[th]
pub fn scatter(#[in_place] tensor: &Tensor, dim: i64, index: &Tensor, source: &Tensor) -> Result<()> {
    check(&[tensor, source], dim, index)?;
    ops::scatter__tltt(tensor, dim, index, source).map(drop)
}

/// For `dim` 0, `tensor[index[i][j]][j] += source[i][j]`.
#[th]
pub fn scatterAdd(#[in_place] tensor: &Tensor, dim: i64, index: &Tensor, source: &Tensor) -> Result<()> {
    check(&[tensor, source], dim, index)?;
    ops::scatter_add__tltt(tensor, dim, index, source).map(drop)
}

/// For `dim` 0, `tensor[index[i][j]][j] = value`.
#[th]
pub fn scatterFill(#[in_place] tensor: &Tensor, dim: i64, index: &Tensor, value: Scalar) -> Result<()> {
    let value = real(value, check(&[tensor], dim, index)?)?;
    ops::scatter__tlts(tensor, dim, index, value).map(drop)
}

/// The position of each element that is not 0, one a row.
#[th]
pub fn nonzero(#[in_place] indices: &Tensor, input: &Tensor) -> Result<()> {
    store(indices, &ops::nonzero_t(input)?)
}
