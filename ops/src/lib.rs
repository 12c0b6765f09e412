//! Every ATen op as typed wrappers and as methods. Use it through the `opforge` crate.
//!
//! It uses only what any plugin crate can use.

// The macros name everything through `::opforge`.
extern crate opforge_runtime as opforge;

#[rustfmt::skip]
#[allow(non_snake_case, clippy::too_many_arguments, clippy::type_complexity, clippy::wrong_self_convention)]
#[allow(unsafe_code, reason = "ops that trust their input are declared as unsafe")]
mod generated;
mod retired;

pub use generated::*;
pub use retired::*;
