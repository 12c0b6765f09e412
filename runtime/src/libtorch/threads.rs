//! Runs Rust on libtorch's OpenMP threads, so that no second pool fights them for the cores.

use super::symbol::{pointer, symbol, word};
use crate::Result;

/// The threads that a parallel loop may use now: one, if this is already inside such a loop.
#[inline]
pub fn available() -> Result<usize> {
    // SAFETY: it takes nothing, and returns a bool.
    let is_nested = unsafe { symbol!(c"_ZN2at18in_parallel_regionEv").call(&[]) }? as u8 != 0;
    if is_nested { Ok(1) } else { super::state::num_threads() }
}

/// Runs `work` once on each of the threads, this one included, and waits for them all. It must not panic.
///
/// libtorch's own loop is an inline template, so this calls what that compiles to.
pub fn on_each(work: &(dyn Fn() + Sync)) -> Result<()> {
    unsafe extern "C" fn run(work: u64) {
        // SAFETY: `on_each` passes a reference to its argument, and waits.
        (unsafe { *pointer::<&(dyn Fn() + Sync)>(work) })();
    }
    // SAFETY: it takes a function, its argument, a thread count (0 for the default) and flags.
    unsafe { symbol!(c"GOMP_parallel").call(&[word(run as *const ()), word(&raw const work), 0, 0]) }
        .map(drop)
}
