//! The small values that describe tensors and parameterise ops.

mod device;
mod element;
mod enums;
mod options;
mod scalar;

pub use device::{Device, Stream};
pub use element::Element;
pub use enums::{DType, Layout, MemoryFormat, QScheme};
pub use options::TensorOptions;
pub use scalar::Scalar;
