extern crate opforge_runtime as opforge;
#[allow(unused_imports)]
use opforge::{Tensor, op};

#[op("narrow")]
fn narrow(input: &Tensor, #[default(0)] dim: i64, start: i64) -> Tensor;

fn main() {}
