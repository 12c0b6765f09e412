//! TH's rules for operands and results: one dtype, equal counts with no broadcasting, and a result that is resized.

use crate::geometry::{Shape, is_equal, resize, shape_of};
use crate::number::{operand, real};
use opforge::kernel::Open;
use opforge::{DType, Device, Result, Scalar, Tensor, ensure};
use opforge_ops as ops;

/// ATen's out forms, which take the result first.
pub type Unary = fn(&Tensor, &Tensor) -> Result<Tensor>;
pub type Binary = fn(&Tensor, &Tensor, &Tensor) -> Result<Tensor>;
pub type WithNumber = fn(&Tensor, &Tensor, Scalar) -> Result<Tensor>;

/// The dtype of an elementwise result.
#[derive(Clone, Copy)]
pub enum Output {
    SameType,
    Bytes,
}

#[inline]
fn expect_dtype(role: &str, found: DType, wanted: DType) -> Result<()> {
    #[cold]
    fn mismatch(role: &str, found: DType, wanted: DType) -> opforge::Error {
        opforge::error!(Type, "{role} must be {wanted}, not {found}")
    }
    if found == wanted { Ok(()) } else { Err(mismatch(role, found, wanted)) }
}

pub fn check_dtype(role: &str, tensor: &Tensor, wanted: DType) -> Result<()> {
    expect_dtype(role, tensor.dtype(), wanted)
}

/// Checks that the tensors have one dtype, and returns it. ATen checks the devices.
#[inline(never)]
pub fn alike(tensors: &[&Tensor]) -> Result<DType> {
    let dtype = tensors[0].dtype();
    tensors[1..].iter().try_for_each(|tensor| expect_dtype("every operand", tensor.dtype(), dtype))?;
    Ok(dtype)
}

/// The quick way in, for a result that was used before: the dtype, if the first `alike` tensors share one, the
/// first is none of the others, and `fits` accepts the shapes. Otherwise the caller checks and resizes step by step.
#[inline(always)]
pub fn ready<const N: usize>(
    tensors: [&Tensor; N],
    alike: usize,
    fits: impl FnOnce([&[i64]; N]) -> bool,
) -> Option<DType> {
    let open = Open::new(&tensors, &[]).ok()?;
    let dtype = open.input(0).dtype();
    let is_ready = (1..alike).all(|index| open.input(index).dtype() == dtype)
        && !tensors[1..].iter().any(|tensor| tensor.is_same(tensors[0]))
        && fits(std::array::from_fn(|index| open.input(index).shape()));
    is_ready.then_some(dtype)
}

/// The tensor's elements in row-major order, in another shape of the same count.
#[inline(never)]
pub fn reshaped(tensor: &Tensor, shape: &[i64]) -> Result<Tensor> {
    if *shape_of(tensor)? == *shape {
        return Ok(tensor.clone());
    }
    check_count(tensor, shape)?;
    ops::reshape_tl(tensor, shape)
}

fn check_count(tensor: &Tensor, shape: &[i64]) -> Result<()> {
    let count = shape.iter().try_fold(1i64, |count, &size| count.checked_mul(size).filter(|_| size >= 0));
    ensure!(
        count == Some(tensor.numel()),
        Value,
        "the shapes {shape:?} and {:?} need the same number of elements: TH does not broadcast",
        tensor.shape()
    );
    Ok(())
}

/// The one shape of tensors that must agree in more than their counts.
pub fn same_shape(tensors: &[&Tensor]) -> Result<Shape> {
    let shape = shape_of(tensors[0])?;
    for tensor in &tensors[1..] {
        ensure!(shape_of(tensor)? == shape, Value, "the shapes {shape:?} and {:?} differ", tensor.shape());
    }
    Ok(shape)
}

/// Runs `op` on the result and then the operands, all in the first operand's shape.
#[inline]
pub fn elementwise<const N: usize>(
    output: Output,
    tensors: [&Tensor; N],
    op: impl FnOnce([&Tensor; N]) -> Result<Tensor>,
) -> Result<()> {
    let conformed;
    let tensors = if is_conforming(output, &tensors)? {
        tensors
    } else {
        conformed = conform(&tensors)?;
        std::array::from_fn(|index| &conformed[index])
    };
    op(tensors).map(drop)
}

/// Checks the dtypes, and says whether the shapes agree already.
#[inline(never)]
fn is_conforming<const N: usize>(output: Output, tensors: &[&Tensor; N]) -> Result<bool> {
    let open = Open::new(tensors, &[])?;
    let (model, mut is_one_shape) = (open.input(1), true);
    for index in (0..tensors.len()).filter(|&index| index != 1) {
        let dtype = if let (0, Output::Bytes) = (index, output) { DType::UInt8 } else { model.dtype() };
        let view = open.input(index);
        expect_dtype(if index == 0 { "the result" } else { "every operand" }, view.dtype(), dtype)?;
        is_one_shape &= is_equal(view.shape(), model.shape());
    }
    Ok(is_one_shape)
}

#[inline(never)]
fn conform(tensors: &[&Tensor]) -> Result<Vec<Tensor>> {
    let shape = shape_of(tensors[1])?;
    tensors[2..].iter().try_for_each(|operand| check_count(operand, &shape))?;
    // As in TH, an operand that is also the result is read in its new shape.
    resize(tensors[0], &shape, &[])?;
    tensors.iter().map(|tensor| reshaped(tensor, &shape)).collect()
}

#[inline(never)]
pub fn unary(result: &Tensor, input: &Tensor, op: Unary) -> Result<()> {
    elementwise(Output::SameType, [result, input], |[result, input]| op(result, input))
}

#[inline(never)]
pub fn binary(output: Output, tensors: [&Tensor; 3], op: Binary) -> Result<()> {
    elementwise(output, tensors, |[result, input, source]| op(result, input, source))
}

/// A binary op whose second operand is one number.
#[inline(never)]
pub fn binary_with(result: &Tensor, input: &Tensor, value: Scalar, op: Binary) -> Result<()> {
    let value = operand(value, input.dtype())?;
    elementwise(Output::SameType, [result, input], |[result, input]| op(result, input, &value))
}

#[inline(never)]
pub fn with_number(output: Output, tensors: [&Tensor; 2], value: Scalar, op: WithNumber) -> Result<()> {
    let value = real(value, tensors[1].dtype())?;
    elementwise(output, tensors, |[result, input]| op(result, input, value))
}

/// Gives the result this shape, and has `op` write it. If it is one of the inputs, `op` writes to a copy first.
#[inline(never)]
pub fn write(
    result: &Tensor,
    shape: &[i64],
    inputs: &[&Tensor],
    op: &dyn Fn(&Tensor) -> Result<Tensor>,
) -> Result<()> {
    if inputs.iter().any(|input| input.is_same(result)) {
        let separate = Tensor::empty(shape, result.options())?;
        op(&separate)?;
        return store(result, &separate);
    }
    resize(result, shape, &[])?;
    op(result).map(drop)
}

/// Resizes the result to the values, and copies them into it.
#[inline(never)]
pub fn store(result: &Tensor, values: &Tensor) -> Result<()> {
    alike(&[values, result])?;
    resize(result, &values.shape(), &[])?;
    ops::copy__tt(result, values).map(drop)
}

/// Whether any element of an integer tensor is below 0.
pub fn has_negative(tensor: &Tensor) -> Result<bool> {
    if let Some(elements) = Open::new(&[tensor], &[])?.input(0).elements::<i64>() {
        return Ok(elements.iter().fold(0, |bits, element| bits | element) < 0);
    }
    Ok(tensor.device() != Device::Meta && ops::any_t(&ops::lt_ts(tensor, 0)?)?.item::<bool>()?)
}
