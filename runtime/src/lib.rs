//! The registry, tensors, autograd and libtorch back end of opforge. Use it through the `opforge` crate.

// The macros name everything through `::opforge`.
extern crate self as opforge;

mod access;
mod aten;
pub mod autograd;
mod error;
mod gradcheck;
pub mod kernel;
mod libtorch;
mod plugin;
mod registry;
mod settings;
mod tensor;
mod types;
mod value;

pub use autograd::{enable_grad, inference_mode, no_grad};
pub use error::{Error, ErrorKind, Result};
pub use half::{bf16, f16};
pub use libtorch::dlpack::DlPack;
pub use libtorch::{Library, Loader, Object, library};
pub use num_complex::Complex;
pub use num_traits;
pub use opforge_macros::{call, call_unchecked, export_plugin, op};
pub use opforge_schema as schema;
pub use plugin::{Plugin, load_plugin};
pub use registry::{Keywords, Op, Origin, Overload, all_names, call, call_unchecked, call_with, find, list};
pub use settings::{Generator, autocast, manual_seed, num_threads, set_num_threads};
#[cfg(feature = "ndarray")]
pub use tensor::ArrayBorrow;
pub use tensor::{Ellipsis, Index, Indices, NewAxis, Slice, Step, Storage, Tensor};
pub use types::{DType, Device, Element, Layout, MemoryFormat, QScheme, Scalar, Stream, TensorOptions};
pub use value::{
    Arg, AsTensor, FromValue, Ints, Operand, OptionalInts, OptionalScalar, OptionalTensor, ToArg, Value,
};

/// For crates that add a back end, as `opforge-cuda` does.
pub mod native {
    pub use crate::libtorch::cuda;
    pub use crate::libtorch::discover::variable;
    pub use crate::libtorch::memory::{adopt_memory, wrapped_number};
    pub use crate::libtorch::os::SharedLibrary;
    pub use crate::libtorch::state::cuda_device_count;
}

/// What the macros expand to. Not an interface.
#[doc(hidden)]
pub mod __private {
    pub use crate::plugin::export::{Export, Exported, register};
    pub use crate::registry::declaration::{Declaration, Declared, Settings};
    pub use crate::registry::kernel::{Kernel, KernelArgs};
    pub use inventory::submit;
    pub use once_cell::race::OnceBox;
}
