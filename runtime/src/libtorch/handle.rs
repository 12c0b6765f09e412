//! `c10::intrusive_ptr`: the shared ownership of tensors, storages, generators and lists.

use super::symbol::{pointer, virtual_function};
use std::num::NonZeroU64;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

// One word at offset 8 holds both counts. All the strong references together hold one weak one.
const STRONG: u64 = 1;
const WEAK: u64 = 1 << 32;
pub const SOLE_OWNER: u64 = STRONG | WEAK;
/// From torch 2.10, an object with a Python twin tells it when its second owner comes or goes.
const HAS_PYTHON_TWIN: u64 = 1 << 63;

const DELETE: usize = 1;
const RELEASE_RESOURCES: usize = 2;
const RETAIN_PYTHON_TWIN: usize = 3;
const RELEASE_PYTHON_TWIN: usize = 4;

/// A strong reference. It has the layout of the C++ pointer, and `Option<Handle>` that of a nullable one.
#[repr(transparent)]
#[derive(Debug)]
pub struct Handle(NonZeroU64);

impl Handle {
    /// Takes over a reference.
    ///
    /// # Safety
    /// `address` must be null, or an `intrusive_ptr_target` of which the caller owns a strong reference.
    #[inline]
    pub unsafe fn adopt(address: u64) -> Option<Handle> {
        NonZeroU64::new(address).map(Handle)
    }

    /// Adds a reference.
    ///
    /// # Safety
    /// `address` must be null, or a live `intrusive_ptr_target`.
    #[inline]
    pub unsafe fn share(address: u64) -> Option<Handle> {
        NonZeroU64::new(address).map(|address| (*std::mem::ManuallyDrop::new(Handle(address))).clone())
    }

    #[inline]
    pub fn address(&self) -> u64 {
        self.0.get()
    }

    /// Gives the reference to C++.
    #[inline]
    pub fn into_address(self) -> u64 {
        std::mem::ManuallyDrop::new(self).address()
    }

    pub fn downgrade(&self) -> WeakHandle {
        counts(&self.0).fetch_add(WEAK, Relaxed);
        WeakHandle(self.0)
    }

    #[inline]
    pub fn is_sole_owner(&self) -> bool {
        counts(&self.0).load(Acquire) == SOLE_OWNER
    }
}

/// # Safety
/// `object` must be a live `intrusive_ptr_target`.
#[inline(always)]
pub unsafe fn is_sole_owner(object: u64) -> bool {
    NonZeroU64::new(object).is_some_and(|object| counts(&object).load(Acquire) == SOLE_OWNER)
}

#[inline]
fn counts(object: &NonZeroU64) -> &AtomicU64 {
    // SAFETY: every caller holds a reference of either kind, which keeps the counts allocated.
    unsafe { &*pointer(object.get() + 8) }
}

/// # Safety
/// The object's counts must call for this virtual function. None of them throws.
#[inline]
unsafe fn notify(object: NonZeroU64, slot: usize) {
    // SAFETY: the caller's obligation.
    unsafe {
        std::mem::transmute::<usize, extern "C" fn(u64)>(virtual_function(object.get(), slot))(object.get())
    }
}

impl Clone for Handle {
    #[inline]
    fn clone(&self) -> Handle {
        let before = counts(&self.0).fetch_add(STRONG, Relaxed);
        if before & HAS_PYTHON_TWIN != 0 && before as u32 == 1 {
            // SAFETY: this is the second owner, and only releases with that slot set the flag.
            unsafe { notify(self.0, RETAIN_PYTHON_TWIN) };
        } else if before as u32 > i32::MAX as u32 {
            // As `Arc` does: only leaking handles gets here, and wrapping round would free a live object.
            std::process::abort();
        }
        Handle(self.0)
    }
}

impl Drop for Handle {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: each call follows the counts as `intrusive_ptr::reset_` does.
        unsafe {
            if self.is_sole_owner() {
                counts(&self.0).store(0, Relaxed);
                return notify(self.0, DELETE);
            }
            let after = counts(&self.0).fetch_sub(STRONG, AcqRel) - STRONG;
            match after as u32 {
                0 => {
                    notify(self.0, RELEASE_RESOURCES);
                    drop(WeakHandle(self.0));
                }
                1 if after & HAS_PYTHON_TWIN != 0 => notify(self.0, RELEASE_PYTHON_TWIN),
                _ => {}
            }
        }
    }
}

/// Keeps an object's address from being reused, without keeping what the object holds.
pub struct WeakHandle(NonZeroU64);

impl WeakHandle {
    pub fn is_alive(&self) -> bool {
        counts(&self.0).load(Acquire) as u32 != 0
    }
}

impl Drop for WeakHandle {
    fn drop(&mut self) {
        if (counts(&self.0).fetch_sub(WEAK, AcqRel) & !HAS_PYTHON_TWIN) >> 32 == 1 {
            // SAFETY: that was the last reference of either kind.
            unsafe { notify(self.0, DELETE) }
        }
    }
}
