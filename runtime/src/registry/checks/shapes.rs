//! The longer rules about sizes.

use super::Given;
use crate::access::Claimed;
use crate::libtorch::tensor_impl::Fields;
use crate::{Arg, Layout, Tensor};

/// Whether the first tensor repeats one element along the dimension.
pub fn is_expanded(given: &Given) -> bool {
    given.tensors.first().is_some_and(|first| {
        first.layout() == Layout::Strided
            && first.numel() > 0
            && first.strides().get(given.dim()) == Some(&0)
            && first.shape().get(given.dim()) > Some(&1)
    })
}

pub fn is_same_batch(given: &Given) -> bool {
    let first = given.shape();
    first.len().checked_sub(given.count).is_some_and(|batch| {
        given.all(|each| {
            let shape = each.shape();
            shape.len() == first.len() && shape[..batch] == first[..batch] && !shape[batch..].contains(&0)
        })
    })
}

pub fn are_dims(given: &Given) -> bool {
    let (mut dims, rank) =
        (Vec::from_iter(given.numbers().map(|dim| dim as i64)), given.shape().len() as i64);
    dims.sort_unstable();
    dims.array_windows().all(|[a, b]| a != b) && dims.iter().all(|dim| (0..rank).contains(dim))
}

pub fn is_attention(given: &Given) -> bool {
    let [query, key, value] = given.tensors[..] else { return false };
    let (&[batch, heads, _, _], &[key_batch, key_heads, _, _]) = (&query.shape()[..], &key.shape()[..])
    else {
        return false;
    };
    key.shape() == value.shape() && batch == key_batch && heads > 0 && key_heads > 0 && heads % key_heads == 0
}

/// `as_strided_` works out the last element's place in arithmetic that wraps.
pub fn is_in_reach(given: &Given) -> bool {
    const WIDEST_ELEMENT: i64 = 16;
    let [Arg::Ints(sizes), Arg::Ints(strides), offset] = given.args[..] else { return false };
    let offset = if let Arg::Int(offset) = offset { offset } else { 0 };
    let step =
        |last: i64, (&size, &stride): (&i64, &i64)| last.checked_add((size.max(1) - 1).checked_mul(stride)?);
    sizes.iter().zip(strides).try_fold(offset, step).is_some_and(|last| last < i64::MAX / WIDEST_ELEMENT)
}

pub fn is_half_spectrum(given: &Given) -> bool {
    let [Arg::Tensor(spectrum), Arg::Ints([.., dim]), Arg::Int(length)] = given.args[..] else {
        return false;
    };
    spectrum.size(*dim).is_ok_and(|size| length > 0 && size == length / 2 + 1)
}

/// An output pixel past the scaled input would be sampled from outside it.
pub fn is_within_scales(given: &Given) -> bool {
    let [_, Arg::Ints(output), ref scales @ ..] = given.args[..] else { return true };
    let fits = |((&from, &to), scale): ((&i64, &i64), &Arg)| {
        let scale = scale.scalar().and_then(|scale| scale.to_f64()).filter(|&scale| scale > 0.);
        scale.is_none_or(|scale| to as f64 <= (from as f64 * scale).ceil())
    };
    given.shape().iter().skip(2).zip(output).zip(scales).all(fits)
}

/// A resize to the same shape changes the strides, and leaves the storage as small as it was.
pub fn is_restridable(given: &Given) -> bool {
    let [Arg::Tensor(tensor), Arg::MemoryFormat(_)] = given.args[..] else { return true };
    let claimed = Claimed::metadata(tensor);
    let fields = Fields::from(&claimed);
    let bytes = (fields.storage_offset().saturating_add(fields.numel()) as usize)
        .saturating_mul(fields.element_size());
    fields.storage_extent().is_some_and(|(_, capacity)| fields.numel() == 0 || bytes <= capacity)
}

/// Python's `nn.LSTM` checks these itself, so the kernel for oneDNN does not.
pub fn is_lstm(given: &Given) -> bool {
    use Arg::{Bool, Int, Tensors};
    let [
        _,
        Tensors([hidden, cell]),
        Tensors(weights),
        Bool(has_biases),
        Int(layers @ 1..),
        Bool(is_both_ways),
        ref order @ ..,
    ] = given.args[..]
    else {
        return false;
    };
    let (&[cells, batch, outputs], &[_, _, width]) = (&hidden.shape()[..], &cell.shape()[..]) else {
        return false;
    };
    let inputs = match (&given.shape()[..], order) {
        (&[size, _, inputs], [Bool(true)]) | (&[_, size, inputs], [Bool(false)]) if size == batch => inputs,
        // A packed sequence.
        (&[_, inputs], []) => inputs,
        _ => return false,
    };
    let (ways, gates) = (1 + i64::from(is_both_ways), width.saturating_mul(4));
    let of_cell = |index: i64| {
        let inputs = if index < ways { inputs } else { outputs.saturating_mul(ways) };
        let biases = std::iter::repeat_n(vec![gates], 2 * usize::from(has_biases));
        let projection = (outputs != width).then(|| vec![outputs, width]);
        [vec![gates, inputs], vec![gates, outputs]].into_iter().chain(biases).chain(projection)
    };
    layers.checked_mul(ways) == Some(cells)
        && cell.shape() == [cells, batch, width]
        && weights.iter().map(Tensor::shape).eq((0..cells).flat_map(of_cell))
}
