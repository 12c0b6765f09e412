#![doc = include_str!("../README.md")]

#[cfg(feature = "io")]
pub mod io;

#[cfg(feature = "cuda")]
pub use opforge_cuda as cuda;
pub use opforge_ops as ops;
#[cfg(feature = "models")]
pub use opforge_program::{self as program, Program};
pub use opforge_runtime::*;
#[cfg(feature = "th")]
pub use opforge_th as th;
#[cfg(feature = "tuned")]
pub use opforge_tuned as tuned;

/// What most programs need: `use opforge::prelude::*;`.
pub mod prelude {
    pub use crate::ops::methods::*;
    pub use crate::{
        DType, Device, Ellipsis, Generator, Layout, MemoryFormat, NewAxis, Result, Scalar, Step, Tensor,
        TensorOptions, Value, call, ensure, inference_mode, no_grad, op,
    };
}
