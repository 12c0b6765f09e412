//! Keeps small dead tensors for reuse. Making one takes four allocations, which cost more than a small kernel.
//!
//! Only a tensor that nothing else refers to, in any of its parts, is kept. Reusing it rewrites every member that
//! can differ between two such tensors.

use super::symbol::{pointer, read};
use super::tensor_impl::{self, FRESH_FLAGS, STORAGE_BYTES, STORAGE_DATA};
use super::{Handle, allocator, handle};
use crate::{DType, Tensor};
use std::cell::RefCell;

/// Our allocator rounds sizes up to this, so a block serves every size of its class.
const CLASS_BYTES: usize = allocator::ALIGNMENT;
const CLASSES: usize = 64;
const KEPT_PER_CLASS: usize = 8;
/// Higher ranks have channels-last flags to work out.
const MAX_RANK: usize = 3;

thread_local! {
    /// By size class. Inference tensors, which have other keys and no version counter, follow the ordinary ones.
    static KEPT: RefCell<[Vec<Handle>; 2 * CLASSES]> = const { RefCell::new([const { Vec::new() }; _]) };
}

#[inline(always)]
fn class_of(bytes: usize, is_inference: bool) -> Option<usize> {
    let class = bytes.wrapping_sub(1) / CLASS_BYTES;
    (class < CLASSES).then(|| class + CLASSES * usize::from(is_inference))
}

impl Drop for Tensor {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the handle is not used again.
        release(unsafe { std::mem::ManuallyDrop::take(self.handle_mut()) });
    }
}

#[inline(never)]
fn release(tensor: Handle) {
    if allocator::is_installed() && tensor.is_sole_owner() {
        // SAFETY: we hold the only reference.
        if let Some(class) = unsafe { reusable_class(tensor.address()) } {
            let _ = KEPT.try_with(|kept| {
                let class = &mut kept.borrow_mut()[class];
                if class.len() < KEPT_PER_CLASS { class.push(tensor) } else { drop(tensor) }
            });
        }
    }
}

/// # Safety
/// The caller must hold the only reference to the `TensorImpl`.
#[inline(always)]
unsafe fn reusable_class(tensor: u64) -> Option<usize> {
    // SAFETY: the self-check confirmed these members, and a plain tensor has a storage.
    unsafe {
        let [storage, autograd, extra, counter] = read::<[u64; 4]>(tensor, tensor_impl::STORAGE);
        let tail = &*tensor_impl::tail(tensor);
        let is_inference = tensor_impl::plain_kind(tail.keys)?;
        let is_simple =
            autograd == 0 && extra == 0 && tail.rank <= MAX_RANK && tail.flags[1] == FRESH_FLAGS[1];
        let has_own_counter = if is_inference { counter == 0 } else { handle::is_sole_owner(counter) };
        let is_reusable = is_simple && has_own_counter && handle::is_sole_owner(storage);
        (is_reusable && allocator::is_our_deleter(read(storage, STORAGE_DATA + 8)))
            .then(|| class_of(read(storage, STORAGE_BYTES), is_inference))?
    }
}

/// A kept tensor, made into what `empty` would return.
#[inline(always)]
pub fn take(shape: &[i64], dtype: DType) -> Option<Tensor> {
    const MOST: i64 = (CLASSES * CLASS_BYTES) as i64;
    if shape.len() > MAX_RANK || !shape.iter().all(|size| (1..=MOST).contains(size)) {
        return None;
    }
    let numel: i64 = shape.iter().product();
    let bytes = numel as usize * dtype.size();
    let class = class_of(bytes, super::modes::is_inference_enabled().ok()?)?;
    let tensor = KEPT.try_with(|kept| kept.borrow_mut()[class].pop()).ok()??;
    // SAFETY: we hold the only reference to the tensor and to its parts, and its block has room for its class.
    unsafe {
        let [storage, _, _, counter] = read::<[u64; 4]>(tensor.address(), tensor_impl::STORAGE);
        pointer::<usize>(storage + STORAGE_BYTES as u64).write(bytes);
        if counter != 0 {
            pointer::<u32>(counter + tensor_impl::VERSION as u64).write(0);
        }
        let (tail, mut stride) = (&mut *tensor_impl::tail(tensor.address()), 1);
        for (dim, &size) in shape.iter().enumerate().rev() {
            (tail.shape[dim], tail.shape[tensor_impl::INLINE_RANK + dim]) = (size, stride);
            stride *= size;
        }
        (tail.rank, tail.storage_offset, tail.numel) = (shape.len(), 0, numel);
        (tail.dtype, tail.flags[0]) = (dtype as u16, FRESH_FLAGS[0]);
    }
    Some(Tensor::from_handle(tensor))
}
