//! Validates the arguments that libtorch would crash on. `checks.tsv` has the rules, each with an input that shows why.
//!
//! The rules run while the call holds its claims, so no other thread can change what they have seen.

use crate::access::Claimed;
use crate::libtorch::memory;
use crate::libtorch::tensor_impl::Fields;
use crate::{Arg, DType, Device, Element, Layout, Result, Tensor, Value, call, error};
use opforge_schema::Schema;
use smallvec::SmallVec;
use std::cell::Cell;

const TABLE: &str = include_str!("checks.tsv");

/// One rule: `name parameter parameter…`. A parameter that this overload lacks is left out.
pub struct Rule {
    name: &'static str,
    params: Vec<usize>,
}

pub fn of(schema: &Schema) -> Box<[Rule]> {
    let full_name = schema.full_name();
    let rows = TABLE.lines().filter_map(|row| row.split_once('\t'));
    let own = rows.filter(|(names, _)| {
        names
            .split(' ')
            .any(|name| [&schema.name, &full_name].iter().any(|own| name == own.trim_start_matches("aten::")))
    });
    let rules = own.flat_map(|(_, rest)| rest.split('\t').next().unwrap_or_default().split("; "));
    let index =
        |word: &str| schema.params.iter().position(|param| word.split('|').any(|name| name == param.name));
    // Later releases guard the other integer divisions themselves.
    let is_old = || crate::library().is_ok_and(|library| library.is_before(16));
    rules
        .filter(|rule| !rule.starts_with("old_quotient") || is_old())
        .filter_map(|rule| {
            let mut words = rule.split(' ');
            Some(Rule { name: words.next()?, params: words.filter_map(index).collect() })
        })
        .collect()
}

/// Checks a call's arguments, which the caller has claimed.
pub fn before(rules: &[Rule], schema: &Schema, args: &[Arg]) -> Result<()> {
    for rule in rules {
        let given: SmallVec<[Arg; 6]> = rule.params.iter().map(|&at| args[at]).collect();
        if let Some(requirement) = unmet(rule.name, &given) {
            let shown = rule
                .params
                .iter()
                .map(|&at| format!("`{}` is {}", schema.params[at].name, args[at].describe()));
            return Err(error!(Value, "{requirement}, but {}", Vec::from_iter(shown).join(", ")));
        }
    }
    Ok(())
}

/// libtorch builds a sparse tensor from any indices, and trusts them later.
pub fn after(rules: &[Rule], result: &Value) -> Result<()> {
    let (true, Value::Tensor(sparse)) = (rules.iter().any(|rule| rule.name == "valid_sparse"), result) else {
        return Ok(());
    };
    let (part, layout) = (|name| call!(name, sparse), sparse.layout());
    let [compressed, plain] = match layout {
        _ if sparse.device() == Device::Meta => return Ok(()),
        Layout::SparseCoo => {
            let is_coalesced = part("is_coalesced")?;
            return call!(
                "_validate_sparse_coo_tensor_args",
                part("_indices")?,
                part("_values")?,
                sparse.shape(),
                is_coalesced
            )
            .map(drop);
        }
        Layout::SparseCsr | Layout::SparseBsr => ["crow_indices", "col_indices"],
        _ => ["ccol_indices", "row_indices"],
    };
    call!(
        "_validate_sparse_compressed_tensor_args",
        part(compressed)?,
        part(plain)?,
        part("values")?,
        sparse.shape(),
        layout
    )
    .map(drop)
}

/// What the rule asks for, if the arguments break it.
fn unmet(rule: &str, args: &[Arg]) -> Option<&'static str> {
    if let ("quotient" | "old_quotient", [dividend, divisor, mode @ ..]) = (rule, args) {
        let rounds =
            matches!(mode, [Arg::Str("trunc")]) || rule == "old_quotient" && !matches!(mode, [Arg::None]);
        let traps = rounds
            && has(divisor, |value| value == -1)
            && has(dividend, |value| [i64::MIN, i32::MIN.into()].contains(&value));
        return traps.then_some("the least integer cannot be divided by -1");
    }
    let mut tensors = Vec::new();
    args.iter().for_each(|arg| arg.for_each_tensor(&mut |tensor| tensors.push(tensor)));
    let all = |test: &dyn Fn(&Tensor) -> bool| tensors.iter().all(|tensor| test(tensor));
    let numbers = || {
        args.iter()
            .flat_map(|arg| arg.items().map_or(vec![*arg], Iterator::collect))
            .filter_map(|each| each.scalar()?.to_f64())
    };
    let (first, number) = (tensors.first().copied(), numbers().next().unwrap_or_default() as i64);
    let shape = first.map_or(Vec::new(), Tensor::shape);
    let rest_count = |count: i64| tensors.iter().skip(1).all(|tensor| tensor.numel() == count);
    let (holds, requirement) = match rule {
        "valid_sparse" => (true, ""),
        "dense" => (
            all(&|t| t.storage().is_ok() && !t.dtype().is_quantized()),
            "tensors must be strided and not quantized",
        ),
        "unquantized" => (all(&|t| !t.dtype().is_quantized()), "tensors must not be quantized"),
        "floating" => (all(&|t| t.dtype().is_floating_point()), "tensors must be floating-point"),
        "finite" => (all(&is_finite), "every element must be finite"),
        "has_elements" => (all(&|t| t.numel() > 0), "tensors must not be empty"),
        "not_empty" => (
            args.iter()
                .all(|arg| !matches!(arg, Arg::Str("")) && arg.items().is_none_or(|items| items.len() > 0)),
            "it must not be empty",
        ),
        "positive" => (numbers().all(|each| each > 0.), "numbers must be positive"),
        "not_negative" => (numbers().all(|each| each >= 0.), "numbers must not be negative"),
        "statistics" => (number != 0 || tensors.len() == 2, "evaluation needs the running mean and variance"),
        "modest" => (numbers().all(|each| each.abs() < 2e9), "numbers must be within the range of an int32"),
        "modest_offset" => (numbers().all(|each| each.abs() < 1e15), "numbers must be below 10^15"),
        "whole_step" => (
            all(&|t| t.dtype().is_floating_point() || t.dtype().is_complex()) || number != 0,
            "an integer result needs a step of at least 1",
        ),
        "same_shape" => (all(&|t| t.shape() == shape), "the shapes must be equal"),
        "same_dtype" => (all(&|t| Some(t.dtype()) == first.map(Tensor::dtype)), "the dtypes must be equal"),
        "per_channel" => (
            shape.get(1).is_some_and(|&channels| rest_count(channels)),
            "there must be one value per channel",
        ),
        "per_slice" => {
            let size = shape.get(if number < 0 { number + shape.len() as i64 } else { number } as usize);
            (
                number == -1 || size.is_some_and(|&size| rest_count(size)),
                "there must be one value per slice along `dim`",
            )
        }
        "not_expanded" => {
            let dim = if number < 0 { number + shape.len() as i64 } else { number } as usize;
            let repeats = |t: &Tensor| t.layout() == Layout::Strided && t.strides().get(dim) == Some(&0);
            (
                shape.get(dim) <= Some(&1) || !first.is_some_and(repeats) || shape.contains(&0),
                "an expanded `dim` needs `contiguous` first",
            )
        }
        "per_row" => {
            let normalised = shape.len().checked_sub(numbers().count());
            (
                normalised.is_some_and(|rank| rest_count(shape[..rank].iter().product())),
                "there must be one value per normalised row",
            )
        }
        "per_loss" => {
            let losses = if number == 0 && shape.len() == 2 { shape[0] } else { 1 };
            (rest_count(losses), "there must be one gradient per loss")
        }
        "dims" => {
            let mut dims: Vec<_> = numbers().map(|dim| dim as i64).collect();
            dims.sort_unstable();
            let is_distinct = dims.array_windows().all(|[a, b]| a != b);
            (
                is_distinct && dims.iter().all(|dim| (0..shape.len() as i64).contains(dim)),
                "dimensions must be distinct, and from 0 up to the rank",
            )
        }
        "attention" => {
            let shapes: Vec<_> = tensors.iter().map(|t| t.shape()).collect();
            let fits = |[q, k, v]: &[Vec<i64>; 3]| {
                k == v
                    && q.len() == 4
                    && k.len() == 4
                    && q[0] == k[0]
                    && k[1] > 0
                    && q[1] % k[1] == 0
                    && q[1] > 0
            };
            (
                shapes.as_array().is_some_and(fits),
                "keys and values must have one shape, with the queries' batch and a divisor of their heads",
            )
        }
        "labels" => (
            tensors.get(1).is_some_and(|labels| {
                are_integers(labels, |label, _| {
                    (0..*shape.last().unwrap_or(&0)).contains(&label) || label == -1
                })
            }),
            "labels must be classes",
        ),
        "segment_lengths" | "segment_offsets" => (
            tensors.get(1).is_none_or(|bounds| segments_fit(&shape, bounds, rule == "segment_lengths")),
            "segments must lie within the data",
        ),
        "sorted_below" => (
            all(&|t| {
                t.dim() == 1
                    && are_integers(t, |value, before| (before.unwrap_or(0)..number).contains(&value))
            }),
            "indices must be one sorted list, from 0 up to `size`",
        ),
        "row_offsets" => {
            let count = tensors.get(1).map_or(0, |columns| columns.numel());
            let is_offset = |value, before: Option<i64>| {
                before.map_or(value == 0, |before| (before..=count).contains(&value))
            };
            (
                all(&|t| t.dim() == 1) && first.is_some_and(|t| t.numel() > 0 && are_integers(t, is_offset)),
                "the offsets must be one list that rises from 0 to the number of columns",
            )
        }
        _ => (false, "opforge has a rule for this op that it does not know"),
    };
    (!holds).then_some(requirement)
}

/// Tests each element in order, with the one before it. A device checks its own indices.
fn each_element<T: Element>(tensor: &Tensor, test: impl Fn(T, Option<T>) -> bool) -> bool {
    let claimed = Claimed::metadata(tensor);
    let fields = Fields::from(&claimed);
    let Some(span) = memory::span::<T>(fields) else { return fields.device() != Device::Cpu };
    let offset = |flat: i64| {
        let dims = fields.sizes().iter().zip(fields.strides()).rev();
        dims.fold((0, flat), |(offset, rest), (size, stride)| (offset + rest % size * stride, rest / size)).0
    };
    let mut values = (0..fields.numel())
        .map(|flat| span[if fields.is_contiguous() { flat } else { offset(flat) } as usize]);
    values.try_fold(None, |before, value| test(value, before).then_some(Some(value))).is_some()
}

fn are_integers(tensor: &Tensor, test: impl Fn(i64, Option<i64>) -> bool) -> bool {
    match tensor.dtype() {
        DType::Int64 => each_element(tensor, test),
        DType::Int32 => each_element(tensor, |value: i32, before| test(value.into(), before.map(i64::from))),
        _ => false,
    }
}

/// Each row of `bounds` cuts the data along that row's own dimension.
fn segments_fit(data: &[i64], bounds: &Tensor, are_lengths: bool) -> bool {
    let shape = bounds.shape();
    let Some((&row, &size)) = shape.last().zip(data.get(shape.len().wrapping_sub(1))) else { return false };
    let (seen, end) = (Cell::new(0), Cell::new(0i64));
    data.starts_with(&shape[..shape.len() - 1])
        && are_integers(bounds, |value, _| {
            let start = if seen.replace(seen.get() + 1) % row == 0 { 0 } else { end.get() };
            end.set(if are_lengths { start.saturating_add(value) } else { value });
            (start..=size).contains(&end.get())
        })
}

/// Whether a number, or an element of a CPU tensor, is an integer that passes the test.
fn has(arg: &Arg, test: impl Fn(i64) -> bool) -> bool {
    match *arg {
        Arg::Int(value) => test(value),
        Arg::Tensor(tensor) => match tensor.dtype() {
            DType::Int64 | DType::Int32 => !are_integers(tensor, |value, _| !test(value)),
            DType::Int16 => !each_element(tensor, |value: i16, _| !test(value.into())),
            DType::Int8 => !each_element(tensor, |value: i8, _| !test(value.into())),
            _ => false,
        },
        _ => false,
    }
}

fn is_finite(tensor: &Tensor) -> bool {
    fn of<T: Element>(tensor: &Tensor) -> bool {
        // A lazy conjugate is as finite as its memory, which is not read through it here.
        !Fields::from(&Claimed::metadata(tensor)).is_plain()
            || each_element(tensor, |value: T, _| value.into().to_complex().is_finite())
    }
    match tensor.dtype() {
        DType::Float32 => of::<f32>(tensor),
        DType::Float64 => of::<f64>(tensor),
        DType::Complex64 => of::<crate::Complex<f32>>(tensor),
        DType::Complex128 => of::<crate::Complex<f64>>(tensor),
        _ => true,
    }
}
