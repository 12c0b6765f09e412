//! What batched routines need in device memory: arrays of pointers, and pivots.

use super::Operand;
use super::region::Region;
use opforge::{DType, Device, Result, Tensor, ToArg, call, ensure};

/// The buffers behind an array of pointers: a list of tensors, or one tensor with a buffer at each index of its
/// first dimension. The second needs no copy from the host, so it is faster and can be captured in a graph.
pub trait Batch: ToArg {}

impl Batch for Tensor {}
impl Batch for [Tensor] {}
impl Batch for [&Tensor] {}
impl Batch for Vec<Tensor> {}
impl Batch for Vec<&Tensor> {}
impl<const N: usize> Batch for [Tensor; N] {}
impl<const N: usize> Batch for [&Tensor; N] {}
impl<T: Batch + ?Sized> Batch for &T {}

/// The address of each matrix of one parameter. It is made on the current stream, so it outlives the work.
pub(super) fn pointer_array(regions: &[Region], index: usize, device: Device) -> Result<Tensor> {
    let (own, options) = (regions.iter().filter(|region| region.index == index), (DType::Int64, device));
    match own.collect::<Vec<_>>()[..] {
        [Region { start, count, stride: 0, .. }] => Tensor::full(*count as i64, *start, options),
        [Region { start, count, stride, .. }] => {
            Tensor::arange_step(*start, start + count * stride, *stride, options)
        }
        ref each => {
            let addresses: Vec<_> = each.iter().map(|region| region.start as i64).collect();
            Tensor::from_slice(&addresses, addresses.len() as i64)?.to(device)
        }
    }
}

/// A private copy of the pivots, all in range. cuBLAS would follow a bad one out of the matrix.
pub(super) fn checked_pivots(pivots: &Tensor, operand: &Operand, name: &str) -> Result<Tensor> {
    let [n, count] = operand.sizes.map(|size| size.value);
    let copy = aten!("clone", aten!("as_strided", pivots, [n * count], [1i64])?)?;
    if n * count > 0 {
        let (least, most): (Tensor, Tensor) = call!("aminmax", &copy)?.extract()?;
        let (least, most) = (least.item::<i32>()?, most.item::<i32>()?);
        ensure!(
            least >= 1 && i64::from(most) <= n,
            Value,
            "`{name}` holds {least} to {most}, but rows are numbered from 1 to {n}"
        );
    }
    Ok(copy)
}
