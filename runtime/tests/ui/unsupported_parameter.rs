extern crate opforge_runtime as opforge;
#[allow(unused_imports)]
use opforge::{Tensor, op};

#[op("narrow")]
fn narrow(input: &Tensor, dim: usize) -> Tensor;

#[op("relu_")]
fn relu_(input: &mut Tensor) -> Tensor;

#[op("relu")]
fn relu(input: Tensor) -> Tensor;

fn main() {}
