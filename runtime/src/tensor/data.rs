//! Tensors from Rust data, and Rust data from tensors.

use crate::access::Claimed;
use crate::kernel::Open;
use crate::libtorch::memory::{self, Elements};
use crate::libtorch::tensor_impl::Fields;
use crate::registry::gradient;
use crate::{DType, Device, Element, Ints, Layout, Result, Scalar, Tensor, aten, ensure, error, library};
use std::ops::Deref;

/// A tensor's elements in row-major order, from [`Tensor::as_slice`].
///
/// While it lives, an op that writes to the tensor or to a view of it fails with `ErrorKind::Borrowed`.
#[derive(Debug)]
pub struct Slice<T>(pub(super) Elements<T>);

impl<T> Deref for Slice<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        &self.0
    }
}

fn check_count(shape: &[i64], given: usize, unit_size: usize, unit: &str) -> Result<()> {
    let needed = shape.iter().try_fold(unit_size, |count, &size| count.checked_mul(size.try_into().ok()?));
    let needed =
        needed.ok_or_else(|| error!(Value, "{shape:?} is not a shape: a size is negative or too large"))?;
    ensure!(needed == given, Value, "the shape {shape:?} takes {needed} {unit}, but there are {given}");
    library().map(drop)
}

pub(super) fn row_major_strides(shape: &[i64]) -> Vec<i64> {
    let mut strides = vec![1i64; shape.len()];
    (1..shape.len()).rev().for_each(|dim| strides[dim - 1] = strides[dim].saturating_mul(shape[dim].max(1)));
    strides
}

impl Tensor {
    /// A CPU tensor with a copy of row-major `data`.
    pub fn from_slice<T: Element>(data: &[T], shape: impl Ints) -> Result<Tensor> {
        check_count(shape.ints(), data.len(), 1, "elements")?;
        Tensor::from_bytes(memory::as_bytes(data), shape, T::DTYPE)
    }

    /// A CPU tensor that takes over the vector's memory, with no copy.
    pub fn from_vec<T: Element>(data: Vec<T>, shape: impl Ints) -> Result<Tensor> {
        check_count(shape.ints(), data.len(), 1, "elements")?;
        Tensor::from_strided_vec(data, shape.ints(), &row_major_strides(shape.ints()), 0)
    }

    pub(super) fn from_strided_vec<T: Element>(
        data: Vec<T>,
        shape: &[i64],
        strides: &[i64],
        offset: i64,
    ) -> Result<Tensor> {
        // C++ aligns a complex number to its whole size, and Rust to half of it.
        let flat = match data.as_ptr().addr() % size_of::<T>() {
            0 => memory::adopt_vec(data)?,
            _ => Tensor::from_slice(&data, data.len() as i64)?,
        };
        aten::as_strided__tlll(&flat, shape, strides, Some(offset))
    }

    /// A CPU tensor with a copy of row-major, native-endian bytes.
    pub fn from_bytes(bytes: &[u8], shape: impl Ints, dtype: DType) -> Result<Tensor> {
        check_count(shape.ints(), bytes.len(), dtype.size(), "bytes")?;
        Tensor::from_bytes_with(shape, dtype, |target| Ok(target.copy_from_slice(bytes)))
    }

    /// A CPU tensor whose row-major, native-endian bytes `fill` writes, such as by reading a file into them.
    /// Bytes that it does not write are unspecified.
    pub fn from_bytes_with(
        shape: impl Ints,
        dtype: DType,
        fill: impl FnOnce(&mut [u8]) -> Result<()>,
    ) -> Result<Tensor> {
        library()?;
        memory::filled(shape.ints(), dtype, |bytes: &mut [u8]| {
            fill(bytes)?;
            if dtype == DType::Bool {
                bytes.iter_mut().for_each(|byte| *byte = u8::from(*byte != 0));
            }
            Ok(())
        })
    }

    /// A CPU tensor whose row-major elements `fill` writes. Those that it does not write are unspecified.
    #[inline(always)]
    pub fn build<T: Element>(shape: impl Ints, fill: impl FnOnce(&mut [T]) -> Result<()>) -> Result<Tensor> {
        library()?;
        memory::filled(shape.ints(), T::DTYPE, fill)
    }

    /// As [`build`](Tensor::build), for a tensor with these strides. `fill` gets its memory.
    pub fn build_strided<T: Element>(
        shape: impl Ints,
        strides: impl Ints,
        fill: impl FnOnce(&mut [T]) -> Result<()>,
    ) -> Result<Tensor> {
        library()?;
        memory::filled_strided(shape.ints(), strides.ints(), fill)
    }

    /// Lets `write` change the elements, in row-major order, as an in-place op would. It cannot call ops.
    ///
    /// A contiguous CPU tensor is changed where it is. Any other is copied out and back.
    pub fn with_slice_mut<T: Element, R>(&self, write: impl FnOnce(&mut [T]) -> R) -> Result<R> {
        let outputs = [self];
        let mut open = Open::new(&[], &outputs)?;
        if open.output(0).is_contiguous()
            && let Some((elements, _)) = open.span_mut(0)?
        {
            return Ok(write(elements));
        }
        open.mark_written(0)?;
        drop(open);
        let mut elements = self.to_vec()?;
        let result = write(&mut elements);
        aten::copy__tt(self, &Tensor::from_vec(elements, self.shape())?).map(|_| result)
    }

    /// A 0-d CPU tensor.
    pub fn from_scalar<T: Element>(value: T) -> Result<Tensor> {
        Tensor::from_slice(&[value], [])
    }

    /// The elements in row-major order. `T` must be the tensor's dtype.
    pub fn to_vec<T: Element>(&self) -> Result<Vec<T>> {
        self.read(Some(T::DTYPE), |elements: &[T]| try_to_vec(elements))
    }

    /// Copies the elements, in row-major order, into a buffer of exactly their number.
    pub fn copy_to_slice<T: Element>(&self, buffer: &mut [T]) -> Result<()> {
        self.read(Some(T::DTYPE), |elements| {
            let (count, room) = (elements.len(), buffer.len());
            ensure!(
                count == room,
                Value,
                "the tensor has {count} elements, but the buffer has room for {room}"
            );
            Ok(buffer.copy_from_slice(elements))
        })
    }

    /// Borrows the elements in row-major order. `T` must be the tensor's dtype.
    ///
    /// A contiguous CPU tensor is not copied, unless it is a gradient. Any other is.
    pub fn as_slice<T: Element>(&self) -> Result<Slice<T>> {
        self.in_row_major_order(Some(T::DTYPE), |claimed| Elements::new(claimed).map(Slice))
    }

    /// As [`as_slice`](Tensor::as_slice), for the bytes of any dtype.
    pub fn as_bytes(&self) -> Result<Slice<u8>> {
        self.in_row_major_order(None, |claimed| Elements::new(claimed).map(Slice))
    }

    /// The one element. `T` must be the tensor's dtype.
    pub fn item<T: Element>(&self) -> Result<T> {
        self.check_single()?;
        self.read(Some(T::DTYPE), |elements| Ok(elements.first().copied().unwrap_or_default()))
    }

    /// The one element, whatever the dtype.
    pub fn scalar(&self) -> Result<Scalar> {
        self.check_single()?;
        aten::_local_scalar_dense_t(self)
    }

    fn check_single(&self) -> Result<()> {
        ensure!(self.numel() == 1, Value, "a tensor of shape {:?} is not one number", self.shape());
        Ok(())
    }

    #[inline]
    fn read<T: Element, R>(
        &self,
        dtype: Option<DType>,
        mut reader: impl FnMut(&[T]) -> Result<R>,
    ) -> Result<R> {
        self.in_row_major_order(dtype, |claimed| memory::span(claimed.into()).map(&mut reader))?
    }

    /// Offers `open` this tensor if it is contiguous, and a plain copy if it is not or if `open` declines.
    #[inline]
    fn in_row_major_order<R>(
        &self,
        dtype: Option<DType>,
        mut open: impl FnMut(&Claimed) -> Option<R>,
    ) -> Result<R> {
        let mut offer = |tensor| {
            let claimed = Claimed::new(tensor)?;
            let fields = Fields::from(&claimed);
            gradient::note_raw_read(fields)?;
            let (found, wanted) = (fields.dtype(), dtype.unwrap_or(fields.dtype()));
            ensure!(
                found == wanted,
                Type,
                "the tensor's dtype is {found}, not {wanted}: convert it with `to` first"
            );
            Ok::<_, crate::Error>(fields.is_contiguous().then(|| open(&claimed)).flatten())
        };
        if let Some(opened) = offer(self)? {
            return Ok(opened);
        }
        offer(&self.plain_copy()?)?.ok_or_else(|| error!(Type, "the tensor's elements cannot be read"))
    }

    /// A contiguous CPU copy, with conjugation and negation carried out.
    #[inline(never)]
    fn plain_copy(&self) -> Result<Tensor> {
        let (shape, dtype, layout) = (self.shape(), self.dtype(), self.layout());
        ensure!(self.device() != Device::Meta, Type, "a meta tensor has no elements to read");
        ensure!(
            layout == Layout::Strided,
            Type,
            "a {layout} tensor has no flat elements: call `to_dense` first"
        );
        ensure!(!shape.contains(&-1), Type, "a nested tensor has no flat elements: call `unbind` first");
        ensure!(
            !dtype.is_quantized(),
            Type,
            "a {dtype} tensor has no plain elements: call `dequantize` first"
        );
        let copy = aten::copy__tt(&memory::empty(&shape, dtype)?, &aten::detach_t(self)?)?;
        // A bool tensor that is a view of other bytes may hold more than 0 and 1.
        if dtype == DType::Bool {
            let bytes = copy.as_bytes()?;
            if !memory::is_all_zero_or_one(&bytes) {
                return Tensor::from_bytes(&bytes, shape, dtype);
            }
        }
        Ok(copy)
    }
}

fn try_to_vec<T: Copy>(elements: &[T]) -> Result<Vec<T>> {
    let mut copy = Vec::new();
    copy.try_reserve_exact(elements.len()).map_err(|error| error!(OutOfMemory, "{error}"))?;
    copy.extend_from_slice(elements);
    Ok(copy)
}
