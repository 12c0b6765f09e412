extern crate opforge_runtime as opforge;
#[allow(unused_imports)]
use opforge::{Tensor, op};

#[op]
fn a(input: &Tensor) -> Tensor;

#[op("no good")]
fn b(input: &Tensor) -> Tensor;

#[op("abs", signature = "t")]
fn c(input: &Tensor) -> Tensor;

#[op("abs.out", overload = "out")]
fn d(input: &Tensor) -> Tensor;

#[op("abs", overload = "a b")]
fn e(input: &Tensor) -> Tensor;

#[op("abs.default", suffixed = "l")]
fn f(input: &Tensor) -> Tensor;

fn main() {}
