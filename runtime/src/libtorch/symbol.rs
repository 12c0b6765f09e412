//! libtorch's functions, each resolved once, on first use.

use super::convention::Frame;
use super::exception;
use super::os::SharedLibrary;
use crate::{Result, error};
use once_cell::sync::OnceCell;
use std::ffi::CStr;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Set before the self-check, which already makes calls.
pub static LIBTORCH: OnceCell<SharedLibrary> = OnceCell::new();

pub struct Symbol {
    name: &'static CStr,
    address: AtomicUsize,
}

/// A [`Symbol`] by its linker name.
macro_rules! symbol {
    ($name:expr) => {{
        static SYMBOL: $crate::libtorch::symbol::Symbol = $crate::libtorch::symbol::Symbol::new($name);
        &SYMBOL
    }};
}
pub(super) use symbol;

impl Symbol {
    pub const fn new(name: &'static CStr) -> Symbol {
        Symbol { name, address: AtomicUsize::new(0) }
    }

    #[inline]
    pub fn address(&self) -> Result<usize> {
        match self.address.load(Relaxed) {
            0 => self.resolve(),
            address => Ok(address),
        }
    }

    #[cold]
    fn resolve(&self) -> Result<usize> {
        if LIBTORCH.get().is_none() {
            super::library()?;
        }
        let address = find(self.name).ok_or_else(|| error!(Load, "libtorch lacks the symbol {self}"))?;
        self.address.store(address, Relaxed);
        Ok(address)
    }

    /// # Safety
    /// As for [`call`].
    #[inline(always)]
    pub unsafe fn call(&self, words: &[u64]) -> Result<u64> {
        // SAFETY: the caller's obligation.
        unsafe { call(self.address()?, words) }
    }
}

impl std::fmt::Display for Symbol {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.name.to_string_lossy())
    }
}

pub fn find(name: &CStr) -> Option<usize> {
    LIBTORCH.get()?.address(name)
}

/// Calls a C++ function of integers and pointers. A class is returned through a pointer given first.
///
/// # Safety
/// `words` must be valid arguments for `function`. Only the low bits of a narrow result mean anything.
#[inline(always)]
pub unsafe fn call(function: usize, words: &[u64]) -> Result<u64> {
    let (mut frame, stack_words) = Frame::of_integers(words);
    // SAFETY: the caller vouches for the arguments, and loading has set up the unwind tables.
    match unsafe { frame.call(function, stack_words) } {
        Ok(returned) => Ok(returned.integer),
        Err(thrown) => Err(exception::catch(thrown)),
    }
}

/// A pointer as an argument.
#[inline(always)]
pub fn word<T: ?Sized>(pointer: *const T) -> u64 {
    pointer.cast::<u8>().expose_provenance() as u64
}

/// A pointer that C++ writes through, as an argument.
#[inline(always)]
pub fn out<T>(target: &mut T) -> u64 {
    std::ptr::from_mut(target).expose_provenance() as u64
}

#[inline(always)]
pub fn pointer<T>(address: u64) -> *mut T {
    std::ptr::with_exposed_provenance_mut(address as usize)
}

/// # Safety
/// `address + offset` must hold a valid, aligned `T`.
#[inline(always)]
pub unsafe fn read<T: Copy>(address: u64, offset: usize) -> T {
    // SAFETY: the caller's obligation.
    unsafe { pointer::<T>(address + offset as u64).read() }
}

/// The function in one slot of an object's vtable.
///
/// # Safety
/// `object` must be a live C++ object with that many virtual functions.
#[inline(always)]
pub unsafe fn virtual_function(object: u64, slot: usize) -> usize {
    // SAFETY: the caller's obligation.
    unsafe { read(read(object, 0), 8 * slot) }
}

/// # Safety
/// `address` must point to a C string.
pub unsafe fn c_string(address: u64) -> String {
    // SAFETY: the caller's obligation.
    unsafe { CStr::from_ptr(pointer(address)) }.to_string_lossy().into_owned()
}

/// The unqualified name of a class, from its `std::type_info`.
///
/// # Safety
/// `type_info` must point to one.
pub unsafe fn class_name(type_info: u64) -> String {
    // SAFETY: the second word of a `type_info` is the mangled name.
    let mangled = unsafe { c_string(read(type_info, 8)) };
    let mut rest = mangled.trim_start_matches(|c: char| !c.is_ascii_digit());
    let mut last = mangled.as_str();
    while let Some((length, tail)) = rest.find(|c: char| !c.is_ascii_digit()).map(|end| rest.split_at(end))
        && let Some(parts) = length.parse().ok().and_then(|length| tail.split_at_checked(length))
    {
        (last, rest) = parts;
    }
    last.to_owned()
}
