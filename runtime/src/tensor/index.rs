//! NumPy-style indexing and assignment, with PyTorch's rules.

use crate::{DType, Operand, Result, Tensor, aten, ensure};
use std::ops::{Bound, Range, RangeBounds, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive};

/// Python's `None` in an index: a new dimension of size 1.
#[derive(Clone, Copy, Debug)]
pub struct NewAxis;

/// Python's `...` in an index: all the dimensions that are not named.
#[derive(Clone, Copy, Debug)]
pub struct Ellipsis;

/// A range with a step: `Step(1.., 2)` is Python's `1::2`.
#[derive(Clone, Copy, Debug)]
pub struct Step<R>(pub R, pub i64);

/// One part of an index. Integers, ranges, tensors, lists of integers and the types above convert to it.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub enum Index {
    At(i64),
    Range {
        start: Option<i64>,
        end: Option<i64>,
        step: i64,
    },
    NewAxis,
    Ellipsis,
    /// Integer positions, or a bool mask.
    Tensor(Tensor),
    List(Vec<i64>),
}

impl<R: RangeBounds<i64>> From<Step<R>> for Index {
    fn from(Step(range, step): Step<R>) -> Index {
        let start = match range.start_bound() {
            Bound::Included(&start) => Some(start),
            Bound::Excluded(&before) => Some(before.saturating_add(1)),
            Bound::Unbounded => None,
        };
        let end = match range.end_bound() {
            Bound::Excluded(&end) => Some(end),
            Bound::Included(-1) | Bound::Unbounded => None,
            Bound::Included(&last) => Some(last.saturating_add(1)),
        };
        Index::Range { start, end, step }
    }
}

macro_rules! index_from {
    ($($($source:ty),* => |$value:pat_param| $index:expr;)*) => {$($(
        impl From<$source> for Index {
            fn from($value: $source) -> Index {
                $index
            }
        }
    )*)*};
}

index_from! {
    i64 => |position| Index::At(position);
    Range<i64>, RangeFrom<i64>, RangeTo<i64>, RangeInclusive<i64>, RangeToInclusive<i64>, RangeFull =>
        |range| Step(range, 1).into();
    NewAxis => |_| Index::NewAxis;
    Ellipsis => |_| Index::Ellipsis;
    Tensor => |tensor| Index::Tensor(tensor);
    &Tensor => |tensor| Index::Tensor(tensor.clone());
    Vec<i64>, &[i64] => |positions| Index::List(positions.to_vec());
}

impl<const N: usize> From<[i64; N]> for Index {
    fn from(positions: [i64; N]) -> Index {
        Index::List(positions.to_vec())
    }
}

/// A whole index: one part, a tuple of parts, or a `Vec<Index>`.
pub trait Indices {
    /// The parts, in order.
    fn into_parts(self) -> Vec<Index>;
}

impl<T: Into<Index>> Indices for T {
    fn into_parts(self) -> Vec<Index> {
        vec![self.into()]
    }
}

impl Indices for Vec<Index> {
    fn into_parts(self) -> Vec<Index> {
        self
    }
}

macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        #[allow(non_snake_case)]
        impl<$first: Into<Index>, $($rest: Into<Index>),*> Indices for ($first, $($rest,)*) {
            fn into_parts(self) -> Vec<Index> {
                let ($first, $($rest,)*) = self;
                vec![$first.into(), $($rest.into()),*]
            }
        }
        tuples!($($rest)*);
    };
}

tuples!(A B C D E F G H);

impl Index {
    /// How many of the tensor's dimensions this part uses up.
    fn width(&self) -> usize {
        match self {
            Index::NewAxis | Index::Ellipsis => 0,
            Index::Tensor(mask) if matches!(mask.dtype(), DType::Bool | DType::UInt8) => mask.dim(),
            _ => 1,
        }
    }
}

impl Tensor {
    /// Python's `x[1, 2:, ..., mask]` is `x.i((1, 2.., Ellipsis, &mask))`.
    ///
    /// The result is a view, unless a part is a tensor or a list.
    pub fn i(&self, indices: impl Indices) -> Result<Tensor> {
        let (view, advanced) = self.apply_basic(indices.into_parts())?;
        match advanced.is_empty() {
            true if view.is_same(self) => aten::alias_t(self),
            true => Ok(view),
            false => aten::index_tl(&view, &borrowed(&advanced)),
        }
    }

    /// Python's `x[1, 2:] = value` is `x.assign((1, 2..), value)`, for a tensor or a number.
    pub fn assign(&self, indices: impl Indices, value: impl Operand) -> Result<()> {
        let (view, advanced) = self.apply_basic(indices.into_parts())?;
        let mut value = match value.tensor_or_number() {
            Ok(tensor) => tensor.clone(),
            Err(number) if advanced.is_empty() => return aten::fill__ts(&view, number).map(drop),
            Err(number) => Tensor::full([], number, view.options())?,
        };
        // As in NumPy, leading dimensions of size 1 do not count.
        while value.dim() > 0 && value.size(0)? == 1 {
            value = aten::select_tll(&value, 0, 0)?;
        }
        match advanced.is_empty() {
            true => aten::copy__tt(&view, &value).map(drop),
            false => aten::index_put__tlt(&view, &borrowed(&advanced), &value).map(drop),
        }
    }

    /// Applies the parts that make a view, and lists the others as `aten::index` takes them.
    fn apply_basic(&self, parts: Vec<Index>) -> Result<(Tensor, Vec<Option<Tensor>>)> {
        let (rank, named) = (self.dim(), parts.iter().map(Index::width).sum::<usize>());
        ensure!(
            named <= rank,
            Index,
            "the index has {named} dimensions, but the shape is {:?}",
            self.shape()
        );
        let ellipses = parts.iter().filter(|part| matches!(part, Index::Ellipsis)).count();
        ensure!(ellipses <= 1, Index, "an index can have only one Ellipsis");
        let (mut view, mut dim, mut advanced) = (self.clone(), 0, Vec::new());
        for part in parts {
            let width = part.width();
            let (entry, count) = match part {
                Index::At(position) => {
                    view = aten::select_tll(&view, dim, position)?;
                    continue;
                }
                Index::Range { start: None, end: None, step: 1 } => (None, 1),
                Index::Range { start, end, step } => {
                    // Any bound that far below zero clamps to the start, and libtorch takes none lower.
                    let [start, end] = [start, end].map(|bound| bound.map(|bound| bound.max(-(1 << 62))));
                    view = aten::slice_tllll(&view, dim, start, end, step)?;
                    (None, 1)
                }
                Index::NewAxis => {
                    view = aten::unsqueeze_tl(&view, dim)?;
                    (None, 1)
                }
                Index::Ellipsis => (None, rank - named),
                Index::Tensor(flag) if width == 0 => {
                    view = aten::unsqueeze_tl(&view, dim)?;
                    (Some(aten::unsqueeze_tl(&flag, 0)?), 1)
                }
                Index::Tensor(tensor) => (Some(tensor), width),
                Index::List(positions) => (Some(Tensor::from_slice(&positions, positions.len() as i64)?), 1),
            };
            dim += count as i64;
            let entries = if entry.is_some() { 1 } else { count };
            advanced.extend(std::iter::repeat_n(entry, entries));
        }
        advanced.truncate(advanced.iter().rposition(Option::is_some).map_or(0, |last| last + 1));
        Ok((view, advanced))
    }
}

fn borrowed(tensors: &[Option<Tensor>]) -> Vec<Option<&Tensor>> {
    tensors.iter().map(Option::as_ref).collect()
}
