//! Reductions of a whole tensor, or of its last dimension.

use crate::job::{self, GRAIN, Target, dense, is_last};
use crate::number::Number;
use opforge::kernel::parallel_chunks;
use opforge::num_traits::{AsPrimitive, Float, NumCast};
use opforge::{DType, Element, Result, Scalar, Tensor};
use smallvec::SmallVec;
use std::array::from_fn;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

const LANES: usize = 16;
/// libtorch refuses to reduce more dimensions.
const MAX_RANK: usize = 64;
/// Above this, libtorch's sums run at the speed of memory.
const SUM_LIMIT: usize = 1 << 14;

vectorised! {
    /// The sum of `term` over the values, in float64 and in independent lanes.
    pub fn sum_by<T: Number, F: Fn(T) -> T>(values: &[T], term: F) -> f64 {
        let wide = |value: &T| AsPrimitive::<f64>::as_(term(*value));
        let ((groups, rest), mut lanes) = (values.as_chunks::<LANES>(), [0f64; LANES]);
        for group in groups {
            for lane in 0..LANES {
                lanes[lane] += wide(&group[lane]);
            }
        }
        let rest = rest.iter().fold(0.0, |sum, value| sum + wide(value));
        if groups.is_empty() { rest } else { fold_halves(lanes, |a, b| a + b) + rest }
    }

    /// The greatest value, or the least. `None` if one is NaN.
    pub fn extreme<T: Number, const GREATEST: bool>(values: &[T]) -> Option<T> {
        let better = |best: T, value: T| if if GREATEST { value > best } else { value < best } { value } else { best };
        let (groups, rest) = values.as_chunks::<LANES>();
        let mut lanes = [*values.first()?; LANES];
        for group in groups {
            for lane in 0..LANES {
                lanes[lane] = better(lanes[lane], group[lane]);
            }
        }
        let has_nan = T::IS_FLOAT && values.iter().fold(false, |any, value| any | value.is_unordered());
        (!has_nan).then(|| rest.iter().copied().fold(fold_halves(lanes, better), better))
    }
}

/// The steps are written out, as a loop over the widths is not unrolled and goes through memory.
#[inline(always)]
fn fold_halves<T: Copy>(lanes: [T; LANES], combine: impl Fn(T, T) -> T) -> T {
    // Otherwise the compiler narrows the loop that fills the lanes, to match the last steps here.
    let lanes = std::hint::black_box(lanes);
    let eight: [T; 8] = from_fn(|lane| combine(lanes[lane], lanes[lane + 8]));
    let four: [T; 4] = from_fn(|lane| combine(eight[lane], eight[lane + 4]));
    combine(combine(four[0], four[2]), combine(four[1], four[3]))
}

pub fn sum_of<T: Number>(values: &[T]) -> f64 {
    sum_by(values, |value| value)
}

pub fn pairwise(terms: &[f64]) -> f64 {
    match terms.split_at(terms.len() / 2) {
        _ if terms.len() <= 8 => terms.iter().sum(),
        (left, right) => pairwise(left) + pairwise(right),
    }
}

/// What is reduced: everything, or the last dimension.
#[derive(Clone, Copy)]
struct Over {
    dim: Option<i64>,
    keeps_dim: bool,
    limit: usize,
}

const ALL: Over = Over { dim: None, keeps_dim: false, limit: SUM_LIMIT };

impl Over {
    fn dims(dims: Option<&[i64]>, keeps_dim: bool) -> Option<Over> {
        match dims {
            Some(&[dim]) => Some(Over::dim(Some(dim), keeps_dim)),
            None | Some([]) => Some(Over::dim(None, keeps_dim)),
            _ => None,
        }
    }

    fn dim(dim: Option<i64>, keeps_dim: bool) -> Over {
        Over { dim, keeps_dim, ..ALL }
    }

    fn at_any_size(self) -> Over {
        Over { limit: usize::MAX, ..self }
    }

    /// Reduces each row with `reduce`, which declines with `None`.
    #[inline(always)]
    fn run<T: Element, O: Element>(
        self,
        x: &Tensor,
        target: Target,
        reduce: impl Fn(&[T]) -> Option<O> + Sync,
    ) -> Result<Option<Tensor>> {
        job::open(&[x], target, |inputs, destination| {
            let (shape, elements) = (inputs.get(0).shape(), or_decline!(dense::<T>(inputs.get(0))));
            require!(elements.len() <= self.limit && self.dim.is_none_or(|dim| is_last(dim, shape)));
            require!(shape.len() <= MAX_RANK);
            let kept = if self.dim.is_some() { shape.len() - 1 } else { 0 };
            let mut result = SmallVec::<i64, 6>::new();
            result.extend(shape[..kept].iter().copied());
            result.resize(if self.keeps_dim { shape.len() } else { kept }, 1);
            destination.write(&result, |out| {
                let (width, is_done) = (elements.len() / out.len(), AtomicBool::new(true));
                parallel_chunks(out, (2 * GRAIN).div_ceil(width), |start, out| {
                    let mut rows = out.iter_mut().zip(elements[start * width..].chunks(width));
                    if rows.try_for_each(|(out, row)| reduce(row).map(|value| *out = value)).is_none() {
                        is_done.store(false, Relaxed);
                    }
                })?;
                Ok(is_done.into_inner())
            })
        })
    }

    fn sum(self, x: &Tensor, is_mean: bool, target: Target) -> Result<Option<Tensor>> {
        if x.dtype().is_floating_point() {
            return dispatch!(x.dtype(), floats, T => self.run(x, target, |row: &[T]| {
                in_range::<T>(sum_of(row) / if is_mean { row.len() as f64 } else { 1.0 })
            }));
        }
        require!(!is_mean);
        dispatch!(x.dtype(), [Int64 i64, Int32 i32, Int16 i16, Int8 i8, UInt8 u8, Bool bool], T => self.run(x, target, |row: &[T]| {
            Some(row.iter().fold(0i64, |sum, &value| sum.wrapping_add(value as _)))
        }))
    }

    /// Of two zeros, the one that libtorch keeps depends on their places.
    fn extreme<const GREATEST: bool>(self, x: &Tensor, target: Target) -> Result<Option<Tensor>> {
        dispatch!(x.dtype(), numbers, T => self.run(x, target, |row: &[T]| {
            extreme::<T, GREATEST>(row).filter(|&best| !T::IS_FLOAT || best != T::default())
        }))
    }

    fn place_of_extreme<const GREATEST: bool>(self, x: &Tensor, target: Target) -> Result<Option<Tensor>> {
        dispatch!(x.dtype(), numbers, T => self.at_any_size().run(x, target, |row: &[T]| {
            let best = extreme::<T, GREATEST>(row)?;
            let group = row.chunks(4 * LANES).position(|group| group.iter().fold(false, |any, &value| any | (value == best)))?;
            Some((group * 4 * LANES + row[group * 4 * LANES..].iter().position(|&value| value == best)?) as i64)
        }))
    }

    fn with_place<const GREATEST: bool>(self, x: &Tensor) -> Result<Option<(Tensor, Tensor)>> {
        let values = or_decline!(self.at_any_size().extreme::<GREATEST>(x, Target::New)?);
        Ok(Some(values).zip(self.place_of_extreme::<GREATEST>(x, Target::New)?))
    }
}

/// Near the end of the type's range, the order of the additions would show.
fn in_range<T: NumCast>(total: f64) -> Option<T> {
    if total.abs() < 1e30 { T::from(total) } else { None }
}

fn norm<T: Number + Float>(x: &Tensor, is_euclidean: bool) -> Result<Option<Tensor>> {
    ALL.run(x, Target::New, |row: &[T]| match is_euclidean {
        true => {
            in_range::<f64>(sum_by(row, |value| value * value)).and_then(|squares| T::from(squares.sqrt()))
        }
        false => in_range::<T>(sum_by(row, Float::abs)),
    })
}

forms! {
    ["sum"] (x [dtype: Option<DType>]) |to| or_decline!(dtype.is_none().then_some(ALL)).sum(x, false, to);
    ["mean"] (x [dtype: Option<DType>]) |to| or_decline!(dtype.is_none().then_some(ALL)).sum(x, true, to);
    ["sum.dim_IntList", out "sum.IntList_out"] (x [dims: Option<&[i64]>, keep: bool, dtype: Option<DType>])
        |to| or_decline!(Over::dims(dims, keep).filter(|_| dtype.is_none())).sum(x, false, to);
    ["mean.dim", out "mean.out"] (x [dims: Option<&[i64]>, keep: bool, dtype: Option<DType>])
        |to| or_decline!(Over::dims(dims, keep).filter(|_| dtype.is_none())).sum(x, true, to);
    ["max", out "max.unary_out"] (x []) |to| ALL.extreme::<true>(x, to);
    ["min", out "min.unary_out"] (x []) |to| ALL.extreme::<false>(x, to);
    ["amax", out "amax.out"] (x [dims: &[i64], keep: bool]) |to| or_decline!(Over::dims(Some(dims), keep)).extreme::<true>(x, to);
    ["amin", out "amin.out"] (x [dims: &[i64], keep: bool]) |to| or_decline!(Over::dims(Some(dims), keep)).extreme::<false>(x, to);
    ["argmax", out "argmax.out"] (x [dim: Option<i64>, keep: bool]) |to| Over::dim(dim, keep).place_of_extreme::<true>(x, to);
    ["argmin", out "argmin.out"] (x [dim: Option<i64>, keep: bool]) |to| Over::dim(dim, keep).place_of_extreme::<false>(x, to);
}

overrides! {
    "max.dim" (x: &Tensor, dim: i64, keep: bool) -> (Tensor, Tensor) => Over::dim(Some(dim), keep).with_place::<true>(x);
    "min.dim" (x: &Tensor, dim: i64, keep: bool) -> (Tensor, Tensor) => Over::dim(Some(dim), keep).with_place::<false>(x);
    "_foreach_norm.Scalar" (xs: &[Tensor], order: Scalar, dtype: Option<DType>) -> Vec<Tensor> => {
        let order = or_decline!(f64::from_scalar(order).filter(|order| [1.0, 2.0].contains(order)));
        require!(dtype.is_none() && !xs.is_empty());
        xs.iter().map(|x| dispatch!(x.dtype(), floats, T => norm::<T>(x, order == 2.0))).collect()
    };
}
