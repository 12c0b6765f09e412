//! `histc`.

use crate::job::{self, Target, dense};
use crate::number::Number;
use crate::reductions::extreme;
use opforge::kernel::parallel_map;
use opforge::num_traits::{AsPrimitive, Float};
use opforge::{Result, Scalar, Tensor};
use smallvec::SmallVec;

/// libtorch counts in the tensor's own type, where float32 stops at this.
const MOST_COUNTED: u32 = 1 << 24;
const MOST_BINS: i64 = 1 << 16;
const BLOCK: usize = 256;
const PART: usize = 1 << 17;

type Counts = SmallVec<u32, 128>;

vectorised! {
    /// Each value's bin, by libtorch's own arithmetic. One that is out of range gets the bin after the last.
    fn locate<T: Float + AsPrimitive<f32>>(values: &[T], low: T, high: T, bins: T, out: &mut [u32]) {
        for (out, &value) in out.iter_mut().zip(values) {
            let place = (value - low) * bins / (high - low);
            let place = if place < bins { place } else { bins - T::one() };
            let bin: f32 = (if (value >= low) & (value <= high) { place } else { bins }).floor().as_();
            // Adding 2^23 leaves the integer in the low bits. A cast would saturate, and so not vectorise.
            *out = (bin + 8_388_608.0).to_bits() & 0x7f_ffff;
        }
    }
}

fn histc<T: Number + Float + AsPrimitive<f32>>(
    x: &Tensor,
    bins: i64,
    range: [Scalar; 2],
    target: Target,
) -> Result<Option<Tensor>> {
    let (low, high) = (or_decline!(T::from_scalar(range[0])), or_decline!(T::from_scalar(range[1])));
    let width = or_decline!(T::from(bins).filter(|_| (1..=MOST_BINS).contains(&bins)));
    job::open(&[x], target, |inputs, destination| {
        let values = or_decline!(dense::<T>(inputs.get(0)).filter(|values| values.len() < u32::MAX as usize));
        let (low, high) = match range[0].to_f64() == range[1].to_f64() {
            true => or_decline!(extreme::<T, false>(values).zip(extreme::<T, true>(values))),
            false => (low, high),
        };
        require!(low < high && ((high - low) * width).is_finite());
        let count = |part: &[T]| {
            let (mut counts, mut places): (Counts, _) =
                (std::iter::repeat_n(0, bins as usize + 1).collect(), [0; BLOCK]);
            for block in part.chunks(BLOCK) {
                locate(block, low, high, width, &mut places);
                places[..block.len()].iter().for_each(|&place| counts[place as usize] += 1);
            }
            counts
        };
        let add = |mut sum: Counts, part: Counts| {
            (sum.iter_mut().zip(part).for_each(|(sum, count)| *sum += count), sum).1
        };
        let counts = match values.len() {
            ..=PART => count(values),
            length => parallel_map(values.chunks(PART.max(length.div_ceil(64))).collect(), count)?
                .into_iter()
                .reduce(add)
                .unwrap_or_default(),
        };
        require!(counts[..bins as usize].iter().all(|&count| count <= MOST_COUNTED));
        destination.write(&[bins], |out: &mut [T]| {
            out.iter_mut().zip(counts).for_each(|(out, count)| *out = T::from(count).unwrap_or_default());
            Ok(true)
        })
    })
}

forms! {
    ["histc", out "histc.out"] (x [bins: i64, low: Scalar, high: Scalar]) |to| dispatch!(x.dtype(), floats, T => histc::<T>(x, bins, [low, high], to));
}
