//! Queues of work on a GPU.

use crate::device::index_of;
use opforge::native::cuda::RawStream;
use opforge::{Device, Result, Tensor, call};
use parking_lot::Mutex;
use std::collections::{BTreeMap, VecDeque};

/// libtorch's allocator remembers streams, so none is ever destroyed. As in PyTorch, this many take turns.
const POOL_SIZE: usize = 32;

/// A queue of work on one GPU. ATen ops and cuBLAS calls both go to the thread's current one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stream(pub(crate) RawStream);

impl Stream {
    /// A stream that runs beside the default one. A device has 32, which are handed out in turn.
    pub fn new(device: Device) -> Result<Stream> {
        static POOLS: Mutex<BTreeMap<u8, VecDeque<RawStream>>> = Mutex::new(BTreeMap::new());
        let index = index_of(device)?;
        let mut pools = POOLS.lock();
        let pool = pools.entry(index).or_default();
        let oldest = if pool.len() == POOL_SIZE { pool.pop_front() } else { None };
        let stream = oldest.map_or_else(|| RawStream::create(index), Ok)?;
        pool.push_back(stream);
        Ok(Stream(stream))
    }

    /// The stream that this thread's work on a device goes to.
    pub fn current(device: Device) -> Result<Stream> {
        RawStream::current(index_of(device)?).map(Stream)
    }

    /// The GPU that does its work.
    pub fn device(self) -> Device {
        Device::Cuda(self.0.device())
    }

    /// The `cudaStream_t`.
    pub fn as_raw(self) -> *mut std::ffi::c_void {
        std::ptr::with_exposed_provenance_mut(self.0.address() as usize)
    }

    /// Runs `body` with this stream and its device current.
    pub fn scope<T>(self, body: impl FnOnce() -> Result<T>) -> Result<T> {
        let _scope = self.0.enter()?;
        body()
    }

    /// Makes this stream's later work wait for what `other` has queued so far. The host does not wait.
    pub fn wait_for(self, other: Stream) -> Result<()> {
        self.0.wait_for(other.0)
    }

    /// Waits until the stream has done its work.
    pub fn synchronize(self) -> Result<()> {
        self.0.synchronize()
    }

    /// Keeps the memory of a tensor that was made on another stream from being reused before this one is done.
    pub fn record(self, tensor: &Tensor) -> Result<()> {
        call!("record_stream", tensor, opforge::Stream::from(self.0)).map(drop)
    }
}
