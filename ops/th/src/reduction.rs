//! Reducing, scanning and ordering along one dimension. Results keep the input's dtype.

use crate::geometry::{Shape, check_dim, is_equal, is_with_size, resize, shape_of, with_size};
use crate::number::real;
use crate::operands::Output::SameType;
use crate::operands::{alike, check_dtype, elementwise, ready, store, write};
use opforge::{DType, Result, Scalar, Tensor, ensure};
use opforge_ops as ops;
use opforge_th_macros::th;

/// The shape of a reduction. A result that has the reduced dimension too is squeezed, so that a view stays in place.
fn reduced_shape(results: &[&Tensor], input: &Tensor, dim: i64, keepdim: bool) -> Result<Shape> {
    let (mut shape, _) = with_size(shape_of(input)?, dim, 1)?;
    if !keepdim && !shape.is_empty() {
        for result in results.iter().filter(|result| result.dim() == shape.len() && !result.is_same(input)) {
            if shape_of(result)? == shape {
                ops::squeeze__tl(result, dim)?;
            }
        }
        shape.remove(dim as usize);
    }
    Ok(shape)
}

type Reduce<'a> = &'a dyn Fn(&Tensor, DType) -> Result<Tensor>;

#[inline(never)]
fn reduce(result: &Tensor, input: &Tensor, dim: i64, keepdim: bool, op: Reduce) -> Result<()> {
    let size = keepdim.then_some(1);
    if let Some(dtype) = ready([result, input], 2, |[result, input]| is_with_size(result, input, dim, size)) {
        return op(result, dtype).map(drop);
    }
    let dtype = alike(&[input, result])?;
    write(result, &reduced_shape(&[result], input, dim, keepdim)?, &[input], &|out| op(out, dtype))
}

/// The sum, which wraps for integers.
#[th]
pub fn sum(#[in_place] result: &Tensor, input: &Tensor, dim: i64, keepdim: bool) -> Result<()> {
    reduce(result, input, dim, keepdim, &|out, dtype| {
        ops::sum_out_ttlbs(out, input, Some(&[dim]), keepdim, Some(dtype))
    })
}

/// The product, which wraps for integers.
#[th]
pub fn prod(#[in_place] result: &Tensor, input: &Tensor, dim: i64, keepdim: bool) -> Result<()> {
    reduce(result, input, dim, keepdim, &|out, dtype| {
        ops::prod_out_ttlbs(out, input, dim, keepdim, Some(dtype))
    })
}

/// The mean.
#[th]
pub fn mean(#[in_place] result: &Tensor, input: &Tensor, dim: i64, keepdim: bool) -> Result<()> {
    reduce(result, input, dim, keepdim, &|out, _| {
        ops::mean_out_ttlbs(out, input, Some(&[dim]), keepdim, None)
    })
}

/// The standard deviation. If `biased`, it divides by `n`, and otherwise by `n - 1`.
#[th]
pub fn std(#[in_place] result: &Tensor, input: &Tensor, dim: i64, biased: bool, keepdim: bool) -> Result<()> {
    reduce(result, input, dim, keepdim, &|out, _| {
        ops::std_out_ttlsb(out, input, Some(&[dim]), i64::from(!biased), keepdim)
    })
}

/// The variance. If `biased`, it divides by `n`, and otherwise by `n - 1`.
#[th]
pub fn var(#[in_place] result: &Tensor, input: &Tensor, dim: i64, biased: bool, keepdim: bool) -> Result<()> {
    reduce(result, input, dim, keepdim, &|out, _| {
        ops::var_out_ttlsb(out, input, Some(&[dim]), i64::from(!biased), keepdim)
    })
}

/// The `p`-norm.
#[th]
pub fn norm(#[in_place] result: &Tensor, input: &Tensor, p: Scalar, dim: i64, keepdim: bool) -> Result<()> {
    reduce(result, input, dim, keepdim, &|out, _| {
        ops::linalg_vector_norm_out_ttslbs(out, input, p, Some(&[dim]), keepdim, None)
    })
}

/// For an op whose result has the input's shape.
#[inline(never)]
fn along(result: &Tensor, input: &Tensor, dim: i64, op: Reduce) -> Result<()> {
    check_dim(dim, input.dim())?;
    elementwise(SameType, [result, input], |[result, input]| op(result, input.dtype()))
}

/// The running sum.
#[th]
pub fn cumsum(#[in_place] result: &Tensor, input: &Tensor, dim: i64) -> Result<()> {
    along(result, input, dim, &|out, dtype| ops::cumsum_out_ttls(out, input, dim, Some(dtype)))
}

/// The running product.
#[th]
pub fn cumprod(#[in_place] result: &Tensor, input: &Tensor, dim: i64) -> Result<()> {
    along(result, input, dim, &|out, dtype| ops::cumprod_out_ttls(out, input, dim, Some(dtype)))
}

/// Scales down each slice along `dim` whose `p`-norm is above `maxnorm`.
#[th]
pub fn renorm(
    #[in_place] result: &Tensor,
    input: &Tensor,
    p: Scalar,
    dim: i64,
    maxnorm: Scalar,
) -> Result<()> {
    along(result, input, dim, &|out, dtype| ops::renorm_out_ttsls(out, input, p, dim, real(maxnorm, dtype)?))
}

type Select<'a> = &'a dyn Fn(&Tensor, &Tensor) -> Result<(Tensor, Tensor)>;

/// For an op that writes elements of the input and their positions, in the shape that `shape` gives.
#[inline(never)]
fn select(
    [values, indices, input]: [&Tensor; 3],
    shape: &dyn Fn() -> Result<Shape>,
    op: Select,
) -> Result<()> {
    alike(&[input, values])?;
    check_dtype("the indices", indices, DType::Int64)?;
    ensure!(!values.is_same(indices), Value, "the values and the indices need a tensor each");
    let shape = shape()?;
    if values.is_same(input) || indices.is_same(input) {
        let separate = |result: &Tensor| Tensor::empty(&shape[..], result.options());
        let (found, positions) = op(&separate(values)?, &separate(indices)?)?;
        return store(values, &found).and_then(|()| store(indices, &positions));
    }
    resize(values, &shape, &[])?;
    resize(indices, &shape, &[])?;
    op(values, indices).map(drop)
}

/// As [`ready`], for two results. ATen checks the dtype of the indices.
#[inline(always)]
fn is_ready([values, indices, input]: [&Tensor; 3], fits: impl Fn(&[i64], &[i64]) -> bool) -> bool {
    let both_fit = |[values, input, indices]: [&[i64]; 3]| fits(values, input) && is_equal(values, indices);
    !indices.is_same(input) && ready([values, input, indices], 2, both_fit).is_some()
}

#[inline(never)]
fn select_one(tensors: [&Tensor; 3], dim: i64, keepdim: bool, op: Select) -> Result<()> {
    if is_ready(tensors, |shape, input| is_with_size(shape, input, dim, keepdim.then_some(1))) {
        return op(tensors[0], tensors[1]).map(drop);
    }
    select(tensors, &|| reduced_shape(&tensors[..2], tensors[2], dim, keepdim), op)
}

macro_rules! selections {
    ($($(#[$doc:meta])* $name:ident => $op:ident,)*) => {$(
        $(#[$doc])*
        #[th]
        pub fn $name(
            #[in_place] values: &Tensor,
            #[in_place] indices: &Tensor,
            input: &Tensor,
            dim: i64,
            keepdim: bool,
        ) -> Result<()> {
            select_one([values, indices, input], dim, keepdim, &|values, indices| {
                ops::$op(values, indices, input, dim, keepdim)
            })
        }
    )*};
}

selections! {
    /// The greatest elements, and their positions.
    max => max_out_tttlb,
    /// The least elements, and their positions.
    min => min_out_tttlb,
    /// The commonest elements, and their positions.
    mode => mode_out_tttlb,
    /// The middle elements, or the lower of two, and their positions.
    median => median_out_tttlb,
}

/// The `k`th least elements, counted from 1, and their positions.
#[th]
pub fn kthvalue(
    #[in_place] values: &Tensor,
    #[in_place] indices: &Tensor,
    input: &Tensor,
    k: i64,
    dim: i64,
    keepdim: bool,
) -> Result<()> {
    select_one([values, indices, input], dim, keepdim, &|values, indices| {
        ops::kthvalue_out_tttllb(values, indices, input, k, dim, keepdim)
    })
}

/// The elements in order, and their positions.
#[th]
pub fn sort(
    #[in_place] values: &Tensor,
    #[in_place] indices: &Tensor,
    input: &Tensor,
    dim: i64,
    descending: bool,
) -> Result<()> {
    check_dim(dim, input.dim())?;
    let op = |values: &Tensor, indices: &Tensor| ops::sort_out_tttlb(values, indices, input, dim, descending);
    if is_ready([values, indices, input], is_equal) {
        return op(values, indices).map(drop);
    }
    select([values, indices, input], &|| shape_of(input), &op)
}

/// The `k` least or greatest elements, and their positions.
#[th]
pub fn topk(
    #[in_place] values: &Tensor,
    #[in_place] indices: &Tensor,
    input: &Tensor,
    k: i64,
    dim: i64,
    largest: bool,
    sorted: bool,
) -> Result<()> {
    let shape = || {
        let (shape, size) = with_size(shape_of(input)?, dim, k)?;
        ensure!((0..=size).contains(&k), Index, "k is {k}, but dimension {dim} has {size} elements");
        Ok(shape)
    };
    select([values, indices, input], &shape, &|values, indices| {
        ops::topk_out_tttllbb(values, indices, input, k, dim, largest, sorted)
    })
}

/// Puts back the dimension that a reduction without `keepdim` took from its result. The reductions here need no help.
#[th]
pub fn preserveReduceDimSemantics(
    #[in_place] result: &Tensor,
    input_dims: i64,
    dim: i64,
    keepdim: bool,
) -> Result<()> {
    let rank = result.dim();
    if !keepdim && result.numel() > 0 && rank as i64 + 1 == input_dims {
        check_dim(dim, rank + 1)?;
        ops::unsqueeze__tl(result, dim)?;
    }
    Ok(())
}
