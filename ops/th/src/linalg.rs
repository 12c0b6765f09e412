//! Products of vectors and matrices, and parts of matrices.

use crate::geometry::{Shape, at_least_1d, check_dim, is_equal, shape_of};
use crate::number::{Wide, is_integer, real, wide};
use crate::operands::Output::SameType;
use crate::operands::{alike, elementwise, ready, reshaped, same_shape, write};
use crate::whole::number;
use opforge::kernel::Open;
use opforge::{Result, Scalar, Tensor, ensure, error};
use opforge_ops as ops;
use opforge_th_macros::th;

type AddProduct = fn(&Tensor, [&Tensor; 3], Scalar, Scalar) -> Result<Tensor>;

/// Whether the first shape is that of the product of the other two.
type IsProduct = fn(&[i64], &[i64], &[i64]) -> bool;

#[inline(never)]
fn add_product(
    result: &Tensor,
    [beta, alpha]: [Scalar; 2],
    operands: [&Tensor; 3],
    is_product: IsProduct,
    op: AddProduct,
) -> Result<()> {
    let [input, first, second] = operands;
    let run = |out: &Tensor, dtype| op(out, operands, real(beta, dtype)?, real(alpha, dtype)?);
    let fits =
        |[result, input, left, right]: [&[i64]; 4]| is_equal(result, input) && is_product(input, left, right);
    if let Some(dtype) = ready([result, input, first, second], 4, fits) {
        return run(result, dtype).map(drop);
    }
    let dtype = alike(&[input, first, second, result])?;
    let (shape, left, right) = (shape_of(input)?, shape_of(first)?, shape_of(second)?);
    ensure!(
        is_product(&shape, &left, &right),
        Value,
        "the product of the shapes {left:?} and {right:?} cannot be added to {shape:?}: TH does not broadcast"
    );
    write(result, &shape, &[first, second], &|out| run(out, dtype))
}

macro_rules! products {
    ($($(#[$doc:meta])* $name:ident => $op:ident, $left:pat, $right:pat => $shape:expr;)*) => {$(
        $(#[$doc])*
        #[th]
        pub fn $name(
            #[in_place] result: &Tensor,
            beta: Scalar,
            input: &Tensor,
            alpha: Scalar,
            first: &Tensor,
            second: &Tensor,
        ) -> Result<()> {
            add_product(
                result,
                [beta, alpha],
                [input, first, second],
                |shape, left, right| matches!((left, right), (&$left, &$right) if is_equal(shape, &$shape)),
                |out, [input, first, second], beta, alpha| ops::$op(out, input, first, second, beta, alpha),
            )
        }
    )*};
}

products! {
    /// `beta * input + alpha * first × second`, for a matrix and a vector.
    addmv => addmv_out_ttttss, [n, _], [_] => [n];
    /// `beta * input + alpha * first × second`, for two matrices.
    addmm => addmm_out_ttttss, [n, _], [_, m] => [n, m];
    /// `beta * input + alpha * first ⊗ second`, for two vectors.
    addr => addr_out_ttttss, [n], [m] => [n, m];
    /// `beta * input`, plus `alpha` times the sum of a batch of matrix products.
    addbmm => addbmm_out_ttttss, [_, n, _], [_, _, m] => [n, m];
    /// `beta * input + alpha * first × second`, for two batches of matrices.
    baddbmm => baddbmm_out_ttttss, [batch, n, _], [_, _, m] => [batch, n, m];
}

/// The sum of the products of the elements, whatever the shapes. It is accumulated in their own type.
#[th]
pub fn dot(input: &Tensor, source: &Tensor) -> Result<Wide> {
    let (dtype, flat) = (alike(&[input, source])?, [input.numel()]);
    let (a, b) = (reshaped(input, &flat)?, reshaped(source, &flat)?);
    // A GPU has no integer `dot`.
    number(&if is_integer(dtype) { ops::sum_ts(&(a * b)?, Some(dtype))? } else { ops::dot_tt(&a, &b)? })
}

/// `gain` times the squared distance between each row of `first` and each row of `second`.
#[th]
pub fn r#match(#[in_place] result: &Tensor, first: &Tensor, second: &Tensor, gain: Scalar) -> Result<()> {
    /// The differences that are held at once, unless one row of `first` needs more.
    const BLOCK: i64 = 1 << 18;
    let dtype = alike(&[first, second, result])?;
    let rows = |tensor: &Tensor| {
        let count = at_least_1d(&tensor.shape())[0];
        ops::reshape_tl(tensor, &[count, tensor.numel() / count.max(1)])
    };
    let (left, right, gain) = (rows(first)?, rows(second)?, real(gain, dtype)?);
    let ([n, width], [m, other]) = (left.dims()?, right.dims()?);
    ensure!(width == other || n.min(m) == 0, Value, "the rows have {width} and {other} elements");
    let step = (BLOCK / right.numel().max(1)).max(1);
    write(result, &[n, m], &[first, second], &|out| {
        for start in (0..if m == 0 { 0 } else { n }).step_by(step as usize) {
            let block = |tensor| ops::narrow_tlll(tensor, 0, start, step.min(n - start));
            let gaps = (ops::unsqueeze_tl(&block(&left)?, 1)? - &right)?;
            ops::sum_out_ttlbs(&block(out)?, &ops::mul__tt(&gaps, &gaps)?, Some(&[2]), false, Some(dtype))?;
        }
        ops::mul__ts(out, gain)
    })
}

/// The cross product along `dim`. A negative `dim` stands for the first of size 3.
#[th]
pub fn cross(#[in_place] result: &Tensor, first: &Tensor, second: &Tensor, dim: i64) -> Result<()> {
    alike(&[first, second, result])?;
    let shape = same_shape(&[first, second])?;
    let first_of_three = || shape.iter().position(|&size| size == 3);
    let dim = if dim < 0 { first_of_three() } else { Some(check_dim(dim, shape.len())?) };
    let dim = dim.ok_or_else(|| error!(Value, "the shape {shape:?} has no dimension of size 3"))?;
    write(result, &shape, &[first, second], &|out| ops::linalg_cross_out_tttl(out, first, second, dim as i64))
}

fn matrix_shape(input: &Tensor) -> Result<[i64; 2]> {
    match *Open::new(&[input], &[])?.input(0).shape() {
        [n, m] => Ok([n, m]),
        ref other => Err(error!(Value, "expected a matrix, but the shape is {other:?}")),
    }
}

/// The sum of a matrix's diagonal.
#[th]
pub fn trace(input: &Tensor) -> Result<Wide> {
    matrix_shape(input)?;
    number(&ops::sum_ts(&ops::diagonal_t(input)?, Some(wide(input.dtype())))?)
}

/// The matrix with a vector as its diagonal `k`, or the diagonal `k` of a matrix.
#[th]
pub fn diag(#[in_place] result: &Tensor, input: &Tensor, k: i64) -> Result<()> {
    alike(&[input, result])?;
    let shape = match *shape_of(input)? {
        [length] => Shape::inline([length.saturating_add(k.saturating_abs()); 2]),
        [n, m] => Shape::inline([(n + k.min(0)).min(m - k.max(0)).max(0)]),
        ref other => return Err(error!(Value, "expected a vector or a matrix, but the shape is {other:?}")),
    };
    write(result, &shape, &[input], &|out| ops::diag_out_ttl(out, input, k))
}

fn triangle(
    result: &Tensor,
    input: &Tensor,
    k: i64,
    op: fn(&Tensor, &Tensor, i64) -> Result<Tensor>,
) -> Result<()> {
    let [n, m] = matrix_shape(input)?;
    // ATen adds row numbers to `k` unchecked, and every `k` beyond the corners means the same.
    elementwise(SameType, [result, input], |[result, input]| op(result, input, k.clamp(-n, m)))
}

/// A matrix with zeros above its diagonal `k`.
#[th]
pub fn tril(#[in_place] result: &Tensor, input: &Tensor, k: i64) -> Result<()> {
    triangle(result, input, k, ops::tril_out_ttl)
}

/// A matrix with zeros below its diagonal `k`.
#[th]
pub fn triu(#[in_place] result: &Tensor, input: &Tensor, k: i64) -> Result<()> {
    triangle(result, input, k, ops::triu_out_ttl)
}
