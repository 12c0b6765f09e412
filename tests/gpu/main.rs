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
mod host;
mod matrices;
mod models;
mod process;
mod routines;
mod streams;
#[path = "../suite/th_oracle.rs"]
#[allow(dead_code, reason = "the CPU suite uses the rest")]
mod th;

#[test]
fn th_does_on_the_gpu_what_it_did_on_the_cpu() {
    support::gpu().into_iter().for_each(th::check_on);
}
