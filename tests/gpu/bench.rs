//! Times opforge and then PyTorch, case by case. It is no test: ask for it with `--ignored bench`.
//!
//! On the stand-in only the empty product runs. It never reaches cuBLAS, so it times the checks alone.

use crate::common;
use crate::support::{device, random};
use opforge::cuda::matrix::{self, Fill, Side, Triangle};
use opforge::prelude::*;
use std::time::Instant;

const ROUNDS: usize = 15;

struct Case {
    name: &'static str,
    shape: &'static [i64],
    dtype: DType,
    /// Calls a round. Only the host is timed if there are many, and they are too few to fill the launch queue.
    calls: u32,
    ours: fn(&Tensor, &Tensor) -> Result<Tensor>,
    theirs: &'static str,
    /// The most of PyTorch's time that we aim to take.
    target: f64,
}

const HOST_CALLS: u32 = 200;

fn cases() -> Vec<Case> {
    let (large, dtype) = (&[8192, 8192], DType::Float32);
    let gemm = || Case {
        name: "gemm",
        shape: large,
        dtype,
        calls: 5,
        ours: matrix::gemm,
        theirs: "torch.mm(a, b)",
        target: 1.02,
    };
    let host = |shape| Case { name: "gemm, host time", shape, calls: HOST_CALLS, target: 0.5, ..gemm() };
    let halved = |name, ours, theirs| Case { name, ours, theirs, target: 0.5, ..gemm() };
    if device() == Device::Cpu {
        return vec![host(&[0, 0])];
    }
    let products = [DType::Float64, DType::Float32, DType::Float16, DType::BFloat16]
        .map(|dtype| Case { dtype, ..gemm() });
    let others = [
        host(&[16, 16]),
        halved("syrk", |a, _| matrix::syrk(a, Fill::Lower), "torch.mm(a, a.T).tril_()"),
        halved("trmm", |a, b| matrix::trmm(Triangle::lower(a), Side::Left, b), "torch.mm(a.tril(), b)"),
        Case { shape: &[16384, 8, 8], ..halved("inverse", |a, _| matrix::inverse(a), "torch.linalg.inv(a)") },
    ];
    products.into_iter().chain(others).collect()
}

/// The median round's seconds a call. `bench.py` is the same loop.
fn time(case: &Case) -> Result<f64> {
    let (a, b) = (random(case.shape, case.dtype), random(case.shape, case.dtype));
    let wait = || if device() == Device::Cpu { Ok(()) } else { opforge::cuda::synchronize(device()) };
    let round = |_| {
        wait()?;
        let start = Instant::now();
        (0..case.calls).try_for_each(|_| (case.ours)(&a, &b).map(drop))?;
        if case.calls != HOST_CALLS {
            wait()?;
        }
        Ok(start.elapsed().as_secs_f64() / f64::from(case.calls))
    };
    let mut times = (0..ROUNDS).map(round).collect::<Result<Vec<_>>>()?;
    times.sort_by(f64::total_cmp);
    wait().map(|()| times[ROUNDS / 2])
}

#[test]
#[ignore = "a benchmark"]
fn against_pytorch() -> Result<()> {
    println!(
        "\n| Case, on {} | opforge, µs | PyTorch, µs | Ratio | Target |\n|---|---|---|---|---|",
        device()
    );
    for case in cases() {
        let Case { name, shape, dtype, calls, theirs, target, .. } = case;
        let ours = time(&case)?;
        let settings = serde_json::json!([
            theirs,
            shape,
            dtype.name(),
            device().to_string(),
            calls,
            ROUNDS,
            calls != HOST_CALLS
        ]);
        let printed =
            common::stdout(common::python().args(["-c", include_str!("bench.py"), &settings.to_string()]));
        let theirs: f64 = printed.trim().parse().unwrap();
        println!(
            "| {name} {dtype} {shape:?} | {:.2} | {:.2} | {:.3} | {target} |",
            ours * 1e6,
            theirs * 1e6,
            ours / theirs
        );
    }
    Ok(())
}
