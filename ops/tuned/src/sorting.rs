//! `sort`, `argsort` and `topk` along the last dimension.
//!
//! Each element becomes one integer, its key above its index, so an unstable integer sort gives the stable order.

use crate::introsort;
use crate::job::{self, GRAIN, Target, dense, is_last};
use crate::number::Number;
use opforge::kernel::parallel_map;
use opforge::{Result, Tensor, call, error};
use smallvec::SmallVec;
use std::sync::LazyLock;

/// `u64` for keys of up to 32 bits, and `u128` for wider ones.
pub trait Entry: Copy + Ord + Send + Sync {
    fn new(key: u64, index: usize) -> Self;
    fn key(self) -> u64;
    fn index(self) -> usize;
}

macro_rules! entries {
    ($($entry:ty),*) => {$(
        impl Entry for $entry {
            #[inline(always)]
            fn new(key: u64, index: usize) -> $entry {
                (key as $entry) << 32 | index as $entry
            }

            #[inline(always)]
            fn key(self) -> u64 {
                (self >> 32) as u64
            }

            #[inline(always)]
            fn index(self) -> usize {
                self as u32 as usize
            }
        }
    )*};
}

entries!(u64, u128);

#[derive(Clone, Copy, PartialEq)]
enum Order {
    Stable,
    /// With ties as libtorch's unstable sort leaves them.
    Unstable,
    /// The first so many, if no tie makes a difference: `topk` breaks those in yet another order.
    Top(i64),
}

const LEAST_UNSTABLE: usize = 2048;

type Entries<E> = SmallVec<E, 64>;

/// The wanted elements have the least keys.
#[inline(always)]
fn key_of<T: Number>(value: T, is_descending: bool) -> u64 {
    value.key() ^ if is_descending { u64::MAX >> (64 - T::KEY_BITS) } else { 0 }
}

/// Splits a long row round its median, and each half round its own, until every thread has some parts.
#[inline(never)]
fn sort_entries<E: Entry>(entries: &mut [E]) -> Result<()> {
    if entries.len() <= GRAIN {
        return Ok(entries.sort_unstable());
    }
    let mut parts = vec![entries];
    while parts.len() < opforge::num_threads()? && parts[0].len() > GRAIN {
        let halves = parallel_map(parts, |part| {
            let (low, _, high) = part.select_nth_unstable(part.len() / 2);
            [low, high]
        });
        parts = halves?.into_iter().flatten().collect();
    }
    parallel_map(parts, <[E]>::sort_unstable).map(drop)
}

/// Keeps the `count` least entries, in no order, and returns the greatest of their keys.
#[inline(never)]
fn keep_least<E: Entry>(entries: &mut Entries<E>, count: usize) -> u64 {
    let greatest = entries.select_nth_unstable(count - 1).1.key();
    entries.truncate(count);
    greatest
}

vectorised! {
    fn has_key_below<T: Number>(values: &[T], is_descending: bool, bound: u64) -> bool {
        values.iter().fold(false, |any, &value| any | (key_of(value, is_descending) < bound))
    }
}

/// The entries of the `count` elements that come first, in no order unless that is all. A group with nothing that could enter is skipped whole.
fn first_entries<T: Number, E: Entry>(
    row: &[T],
    count: usize,
    is_descending: bool,
    entries: &mut Entries<E>,
) -> Result<()> {
    const GROUP: usize = 64;
    let entry = |(index, &value): (usize, &T)| E::new(key_of(value, is_descending), index);
    let (head, mut bound) = (row.len().min((2 * count).max(GROUP)), u64::MAX);
    entries.clear();
    entries
        .try_reserve(head + GROUP * usize::from(head < row.len()))
        .map_err(|_| error!(OutOfMemory, "cannot allocate room to sort"))?;
    entries.extend(row[..head].iter().enumerate().map(entry));
    for (start, group) in (head..).step_by(GROUP).zip(row[head..].chunks(GROUP)) {
        if entries.len() >= head {
            bound = keep_least(entries, count);
        }
        if has_key_below(group, is_descending, bound) {
            entries.extend((start..).zip(group).map(entry).filter(|entry| entry.key() < bound));
        }
    }
    if entries.len() > count {
        keep_least(entries, count);
    }
    Ok(())
}

/// The values and the indices of each row in order.
fn arrange<T: Number, E: Entry>(
    x: &Tensor,
    dim: i64,
    order: Order,
    is_descending: bool,
) -> Result<Option<(Tensor, Tensor)>> {
    job::open(&[x], Target::New, |inputs, _| {
        let (mut shape, elements) =
            (SmallVec::<i64, 6>::from(inputs.get(0).shape()), or_decline!(dense::<T>(inputs.get(0))));
        require!(is_last(dim, &shape));
        let last = shape.len() - 1;
        let (width, kept) =
            (shape[last] as usize, if let Order::Top(count) = order { count } else { shape[last] });
        require!((1..=shape[last]).contains(&kept) && width <= u32::MAX as usize);
        // On a few elements libtorch is as quick, when it meets the same order again and again.
        require!(order != Order::Unstable || elements.len() >= LEAST_UNSTABLE);
        shape[last] = kept;
        let kept = kept as usize;
        // libtorch sorts a long vector of integers by radix, which is stable, and quick.
        require!(T::IS_FLOAT || order != Order::Unstable || shape.len() > 1 || width < GRAIN);
        let rows = |((elements, values), indices): ((&[T], &mut [T]), &mut [i64])| {
            let mut entries = Entries::<E>::new();
            for ((row, values), indices) in
                elements.chunks(width).zip(values.chunks_mut(kept)).zip(indices.chunks_mut(kept))
            {
                // One more than is wanted shows whether there is a tie at the cut.
                first_entries(row, width.min(kept + 1), is_descending, &mut entries)?;
                let is_libtorchs = match order {
                    Order::Unstable => introsort::sort(&mut entries)?,
                    Order::Stable => sort_entries(&mut entries).map(|()| true)?,
                    Order::Top(_) => sort_entries(&mut entries)
                        .map(|()| entries.array_windows().all(|[a, b]| a.key() != b.key()))?,
                };
                if !is_libtorchs {
                    return Ok(false);
                }
                for ((value, index), entry) in values.iter_mut().zip(indices).zip(&entries) {
                    (*value, *index) = (row[entry.index()], entry.index() as i64);
                }
            }
            Ok::<_, opforge::Error>(true)
        };
        let (mut indices, mut is_done, at_once) = (None, false, (GRAIN / 4).div_ceil(width));
        let values = Tensor::build(&shape[..], |values| {
            let fill = |places: &mut [i64]| {
                is_done = match elements.len() <= at_once * width {
                    true => rows(((elements, values), places))?,
                    false => {
                        let parts = elements.chunks(at_once * width).zip(values.chunks_mut(at_once * kept));
                        let outcomes =
                            parallel_map(parts.zip(places.chunks_mut(at_once * kept)).collect(), rows)?;
                        outcomes.into_iter().try_fold(true, |all, done| done.map(|done| all && done))?
                    }
                };
                Ok(())
            };
            Tensor::build(&shape[..], fill).map(|built| indices = Some(built))
        })?;
        Ok(Some(values).zip(indices).filter(|_| is_done))
    })
}

fn run(x: &Tensor, dim: i64, order: Order, is_descending: bool) -> Result<Option<(Tensor, Tensor)>> {
    match x.dtype().size() {
        8 => {
            dispatch!(x.dtype(), [Float64 f64, Int64 i64], T => arrange::<T, u128>(x, dim, order, is_descending))
        }
        _ => {
            dispatch!(x.dtype(), [Float32 f32, Int32 i32, Int16 i16, Int8 i8, UInt8 u8], T => arrange::<T, u64>(x, dim, order, is_descending))
        }
    }
}

fn unstable(x: &Tensor, dim: i64, is_descending: bool) -> Result<Option<(Tensor, Tensor)>> {
    /// The order of ties is the standard library's affair, so it is confirmed against this build of libtorch.
    static AGREES: LazyLock<bool> = LazyLock::new(|| {
        let confirm = || {
            let sample = Tensor::build([LEAST_UNSTABLE as i64], |out| {
                Ok((0u16..).zip(out).for_each(|(n, out)| *out = f32::from(n % 17 * n % 5)))
            })?;
            let (values, indices) = (
                Tensor::build::<f32>([LEAST_UNSTABLE as i64], |_| Ok(()))?,
                Tensor::build::<i64>([LEAST_UNSTABLE as i64], |_| Ok(()))?,
            );
            call!("sort.values", sample, values = values, indices = indices)?;
            let ours = run(&sample, -1, Order::Unstable, false)?
                .map(|(_, ours)| ours.to_vec::<i64>())
                .transpose()?;
            Ok::<_, opforge::Error>(ours == Some(indices.to_vec()?))
        };
        confirm().unwrap_or(false)
    });
    if *AGREES { run(x, dim, Order::Unstable, is_descending) } else { Ok(None) }
}

overrides! {
    "sort" (x: &Tensor, dim: i64, descending: bool) -> (Tensor, Tensor) => unstable(x, dim, descending);
    "sort.stable" (x: &Tensor, stable: Option<bool>, dim: i64, descending: bool) -> (Tensor, Tensor)
        => if or_decline!(stable) { run(x, dim, Order::Stable, descending) } else { unstable(x, dim, descending) };
    "argsort" (x: &Tensor, dim: i64, descending: bool) => Ok(unstable(x, dim, descending)?.map(|(_, indices)| indices));
    "topk" (x: &Tensor, k: i64, dim: i64, largest: bool, sorted: bool) -> (Tensor, Tensor)
        => if sorted { run(x, dim, Order::Top(k), largest) } else { Ok(None) };
}
