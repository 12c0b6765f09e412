//! cuBLAS's routines with BLAS's own parameters: column-major, with sizes and leading dimensions.
//!
//! [`sgemm`] takes tensors as buffers and checks everything. [`sgemm_raw`] takes pointers and checks nothing.
//! A buffer is the memory from a tensor's first element to its last.

mod batch;
pub(crate) mod call;
pub(crate) mod context;
pub(crate) mod declared;
mod handle;
mod operand;
mod region;
mod routine;
mod scalar;
mod types;

pub use batch::Batch;
pub use declared::*;
pub use handle::{Handle, RawHandle};
pub use operand::{Given, Operand, Operands};
pub use routine::{Kind, Listed, Param, Routine, routines};
pub use scalar::{C32, C64};
pub use types::{Algorithm, Choices, Compute, DataType, Diagonal, Fill, Operation, Side};
