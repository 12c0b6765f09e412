//! TH's rules for operands and results: one dtype, equal counts with no broadcasting, and a result that is resized.

use crate::geometry::{Shape, resize, shape_of};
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
fn check_kind(found: (DType, Device), wanted: (DType, Device)) -> Result<()> {
    ensure!(
        found == wanted,
        Type,
        "expected a tensor of {} on {}, but one is {} on {}",
        wanted.0,
        wanted.1,
        found.0,
        found.1
    );
    Ok(())
}

/// Checks that the tensors have one dtype and one device, and returns the dtype.
pub fn alike(tensors: &[&Tensor]) -> Result<DType> {
    let open = Open::new(tensors, &[])?;
    let kind = |index| (open.input(index).dtype(), open.input(index).device());
    (1..tensors.len()).try_for_each(|index| check_kind(kind(index), kind(0)))?;
    Ok(kind(0).0)
}

#[inline]
pub fn check_dtype(role: &str, tensor: &Tensor, wanted: DType) -> Result<()> {
    let found = tensor.dtype();
    ensure!(found == wanted, Type, "the {role} must be {wanted}, not {found}");
    Ok(())
}

/// The tensor's elements in row-major order, in another shape of the same count.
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

/// Checks the dtypes and the devices, and says whether the shapes agree already.
fn is_conforming(output: Output, tensors: &[&Tensor]) -> Result<bool> {
    let open = Open::new(tensors, &[])?;
    let (model, mut is_one_shape) = (open.input(1), true);
    for index in (0..tensors.len()).filter(|&index| index != 1) {
        let dtype = if let (0, Output::Bytes) = (index, output) { DType::UInt8 } else { model.dtype() };
        let view = open.input(index);
        check_kind((view.dtype(), view.device()), (dtype, model.device()))?;
        is_one_shape &= view.shape().iter().eq(model.shape());
    }
    Ok(is_one_shape)
}

fn conform(tensors: &[&Tensor]) -> Result<Vec<Tensor>> {
    let shape = shape_of(tensors[1])?;
    tensors[2..].iter().try_for_each(|operand| check_count(operand, &shape))?;
    // As in TH, an operand that is also the result is read in its new shape.
    resize(tensors[0], &shape, &[])?;
    tensors.iter().map(|tensor| reshaped(tensor, &shape)).collect()
}

pub fn unary(result: &Tensor, input: &Tensor, op: Unary) -> Result<()> {
    elementwise(Output::SameType, [result, input], |[result, input]| op(result, input))
}

pub fn binary(output: Output, tensors: [&Tensor; 3], op: Binary) -> Result<()> {
    elementwise(output, tensors, |[result, input, source]| op(result, input, source))
}

/// A binary op whose second operand is one number.
pub fn binary_with(result: &Tensor, input: &Tensor, value: Scalar, op: Binary) -> Result<()> {
    let value = operand(value, input.dtype())?;
    elementwise(Output::SameType, [result, input], |[result, input]| op(result, input, &value))
}

pub fn with_number(output: Output, tensors: [&Tensor; 2], value: Scalar, op: WithNumber) -> Result<()> {
    let value = real(value, tensors[1].dtype())?;
    elementwise(output, tensors, |[result, input]| op(result, input, value))
}

/// Gives the result this shape, and has `op` write it. If it is one of the inputs, `op` writes to a copy first.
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
