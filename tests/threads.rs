//! Racing threads, and memory over many calls. These have a process to themselves.

mod common;

use opforge::ErrorKind;
use opforge::prelude::*;
use std::sync::{Barrier, Mutex};

/// The tests measure the whole process, so they take turns.
static TURN: Mutex<()> = Mutex::new(());

type Job<'a> = &'a (dyn Fn(i64) -> Result<()> + Sync);

/// Runs each job on two threads, all at once.
fn race(rounds: i64, jobs: &[Job]) {
    let _turn = TURN.lock();
    let start = &Barrier::new(2 * jobs.len());
    std::thread::scope(|scope| {
        for job in jobs.iter().chain(jobs) {
            scope.spawn(move || {
                start.wait();
                (0..rounds).try_for_each(job).unwrap();
            });
        }
    });
}

fn unless_borrowed<T>(result: Result<T>) -> Result<()> {
    result.map(drop).or_else(|error| if error.kind() == ErrorKind::Borrowed { Ok(()) } else { Err(error) })
}

#[test]
fn resizing_and_rebinding_wait_for_readers() -> Result<()> {
    let x = Tensor::ones([1000], ())?;
    let all_ones = |values: &[f32]| assert!(values.iter().all(|&value| value == 1.));
    race(
        1500,
        &[
            &|round| unless_borrowed(call!("ones", [1 + round * 37 % 50_000], out = &x)),
            &|round| unless_borrowed(x.set__source_tensor(&Tensor::ones(vec![2; round as usize % 9], ())?)),
            &|_| unless_borrowed(x.unsqueeze_(0).and_then(|x| x.squeeze_())),
            &|_| Ok(all_ones(&x.to_vec()?)),
            &|_| Ok(all_ones(&x.as_slice()?)),
            &|_| Ok(all_ones(&x.abs()?.to_vec()?)),
            &|_| Ok(assert!(x.shape().iter().all(|&size| (1..=50_000).contains(&size)))),
        ],
    );
    Ok(())
}

#[test]
fn a_write_is_never_seen_half_done() -> Result<()> {
    let x = Tensor::zeros([20_000], ())?;
    let view = x.view([100, 200])?;
    race(
        500,
        &[
            &|_| x.add_(1).map(drop),
            // `nonzero` counts and then fills, so a write in between would overrun its result.
            &|_| Ok(assert!([0, 20_000].contains(&view.nonzero()?.size(0)?))),
            &|_| view.aminmax().and_then(|(least, most)| Ok(assert!(least.equal(&most)?))),
        ],
    );
    assert_eq!(x.min()?.item::<f32>()?, 1000.);
    Ok(())
}

#[test]
fn backward_is_safe_from_writes_to_what_it_saved() -> Result<()> {
    let (weight, saved) = (Tensor::ones([1], ())?.set_requires_grad(true)?, Tensor::ones([5000], ())?);
    let expected = |error: opforge::Error| {
        if error.message().contains("modified by an inplace") { Ok(()) } else { Err(error) }
    };
    race(
        400,
        &[
            &|_| (&weight * &saved)?.sum()?.backward().or_else(expected),
            &|round| saved.set__source_tensor(&Tensor::ones([5000 + round], ())?).map(drop),
            &|_| weight.grad()?.map_or(Ok(()), |gradient| gradient.nonzero().map(drop)),
            &|_| weight.zero_grad(),
            &|round| opforge::manual_seed(round as u64),
        ],
    );
    Ok(())
}

#[test]
fn threads_may_come_and_go_during_a_call() -> Result<()> {
    let x = Tensor::zeros([100_000], ())?;
    race(
        1,
        &[&|_| {
            std::thread::scope(|scope| {
                let visitor = scope.spawn(|| {
                    (0..200).try_for_each(|_| {
                        std::thread::scope(|s| s.spawn(|| x.add_(1).map(drop)).join().unwrap())
                    })
                });
                (0..200).try_for_each(|_| x.add_(1).map(drop)).and(visitor.join().unwrap())
            })
        }],
    );
    assert_eq!((x.min()?.item::<f32>()?, x.max()?.item::<f32>()?), (800., 800.));
    Ok(())
}

#[test]
fn the_thread_count_can_be_set() -> Result<()> {
    let _turn = TURN.lock();
    let before = opforge::num_threads()?;
    opforge::set_num_threads(3)?;
    assert_eq!(opforge::num_threads()?, 3);
    common::assert_error(opforge::set_num_threads(0), ErrorKind::Value, &["from 1"]);
    opforge::set_num_threads(before)
}

#[test]
fn passing_a_large_tensor_by_name_keeps_memory_flat() -> Result<()> {
    let _turn = TURN.lock();
    let (x, index) = (Tensor::ones([1000, 1000], ())?, Tensor::zeros([1], DType::Int64)?);
    let calls = |count| {
        (0..count).try_for_each(|_| {
            call!("index", &x, [Some(&index), Some(&index)])?;
            call!("split", &x, 500)?;
            call!("squeeze_", Tensor::from_vec(vec![0u8; 1000], [1000])?).map(drop)
        })
    };
    calls(1000)?;
    let before = common::resident_bytes();
    calls(100_000)?;
    assert!(common::resident_bytes() < before + (2 << 20));
    Ok(())
}

#[test]
fn ten_million_calls_and_a_million_errors_leave_memory_flat() -> Result<()> {
    let _turn = TURN.lock();
    let (x, weight) = (Tensor::ones([2, 2], ())?, Tensor::ones([2, 2], ())?.set_requires_grad(true)?);
    let rounds = |count| {
        (0..count).try_for_each(|_| {
            let halves = call!("split", (&x + &x)?.relu()?, 1)?;
            call!("cat", halves, dim = 1)?;
            (&weight * 2)?.t()?.sum()?.item::<f32>()?;
            call!("div_", &x, 1, rounding_mode = "floor")?;
            x.to_vec::<f32>()?;
            assert!(x.transpose(0, 9).is_err());
            Ok::<_, opforge::Error>(())
        })
    };
    rounds(2000)?;
    let before = common::resident_bytes();
    // The name's counts take minutes unoptimised: `make sweep` runs them.
    rounds(if cfg!(debug_assertions) { 20_000 } else { 1_000_000 })?;
    assert!(common::resident_bytes() < before + (1 << 20));
    Ok(())
}

#[test]
fn freed_memory_returns_to_the_system() -> Result<()> {
    let _turn = TURN.lock();
    let before = common::resident_bytes();
    drop(Tensor::ones([1 << 27], ())?);
    // The allocator gives pages back a moment later, when it is next used.
    let is_returned = (0..100).any(|_| {
        std::thread::sleep(std::time::Duration::from_millis(100));
        drop(Tensor::ones([1 << 20], ()).unwrap());
        common::resident_bytes() < before + (128 << 20)
    });
    assert!(is_returned);
    Ok(())
}
