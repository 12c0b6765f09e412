//! Random numbers, threads and mixed precision.

use crate::libtorch::{Handle, modes, state};
use crate::{DType, Device, Result, ensure, library};

/// A source of random numbers on the CPU, for ops that take one. Clones share its state.
#[derive(Clone, Debug)]
pub struct Generator(Handle);

impl Generator {
    /// A generator that gives what `torch.Generator().manual_seed(seed)` gives.
    pub fn new(seed: u64) -> Result<Generator> {
        library()?;
        state::new_generator(seed)
    }

    /// Starts again from `seed`.
    pub fn manual_seed(&self, seed: u64) -> Result<()> {
        state::seed(Some(self), seed)
    }

    pub(crate) fn from_handle(handle: Handle) -> Generator {
        Generator(handle)
    }

    pub(crate) fn handle(&self) -> &Handle {
        &self.0
    }
}

/// Seeds the default generator of every device, as `torch.manual_seed` does.
pub fn manual_seed(seed: u64) -> Result<()> {
    state::seed(None, seed)
}

/// How many threads one op may use.
pub fn num_threads() -> Result<usize> {
    library()?;
    state::num_threads()
}

/// Sets how many threads one op may use, for this thread and for threads that have not yet run one.
pub fn set_num_threads(count: usize) -> Result<()> {
    // OpenMP ends the process when it cannot start a thread.
    const MOST: usize = 1024;
    ensure!((1..=MOST).contains(&count), Value, "the thread count must be from 1 to {MOST}, not {count}");
    state::set_num_threads(count as u16)
}

/// Runs `body` with ops on this kind of device cast to `dtype` where that is safe, as `torch.autocast` does.
/// `None` turns casting off.
pub fn autocast<T>(
    device: Device,
    dtype: impl Into<Option<DType>>,
    body: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let dtype = dtype.into();
    let is_supported = matches!(dtype, None | Some(DType::BFloat16 | DType::Float16));
    ensure!(is_supported, Value, "autocast casts to bfloat16 or float16");
    library()?;
    let _scope = modes::Autocast::set(device, dtype)?;
    body()
}
