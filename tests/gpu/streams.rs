//! Streams and graphs. Run these one at a time: a capture forbids other threads to wait for the whole device.

#![allow(unsafe_code, reason = "a replay is unsafe")]

use crate::support::{address, assert_close, gpu, random};
use opforge::cuda::{Graph, Stream, blas, matrix};
use opforge::prelude::*;
use opforge::{ErrorKind, error};

#[test]
fn calls_are_ordered_with_aten_on_the_current_stream() -> Result<()> {
    let Some(gpu) = gpu() else { return Ok(()) };
    let (a, default, side) =
        (random(&[2048, 2048], DType::Float32), Stream::current(gpu)?, Stream::new(gpu)?);
    // Each step is long enough that a call on another stream would read it unfinished.
    let chain = |times: fn(&Tensor, &Tensor) -> Result<Tensor>| {
        (0..3).try_fold(a.clone(), |x, _| times(&(x.matmul(&a)? / 2048)?, &a))
    };
    side.wait_for(default)?;
    let ours = side.scope(|| {
        assert_eq!(Stream::current(gpu)?, side);
        chain(matrix::gemm)
    })?;
    assert_eq!(Stream::current(gpu)?, default);
    default.wait_for(side)?;
    default.record(&ours)?;
    assert_close(&ours, &chain(|a, b| a.matmul(b))?);
    side.synchronize()
}

#[test]
fn a_graph_replays_on_new_inputs() -> Result<()> {
    let Some(gpu) = gpu() else { return Ok(()) };
    let x = random(&[4, 16, 16], DType::Float32);
    let body = || matrix::gemm(&x, &x)?.relu();
    body()?;
    let failed = Graph::capture(gpu, || body().and(Err::<(), _>(error!(Value, "the body failed"))));
    assert_eq!(failed.err().map(|error| error.kind()), Some(ErrorKind::Value));
    let (mut graph, y) = Graph::capture(gpu, body)?;
    for _ in 0..2 {
        x.copy_(&x.randn_like()?)?;
        // SAFETY: `x` is alive, and has not been resized.
        unsafe { graph.replay() }?;
        assert_close(&y, &x.matmul(&x)?.relu()?);
    }
    Ok(())
}

#[test]
fn a_routine_with_a_host_status_can_be_captured() -> Result<()> {
    let Some(gpu) = gpu() else { return Ok(()) };
    let a = random(&[4, 6, 3], DType::Float64);
    let expected = matrix::geqrf(&a)?.0;
    let (mut graph, (factors, _)) = Graph::capture(gpu, || matrix::geqrf(&a))?;
    // SAFETY: `a` is alive, and has not been resized.
    unsafe { graph.replay() }?;
    Ok(assert_close(&factors, &expected))
}

/// The manual leaves these open, so the checked level refuses them. This records what the library does.
#[test]
fn undefined_operations_do_not_fault() -> Result<()> {
    use blas::{C32, Fill, Operation};
    let Some(_) = gpu() else { return Ok(()) };
    let (a, c, handle) =
        (random(&[1], DType::Complex64), random(&[1], DType::Complex64), blas::Handle::new()?);
    let (from, to, one, zero) = (address(&a), address(&c), C32(1.0.into()), C32::default());
    // SAFETY: each matrix is one element, and the handle's default stream is libtorch's too.
    unsafe {
        let status =
            blas::csyrk_raw(handle.as_raw(), Fill::Lower, Operation::C, 1, 1, &one, from, 1, &zero, to, 1);
        println!("csyrk of {a} with C: {status:?}, {c}");
        let status =
            blas::cherk_raw(handle.as_raw(), Fill::Lower, Operation::T, 1, 1, &1.0, from, 1, &0.0, to, 1);
        println!("cherk of {a} with T: {status:?}, {c}");
        blas::csyrk_raw(handle.as_raw(), Fill::Lower, Operation::T, 1, 1, &one, from, 1, &zero, to, 1)?;
    }
    Ok(assert_close(&c, &a.square()?))
}
