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

/// Runs the manual's Rust snippets as doctests.
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../docs/calling-ops.md")]
    mod calling_ops {}
    #[doc = include_str!("../docs/declaring-ops.md")]
    mod declaring_ops {}
    #[doc = include_str!("../docs/plugins.md")]
    mod plugins {}
    #[doc = include_str!("../docs/cublas.md")]
    mod cublas {}
    #[doc = include_str!("../docs/models.md")]
    mod models {}
    #[doc = include_str!("../docs/th.md")]
    mod th {}
}
