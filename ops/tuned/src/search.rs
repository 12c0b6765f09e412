//! `searchsorted` and `bucketize`, for one sorted list of boundaries.

use crate::job::{self, Target, dense};
use crate::number::Number;
use opforge::kernel::parallel_chunks;
use opforge::{Element, Result, Tensor};
use std::hint::select_unpredictable;

/// Searches that advance in step, so that their loads overlap and none branches.
const LANES: usize = 8;
const GRAIN: usize = 1 << 11;

/// How many boundaries come before each value. A NaN comes after them all.
#[inline(always)]
fn ranks<T: Number, const RIGHT: bool>(boundaries: &[T], values: [T; LANES]) -> [usize; LANES] {
    let (mut ranks, mut length, last) = ([0; LANES], boundaries.len(), boundaries.len() - 1);
    while length > 0 {
        let step = (length / 2).max(1);
        for (rank, value) in ranks.iter_mut().zip(values) {
            let boundary = boundaries[(*rank + step - 1).min(last)];
            *rank = select_unpredictable(
                if RIGHT { boundary > value } else { boundary >= value },
                *rank,
                *rank + step,
            );
        }
        length -= step;
    }
    ranks
}

fn search<T: Number, O: Element + TryFrom<u32>>(
    boundaries: &Tensor,
    x: &Tensor,
    is_right: bool,
    target: Target,
) -> Result<Option<Tensor>> {
    job::open(&[boundaries, x], target, |inputs, destination| {
        let (boundaries, values) =
            (or_decline!(dense::<T>(inputs.get(0))), or_decline!(dense::<T>(inputs.get(1))));
        // Among unsorted boundaries the answer depends on the probes. Checking must not outweigh the search.
        require!(
            inputs.get(0).shape().len() == 1 && boundaries.len() <= (32 * values.len() + 512).min(1 << 30)
        );
        require!(
            boundaries
                .iter()
                .zip(&boundaries[1..])
                .fold(!boundaries[0].is_unordered(), |all, (a, b)| all & (a <= b))
        );
        let fill = |start: usize, out: &mut [O]| {
            for (out, values) in out.chunks_mut(LANES).zip(values[start..].chunks(LANES)) {
                let padded = || std::array::from_fn(|lane| values[lane.min(values.len() - 1)]);
                let values = values.try_into().unwrap_or_else(|_| padded());
                let found = if is_right {
                    ranks::<T, true>(boundaries, values)
                } else {
                    ranks::<T, false>(boundaries, values)
                };
                out.iter_mut()
                    .zip(found)
                    .for_each(|(out, rank)| *out = O::try_from(rank as u32).unwrap_or_default());
            }
        };
        destination.write(inputs.get(1).shape(), |out| parallel_chunks(out, GRAIN, fill).map(|()| true))
    })
}

fn run(
    boundaries: &Tensor,
    x: &Tensor,
    is_int32: bool,
    is_right: bool,
    target: Target,
) -> Result<Option<Tensor>> {
    dispatch!(x.dtype(), numbers, T => (if is_int32 { search::<T, i32> } else { search::<T, i64> })(boundaries, x, is_right, target))
}

forms! {
    ["bucketize.Tensor", out "bucketize.Tensor_out"] (x [boundaries: &Tensor, is_int32: bool, is_right: bool])
        |to| run(boundaries, x, is_int32, is_right, to);
    ["searchsorted.Tensor", out "searchsorted.Tensor_out"]
        (boundaries [x: &Tensor, is_int32: bool, is_right: bool, side: Option<&str>, sorter: Option<&Tensor>]) |to| {
        require!(sorter.is_none() && matches!((side, is_right), (None | Some("right"), _) | (Some("left"), false)));
        run(boundaries, x, is_int32, is_right || side == Some("right"), to)
    };
}
