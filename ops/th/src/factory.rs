//! Filling a result with constants, sequences, random numbers or other tensors.

use crate::geometry::{first, resize, shape_of, with_size};
use crate::number::{Wide, is_integer, real, to_float, to_integer, wide};
use crate::operands::{alike, reshaped, write};
use opforge::{Generator, Result, Scalar, Tensor, ensure, error};
use opforge_ops as ops;
use opforge_th_macros::th;

/// Sets every element to `value`.
#[th]
pub fn fill(#[in_place] tensor: &Tensor, value: Scalar) -> Result<()> {
    ops::fill__ts(tensor, real(value, tensor.dtype())?).map(drop)
}

/// Sets every element to 0.
#[th]
pub fn zero(#[in_place] tensor: &Tensor) -> Result<()> {
    ops::zero__t(tensor).map(drop)
}

/// Zeros of this size.
#[th]
pub fn zeros(#[in_place] result: &Tensor, size: &[i64]) -> Result<()> {
    write(result, size, &[], &ops::zero__t)
}

/// Zeros of the input's size.
#[th]
pub fn zerosLike(#[in_place] result: &Tensor, input: &Tensor) -> Result<()> {
    defined_zeros(result, &input.shape())
}

/// Ones of this size.
#[th]
pub fn ones(#[in_place] result: &Tensor, size: &[i64]) -> Result<()> {
    write(result, size, &[], &|out| ops::fill__ts(out, 1))
}

/// Ones of the input's size.
#[th]
pub fn onesLike(#[in_place] result: &Tensor, input: &Tensor) -> Result<()> {
    defined_ones(result, &input.shape())
}

/// The `n` by `m` identity matrix, which is square unless `m` is positive.
#[th]
pub fn eye(#[in_place] result: &Tensor, n: i64, m: i64) -> Result<()> {
    ensure!(n > 0, Value, "the number of rows must be positive, not {n}");
    let m = if m > 0 { m } else { n };
    write(result, &[n, m], &[], &|out| ops::eye_out_tll(out, n, m))
}

/// A result that has the right number of elements keeps its shape.
fn sequence(result: &Tensor, count: i64, op: &dyn Fn(&Tensor) -> Result<Tensor>) -> Result<()> {
    if result.numel() != count {
        resize(result, &[count], &[])?;
    }
    op(result).map(drop)
}

/// The bounds and the step as `accreal`s, and how many numbers they give.
fn steps(result: &Tensor, numbers: [Wide; 3], includes_end: bool) -> Result<([Wide; 3], i64)> {
    let dtype = wide(result.dtype());
    let numbers = [real(numbers[0], dtype)?, real(numbers[1], dtype)?, real(numbers[2], dtype)?];
    let [start, end, step] = numbers.map(to_float);
    let quotient = (end - start) / step;
    ensure!(
        step != 0.0 && (0.0..i64::MAX as f64).contains(&quotient),
        Value,
        "steps of {step} do not lead from {start} to {end}"
    );
    let (whole, has_rest) = if is_integer(dtype) {
        let [start, end, step] = numbers.map(|number| i128::from(to_integer(number)));
        (((end - start) / step) as i64, (end - start) % step != 0)
    } else if includes_end {
        // The sum may round up, which is how ATen and TH both count.
        ((quotient + 1.0) as i64 - 1, true)
    } else {
        (quotient as i64, quotient.fract() != 0.0)
    };
    Ok((numbers, whole.saturating_add(i64::from(includes_end || has_rest))))
}

/// `start`, `start + step` and so on, short of `end`.
#[th]
pub fn arange(#[in_place] result: &Tensor, start: Wide, end: Wide, step: Wide) -> Result<()> {
    let ([start, end, step], count) = steps(result, [start, end, step], false)?;
    sequence(result, count, &|out| ops::arange_out_tsss(out, start, end, step))
}

/// `start`, `start + step` and so on, up to and including `end`.
#[th]
pub fn range(#[in_place] result: &Tensor, start: Wide, end: Wide, step: Wide) -> Result<()> {
    let ([start, end, step], count) = steps(result, [start, end, step], true)?;
    sequence(result, count, &|out| ops::range_out_tsss(out, start, end, step))
}

/// `count` evenly spaced numbers from `start` to `end`.
#[th]
pub fn linspace(#[in_place] result: &Tensor, start: Scalar, end: Scalar, count: i64) -> Result<()> {
    sequence(result, count, &|out| ops::linspace_out_tssl(out, start, end, count))
}

/// 10 to the power of each of `linspace`'s numbers.
#[th]
pub fn logspace(#[in_place] result: &Tensor, start: Scalar, end: Scalar, count: i64) -> Result<()> {
    sequence(result, count, &|out| ops::logspace_out_tssl(out, start, end, count))
}

/// Uniform random numbers from 0 up to 1. With no generator, the device's own is used.
#[th]
pub fn rand(#[in_place] result: &Tensor, generator: Option<&Generator>, size: &[i64]) -> Result<()> {
    write(result, size, &[], &|out| ops::uniform__tddG(out, 0.0, 1.0, generator))
}

/// Standard normal random numbers.
#[th]
pub fn randn(#[in_place] result: &Tensor, generator: Option<&Generator>, size: &[i64]) -> Result<()> {
    write(result, size, &[], &|out| ops::normal__tddG(out, 0.0, 1.0, generator))
}

/// The integers below `n`, in random order.
#[th]
pub fn randperm(#[in_place] result: &Tensor, generator: Option<&Generator>, n: i64) -> Result<()> {
    ensure!(n > 0, Value, "n must be positive, not {n}");
    write(result, &[n], &[], &|out| ops::randperm_out_tlG(out, n, generator))
}

/// A copy of the input's elements, in another shape.
#[th]
pub fn reshape(#[in_place] result: &Tensor, input: &Tensor, size: &[i64]) -> Result<()> {
    alike(&[input, result])?;
    let values = reshaped(input, size)?;
    write(result, size, &[input], &|out| ops::copy__tt(out, &values))
}

/// Joins two tensors along `dim`.
#[th]
pub fn cat(#[in_place] result: &Tensor, first: &Tensor, second: &Tensor, dim: i64) -> Result<()> {
    join(result, &[first, second], dim)
}

/// Joins the first `count` inputs along `dim`. Empty vectors are passed over.
#[th]
pub fn catArray(#[in_place] result: &Tensor, inputs: &[Tensor], count: i64, dim: i64) -> Result<()> {
    join(result, &first(inputs, count)?.iter().collect::<Vec<_>>(), dim)
}

fn join(result: &Tensor, inputs: &[&Tensor], dim: i64) -> Result<()> {
    ensure!(!inputs.is_empty(), Value, "there is nothing to join");
    let (mut model, mut total) = (None, 0i64);
    for input in inputs {
        alike(&[input, result])?;
        let shape = shape_of(input)?;
        if *shape != [0] {
            let (rest, size) = with_size(shape, dim, 0)?;
            total = total.checked_add(size).ok_or_else(|| error!(Value, "the result is too large"))?;
            model.get_or_insert(rest);
        }
    }
    let Some(model) = model else { return resize(result, &[0], &[]) };
    let (shape, _) = with_size(model, dim, total)?;
    write(result, &shape, inputs, &|out| ops::cat_out_tll(out, inputs, dim))
}
