extern crate opforge_runtime as opforge;
#[allow(unused_imports)]
use opforge::{Tensor, op};

#[op("sort")]
fn sort(input: &Tensor) -> (Tensor, u32);

fn main() {}
