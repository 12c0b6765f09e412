//! The routines, a family to a declaration. `tests/cublas_library.rs` holds them to NVIDIA's headers and logger.

mod factor;
mod general;
mod mixed;
mod structured;
mod vector;

pub use factor::*;
pub use general::*;
pub use mixed::*;
pub use structured::*;
pub use vector::*;
