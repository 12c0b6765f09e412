//! CPU kernels that beat libtorch's. Use it as `opforge::tuned`.
//!
//! Each is an override that any plugin crate could have written. It takes only what it fully understands, and
//! declines the rest, so a call never has a different answer. `docs/performance.md` has the rules and the figures.

// The macros name everything through `::opforge`.
extern crate opforge_runtime as opforge;

#[macro_use]
mod macros;

mod activations;
mod arithmetic;
mod class_losses;
mod elementwise;
mod foreach;
mod formula;
mod histogram;
mod introsort;
mod job;
mod losses;
mod masks;
mod math;
mod number;
mod reductions;
mod search;
mod sorting;
mod unary;

use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static ENABLED: LazyLock<AtomicBool> = LazyLock::new(|| {
    let is_wanted = std::env::var_os("OPFORGE_KERNELS").is_none_or(|value| value != "0");
    AtomicBool::new(cfg!(optimised) && is_wanted && has_vector_units())
});

/// Without fused multiply-add in hardware, the loops would be slower than libtorch's.
fn has_vector_units() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma");
    #[cfg(not(target_arch = "x86_64"))]
    false
}

/// Whether the kernels are in use. They are, unless `OPFORGE_KERNELS` is `0`, this crate was built without
/// optimisation, or the CPU lacks AVX2.
#[inline]
pub fn is_enabled() -> bool {
    ENABLED.load(Relaxed)
}

/// Turns all the kernels on or off, for every thread.
pub fn set_enabled(enabled: bool) {
    ENABLED.store(enabled, Relaxed);
}
