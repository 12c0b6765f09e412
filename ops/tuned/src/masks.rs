//! Filling, selecting and scattering by a mask, and listing what is not zero. No loop branches on an element.

use crate::job::{self, GRAIN, Target, dense, same_shape};
use crate::number::Number;
use opforge::kernel::{Inputs, parallel_chunks, parallel_map};
use opforge::{Element, Result, Scalar, Tensor};
use smallvec::SmallVec;

/// The elements in one job of a parallel loop.
const PART: usize = 2 * GRAIN;

vectorised! {
    fn fill_where<T: Copy>(out: &mut [T], source: Option<&[T]>, mask: &[bool], value: T) {
        match source {
            Some(source) => out.iter_mut().zip(source).zip(mask).for_each(|((out, &x), &is_set)| *out = if is_set { value } else { x }),
            None => out.iter_mut().zip(mask).for_each(|(out, &is_set)| *out = if is_set { value } else { *out }),
        }
    }

    fn count_set<T: Element>(values: &[T]) -> usize {
        values.iter().fold(0u32, |count, &value| count + u32::from(value != T::default())) as usize
    }
}

/// How many values of each part are not zero.
fn counts<T: Element>(values: &[T]) -> Result<SmallVec<usize, 1>> {
    if values.len() <= PART {
        Ok(SmallVec::inline([count_set(values)]))
    } else {
        parallel_map(values.chunks(PART).collect(), count_set).map(Into::into)
    }
}

/// Writes `pick(at)` for each place where `flags` is not zero.
fn compress<F: Element, T: Element>(
    out: &mut [T],
    flags: &[F],
    counts: &[usize],
    pick: impl Fn(usize) -> T + Sync,
) -> Result<()> {
    let part = |(index, out): (usize, &mut [T])| {
        // Each value is written, and kept only if the cursor then moves on.
        let mut cursor = 0;
        for (at, &flag) in (index * PART..).zip(&flags[index * PART..]) {
            let Some(slot) = out.get_mut(cursor) else { break };
            *slot = pick(at);
            cursor += usize::from(flag != F::default());
        }
    };
    if counts.len() == 1 {
        return Ok(part((0, out)));
    }
    let mut rest = out;
    parallel_map(counts.iter().filter_map(|&count| rest.split_off_mut(..count)).enumerate().collect(), part)
        .map(drop)
}

/// The mask, which is the input at `at`, if it has the shape of the values. In place, the values are `None`.
fn masked<'a, T: Element>(
    inputs: Inputs<'a>,
    own: Option<opforge::kernel::View>,
    at: usize,
) -> Option<(Option<&'a [T]>, &'a [bool])> {
    let (values, mask) = (own.unwrap_or_else(|| inputs.get(0)), inputs.get(at));
    let source = if own.is_some() { None } else { Some(dense(inputs.get(0))?) };
    same_shape(values.shape(), mask.shape()).then(|| Some((source, dense(mask)?)))?
}

fn masked_fill<T: Number>(
    x: &Tensor,
    mask: &Tensor,
    value: Scalar,
    target: Target,
) -> Result<Option<Tensor>> {
    let (value, at) = (or_decline!(T::from_scalar(value)), usize::from(!matches!(target, Target::InPlace)));
    job::open(&[x, mask], target, |inputs, destination| {
        let (source, mask) = or_decline!(masked::<T>(inputs, destination.view().filter(|_| at == 0), at));
        let fill = |start: usize, out: &mut [T]| {
            fill_where(out, source.map(|all| &all[start..]), &mask[start..], value)
        };
        destination.write(inputs.get(at).shape(), |out| parallel_chunks(out, PART, fill).map(|()| true))
    })
}

fn masked_select<T: Element>(x: &Tensor, mask: &Tensor, target: Target) -> Result<Option<Tensor>> {
    job::open(&[x, mask], target, |inputs, destination| {
        let (Some(values), mask) = or_decline!(masked::<T>(inputs, None, 1)) else { return Ok(None) };
        let counts = counts(mask)?;
        let total = counts.iter().sum::<usize>() as i64;
        destination.write(&[total], |out| compress(out, mask, &counts, |at| values[at]).map(|()| true))
    })
}

fn masked_scatter<T: Element>(
    x: &Tensor,
    mask: &Tensor,
    source: &Tensor,
    target: Target,
) -> Result<Option<Tensor>> {
    let at = usize::from(!matches!(target, Target::InPlace));
    job::open(&[x, mask, source], target, |inputs, destination| {
        let (values, mask) = or_decline!(masked::<T>(inputs, destination.view().filter(|_| at == 0), at));
        let (source, mut starts, mut total) = (or_decline!(dense::<T>(inputs.get(at + 1))), counts(mask)?, 0);
        starts.iter_mut().for_each(|count| total += std::mem::replace(count, total));
        require!(total <= source.len());
        let scatter = |start: usize, out: &mut [T]| {
            let mut cursor = starts[start / PART];
            for (index, (out, &is_set)) in (start..).zip(out.iter_mut().zip(&mask[start..])) {
                let (kept, next) =
                    (values.map_or(*out, |values| values[index]), source[cursor.min(source.len() - 1)]);
                *out = [kept, next][usize::from(is_set)];
                cursor += usize::from(is_set);
            }
        };
        destination.write(inputs.get(at).shape(), |out| parallel_chunks(out, PART, scatter).map(|()| true))
    })
}

/// libtorch lays the result out one coordinate after another.
fn nonzero<T: Element>(x: &Tensor) -> Result<Option<Tensor>> {
    job::open(&[x], Target::New, |inputs, _| {
        let (shape, values) = (inputs.get(0).shape(), or_decline!(dense::<T>(inputs.get(0))));
        let counts = counts(values)?;
        let total = counts.iter().sum::<usize>();
        require!(total > 0 && (1..=2).contains(&shape.len()));
        let fill = |out: &mut [i64]| {
            let (rows, last) = out.split_at_mut(out.len() - total);
            compress(last, values, &counts, |at| at as i64)?;
            let parts = rows.chunks_mut(PART).zip(last.chunks_mut(PART)).collect();
            parallel_map(parts, |(rows, places)| split_places(rows, places, shape[shape.len() - 1])).map(drop)
        };
        Tensor::build_strided([total as i64, shape.len() as i64], [1, total as i64], fill).map(Some)
    })
}

/// Turns rising flat places into rows and columns, dividing only when the row changes.
fn split_places(rows: &mut [i64], places: &mut [i64], width: i64) {
    let mut row = 0;
    for (out, place) in rows.iter_mut().zip(places) {
        if *place >= (row + 1) * width {
            row = *place / width;
        }
        (*out, *place) = (row, *place - row * width);
    }
}

forms! {
    ["masked_fill.Scalar", in_place "masked_fill_.Scalar"] (x [mask: &Tensor, value: Scalar])
        |to| dispatch!(x.dtype(), numbers, T => masked_fill::<T>(x, mask, value, to));
    ["masked_select", out "masked_select.out"] (x [mask: &Tensor]) |to| dispatch!(x.dtype(), numbers, T => masked_select::<T>(x, mask, to));
    ["masked_scatter", in_place "masked_scatter_"] (x [mask: &Tensor, source: &Tensor])
        |to| dispatch!(x.dtype(), numbers, T => masked_scatter::<T>(x, mask, source, to));
}

overrides! {
    "nonzero" (x: &Tensor) => match x.dtype() {
        opforge::DType::Bool => nonzero::<bool>(x),
        dtype => dispatch!(dtype, numbers, T => nonzero::<T>(x)),
    };
}
