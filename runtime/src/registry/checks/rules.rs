//! The words of `checks.tsv`.

use super::Rule::{self, After, Replace, Require};
use super::elements::{
    are_bags, are_integers, are_row_offsets, is_finite, is_safe_to_divide, labels_are_classes, segments_fit,
};
use super::shapes::{
    are_dims, is_attention, is_expanded, is_half_spectrum, is_in_reach, is_lstm, is_restridable,
    is_same_batch, is_within_scales,
};
use super::sparse;
use crate::{Arg, DType, aten};

const QUOTIENT: &str = "the least integer cannot be divided by -1";
const SEGMENTS: &str = "segments must lie within the data";

pub fn named(word: &str) -> Option<Rule> {
    Some(match word {
        "copied" => Replace(|given| given.tensors.first().map(|first| aten::clone_t(first)).transpose()),
        "copied_if" => Replace(|given| {
            given
                .tensors
                .first()
                .filter(|_| given.number() != 0)
                .map(|first| aten::clone_t(first))
                .transpose()
        }),
        "aliased" => Replace(|given| given.tensors.first().map(|first| aten::alias_t(first)).transpose()),
        "unexpanded" => {
            Replace(|given| is_expanded(given).then(|| aten::clone_t(given.tensors[0])).transpose())
        }
        "valid_sparse" => After(sparse::validate),
        "read_only" => After(sparse::freeze),

        "dense" => Require("tensors must be strided and not quantized", |given| {
            given.all(|each| each.storage().is_ok() && !each.dtype().is_quantized())
        }),
        "unquantized" => {
            Require("tensors must not be quantized", |given| given.all(|each| !each.dtype().is_quantized()))
        }
        "floating" => Require("tensors must be floating-point", |given| {
            given.all(|each| each.dtype().is_floating_point())
        }),
        "quantizable" => Require(
            "a quantized tensor takes float32 values",
            |given| !matches!(given.tensors[..], [target, values] if target.dtype().is_quantized() && values.dtype() != DType::Float32),
        ),
        "contiguous" => Require("it must be contiguous", |given| given.all(|each| each.is_contiguous())),
        "same_dtype" => Require("the dtypes must be equal", |given| {
            given.all(|each| each.dtype() == given.tensors[0].dtype())
        }),

        "positive" => Require("numbers must be positive", |given| given.numbers().all(|each| each > 0.)),
        "not_negative" => {
            Require("numbers must not be negative", |given| given.numbers().all(|each| each >= 0.))
        }
        "modest" => Require("numbers must be within the range of an int32", |given| {
            given.numbers().all(|each| each.abs() < 2e9)
        }),
        "reach" => Require("the view must end within the range of an int64", is_in_reach),
        "whole_step" => {
            Require("an integer result needs a step of at least 1, and bounds below 4e18", |given| {
                given.number() != 0 && given.numbers().all(|each| each.abs() < 4e18)
                    || given.dtype().is_none_or(|dtype| dtype.is_floating_point() || dtype.is_complex())
            })
        }
        "int64_step" => {
            Require("an int64 result needs a step of at least 1 on this release of torch", |given| {
                given.dtype() != Some(DType::Int64)
                    || given.numbers().all(|step| step == 0. || step.abs() >= 1.)
            })
        }
        "below" => {
            Require("it must be from 0 up to #", |given| (0..given.count as i64).contains(&given.number()))
        }
        "length" => {
            Require("lists must have # items", |given| given.list_lengths().all(|each| each == given.count))
        }
        "same_length" => Require("the lists must have one length", |given| {
            given.list_lengths().min() == given.list_lengths().max()
        }),
        "not_empty" => Require("it must not be empty", |given| {
            let is_empty =
                |arg: &Arg| matches!(arg, Arg::Str("")) || arg.items().is_some_and(|all| all.len() == 0);
            !given.args.iter().any(is_empty)
        }),
        "statistics" => Require("evaluation needs the running mean and variance", |given| {
            given.number() != 0 || given.tensors.len() == 2
        }),

        "has_elements" => Require("tensors must not be empty", |given| given.all(|each| each.numel() > 0)),
        "same_shape" => {
            Require("the shapes must be equal", |given| given.all(|each| each.shape() == given.shape()))
        }
        "rank" => {
            Require("tensors must have # dimensions", |given| given.all(|each| each.dim() == given.count))
        }
        "least_rank" => Require("tensors must have at least # dimensions", |given| {
            given.all(|each| each.dim() >= given.count)
        }),
        "same_batch" => {
            Require("the shapes must be equal but for their last # sizes, which must not be 0", is_same_batch)
        }
        "sampled" => {
            Require("the gradient must have the input's batch and channels, and the grid's sizes", |given| {
                let [gradient, input, grid] = given.tensors[..] else { return false };
                let (input, grid) = (input.shape(), grid.shape());
                let sizes = grid.iter().take(grid.len().saturating_sub(1)).skip(1);
                gradient.shape().iter().eq(input.iter().take(2).chain(sizes))
            })
        }
        "pivots" => Require("there must be one pivot per element of each diagonal", |given| {
            let shape = given.shape();
            let [batch @ .., rows, columns] = &shape[..] else { return true };
            given.number() == 0 || given.tensors[1].shape() == [batch, &[*rows.min(columns)]].concat()
        }),
        "has_heads" => Require("grouped attention needs at least one head", |given| {
            given.number() == 0 || given.all(|each| each.size(-3).ok() != Some(0))
        }),
        "groups" => Require("the groups must divide the channels", |given| {
            let groups = given.number();
            matches!(given.shape()[..], [_, channels, _, ..] if groups > 0 && channels >= groups && channels % groups == 0)
        }),
        "per_channel" => Require("there must be one value per channel", |given| {
            given.others_count(given.shape().get(1).copied())
        }),
        "per_slice" => Require("there must be one value per slice along `dim`", |given| {
            given.number() == -1 || given.others_count(given.shape().get(given.dim()).copied())
        }),
        "per_row" => Require("there must be one value per normalised row", |given| {
            let shape = given.shape();
            let rank = shape.len().checked_sub(given.numbers().count());
            given.others_count(rank.map(|rank| shape[..rank].iter().product()))
        }),
        "per_loss" => Require("there must be one gradient per loss", |given| match given.shape()[..] {
            [batch, _] if given.number() == 0 => given.others_count(Some(batch)),
            _ => given.others_count(Some(1)),
        }),
        // Only another thread could expand it again, after `unexpanded`.
        "not_expanded" => Require("an expanded `dim` needs `contiguous` first", |given| !is_expanded(given)),
        "dims" => Require("dimensions must be distinct, and from 0 up to the rank", are_dims),
        "half_spectrum" => {
            Require("the last of `dim` must have a size of `last_dim_size / 2 + 1`", is_half_spectrum)
        }
        "scaled" => Require("the output must be no larger than the scaled input", is_within_scales),
        "lstm" => {
            Require("the states and the weights must have the shapes that `nn.LSTM` gives them", is_lstm)
        }
        "same_keys" => Require("there must be as many keys as values", |given| {
            given.all(|each| each.size(-2).ok() == given.tensors[0].size(-2).ok())
        }),
        "sparse_rows" => Require(
            "beside a sparse matrix, `out` must have one element per row",
            |given| matches!(given.tensors[..], [matrix, out] if matrix.storage().is_ok() || given.shape().get(..1) == Some(&out.shape())),
        ),
        "restridable" => {
            Require("a memory format needs a strided tensor that is not expanded", is_restridable)
        }
        "attention" => Require(
            "keys and values must have one shape, with the queries' batch and a divisor of their heads",
            is_attention,
        ),

        "finite" => Require("every element must be finite", |given| given.all(is_finite)),
        "labels" => Require("labels must be integers, each a class", |given| match given.args[..] {
            [Arg::Tensor(scores), Arg::Tensor(labels), lengths] => {
                labels_are_classes(scores, labels, lengths)
            }
            _ => false,
        }),
        "classes" => Require("each target must be a class, or the ignored one", |given| {
            let (classes, ignored) =
                (given.shape().into_iter().take(2).next_back().unwrap_or(0), given.args.last());
            let is_valid = |target, _| {
                (0..classes).contains(&target) || matches!(ignored, Some(&Arg::Int(it)) if it == target)
            };
            given.tensors.get(1).is_some_and(|targets| are_integers(targets, is_valid))
        }),
        "in_plane" => Require("each index must lie within an image of the input", |given| {
            let pixels = given.shape().iter().rev().take(2).product();
            given
                .tensors
                .get(1)
                .is_some_and(|indices| are_integers(indices, |index, _| (-1..pixels).contains(&index)))
        }),
        "bags" => Require("the offsets must be one list that rises within one list of indices", are_bags),
        "not_least" => Require("the least integer has no multiple that fits", |given| {
            given.args.iter().all(|&arg| is_safe_to_divide(arg, Arg::Int(-1)))
        }),
        "segment_lengths" => Require(SEGMENTS, |given| {
            given.tensors.get(1).is_none_or(|lengths| segments_fit(&given.shape(), lengths, true))
        }),
        "segment_offsets" => Require(SEGMENTS, |given| {
            given.tensors.get(1).is_none_or(|offsets| segments_fit(&given.shape(), offsets, false))
        }),
        "sorted_below" => Require("indices must be one sorted list, from 0 up to `size`", |given| {
            let size = given.number();
            let is_next = |index, before: Option<i64>| (before.unwrap_or(0)..size).contains(&index);
            given.all(|each| each.dim() == 1 && are_integers(each, is_next))
        }),
        "row_offsets" => Require(
            "the offsets must be one list that rises from 0 to the number of columns",
            are_row_offsets,
        ),
        "truncated_quotient" => Require(QUOTIENT, |given| match given.args[..] {
            [dividend, divisor, Arg::Str("trunc")] => is_safe_to_divide(dividend, divisor),
            _ => true,
        }),
        "floored_quotient" => Require(QUOTIENT, |given| match given.args[..] {
            [dividend, divisor] | [dividend, divisor, Arg::Str("floor")] => {
                is_safe_to_divide(dividend, divisor)
            }
            _ => true,
        }),
        _ => return None,
    })
}
