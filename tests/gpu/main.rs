//! The GPU suite, as one portable binary: `scripts/gpu_suite.sh` runs it. Add an area as one more module.
//!
//! With no GPU, cuBLAS's tests run on the CPU stand-in, and the others say that they are skipped.

#[path = "../common/mod.rs"]
mod common;
#[path = "../stand_in/mod.rs"]
mod stand_in;
mod support;

mod aten;
mod bench;
mod guards;
mod matrices;
mod routines;
mod streams;
