//! CUDA graphs: many launches for the host time of one.

#![allow(unsafe_code, reason = "a replay uses addresses that nothing checks again")]

use crate::Stream;
use crate::blas::context::Context;
use opforge::native::cuda::RawGraph;
use opforge::{Device, Result};

/// Recorded GPU work, which can be queued again.
pub struct Graph(RawGraph);

impl Graph {
    /// Records the work that `body` queues, without doing it. Each replay fills the tensors that `body` made.
    ///
    /// Run `body` once beforehand, so that libraries have started. It cannot read a result on the host.
    pub fn capture<T>(device: Device, body: impl FnOnce() -> Result<T>) -> Result<(Graph, T)> {
        let stream = Stream::new(device)?;
        crate::synchronize(device)?;
        stream.scope(|| {
            // A handle cannot be made during a capture.
            Context::current(device)?;
            RawGraph::capture(body).map(|(graph, result)| (Graph(graph), result))
        })
    }

    /// Queues the work on the current stream. Versions are not bumped, and autograd records nothing.
    ///
    /// # Safety
    /// Each tensor that the capture used, and did not make, must still be alive and have the same memory.
    pub unsafe fn replay(&mut self) -> Result<()> {
        // SAFETY: the caller's obligation.
        unsafe { self.0.replay() }
    }
}
