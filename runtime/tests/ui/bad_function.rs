extern crate opforge_runtime as opforge;
#[allow(unused_imports)]
use opforge::{Tensor, op};

#[op("abs")]
async fn a(input: &Tensor) -> Tensor;

#[op("abs")]
fn b<T>(input: &Tensor) -> Tensor;

#[op("abs")]
fn c(_: &Tensor) -> Tensor;

#[op("abs")]
fn d(&self) -> Tensor;

#[op("mine::e")]
fn e(input: &Tensor, #[out] out: &Tensor) {}

#[op("mine::f")]
fn f(#[in_place] count: i64) {}

fn main() {}
