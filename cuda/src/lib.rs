//! CUDA devices and cuBLAS. Use it as `opforge::cuda`. The guide is `docs/cublas.md`.
//!
//! It uses only what any plugin crate can use.

// The macros name everything through `::opforge`.
extern crate opforge_runtime as opforge;

/// Calls an ATen op that returns one tensor.
macro_rules! aten {
    ($($call:tt)*) => {
        opforge::call!($($call)*).and_then(opforge::Value::into_tensor)
    };
}

pub mod blas;
mod device;
mod graph;
mod library;
pub mod matrix;
mod stream;

pub use blas::context::with_tf32;
pub use device::{Properties, device_count, empty_cache, is_available, properties, synchronize};
pub use graph::Graph;
pub use library::{Cublas, cublas, load_cublas};
pub use stream::Stream;
