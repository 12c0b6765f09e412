extern crate opforge_runtime as opforge;
#[allow(unused_imports)]
use opforge::{Tensor, op};

#[op("relu", sig = "tt")]
fn relu(input: &Tensor) -> Tensor;

fn main() {}
