//! Sizes and strides: checking them, and giving them to a tensor.

use opforge::kernel::Open;
use opforge::{Result, Tensor, ensure, error};
use opforge_ops as ops;
use smallvec::SmallVec;

pub type Shape = SmallVec<i64, 6>;

#[inline(never)]
pub fn shape_of(tensor: &Tensor) -> Result<Shape> {
    Ok(Shape::from(Open::new(&[tensor], &[])?.input(0).shape()))
}

/// As `==`, which would call `memcmp` for these few numbers.
#[inline(always)]
pub fn is_equal(a: &[i64], b: &[i64]) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a == b)
}

/// Whether `shape` is `model` with this size along `dim`, or with no such dimension for `None`.
#[inline(always)]
pub fn is_with_size(shape: &[i64], model: &[i64], dim: i64, size: Option<i64>) -> bool {
    let (dim, kept) = (dim as usize, usize::from(size.is_some()));
    dim < model.len()
        && shape.len() + 1 == model.len() + kept
        && size.is_none_or(|size| shape[dim] == size)
        && is_equal(&shape[..dim], &model[..dim])
        && is_equal(&shape[dim + kept..], &model[dim + 1..])
}

/// TH reads a 0-d tensor as a vector of one element.
#[inline]
pub fn at_least_1d(sizes: &[i64]) -> &[i64] {
    if sizes.is_empty() { &[1] } else { sizes }
}

/// TH never counts dimensions from the end.
#[inline]
pub fn check_dim(dim: i64, rank: usize) -> Result<usize> {
    #[cold]
    fn outside(dim: i64, rank: usize) -> opforge::Error {
        error!(Index, "dimension {dim} is out of range for a tensor of {rank} dimensions")
    }
    usize::try_from(dim).ok().filter(|&index| index < rank.max(1)).ok_or_else(|| outside(dim, rank))
}

/// The shape with another size along one dimension, and the size that it had.
pub fn with_size(mut shape: Shape, dim: i64, size: i64) -> Result<(Shape, i64)> {
    let dim = check_dim(dim, shape.len())?;
    let old = shape.get_mut(dim).map_or(1, |old| std::mem::replace(old, size));
    Ok((shape, old))
}

/// The first `count` items, for the functions to which C passes a pointer and a count.
pub fn first<T>(items: &[T], count: i64) -> Result<&[T]> {
    let counted = usize::try_from(count).ok().and_then(|count| items.get(..count));
    counted.ok_or_else(|| error!(Value, "the count is {count}, but the list has {} items", items.len()))
}

/// Valid sizes and strides.
pub struct Geometry {
    pub strides: Shape,
    /// The elements from the first to the last.
    pub span: i64,
}

impl Geometry {
    /// A stride that is missing or negative follows on from the next dimension's.
    pub fn new(sizes: &[i64], given: &[i64]) -> Result<Geometry> {
        let (rank, count) = (sizes.len(), given.len());
        ensure!(count == 0 || count == rank, Value, "there are {rank} sizes, but {count} strides");
        ensure!(sizes.iter().all(|&size| size >= 0), Value, "the sizes {sizes:?} include a negative one");
        Geometry::without_overflow(sizes, given)
            .ok_or_else(|| error!(Value, "the sizes {sizes:?} with the strides {given:?} are too large"))
    }

    fn without_overflow(sizes: &[i64], given: &[i64]) -> Option<Geometry> {
        let (mut strides, mut next) = (Shape::from(sizes), Some(1));
        let (mut span, mut count) = (1i64, 1i64);
        for (dim, &size) in sizes.iter().enumerate().rev() {
            let (stride, size) =
                (given.get(dim).copied().filter(|&stride| stride >= 0).or(next)?, size.max(1));
            span = span.checked_add(stride.checked_mul(size - 1)?)?;
            count = count.checked_mul(size)?;
            (strides[dim], next) = (stride, stride.checked_mul(size));
        }
        Some(Geometry { strides, span: if sizes.contains(&0) { 0 } else { span } })
    }
}

/// TH's resize. A tensor of the right shape is left alone. Any other keeps its offset, and its storage may grow.
#[inline(never)]
pub fn resize(tensor: &Tensor, sizes: &[i64], strides: &[i64]) -> Result<()> {
    let room = {
        let tensors = [tensor];
        let open = Open::new(&tensors, &[])?;
        let view = open.input(0);
        if is_equal(view.shape(), sizes) && (strides.is_empty() || view.strides() == strides) {
            return Ok(());
        }
        let (_, bytes) = view.data_ptr().ok_or_else(|| error!(Type, "only a strided tensor is resized"))?;
        bytes / view.dtype().size()
    };
    let Geometry { strides, span } = Geometry::new(sizes, strides)?;
    if span as usize > room {
        return ops::set__tSlll(tensor, &tensor.storage()?, tensor.storage_offset(), sizes, &strides)
            .map(drop);
    }
    ops::as_strided__tll(tensor, sizes, &strides).map(drop)
}
