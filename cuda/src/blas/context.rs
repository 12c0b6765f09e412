//! The handle for libtorch's current stream.

#![allow(unsafe_code, reason = "it gives a handle its stream and workspace")]

use super::{Handle, RawHandle};
use opforge::kernel::Open;
use opforge::native::cuda::{DeviceScope, RawStream};
use opforge::{DType, Device, Result, Tensor, error};
use parking_lot::{Mutex, RwLock};
use std::cell::Cell;

thread_local! {
    static TF32: Cell<bool> = const { Cell::new(false) };
}

/// Runs `body` with this thread's `float32` cuBLAS products allowed to round their inputs to TF32.
///
/// It does not affect ATen's ops, nor backward passes, which run on other threads.
pub fn with_tf32<T>(body: impl FnOnce() -> Result<T>) -> Result<T> {
    struct Restore(bool);
    impl Drop for Restore {
        fn drop(&mut self) {
            TF32.set(self.0);
        }
    }
    let _restore = Restore(TF32.replace(true));
    body()
}

pub(super) fn allows_tf32() -> bool {
    TF32.get()
}

/// One per stream, since work on different streams cannot share a workspace. They last as long as the process.
pub(crate) struct Context {
    /// `None` for the stand-in.
    stream: Option<RawStream>,
    /// With whether it allows TF32.
    handle: Mutex<(Handle, bool)>,
    _workspace: Option<Tensor>,
}

impl Context {
    pub fn current(device: Device) -> Result<&'static Context> {
        static ALL: RwLock<Vec<&'static Context>> = RwLock::new(Vec::new());
        let stream = if let Device::Cuda(index) = device { Some(RawStream::current(index)?) } else { None };
        let find = |all: &[&'static Context]| all.iter().copied().find(|each| each.stream == stream);
        if let Some(found) = find(&ALL.read()) {
            return Ok(found);
        }
        // Made outside the lock, because allocating may wait for another thread's call.
        let fresh = Context::new(stream)?;
        let mut all = ALL.write();
        Ok(find(&all).unwrap_or_else(|| *all.push_mut(Box::leak(Box::new(fresh)))))
    }

    #[cold]
    fn new(stream: Option<RawStream>) -> Result<Context> {
        let Some(raw) = stream else {
            return Ok(Context { stream, handle: Mutex::new((Handle::new()?, false)), _workspace: None });
        };
        let (device, _scope) = (Device::Cuda(raw.device()), DeviceScope::enter(raw.device())?);
        // The manual's advice for Hopper and later, and for the rest.
        let bytes = if crate::properties(device)?.capability.0 >= 9 { 32 << 20 } else { 4 << 20 };
        let (workspace, mut handle) = (Tensor::empty(bytes, (DType::UInt8, device))?, Handle::new()?);
        let memory = Open::new(&[&workspace], &[])?.input(0).data_ptr();
        let (data, _) = memory.ok_or_else(|| error!(Runtime, "the workspace has no memory"))?;
        // SAFETY: streams are never destroyed. libtorch aligns to 512 bytes, and only the context has the tensor.
        unsafe {
            handle.set_stream(crate::Stream(raw).as_raw())?;
            handle.set_workspace(data.cast(), bytes as usize)?;
        }
        Ok(Context { stream, handle: Mutex::new((handle, false)), _workspace: Some(workspace) })
    }

    /// Lends the handle, with its device current.
    pub fn with_handle(&self, call: impl FnOnce(RawHandle) -> Result<()>) -> Result<()> {
        let _scope = self.stream.map(|stream| DeviceScope::enter(stream.device())).transpose()?;
        let (handle, tf32) = &mut *self.handle.lock();
        if *tf32 != allows_tf32() {
            handle.set_tf32(!*tf32)?;
            *tf32 = !*tf32;
        }
        call(handle.as_raw())
    }
}
