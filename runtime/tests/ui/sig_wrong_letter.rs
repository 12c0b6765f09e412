extern crate opforge_runtime as opforge;
#[allow(unused_imports)]
use opforge::{Tensor, op};

#[op("add", sig = "tl")]
fn add(input: &Tensor, other: &Tensor) -> Tensor;

fn main() {}
