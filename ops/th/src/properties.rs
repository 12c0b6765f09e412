//! What a tensor says of itself, and the functions that ownership has replaced.

use crate::geometry::{at_least_1d, check_dim};
use crate::operands::{alike, reshaped};
use opforge::kernel::Open;
use opforge::{DType, Device, Result, Storage, Tensor, error};
use opforge_ops as ops;
use opforge_th_macros::th;

macro_rules! getters {
    ($($(#[$doc:meta])* $name:ident -> [$($result:tt)*] = $get:expr;)*) => {$(
        $(#[$doc])*
        #[th]
        pub fn $name(tensor: &Tensor) -> Result<$($result)*> {
            let get: fn(&Tensor) -> _ = $get;
            Ok(get(tensor))
        }
    )*};
}

getters! {
    /// The index in the storage of the first element.
    storageOffset -> [i64] = Tensor::storage_offset;
    /// The number of dimensions.
    nDimension -> [i64] = |tensor| tensor.dim() as i64;
    /// The number of elements.
    nElement -> [i64] = Tensor::numel;
    /// The number of elements.
    numel -> [i64] = Tensor::numel;
    /// The size of each dimension.
    newSizeOf -> [Vec<i64>] = Tensor::shape;
    /// The stride of each dimension.
    newStrideOf -> [Vec<i64>] = Tensor::strides;
    /// Whether the elements lie in row-major order with no gaps.
    isContiguous -> [bool] = Tensor::is_contiguous;
    /// The sizes as text: `[2 x 3]`.
    sizeDesc -> [String] = |tensor| format!("[{}]", sizes_as_text(tensor, " x "));
    /// The type and the sizes as text: `torch.DoubleTensor of size 2x3`.
    desc -> [String] = |tensor| format!("{} of size {}", type_name(tensor), sizes_as_text(tensor, "x"));
}

fn sizes_as_text(tensor: &Tensor, separator: &str) -> String {
    tensor.shape().iter().map(i64::to_string).collect::<Vec<_>>().join(separator)
}

fn type_name(tensor: &Tensor) -> String {
    let element = match tensor.dtype() {
        DType::UInt8 => "Byte".into(),
        DType::Int8 => "Char".into(),
        DType::Int16 => "Short".into(),
        DType::Int32 => "Int".into(),
        DType::Int64 => "Long".into(),
        DType::Float16 => "Half".into(),
        DType::Float32 => "Float".into(),
        DType::Float64 => "Double".into(),
        other => format!("{other:?}"),
    };
    format!("torch.{}{element}Tensor", if let Device::Cuda(_) = tensor.device() { "cuda." } else { "" })
}

/// The memory behind the tensor, which its views share.
#[th]
pub fn storage(tensor: &Tensor) -> Result<Storage> {
    tensor.storage()
}

/// The size of one dimension.
#[th]
pub fn size(tensor: &Tensor, dim: i64) -> Result<i64> {
    let tensors = [tensor];
    let open = Open::new(&tensors, &[])?;
    let shape = open.input(0).shape();
    Ok(at_least_1d(shape)[check_dim(dim, shape.len())?])
}

/// The stride of one dimension.
#[th]
pub fn stride(tensor: &Tensor, dim: i64) -> Result<i64> {
    let tensors = [tensor];
    let open = Open::new(&tensors, &[])?;
    let strides = open.input(0).strides();
    Ok(at_least_1d(strides)[check_dim(dim, strides.len())?])
}

/// The address of the first element, on the tensor's device. It holds until the storage grows or is freed.
#[th]
pub fn data(tensor: &Tensor) -> Result<i64> {
    let (address, _) = (Open::new(&[tensor], &[])?.input(0).data_ptr())
        .ok_or_else(|| error!(Type, "only a strided tensor has an address"))?;
    Ok(address.expose_provenance() as i64)
}

/// Whether the shapes are the same.
#[th]
pub fn isSameSizeAs(tensor: &Tensor, source: &Tensor) -> Result<bool> {
    Ok(tensor.shape() == source.shape())
}

/// Whether the tensor has this shape.
#[th]
pub fn isSize(tensor: &Tensor, size: &[i64]) -> Result<bool> {
    Ok(tensor.shape() == size)
}

/// Whether both have the same storage, offset, sizes and strides.
#[th]
pub fn isSetTo(tensor: &Tensor, source: &Tensor) -> Result<bool> {
    ops::is_set_to_tt(tensor, source)
}

/// Copies the elements to `target`, unless it is the same tensor. Dropping the handle is what frees it.
#[th]
pub fn freeCopyTo(tensor: &Tensor, #[in_place] target: &Tensor) -> Result<()> {
    alike(&[tensor, target])?;
    if !tensor.is_same(target) {
        ops::copy__tt(target, &reshaped(tensor, &target.shape())?)?;
    }
    Ok(())
}

macro_rules! replaced {
    ($($name:ident($($flag:ident)?) => $advice:literal,)*) => {$(
        #[doc = concat!("Always an error, as Rust's ownership leaves it nothing to do: ", $advice, ".")]
        #[th]
        pub fn $name(tensor: &Tensor $(, $flag: i64)?) -> Result<()> {
            let _ = (tensor, $($flag)?);
            Err(error!(NotImplemented, "Rust's ownership leaves this function nothing to do: {}", $advice))
        }
    )*};
}

replaced! {
    retain() => "`Clone` takes another reference",
    free() => "`Drop` gives up a reference",
    setFlag(flag) => "the only flag turned reference counting on, and it is always on",
    clearFlag(flag) => "the only flag turned reference counting on, and it is always on",
}
