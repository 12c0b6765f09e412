//! Everything that knows C++: symbol names, object layouts and the calling convention.
//!
//! The rest of the runtime sees safe functions only. `docs/architecture.md` lists the assumptions, and
//! `tests/layouts.cpp` checks them against each release's headers.

#![allow(unsafe_code, reason = "this tree is the foreign-function boundary")]

mod allocator;
pub(crate) mod autograd;
pub(crate) mod boxed;
pub(crate) mod callback;
pub(crate) mod convention;
mod cpp_type;
pub mod cuda;
mod cxx;
pub(crate) mod discover;
pub(crate) mod dispatcher;
pub(crate) mod dlpack;
mod exception;
pub mod geometry;
mod handle;
mod ivalue;
mod library;
mod mangle;
mod marshal;
pub(crate) mod memory;
pub(crate) mod modes;
pub(crate) mod node;
pub(crate) mod open;
pub(crate) mod os;
mod plan;
mod recycle;
mod results;
mod self_check;
pub(crate) mod stable;
pub(crate) mod state;
mod symbol;
pub(crate) mod tensor_impl;
pub(crate) mod threads;
mod values;
pub(crate) mod warnings;

pub(crate) use boxed::BoxedOp;
pub(crate) use handle::{Handle, WeakHandle};
pub use ivalue::Object;
pub use library::{Library, Loader, library};
pub(crate) use plan::Plan;
