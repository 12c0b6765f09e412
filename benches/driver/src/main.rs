//! opforge's driver. Mode 0 is typed, and mode 1 is by name.

#![allow(unused, reason = "the generated calls decide what is used")]

mod protocol;

use opforge::{Tensor, call, ops};
use std::hint::black_box;

fn run(case: usize, mode: usize, n: usize, t: &mut [Vec<Tensor>]) -> Option<()> {
    include!(concat!(env!("OUT_DIR"), "/cases.rs"));
    Some(())
}

fn main() {
    protocol::serve(
        |bytes, shape, dtype| Tensor::from_bytes(bytes, shape, dtype.parse().unwrap()).unwrap(),
        run,
    );
}
