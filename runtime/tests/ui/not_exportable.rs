extern crate opforge_runtime as opforge;
#[allow(unused_imports)]
use opforge::{Scalar, Tensor, export_plugin, op};

#[op("mine::scale")]
fn scale(_input: &Tensor, _by: Scalar) {}

export_plugin!(scale);

fn main() {}
