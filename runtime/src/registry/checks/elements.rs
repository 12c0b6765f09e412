//! The rules that read elements. They cannot call ops, since the call has its claims. A device checks its own.

use super::Given;
use crate::access::Claimed;
use crate::libtorch::memory::span;
use crate::libtorch::tensor_impl::Fields;
use crate::{Arg, Complex, DType, Device, Element, Tensor};

/// Where the element at a row-major position lies, once the tensor is broadcast to `shape`.
fn offset(fields: Fields, shape: &[i64], position: i64) -> usize {
    if fields.is_contiguous() && fields.sizes().len() == shape.len() && fields.sizes().iter().eq(shape) {
        return position as usize;
    }
    let dims = fields.sizes().iter().zip(fields.strides()).rev().zip(shape.iter().rev());
    let step = |(offset, rest), ((&own, stride), size): ((&i64, &i64), &i64)| {
        (offset + if own == 1 { 0 } else { rest % size * stride }, rest / size)
    };
    dims.fold((0, position), step).0 as usize
}

/// A plain CPU tensor of integers.
#[derive(Clone, Copy)]
struct Integers<'a> {
    fields: Fields<'a>,
    bytes: &'a [u8],
}

impl<'a> Integers<'a> {
    fn of(claimed: &'a Claimed) -> Option<Integers<'a>> {
        let fields = Fields::from(claimed);
        is_integer(fields.dtype()).then_some(Integers { fields, bytes: span(fields)? })
    }

    fn at(self, shape: &[i64], position: i64) -> i64 {
        let at = offset(self.fields, shape, position);
        match self.fields.dtype() {
            DType::Int64 => i64::from_ne_bytes(self.bytes.as_chunks().0[at]),
            DType::Int32 => i32::from_ne_bytes(self.bytes.as_chunks().0[at]).into(),
            DType::Int16 => i16::from_ne_bytes(self.bytes.as_chunks().0[at]).into(),
            DType::Int8 => self.bytes[at].cast_signed().into(),
            _ => self.bytes[at].into(),
        }
    }

    /// Tests each element in order.
    fn all(self, mut test: impl FnMut(i64) -> bool) -> bool {
        match (self.fields.dtype(), self.fields.is_contiguous()) {
            (DType::Int64, true) => {
                self.bytes.as_chunks().0.iter().all(|&each| test(i64::from_ne_bytes(each)))
            }
            (DType::Int32, true) => {
                self.bytes.as_chunks().0.iter().all(|&each| test(i32::from_ne_bytes(each).into()))
            }
            _ => (0..self.fields.numel()).all(|position| test(self.at(self.fields.sizes(), position))),
        }
    }
}

fn is_integer(dtype: DType) -> bool {
    matches!(dtype, DType::Int64 | DType::Int32 | DType::Int16 | DType::Int8 | DType::UInt8)
}

/// Tests each element in order, with the one before it.
pub fn are_integers(tensor: &Tensor, mut test: impl FnMut(i64, Option<i64>) -> bool) -> bool {
    let claimed = Claimed::metadata(tensor);
    let Some(integers) = Integers::of(&claimed) else { return tensor.device() != Device::Cpu };
    let mut before = None;
    integers.all(|value| test(value, before.replace(value)))
}

/// Each row of `bounds` cuts the data along that row's own dimension.
pub fn segments_fit(data: &[i64], bounds: &Tensor, are_lengths: bool) -> bool {
    let shape = bounds.shape();
    let Some((&row, &size)) = shape.last().zip(data.get(shape.len().wrapping_sub(1))) else { return false };
    let (mut seen, mut end) = (0, 0i64);
    data.starts_with(&shape[..shape.len() - 1])
        && are_integers(bounds, |value, _| {
            let start = if seen % row == 0 { 0 } else { end };
            (seen, end) = (seen + 1, if are_lengths { start.saturating_add(value) } else { value });
            (start..=size).contains(&end)
        })
}

/// CTC's labels: one padded row for each length, or all the rows end to end. Padding is never read.
pub fn labels_are_classes(scores: &Tensor, labels: &Tensor, lengths: Arg) -> bool {
    let mut known = Vec::new();
    let lengths = match lengths {
        Arg::Ints(lengths) => lengths,
        Arg::Tensor(lengths) => {
            let batch = if scores.dim() == 3 { scores.shape()[1] as usize } else { 1 };
            are_integers(lengths, |length, _| (known.push(length), known.len() < batch).1);
            &known
        }
        _ => &known,
    };
    let (classes, shape) = (scores.shape().last().copied().unwrap_or(0), labels.shape());
    let total = lengths.iter().copied().reduce(i64::saturating_add);
    let is_padding = |position: i64| match shape[..] {
        [_, row] => lengths.get((position / row) as usize).is_some_and(|&length| position % row >= length),
        _ => total.is_some_and(|total| position >= total) && lengths.iter().all(|&length| length >= 0),
    };
    let mut position = -1;
    are_integers(labels, |label, _| {
        position += 1;
        (0..classes).contains(&label) || is_padding(position)
    })
}

/// One side of an integer division.
enum Operand<'a> {
    Number(i64),
    Elements(Integers<'a>),
    /// Sparse or lazily negated, so it may hold anything.
    Unreadable,
}

impl<'a> Operand<'a> {
    fn new(arg: Arg, claimed: &'a Option<Claimed>) -> Operand<'a> {
        match arg {
            Arg::Int(value) => Operand::Number(value),
            Arg::UInt(value) => Operand::Number(value.cast_signed()),
            _ => claimed.as_ref().and_then(Integers::of).map_or(Operand::Unreadable, Operand::Elements),
        }
    }

    fn shape(&self) -> &[i64] {
        if let Operand::Elements(all) = self { all.fields.sizes() } else { &[] }
    }

    fn has(&self, test: impl Fn(i64) -> bool) -> bool {
        match self {
            Operand::Number(value) => test(*value),
            Operand::Elements(all) => !all.all(|value| !test(value)),
            Operand::Unreadable => true,
        }
    }

    fn has_at(&self, shape: &[i64], position: i64, test: impl Fn(i64) -> bool) -> bool {
        if let Operand::Elements(all) = self { test(all.at(shape, position)) } else { self.has(test) }
    }
}

/// The least integer over -1 traps. C++ widens the types below 32 bits first, so those cannot.
pub fn is_safe_to_divide(dividend: Arg, divisor: Arg) -> bool {
    let claims = [dividend, divisor].map(|arg| match arg {
        Arg::Tensor(tensor) => Some(Claimed::metadata(tensor)),
        _ => None,
    });
    // As in promotion: a tensor with dimensions decides over one without, and that over a number.
    let rank_and_bits = |arg: Arg, claimed: &Option<Claimed>| match (arg, claimed.as_ref().map(Fields::from))
    {
        (Arg::Int(_) | Arg::UInt(_), _) => Some((0, 64)),
        (_, Some(fields)) if is_integer(fields.dtype()) && fields.device() == Device::Cpu => {
            let rank = if fields.is_number() { 0 } else { 1 + fields.sizes().len().min(1) };
            Some((rank, 8 * fields.element_size()))
        }
        _ => None,
    };
    let widths = rank_and_bits(dividend, &claims[0]).zip(rank_and_bits(divisor, &claims[1]));
    let Some((_, bits @ 32..)) = widths.map(|(a, b)| a.max(b)) else { return true };
    let (dividend, divisor) = (Operand::new(dividend, &claims[0]), Operand::new(divisor, &claims[1]));
    let casts_to = |wanted: i64| move |value: i64| (value ^ wanted) << (64 - bits) == 0;
    let (is_least, is_minus_one) = (casts_to(1 << (bits - 1)), casts_to(-1));
    let meet = |shape: Vec<i64>| {
        let mut positions = 0..shape.iter().fold(1, |count: i64, &size| count.saturating_mul(size));
        positions.any(|at| dividend.has_at(&shape, at, is_least) && divisor.has_at(&shape, at, is_minus_one))
    };
    !(divisor.has(is_minus_one)
        && dividend.has(is_least)
        && broadcast(dividend.shape(), divisor.shape()).is_some_and(meet))
}

fn broadcast(a: &[i64], b: &[i64]) -> Option<Vec<i64>> {
    let (mut shape, shorter) = if a.len() < b.len() { (b.to_vec(), a) } else { (a.to_vec(), b) };
    for (size, &other) in shape.iter_mut().rev().zip(shorter.iter().rev()) {
        *size = if *size == 1 { other } else { Some(*size).filter(|&size| other == size || other == 1)? };
    }
    Some(shape)
}

/// A lazy conjugate is as finite as its memory, which is not read through it here.
pub fn is_finite(tensor: &Tensor) -> bool {
    fn of<T: Element>(fields: Fields) -> bool {
        let element = |all: &[T], at| all[offset(fields, fields.sizes(), at)].into().to_complex();
        span(fields).is_none_or(|all| (0..fields.numel()).all(|at| element(all, at).is_finite()))
    }
    let claimed = Claimed::metadata(tensor);
    let fields = Fields::from(&claimed);
    match fields.dtype() {
        DType::Float32 => of::<f32>(fields),
        DType::Float64 => of::<f64>(fields),
        DType::Complex64 => of::<Complex<f32>>(fields),
        DType::Complex128 => of::<Complex<f64>>(fields),
        _ => true,
    }
}

pub fn are_row_offsets(given: &Given) -> bool {
    let [offsets, columns] = given.tensors[..] else { return false };
    let count = columns.numel();
    let is_next =
        |offset, before: Option<i64>| before.map_or(offset == 0, |before| (before..=count).contains(&offset));
    given.all(|each| each.dim() == 1) && offsets.numel() > 0 && are_integers(offsets, is_next)
}

/// With `include_last_offset`, one more offset ends the last bag.
pub fn are_bags(given: &Given) -> bool {
    let [indices, offsets] = given.tensors[..] else { return false };
    let count = indices.numel();
    let is_next = |offset, before: Option<i64>| (before.unwrap_or(0)..=count).contains(&offset);
    given.all(|each| each.dim() == 1)
        && (offsets.numel() > given.number() || count == 0)
        && are_integers(offsets, is_next)
}
