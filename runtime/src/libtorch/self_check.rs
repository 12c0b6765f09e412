//! Confirms at load time the layouts that every call relies on. A release that fails is refused.

use super::symbol::{out, read, symbol, word};
use super::tensor_impl::{self, Fields};
use super::values::CppScalar;
use super::{Handle, cxx, dispatcher, handle, memory, modes};
use crate::{DType, Device, ErrorKind, Result, Scalar, Tensor, ensure, error};
use num_complex::Complex64;

pub fn run() -> Result<()> {
    check_exceptions()?;
    let _mode = modes::InferenceMode::set(false)?;
    check_tensors()?;
    check_scalars()?;
    let schema = dispatcher::find("aten::narrow", "")?.map(|op| op.schema()).transpose()?;
    ensure!(schema.is_some_and(|schema| schema.params.len() == 4), Load, "its schemas cannot be read");
    Ok(())
}

fn check_exceptions() -> Result<()> {
    // SAFETY: it takes a C string, and throws.
    let thrown = unsafe { symbol!(c"_ZSt20__throw_out_of_rangePKc").call(&[word(c"probe")]) };
    let caught = thrown.is_err_and(|error| error.kind() == ErrorKind::Index && error.message() == "probe");
    ensure!(caught, Load, "its C++ exceptions cannot be caught");
    Ok(())
}

/// Makes a tensor with telling numbers through the stable C functions, and finds those numbers in it.
fn check_tensors() -> Result<()> {
    let (sizes, strides) = ([3i64, 5], [7i64, 1]);
    let (mut boxed, mut data) = (0u64, 0u64);
    // SAFETY: these follow the C prototypes, and the box that they make holds one `TensorImpl*`.
    let address: u64 = unsafe {
        let args = [2, word(&sizes), word(&strides), DType::Int16 as u64, 0, 0, out(&mut boxed)];
        ensure!(
            symbol!(c"aoti_torch_empty_strided").call(&args)? as i32 == 0,
            Load,
            "it cannot make a tensor"
        );
        symbol!(c"aoti_torch_get_data_ptr").call(&[boxed, out(&mut data)])?;
        let address = read(boxed, 0);
        cxx::delete(boxed);
        address
    };
    // SAFETY: every `TensorImpl` is longer than the 120 bytes that are read here.
    let (counts, fields_at) = unsafe {
        let fields_at = (24..=96).step_by(8).find(|&at| read::<[i64; 3]>(address, at) == [2, 3, 5]);
        (read::<u64>(address, 8), fields_at)
    };
    ensure!(counts == handle::SOLE_OWNER, Load, "its reference counts have an unknown layout");
    let unknown = || error!(Load, "its tensors have an unknown layout");
    tensor_impl::set_fields_offset(fields_at.ok_or_else(unknown)?);
    // SAFETY: we own the one reference, and its layout is confirmed.
    let tensor = Tensor::from_handle(unsafe { Handle::adopt(address) }.ok_or_else(unknown)?);
    // SAFETY: no other thread has this tensor.
    let fields = unsafe { Fields::of(&tensor) };
    let is_as_made = fields.strides() == strides
        && (fields.storage_offset(), fields.numel(), fields.is_contiguous()) == (0, 15, false)
        && (fields.dtype(), fields.device()) == (DType::Int16, Device::Cpu)
        && fields.storage_extent() == Some((data, 2 * (2 * 7 + 5)));
    ensure!(is_as_made && tensor_impl::has_known_autograd_members(&tensor)?, Load, "{}", unknown());
    tensor_impl::learn_constants()
}

fn check_scalars() -> Result<()> {
    let samples =
        [Scalar::Int(-3), Scalar::Float(0.5), Scalar::Bool(true), Scalar::Complex(Complex64::new(1., 2.))];
    for sample in samples {
        let (tensor, mut scalar) = (memory::scalar_tensor(sample)?, CppScalar::from(Scalar::Int(0)));
        let item = symbol!(c"_ZN2at4_ops19_local_scalar_dense4callERKNS_6TensorE");
        // SAFETY: it takes a tensor, and returns a `Scalar`.
        unsafe { item.call(&[out(&mut scalar), word(&tensor)]) }?;
        ensure!(scalar.get().ok() == Some(sample), Load, "its scalars have an unknown layout");
    }
    Ok(())
}
