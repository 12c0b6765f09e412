extern crate opforge_runtime as opforge;
#[allow(unused_imports)]
use opforge::{Tensor, op};

#[op("glu")]
fn glu(input: &Tensor, #[default("last")] dim: i64) -> Tensor;

fn main() {}
