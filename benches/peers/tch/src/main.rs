//! tch's driver. `benches/drivers.py` copies the protocol beside it, and generates the calls.

#![allow(unused)]

#[rustfmt::skip]
mod protocol;

use tch::{Kind, Tensor};

fn make(bytes: &[u8], shape: &[i64], dtype: &str) -> Tensor {
    let kind = match dtype {
        "float32" => Kind::Float,
        "float64" => Kind::Double,
        "int64" => Kind::Int64,
        _ => Kind::Bool,
    };
    Tensor::from_data_size(bytes, shape, kind)
}

fn run(case: usize, mode: usize, n: usize, t: &mut [Vec<Tensor>]) -> Option<()> {
    let mut first = t.first()?[0].shallow_clone();
    include!(env!("BENCH_CASES"));
    Some(())
}

fn main() {
    protocol::serve(make, run);
}
