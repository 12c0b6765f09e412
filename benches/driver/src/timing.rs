//! Shared by the programs that time themselves, tch's among them.

/// The best of several rounds, in nanoseconds per call.
pub fn best<T>(calls: u32, mut call: impl FnMut() -> T) -> f64 {
    let round = |_| {
        let start = std::time::Instant::now();
        (0..calls).for_each(|_| drop(std::hint::black_box(call())));
        start.elapsed().as_nanos() as f64 / f64::from(calls)
    };
    (0..15).map(round).fold(f64::INFINITY, f64::min)
}
