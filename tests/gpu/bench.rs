//! Times opforge and PyTorch in alternate rounds. It is no test: ask for it with `--ignored bench`.
//!
//! On the stand-in only the empty product runs. It never reaches cuBLAS, so it times the checks alone.

use crate::common;
use crate::support::{address, device, random};
use opforge::cuda::blas::{self, Operation::N};
use opforge::cuda::matrix::{self, Fill, Side, Triangle};
use opforge::prelude::*;
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::time::Instant;

const ROUNDS: usize = 21;
/// Too few to fill the launch queue, so the host never waits for the GPU.
const HOST_CALLS: u32 = 200;
const SMALL: i64 = 16;

type Body = Box<dyn Fn(&[Tensor; 3]) -> Result<()>>;

struct Case {
    name: &'static str,
    ours: Body,
    theirs: &'static str,
    shape: Vec<i64>,
    dtype: DType,
    /// Otherwise only the host is timed.
    includes_device: bool,
}

impl Case {
    fn new<T>(
        name: &'static str,
        theirs: &'static str,
        ours: impl Fn(&[Tensor; 3]) -> Result<T> + 'static,
    ) -> Case {
        let (ours, shape): (Body, _) = (Box::new(move |operands| ours(operands).map(drop)), vec![SMALL; 2]);
        Case { name, ours, theirs, shape, dtype: DType::Float32, includes_device: false }
    }

    fn completed(self, shape: &[i64], dtype: DType) -> Case {
        Case { shape: shape.to_vec(), dtype, includes_device: true, ..self }
    }

    fn calls(&self) -> u32 {
        if self.includes_device { 5 } else { HOST_CALLS }
    }

    /// One round's seconds a call. `bench.py` is the same loop.
    fn time(&self, operands: &[Tensor; 3]) -> Result<f64> {
        let wait = || if device() == Device::Cpu { Ok(()) } else { opforge::cuda::synchronize(device()) };
        wait()?;
        let start = Instant::now();
        (0..self.calls()).try_for_each(|_| (self.ours)(operands))?;
        let queued = start.elapsed();
        wait()?;
        Ok(if self.includes_device { start.elapsed() } else { queued }.as_secs_f64()
            / f64::from(self.calls()))
    }
}

/// cuBLAS with nothing around it, which no wrapper can beat.
#[allow(unsafe_code, reason = "it calls a raw routine")]
fn unchecked_product() -> Result<Case> {
    let (handle, n) = (blas::Handle::new()?, SMALL as i32);
    let operands = [(); 3].map(|()| random(&[SMALL; 2], DType::Float32));
    let [a, b, c] = operands.each_ref().map(address::<f32>);
    Ok(Case::new("blas::sgemm_raw", "torch.mm(a, b, out=c)", move |_| {
        let _alive = &operands;
        // SAFETY: each matrix has `n * n` elements, and the handle's default stream is libtorch's too.
        unsafe { blas::sgemm_raw(handle.as_raw(), N, N, n, n, n, &1.0, a, n, b, n, &0.0, c, n) }
    }))
}

fn cases() -> Result<Vec<Case>> {
    use DType::{BFloat16, Float16, Float32, Float64};
    let gemm = || Case::new("matrix::gemm", "torch.mm(a, b)", |[a, b, _]| matrix::gemm(a, b));
    if device() == Device::Cpu {
        return Ok(vec![Case { shape: vec![0, 0], ..gemm() }]);
    }
    let syrk =
        || Case::new("matrix::syrk", "torch.mm(a, a.T).tril_()", |[a, ..]| matrix::syrk(a, Fill::Lower));
    let trmm = || {
        Case::new("matrix::trmm", "torch.mm(a.tril(), b)", |[a, b, _]| {
            matrix::trmm(Triangle::lower(a), Side::Left, b)
        })
    };
    let inverse = || Case::new("matrix::inverse", "torch.linalg.inv(a)", |[a, ..]| matrix::inverse(a));
    let solve = || Case::new("matrix::solve", "torch.linalg.solve(a, b)", |[a, b, _]| matrix::solve(a, b));
    let mut all = vec![
        gemm(),
        Case::new("cublas::gemm by name", "torch.mm(a, b)", |[a, b, _]| call!("cublas::gemm", a, b)),
        Case::new("blas::sgemm", "torch.mm(a, b, out=c)", |[a, b, c]| {
            blas::sgemm(N, N, SMALL, SMALL, SMALL, 1, a, SMALL, b, SMALL, 0, c, SMALL)
        }),
        unchecked_product()?,
        Case { shape: vec![8, SMALL, SMALL], theirs: "torch.bmm(a, b)", ..gemm() },
        Case { dtype: BFloat16, ..gemm() },
        Case::new("mm", "torch.mm(a, b)", |[a, b, _]| a.mm(b)),
        Case::new("add", "a + b", |[a, b, _]| a + b),
        Case::new("add by name", "a + b", |[a, b, _]| call!("add", a, b)),
    ];
    all.extend([Float64, Float32, Float16, BFloat16].map(|dtype| gemm().completed(&[8192; 2], dtype)));
    for (size, dtype) in [(8192, Float32), (8192, Float64), (1500, Float32)] {
        all.extend([syrk(), trmm()].map(|case| case.completed(&[size; 2], dtype)));
    }
    for shape in [[16384, 8, 8], [1000, 30, 30], [100, 100, 100]] {
        all.extend([inverse(), solve()].map(|case| case.completed(&shape, Float32)));
    }
    Ok(all)
}

#[test]
#[ignore = "a benchmark"]
fn against_pytorch() -> Result<()> {
    let mut python = common::python();
    python.args(["-c", include_str!("bench.py")]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut python = python.spawn()?;
    let mut answers = BufReader::new(python.stdout.take().unwrap()).lines();
    println!(
        "\n| Case, on {} | Timed | opforge, µs | PyTorch, µs | Ratio |\n|---|---|---|---|---|",
        device()
    );
    for case in cases()? {
        let Case { name, shape, dtype, theirs, includes_device, .. } = &case;
        let operands = [(); 3].map(|()| random(shape, *dtype));
        let request = serde_json::json!([
            theirs,
            shape,
            dtype.name(),
            device().to_string(),
            case.calls(),
            includes_device
        ]);
        let mut times = [Vec::new(), Vec::new()];
        for _ in 0..ROUNDS {
            times[0].push(case.time(&operands)?);
            writeln!(python.stdin.as_ref().unwrap(), "{request}")?;
            times[1].push(answers.next().unwrap()?.parse().unwrap());
        }
        let [ours, theirs] =
            times.map(|mut all| *all.select_nth_unstable_by(ROUNDS / 2, f64::total_cmp).1 * 1e6);
        let timed = if *includes_device { "all" } else { "host" };
        println!("| {name} {dtype} {shape:?} | {timed} | {ours:.2} | {theirs:.2} | {:.3} |", ours / theirs);
    }
    Ok(assert!(python.wait()?.success()))
}
