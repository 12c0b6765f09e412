//! Parallel loops on libtorch's threads. Their bodies cannot call ops, and a panic in one becomes an error.

use crate::error::catch_panic;
use crate::libtorch::threads;
use crate::{Result, access};
use parking_lot::Mutex;
use std::ops::Range;

/// Runs `body` on each job. Threads take the next job as they finish one, so uneven jobs balance.
fn run_all<J: Send>(jobs: impl Iterator<Item = J> + Send, body: impl Fn(J) + Sync) -> Result<()> {
    let (jobs, failure) = (Mutex::new(jobs), Mutex::new(Ok(())));
    let next = || jobs.lock().next();
    access::prepare_workers();
    threads::on_each(&|| {
        if let Err(error) = access::as_worker(|| catch_panic(|| Ok(std::iter::from_fn(next).for_each(&body))))
        {
            *failure.lock() = Err(error);
        }
    })?;
    failure.into_inner()
}

/// The length of each thread's share: a multiple of `grain`. `None` if one thread should do it all.
#[inline(always)]
fn share(length: usize, grain: usize) -> Result<Option<usize>> {
    if length <= grain {
        return Ok(None);
    }
    let threads = threads::available()?;
    Ok((threads > 1).then(|| length.div_ceil(threads).next_multiple_of(grain.max(1))))
}

/// Splits `0..length` among the threads, at multiples of `grain`.
#[inline]
pub fn parallel_for(length: usize, grain: usize, body: impl Fn(Range<usize>) + Sync) -> Result<()> {
    match share(length, grain)? {
        None => Ok(body(0..length)),
        Some(share) => run_all((0..length).step_by(share), |start| body(start..length.min(start + share))),
    }
}

/// Splits `items` among the threads, at multiples of `grain`. `body` gets a part's offset, and the part.
///
/// Work on fewer than about 30,000 elements is not worth a second thread.
#[inline(always)]
pub fn parallel_chunks<T: Send>(
    items: &mut [T],
    grain: usize,
    body: impl Fn(usize, &mut [T]) + Sync,
) -> Result<()> {
    match share(items.len(), grain)? {
        None => Ok(body(0, items)),
        Some(share) => {
            run_all(items.chunks_mut(share).enumerate(), |(index, part)| body(index * share, part))
        }
    }
}

/// Runs `body` on each job, and returns the results in the jobs' order.
pub fn parallel_map<J: Send, R: Send>(jobs: Vec<J>, body: impl Fn(J) -> R + Sync) -> Result<Vec<R>> {
    if share(jobs.len(), 1)?.is_none() {
        return Ok(jobs.into_iter().map(body).collect());
    }
    let mut results: Vec<Option<R>> = jobs.iter().map(|_| None).collect();
    run_all(jobs.into_iter().zip(&mut results), |(job, result)| *result = Some(body(job)))?;
    Ok(results.into_iter().flatten().collect())
}
