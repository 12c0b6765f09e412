extern crate opforge_runtime as opforge;
use opforge::op;

#[op("cublas::snrm2_v2", lib = "cudnn", unsafe)]
fn other_library(n: i32) {}

#[op("cublas::snrm2_v2", lib = "cublas")]
fn not_vouched_for(n: i32) {}

#[op("cublas::[sd nrm2", lib = "cublas", unsafe)]
fn unclosed_letters(n: i32) {}

#[op("cublas::snrm2_v2", lib = "cublas", unsafe)]
fn with_a_result(n: i32) -> i32 {}

#[op("cublas::snrm2_v2", lib = "cublas", unsafe)]
fn unsupported_parameter(n: String) {}

fn main() {}
