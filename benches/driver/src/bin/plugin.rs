//! Prints a label and two times a line: the plugin's, and what it is set against.

#[path = "../timing.rs"]
mod timing;

use opforge::prelude::*;
use opforge_example_plugin::rms_norm_ttd;
use std::hint::black_box;
use timing::best;

#[op("bench::same")]
fn same(input: &Tensor) -> Tensor {
    input.clone()
}

fn main() -> Result<()> {
    for (rows, width, calls) in [(64, 768, 200), (4096, 4096, 3)] {
        let (x, w) = (Tensor::randn([rows, width], ())?, Tensor::randn([width], ())?);
        let ours = best(calls, || rms_norm_ttd(&x, &w, 1e-6).unwrap());
        let theirs = best(calls, || opforge::ops::rms_norm_tltd(&x, &[width], Some(&w), Some(1e-6)).unwrap());
        println!("rms_norm {rows}x{width} from Rust, against libtorch's\t{ours}\t{theirs}");
    }
    let x = Tensor::ones([1], ())?;
    let (by_name, direct) =
        (best(10_000, || call!(black_box("bench::same"), &x).unwrap()), best(10_000, || same(&x)));
    println!("A trivial kernel by name, against its function\t{by_name}\t{direct}");
    Ok(())
}
