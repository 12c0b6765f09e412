//! What leaves a process unfit for other tests. Each test runs again alone, in a child.

use crate::common::{self, assert_error};
use crate::support::{gpu, random};
use opforge::ErrorKind;
use opforge::cuda::{self, Stream, matrix};
use opforge::prelude::*;
use std::process::Command;
use std::sync::Barrier;

/// Runs `body` in `runs` children, one after another, which must each exit with success.
fn in_children(runs: usize, body: impl FnOnce(Device) -> Result<()>) -> Result<()> {
    let Some(gpu) = gpu() else { return Ok(()) };
    if std::env::var_os("IS_CHILD").is_some() {
        return body(gpu);
    }
    let mut child = Command::new(std::env::current_exe()?);
    child.args(["--exact", std::thread::current().name().unwrap()]).env("IS_CHILD", "1");
    Ok((0..runs).for_each(|_| assert!(common::stdout(&mut child).contains("1 passed"))))
}

#[test]
fn exit_beside_running_ops_keeps_the_status() -> Result<()> {
    static STARTED: Barrier = Barrier::new(5);
    let step = || {
        let x = random(&[64, 64], DType::Float32).set_requires_grad(true)?;
        matrix::gemm(&x, &x)?.matmul(&x)?.softmax(0)?.sum()?.backward()
    };
    in_children(3, |_| {
        for _ in 0..4 {
            std::thread::spawn(move || {
                let first = step();
                STARTED.wait();
                first.and_then(|()| std::iter::repeat_with(step).collect::<Result<()>>()).unwrap();
            });
        }
        STARTED.wait();
        step()
    })
}

#[test]
fn a_bad_index_ends_the_use_of_the_gpu_but_not_the_process() -> Result<()> {
    in_children(1, |gpu| {
        let (x, stream) = (random(&[2, 2], DType::Float32), Stream::new(gpu)?);
        matrix::gemm(&x, &x)?;
        let index = Tensor::from_slice(&[2i64], 1)?.to(gpu)?;
        let picked = x.index_select(0, &index).and_then(|row| row.to_vec::<f32>());
        assert_error(picked, ErrorKind::Runtime, &["device-side assert"]);
        assert_error(cuda::synchronize(gpu), ErrorKind::Runtime, &["device-side assert"]);
        assert!(matrix::gemm(&x, &x).is_err() && stream.scope(|| x.relu()).is_err());
        drop((x, index));
        Ok(assert_eq!(Tensor::ones(2, ())?.sum()?.item::<f32>()?, 2.))
    })
}
