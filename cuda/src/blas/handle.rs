//! cuBLAS's handle, and its status codes.

#![allow(unsafe_code, reason = "it calls into libcublas")]

use crate::cublas;
use opforge::native::SharedLibrary;
use opforge::{Error, ErrorKind, Result, error};
use std::ffi::{CStr, c_char, c_void};
use std::ptr::null_mut;

/// A `cublasHandle_t`.
pub type RawHandle = *mut c_void;

/// The most parameters that a routine has after its handle.
pub(super) const MOST_PARAMS: usize = 22;

const NOT_INITIALIZED: i32 = 1;
const TF32_MATH: u64 = 3;
/// Keeps split sums from being rounded to a narrow output type, in which they could overflow.
const FULL_PRECISION_SUMS: u64 = 16;

/// A handle for the raw routines. It needs no libtorch, and belongs to the device that was current when it was made.
#[derive(Debug)]
pub struct Handle(RawHandle);

// SAFETY: cuBLAS lets any thread use a handle. Its settings are shared, so it is not `Sync`.
unsafe impl Send for Handle {}

impl Handle {
    /// A handle on the default stream, with TF32 off. The error says if the driver or a GPU is missing.
    pub fn new() -> Result<Handle> {
        let (create, mut raw) = (cublas()?.address(c"cublasCreate_v2")?, null_mut::<c_void>());
        // SAFETY: it takes a pointer to the handle.
        let status = unsafe { invoke(create, (&raw mut raw).cast(), &[]) };
        if status == NOT_INITIALIZED {
            return Err(match SharedLibrary::open("libcuda.so.1".as_ref()) {
                Ok(_) => {
                    error!(Load, "the NVIDIA driver reports no usable GPU, or is too old for this cuBLAS")
                }
                Err(_) => error!(Load, "there is no NVIDIA driver (libcuda.so.1)"),
            });
        }
        check("cublasCreate_v2", status)?;
        let mut handle = Handle(raw);
        handle.set_tf32(false).map(|()| handle)
    }

    /// The handle, for the raw routines.
    pub fn as_raw(&self) -> RawHandle {
        self.0
    }

    /// Whether `float32` products may round their inputs to TF32.
    pub fn set_tf32(&mut self, allowed: bool) -> Result<()> {
        // SAFETY: it takes a mode.
        unsafe {
            self.call(c"cublasSetMathMode", &[FULL_PRECISION_SUMS | if allowed { TF32_MATH } else { 0 }])
        }
    }

    /// Sends later work to a stream. This discards the workspace.
    ///
    /// # Safety
    /// `stream` must be a `cudaStream_t` of the handle's device, for as long as the handle uses it.
    pub unsafe fn set_stream(&mut self, stream: *mut c_void) -> Result<()> {
        // SAFETY: the caller's obligation.
        unsafe { self.call(c"cublasSetStream_v2", &[stream as u64]) }
    }

    /// Gives cuBLAS scratch memory.
    ///
    /// # Safety
    /// It must be device memory, aligned to 256 bytes, that nothing else uses for as long as the handle does.
    pub unsafe fn set_workspace(&mut self, workspace: *mut c_void, bytes: usize) -> Result<()> {
        // SAFETY: the caller's obligation.
        unsafe { self.call(c"cublasSetWorkspace_v2", &[workspace as u64, bytes as u64]) }
    }

    unsafe fn call(&mut self, symbol: &CStr, words: &[u64]) -> Result<()> {
        // SAFETY: the handle is live, and the caller vouches for the rest.
        check(&symbol.to_string_lossy(), unsafe { invoke(cublas()?.address(symbol)?, self.0, words) })
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        // SAFETY: it takes the handle, which is not used again.
        let _ = unsafe { self.call(c"cublasDestroy_v2", &[]) };
    }
}

/// Calls any function of integers and pointers. On x86-64, the one target that loads libraries, each takes one
/// register or stack word, and the callee ignores those past its last.
///
/// # Safety
/// `handle` and `words` must be valid arguments for `function`.
pub(super) unsafe fn invoke(function: usize, handle: RawHandle, words: &[u64]) -> i32 {
    let mut padded = [0; MOST_PARAMS];
    padded[..words.len()].copy_from_slice(words);
    macro_rules! spread {
        ($($index:literal)*) => {{
            type Function = unsafe extern "C" fn(RawHandle, $(spread!(@word $index)),*) -> i32;
            std::mem::transmute::<usize, Function>(function)(handle, $(padded[$index]),*)
        }};
        (@word $index:literal) => { u64 };
    }
    // SAFETY: the caller's obligation.
    unsafe { spread!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21) }
}

#[inline]
pub(super) fn check(symbol: &str, status: i32) -> Result<()> {
    if status == 0 { Ok(()) } else { Err(failure(symbol, status).unwrap_or_else(|error| error)) }
}

#[cold]
fn failure(symbol: &str, status: i32) -> Result<Error> {
    let address = cublas()?.address(c"cublasGetStatusString")?;
    // SAFETY: this is the prototype in `cublas_api.h`. It gives a constant string for any number.
    let text = unsafe {
        CStr::from_ptr(std::mem::transmute::<usize, extern "C" fn(i32) -> *const c_char>(address)(status))
    };
    let kind = match status {
        3 => ErrorKind::OutOfMemory,
        7 => ErrorKind::Value,
        8 | 15 => ErrorKind::NotImplemented,
        _ => ErrorKind::Runtime,
    };
    Ok(Error::new(kind, format!("{symbol} failed with status {status}: {}", text.to_string_lossy())))
}
