//! Zero-copy exchange with other libraries through DLPack's `DLManagedTensor`.

use super::symbol::{out, pointer, read, symbol, word};
use super::tensor_impl;
use crate::access::Claimed;
use crate::{Result, Tensor, error};
use std::ffi::c_void;
use std::ptr::NonNull;

/// The offset of `deleter`, after the `DLTensor` and the context.
const DELETER: usize = 56;

/// An owned `DLManagedTensor`. Dropping it calls its deleter.
#[derive(Debug)]
pub struct DlPack(NonNull<c_void>);

// SAFETY: DLPack lets any thread call the deleter.
unsafe impl Send for DlPack {}

impl DlPack {
    /// Takes over a `DLManagedTensor*`.
    ///
    /// # Safety
    /// It must be valid and the caller's to give, and its memory must not be used in a way that races with ops.
    pub unsafe fn from_raw(managed: NonNull<c_void>) -> DlPack {
        DlPack(managed)
    }

    /// Gives up the `DLManagedTensor*`, whose deleter the receiver must call.
    ///
    /// Its data pointer dangles if an op grows the tensor's storage, and using it must not race with ops.
    pub fn into_raw(self) -> NonNull<c_void> {
        std::mem::ManuallyDrop::new(self).0
    }
}

impl Drop for DlPack {
    fn drop(&mut self) {
        // SAFETY: we own a valid `DLManagedTensor`, whose deleter may be null.
        unsafe {
            if let Some(deleter) =
                read::<Option<unsafe extern "C" fn(*mut c_void)>>(word(self.0.as_ptr()), DELETER)
            {
                deleter(self.0.as_ptr());
            }
        }
    }
}

pub fn export(claimed: &Claimed) -> Result<DlPack> {
    // SAFETY: it takes a tensor, and returns a `DLManagedTensor*` that we own.
    let managed = unsafe { symbol!(c"_ZN2at8toDLPackERKNS_6TensorE").call(&[word(claimed.tensor())]) }?;
    NonNull::new(pointer(managed)).map(DlPack).ok_or_else(|| error!(Runtime, "libtorch exported nothing"))
}

impl Tensor {
    /// A tensor over the memory that another library exported.
    ///
    /// # Safety
    /// The memory must stay where it is while the tensor or a view of it lives. Writes through another owner,
    /// even another tensor, must not race with ops on this one or with its borrowed elements.
    pub unsafe fn from_dlpack(managed: DlPack) -> Result<Tensor> {
        let (source, mut tensor, mut no_deleter) = (word(managed.0.as_ptr()), 0, [0u64; 4]);
        // Releases without the first form call the tensor's own deleter when they are given no other.
        let import = (symbol!(c"_ZN2at10fromDLPackEP15DLManagedTensor").address())
            .or_else(|_| symbol!(c"_ZN2at10fromDLPackEP15DLManagedTensorSt8functionIFvPvEE").address())?;
        // SAFETY: this follows either prototype. On success the tensor owns `managed`.
        unsafe {
            super::symbol::call(import, &[out(&mut tensor), source, out(&mut no_deleter)])?;
            managed.into_raw();
            tensor_impl::adopt(tensor).ok_or_else(|| error!(Runtime, "libtorch imported nothing"))
        }
    }
}
