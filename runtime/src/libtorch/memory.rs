//! Tensors made from Rust memory, and Rust views of tensors' memory.

use super::symbol::{out, pointer, read, symbol, word};
use super::tensor_impl::{self, Fields, STORAGE_BYTES, STORAGE_DATA};
use super::values;
use crate::access::{self, Borrow, Claimed};
use crate::{DType, Element, Result, Scalar, Storage, Tensor, ensure, error};
use std::ptr::NonNull;

/// A contiguous CPU tensor whose elements are whatever the memory held. It skips the dispatcher.
#[inline(always)]
pub fn empty(shape: &[i64], dtype: DType) -> Result<Tensor> {
    values::dtype_code(dtype)?;
    ensure!(
        !dtype.is_quantized(),
        Type,
        "a {dtype} tensor needs a scale: make it with `quantize_per_tensor`"
    );
    super::recycle::take(shape, dtype).map_or_else(|| allocate(shape, dtype), Ok)
}

#[inline(never)]
fn allocate(shape: &[i64], dtype: DType) -> Result<Tensor> {
    let empty_cpu = symbol!(
        c"_ZN2at6detail9empty_cpuEN3c108ArrayRefIlEENS1_10ScalarTypeEbSt8optionalINS1_12MemoryFormatEE"
    );
    let (function, mut tensor) = (empty_cpu.address()?, 0);
    let args = [out(&mut tensor), word(shape), shape.len() as u64, dtype as u64, 0, 0];
    // SAFETY: this follows the prototype, which validates the shape and returns a tensor that we own.
    unsafe { super::symbol::call(function, &args).map(|_| tensor_impl::adopt(tensor)) }?
        .ok_or_else(|| error!(Runtime, "libtorch made an undefined tensor"))
}

/// As [`empty`], with these strides.
fn empty_strided(shape: &[i64], strides: &[i64], dtype: DType) -> Result<Tensor> {
    let (function, mut tensor) =
        (symbol!(c"_ZN2at6detail17empty_strided_cpuEN3c108ArrayRefIlEES3_NS1_10ScalarTypeEb"), 0);
    ensure!(
        shape.len() == strides.len() && strides.iter().all(|&stride| stride >= 0),
        Value,
        "{strides:?} are not strides for {shape:?}"
    );
    let args = [
        out(&mut tensor),
        word(shape),
        shape.len() as u64,
        word(strides),
        strides.len() as u64,
        dtype as u64,
        0,
    ];
    // SAFETY: as in `allocate`.
    unsafe { function.call(&args).map(|_| tensor_impl::adopt(tensor)) }?
        .ok_or_else(|| error!(Runtime, "libtorch made an undefined tensor"))
}

/// A new tensor whose memory `fill` writes, as elements or as `u8`. It starts as whatever the memory held.
#[inline(always)]
pub fn filled<T: Element>(
    shape: &[i64],
    dtype: DType,
    fill: impl FnOnce(&mut [T]) -> Result<()>,
) -> Result<Tensor> {
    fill_fresh(empty(shape, dtype)?, fill)
}

/// As [`filled`], with these strides.
pub fn filled_strided<T: Element>(
    shape: &[i64],
    strides: &[i64],
    fill: impl FnOnce(&mut [T]) -> Result<()>,
) -> Result<Tensor> {
    fill_fresh(empty_strided(shape, strides, T::DTYPE)?, fill)
}

#[inline(always)]
fn fill_fresh<T: Element>(tensor: Tensor, fill: impl FnOnce(&mut [T]) -> Result<()>) -> Result<Tensor> {
    // SAFETY: no one else has the tensor, whose storage is aligned for any element. Every bit pattern is a value
    // of an `Element` other than `bool`, and those are zeroed.
    fill(unsafe {
        let (data, bytes) = Fields::of(&tensor).storage_extent().unwrap_or_default();
        if T::DTYPE == DType::Bool {
            slice_mut::<u8>(data, bytes).fill(0);
        }
        slice_mut(data, bytes / size_of::<T>())
    })?;
    Ok(tensor)
}

/// # Safety
/// `data` must point to `length` values that nothing else uses, unless `length` is 0.
#[inline]
pub unsafe fn slice_mut<'a, T>(data: u64, length: usize) -> &'a mut [T] {
    // SAFETY: the caller's obligation.
    if length == 0 { &mut [] } else { unsafe { std::slice::from_raw_parts_mut(pointer(data), length) } }
}

pub fn as_bytes<T: Element>(elements: &[T]) -> &[u8] {
    // SAFETY: an `Element` has no padding.
    unsafe { std::slice::from_raw_parts(elements.as_ptr().cast(), size_of_val(elements)) }
}

/// A 0-d tensor in the widest dtype of the number's kind.
pub fn scalar_tensor(number: Scalar) -> Result<Tensor> {
    fn holding<T: Element>(value: T) -> Result<Tensor> {
        filled(&[], T::DTYPE, |bytes| Ok(bytes.copy_from_slice(as_bytes(&[value]))))
    }
    match number {
        Scalar::Bool(value) => holding(value),
        Scalar::Int(value) => holding(value),
        Scalar::UInt(value) => holding(value),
        Scalar::Float(value) => holding(value),
        Scalar::Complex(value) => holding(value),
    }
}

/// A tensor that promotes as a Python number does.
pub fn wrapped_number(number: Scalar) -> Result<Tensor> {
    let mut tensor = scalar_tensor(number)?;
    tensor_impl::mark_as_number(&mut tensor)?;
    Ok(tensor)
}

/// An empty tensor whose storage is the vector's memory, to be shaped with `as_strided_`.
pub fn adopt_vec<T: Element>(mut elements: Vec<T>) -> Result<Tensor> {
    let bytes = size_of_val(&elements[..]);
    let data = elements.as_mut_ptr().cast();
    // SAFETY: the vector owns those bytes, and nothing else can reach them.
    unsafe { adopt_memory(elements, data, bytes, T::DTYPE) }
}

/// An empty tensor whose storage is foreign memory, such as part of a mapped file, to be shaped with `as_strided_`.
/// `owner` is dropped when the storage is freed or grown.
///
/// # Safety
/// `data` must point to `bytes` writable bytes, aligned for `dtype`, that `owner` keeps alive and that nothing else
/// reads or writes meanwhile.
pub unsafe fn adopt_memory<O: Send + 'static>(
    owner: O,
    data: *mut u8,
    bytes: usize,
    dtype: DType,
) -> Result<Tensor> {
    unsafe extern "C" fn release<O>(owner: *mut O) {
        // SAFETY: the storage calls this once, with the box from below.
        drop(unsafe { Box::from_raw(owner) });
    }
    super::library()?;
    let tensor = empty(&[0], dtype)?;
    let storage = tensor_impl::storage_address(&tensor);
    let data_ptr = [word(data), release::<O> as *const () as u64, word(Box::into_raw(Box::new(owner)))];
    // SAFETY: the storage is ours alone. Being empty, it holds no memory that overwriting would leak.
    unsafe {
        pointer::<[u64; 3]>(storage + STORAGE_DATA as u64).write(data_ptr);
        pointer::<usize>(storage + STORAGE_BYTES as u64).write(bytes);
    }
    Ok(tensor)
}

pub fn storage_bytes(storage: &Storage) -> Result<usize> {
    let _claim = access::claim(false, |claim| claim(access::Claim::Storage(storage, false)))?;
    // SAFETY: the self-check confirmed the layout, and the claim keeps writers away.
    Ok(unsafe { read(storage.handle().address(), STORAGE_BYTES) })
}

/// The memory from a plain tensor's first element to its last, as values of `T`, which has the dtype's size or
/// is `u8`. `None` if the tensor is not plain, or that memory is not a valid `[T]`.
#[inline(always)]
pub fn span<T: Element>(fields: Fields<'_>) -> Option<&[T]> {
    let (data, bytes) = span_extent(fields)?;
    if bytes == 0 {
        return Some(&[]);
    }
    // SAFETY: the range is within the storage, and the claim keeps writers away.
    let raw = unsafe { std::slice::from_raw_parts(pointer::<u8>(data), bytes) };
    let is_valid = pointer::<T>(data).is_aligned() && (T::DTYPE != DType::Bool || is_all_zero_or_one(raw));
    // SAFETY: the memory is aligned, and every bit pattern of an `Element` other than `bool` is a value.
    is_valid.then(|| unsafe { std::slice::from_raw_parts(pointer(data), bytes / size_of::<T>()) })
}

pub fn is_all_zero_or_one(bytes: &[u8]) -> bool {
    bytes.iter().fold(0, |seen, byte| seen | byte) <= 1
}

#[inline(always)]
pub fn span_extent(fields: Fields) -> Option<(u64, usize)> {
    if !fields.is_plain() {
        return None;
    }
    let range = byte_range(fields)?;
    if range.is_empty() {
        return Some((0, 0));
    }
    let (data, capacity) = fields.storage_extent()?;
    (data != 0 && range.end <= capacity).then_some((data + range.start as u64, range.len()))
}

/// Where in its storage a strided tensor's elements would lie. `None` if that overflows.
#[inline(always)]
pub fn byte_range(fields: Fields) -> Option<std::ops::Range<usize>> {
    let elements = match fields.numel() {
        0 => return Some(0..0),
        numel if fields.is_contiguous() => numel,
        _ => fields.sizes().iter().zip(fields.strides()).try_fold(1i64, |span, (&size, &stride)| {
            span.checked_add((size - 1).checked_mul(stride).filter(|&reach| reach >= 0)?)
        })?,
    };
    let bytes_of = |count: i64| usize::try_from(count).ok()?.checked_mul(fields.element_size());
    let start = bytes_of(fields.storage_offset())?;
    Some(start..start.checked_add(bytes_of(elements)?)?)
}

/// A tensor's elements, borrowed. While it lives, writing to the tensor or to its views is an error.
pub struct Elements<T> {
    span: NonNull<[T]>,
    _borrow: Borrow,
}

// SAFETY: this is a `&[T]` of plain numbers, and the borrow may end on any thread.
unsafe impl<T: Element> Send for Elements<T> {}
// SAFETY: as above.
unsafe impl<T: Element> Sync for Elements<T> {}

impl<T: Element> Elements<T> {
    /// Borrows the [`span`], unless a backward pass could write to it.
    pub(crate) fn new(claimed: &Claimed<'_>) -> Option<Elements<T>> {
        Some(Elements {
            span: span(claimed.into())?.into(),
            _borrow: Borrow::new(Fields::from(claimed).storage()?)?,
        })
    }
}

impl<T> std::ops::Deref for Elements<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        // SAFETY: the borrow keeps the storage alive, and makes every write to it fail.
        unsafe { self.span.as_ref() }
    }
}

impl<T: std::fmt::Debug> std::fmt::Debug for Elements<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        (**self).fmt(f)
    }
}
