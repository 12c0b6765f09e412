//! Runs the archives that `torch.export.save` writes. Use it as `opforge::Program`.
//!
//! Loading maps the `archive`, reads its `format`, and lets `compile` turn it into a `graph` of resolved ops, which
//! `optimize` trims. A call is checked against the `signature`, and then `execute` walks the graph.

// The macros name everything through `::opforge`.
extern crate opforge_runtime as opforge;

mod aliasing;
mod archive;
mod codes;
mod compile;
mod execute;
mod expression;
mod format;
mod graph;
mod names;
mod onednn;
mod operands;
mod optimize;
mod outputs;
mod plan;
mod profile;
mod program;
mod shapes;
mod signature;
mod symbolic;
mod weights;

pub use outputs::Outputs;
pub use profile::{OpTime, Profile};
pub use program::Program;
pub use signature::{Port, Signature};
