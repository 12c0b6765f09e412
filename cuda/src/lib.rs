//! CUDA devices and cuBLAS. Use it as `opforge::cuda`.
//!
//! It uses only what any plugin crate can use.

// The macros name everything through `::opforge`.
extern crate opforge_runtime as opforge;

mod library;

pub use library::{Cublas, cublas};

use opforge::{Result, ensure};

/// How many GPUs libtorch can use. The error says what is missing: the driver, a CUDA build of torch, or a GPU.
pub fn device_count() -> Result<usize> {
    let count = opforge::native::cuda_device_count()?;
    ensure!(count > 0, Load, "the NVIDIA driver reports no usable GPU");
    Ok(count)
}

/// Whether `Device::Cuda(0)` works.
pub fn is_available() -> bool {
    device_count().is_ok()
}
