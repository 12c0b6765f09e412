extern crate opforge_runtime as opforge;
#[allow(unused_imports)]
use opforge::{Scalar, Tensor, export_plugin, op};

#[op("abs", device = "cpu")]
fn a(input: &Tensor) -> Tensor;

#[op("mine::b", device = "gpu")]
fn b(input: &Tensor) {}

#[op("abs", overrides)]
fn c(input: &Tensor) -> Tensor {}

#[op("mine::d", priority = 1)]
fn d(input: &Tensor) {}

#[op("mine::e", backward = f)]
fn e(#[in_place] input: &Tensor) {}

fn main() {}
