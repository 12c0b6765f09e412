//! libtorch's CUDA devices, streams, graphs and cache, and the CUDA runtime that it links to.
//!
//! `opforge::cuda` is the interface. `tests/cublas_library.rs` checks the assumptions against each release.

use super::os::SharedLibrary;
use super::symbol::{self, c_string, out, read, virtual_function, word};
use crate::{DType, Device, Result, Stream, Tensor, ensure, error};
use once_cell::sync::OnceCell;
use std::ffi::CStr;
use std::marker::PhantomData;

/// The address of a symbol of libtorch's CUDA library or its dependencies. Older names may follow the newest.
macro_rules! cuda_symbol {
    ($($name:expr),+) => {{
        static ADDRESS: OnceCell<usize> = OnceCell::new();
        ADDRESS.get_or_try_init(|| resolve(&[$($name),+])).copied()
    }};
}

/// Calls a C++ function.
macro_rules! cxx {
    ($($name:literal)|+ $(, $word:expr)*) => {
        cuda_symbol!($($name),+).and_then(|function| symbol::call(function, &[$($word),*]))
    };
}

/// Calls a C function that returns a status.
macro_rules! checked {
    ($name:literal $(, $word:expr)*) => {
        cxx!($name $(, $word)*).and_then(|status| check($name, status as u32))
    };
}

#[cold]
fn resolve(names: &[&CStr]) -> Result<usize> {
    let library = super::library()?;
    let Some(shared) = SharedLibrary::resident(&library.path().with_file_name("libtorch_cuda.so")) else {
        library.cuda()?;
        return Err(error!(Load, "libtorch's CUDA library is not loaded"));
    };
    let found = names.iter().find_map(|name| shared.address(name));
    found.ok_or_else(|| error!(Load, "libtorch's CUDA library lacks the symbol {:?}", names[0]))
}

#[inline]
fn check(function: &CStr, status: u32) -> Result<()> {
    ensure!(status == 0 || function.to_bytes().starts_with(b"cuda"), Runtime, "{function:?} failed");
    if status == 0 {
        return Ok(());
    }
    // SAFETY: these follow the C prototypes. Reading the error keeps libtorch from blaming its next kernel.
    let text = unsafe {
        cxx!(c"cudaGetLastError").and(cxx!(c"cudaGetErrorString", status.into())).map(|text| c_string(text))
    };
    Err(error!(Runtime, "{function:?} failed: {}", text?))
}

/// libtorch sets up its streams and its allocator with the first tensor. This also refuses a missing device.
fn start(device: u8) -> Result<()> {
    Tensor::empty(0, (DType::UInt8, Device::Cuda(device))).map(drop)
}

/// Keeps a device current on this thread.
pub struct DeviceScope {
    previous: Option<u8>,
    _this_thread: PhantomData<*const ()>,
}

impl DeviceScope {
    /// Makes the device current, until the result is dropped.
    #[inline]
    pub fn enter(device: u8) -> Result<DeviceScope> {
        // SAFETY: it takes and returns an index, and throws on a bad one.
        let previous = unsafe { cxx!(c"_ZN3c104cuda14ExchangeDeviceEa", device.into()) }? as u8;
        Ok(DeviceScope { previous: (previous != device).then_some(previous), _this_thread: PhantomData })
    }
}

impl Drop for DeviceScope {
    fn drop(&mut self) {
        if let Some(previous) = self.previous {
            // SAFETY: it takes an index.
            let _ = unsafe { cxx!(c"_ZN3c104cuda14MaybeSetDeviceEa", previous.into()) };
        }
    }
}

/// The GPU's product name.
pub fn device_name(device: u8) -> Result<String> {
    // SAFETY: it takes an index, and returns a lasting `cudaDeviceProp`, which starts with the name.
    unsafe {
        cxx!(c"_ZN2at4cuda19getDevicePropertiesEa", device.into()).map(|properties| c_string(properties))
    }
}

/// One `cudaDeviceAttr` of a GPU.
pub fn attribute(device: u8, attribute: u32) -> Result<i32> {
    let mut value = 0;
    // SAFETY: this follows the C prototype.
    unsafe { checked!(c"cudaDeviceGetAttribute", out(&mut value), attribute.into(), device.into()) }?;
    Ok(value)
}

/// The free and the total bytes of the current device.
pub fn memory() -> Result<(usize, usize)> {
    let (mut free, mut total) = (0, 0);
    // SAFETY: this follows the C prototype.
    unsafe { checked!(c"cudaMemGetInfo", out(&mut free), out(&mut total)) }?;
    Ok((free, total))
}

/// Waits for the current device.
pub fn synchronize() -> Result<()> {
    // SAFETY: it takes nothing.
    unsafe { checked!(c"cudaDeviceSynchronize") }
}

/// Frees the allocator's unused blocks.
///
/// `emptyCache` is virtual, and its slot moves between releases. One allocator exports both the function and its
/// vtable, which tells the slot.
pub fn empty_cache() -> Result<()> {
    // Every release's allocator has more virtual functions than this.
    const SEARCHED: usize = 24;
    let vtable = cuda_symbol!(c"_ZTVN5torch4cuda22CUDAPluggableAllocator22CUDAPluggableAllocatorE")? as u64;
    let function = cuda_symbol!(
        c"_ZN5torch4cuda22CUDAPluggableAllocator22CUDAPluggableAllocator10emptyCacheESt4pairIyyE",
        c"_ZN5torch4cuda22CUDAPluggableAllocator22CUDAPluggableAllocator10emptyCacheEv"
    )?;
    let allocator = cuda_symbol!(c"_ZN3c104cuda20CUDACachingAllocator9allocatorE")? as u64;
    // SAFETY: a vtable's functions follow two words, and the variable points to the allocator in use. The newer
    // function takes a pool's two numbers, which the older ignores.
    unsafe {
        let slot = (0..SEARCHED).find(|slot| read::<usize>(vtable, 16 + 8 * slot) == function);
        let slot = slot.ok_or_else(|| error!(NotImplemented, "this libtorch's cache cannot be emptied"))?;
        let allocator = read::<u64>(allocator, 0);
        symbol::call(virtual_function(allocator, slot), &[allocator, 0, 0]).map(drop)
    }
}

/// A `cudaStream_t` that is never destroyed, and its device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RawStream {
    device: u8,
    address: u64,
}

/// Keeps a stream and its device current on this thread.
pub struct StreamScope(u64, PhantomData<*const ()>);

impl RawStream {
    /// A new stream, which does not wait for the default one.
    pub fn create(device: u8) -> Result<RawStream> {
        const NON_BLOCKING: u64 = 1;
        start(device)?;
        let (_scope, mut address) = (DeviceScope::enter(device)?, 0);
        // SAFETY: this follows the C prototype.
        unsafe { checked!(c"cudaStreamCreateWithFlags", out(&mut address), NON_BLOCKING) }?;
        Ok(RawStream { device, address })
    }

    /// The stream that libtorch queues this thread's work on.
    #[inline]
    pub fn current(device: u8) -> Result<RawStream> {
        let mut address = 0;
        // SAFETY: this follows the C prototype.
        unsafe { checked!(c"aoti_torch_get_current_cuda_stream", device.into(), out(&mut address)) }?;
        Ok(RawStream { device, address })
    }

    /// The device's index.
    pub fn device(self) -> u8 {
        self.device
    }

    /// The `cudaStream_t`, which is 0 for the default stream.
    pub fn address(self) -> u64 {
        self.address
    }

    /// Makes it current, until the result is dropped.
    pub fn enter(self) -> Result<StreamScope> {
        let mut guard = 0;
        // SAFETY: this follows the C prototype.
        unsafe {
            checked!(
                c"aoti_torch_create_cuda_stream_guard",
                self.address,
                self.device.into(),
                out(&mut guard)
            )
        }?;
        Ok(StreamScope(guard, PhantomData))
    }

    /// Waits for its work.
    pub fn synchronize(self) -> Result<()> {
        let _scope = DeviceScope::enter(self.device)?;
        // SAFETY: this follows the C prototype.
        unsafe { checked!(c"cudaStreamSynchronize", self.address) }
    }

    /// Makes its later work wait for the work that `other` has now.
    pub fn wait_for(self, other: RawStream) -> Result<()> {
        const DISABLE_TIMING: u64 = 2;
        let (_scope, mut event) = (DeviceScope::enter(other.device)?, 0u64);
        // SAFETY: these follow the C prototypes. An event may be destroyed while work still waits for it.
        unsafe {
            checked!(c"cudaEventCreateWithFlags", out(&mut event), DISABLE_TIMING)?;
            let waiting = checked!(c"cudaEventRecord", event, other.address).and_then(|()| {
                let _scope = DeviceScope::enter(self.device)?;
                checked!(c"cudaStreamWaitEvent", self.address, event, 0)
            });
            waiting.and(checked!(c"cudaEventDestroy", event))
        }
    }
}

/// libtorch numbers a stream from outside by its address.
impl From<RawStream> for Stream {
    fn from(raw: RawStream) -> Stream {
        Stream { device: Device::Cuda(raw.device), id: raw.address as i64 }
    }
}

impl Drop for StreamScope {
    fn drop(&mut self) {
        // SAFETY: the guard is ours, and is not used again.
        let _ = unsafe { checked!(c"aoti_torch_delete_cuda_stream_guard", self.0) };
    }
}

/// Room for an `at::cuda::CUDAGraph`, which takes under 1,024 bytes in every release so far.
#[repr(C, align(64))]
struct GraphMemory(std::cell::UnsafeCell<[u8; 8192]>);

/// An `at::cuda::CUDAGraph`, which also keeps the memory that its capture allocated.
pub struct RawGraph(Box<GraphMemory>);

impl RawGraph {
    /// Records what `body` queues on the current stream, which cannot be the default one.
    pub fn capture<T>(body: impl FnOnce() -> Result<T>) -> Result<(RawGraph, T)> {
        /// Ends the capture even after a panic, or the stream would stay unusable.
        struct Capturing(u64);
        impl Drop for Capturing {
            fn drop(&mut self) {
                let _ = RawGraph::end(self.0);
            }
        }
        let graph = RawGraph::begin()?;
        let capturing = Capturing(graph.address());
        let result = body()?;
        std::mem::forget(capturing);
        RawGraph::end(graph.address()).map(|()| (graph, result))
    }

    fn begin() -> Result<RawGraph> {
        // Other threads may go on calling CUDA.
        const THREAD_LOCAL_MODE: u64 = 1;
        let memory = Box::new(GraphMemory([0; _].into()));
        // SAFETY: the memory has room. The newer constructor takes `keep_graph`, which the older ignores.
        unsafe {
            cxx!(c"_ZN2at4cuda9CUDAGraphC1Eb" | c"_ZN2at4cuda9CUDAGraphC1Ev", word(memory.0.get()), 0)
        }?;
        let graph = RawGraph(memory);
        // SAFETY: the method takes a pool's two numbers, where zeros ask for a new one, and the mode.
        unsafe {
            cxx!(
                c"_ZN2at4cuda9CUDAGraph13capture_beginESt4pairIyyE21cudaStreamCaptureMode",
                graph.address(),
                0,
                0,
                THREAD_LOCAL_MODE
            )
        }?;
        Ok(graph)
    }

    fn end(graph: u64) -> Result<()> {
        // SAFETY: only `capture` calls this, on its live graph.
        unsafe { cxx!(c"_ZN2at4cuda9CUDAGraph11capture_endEv", graph) }.map(drop)
    }

    /// Queues the work on the current stream.
    ///
    /// # Safety
    /// All the memory that the work uses must still be there.
    pub unsafe fn replay(&mut self) -> Result<()> {
        // SAFETY: the graph is live, and the caller vouches for the memory.
        unsafe { cxx!(c"_ZN2at4cuda9CUDAGraph6replayEv", self.address()) }.map(drop)
    }

    fn address(&self) -> u64 {
        word(self.0.0.get())
    }
}

impl Drop for RawGraph {
    fn drop(&mut self) {
        // SAFETY: the graph is live, and is not used again.
        let _ = unsafe { cxx!(c"_ZN2at4cuda9CUDAGraphD1Ev", self.address()) };
    }
}
