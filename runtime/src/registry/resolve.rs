//! Picks the overload that accepts the arguments, and runs it.
//!
//! First the routes are tried in order, under Python's rules. If none fits, the rules are relaxed (see
//! [`Conversion`]) and the route that needs the fewest liberties wins.

use super::convert::{self, Conversion};
use super::route::{Bound, Route};
use super::{Keywords, mismatch};
use crate::value::Reply;
use crate::{Arg, Result, Value};
use smallvec::SmallVec;

/// Whether the caller has vouched for the arguments in an `unsafe` block.
#[derive(Clone, Copy, PartialEq)]
pub enum Trust {
    Checked,
    Unchecked,
}

/// Replacements for the arguments that did not have their parameter's type, by index.
pub type Converted = SmallVec<(usize, Value), 2>;

#[inline(always)]
pub fn call_one(route: &Route, args: &[Arg], trust: Trust, other: &mut Value) -> Result<Reply> {
    if route.takes_as_given(args) {
        return route.run_as_given(args, trust, other);
    }
    search(std::slice::from_ref(route), args, &[], trust, other)
}

pub fn call(
    routes: &[Route],
    args: &[Arg],
    keywords: Keywords,
    trust: Trust,
    other: &mut Value,
) -> Result<Reply> {
    if keywords.is_empty() {
        for route in routes.iter().filter(|route| args.len() <= route.most_in_python) {
            if route.takes_as_given(args) {
                return route.run_as_given(args, trust, other);
            } else if route.might_take(args, keywords) {
                break;
            }
        }
    }
    search(routes, args, keywords, trust, other)
}

#[inline(never)]
fn search(
    routes: &[Route],
    args: &[Arg],
    keywords: Keywords,
    trust: Trust,
    other: &mut Value,
) -> Result<Reply> {
    let mut bound = Bound::new();
    for as_python in [true, false] {
        for route in routes.iter().filter(|route| (args.len() <= route.most_in_python) == as_python) {
            if !route.might_take(args, keywords) || route.bind(args, keywords, &mut bound).is_err() {
                continue;
            }
            if bound.iter().zip(&route.overload.exact).all(|(arg, exact)| exact.has(arg)) {
                return route.run(&bound, trust, other);
            }
            if let Ok(converted) = convert_all(route, &bound, &mut Conversion::strict()) {
                return run_converted(route, &bound, &converted, trust, other);
            }
        }
    }
    search_leniently(routes, args, keywords, trust, other)
}

#[inline(never)]
fn search_leniently(
    routes: &[Route],
    args: &[Arg],
    keywords: Keywords,
    trust: Trust,
    other: &mut Value,
) -> Result<Reply> {
    if args.iter().any(|arg| matches!(arg, Arg::Options(_))) {
        let spread = args.iter().flat_map(|arg| match arg {
            Arg::Options(options) => options.args().to_vec(),
            other => vec![*other],
        });
        return search(routes, &spread.collect::<Vec<_>>(), keywords, trust, other);
    }
    let fitting = routes.iter().filter_map(|route| {
        let mut bound = Bound::new();
        route.bind(args, keywords, &mut bound).ok()?;
        let mut conversion = Conversion::for_call(route.overload.schema(), &bound);
        let converted = convert_all(route, &bound, &mut conversion).ok()?;
        Some((conversion.liberties, route, bound.to_vec(), converted))
    });
    match fitting.min_by_key(|(liberties, ..)| *liberties) {
        Some((_, route, bound, converted)) => run_converted(route, &bound, &converted, trust, other),
        None => Err(mismatch::explain(routes, args, keywords)),
    }
}

/// The error has the index of the argument that does not convert.
pub fn convert_all(
    route: &Route,
    bound: &[Arg],
    conversion: &mut Conversion,
) -> Result<Converted, (usize, convert::Refusal)> {
    let params = route.overload.schema().params.iter().zip(&route.overload.exact);
    let inexact = bound.iter().zip(params).enumerate().filter(|(_, (arg, (_, exact)))| !exact.has(arg));
    inexact
        .map(|(index, (arg, (param, _)))| {
            conversion.is_written = param.written;
            conversion.apply(*arg, &param.ty).map(|value| (index, value)).map_err(|refusal| (index, refusal))
        })
        .collect()
}

fn run_converted(
    route: &Route,
    bound: &[Arg],
    converted: &Converted,
    trust: Trust,
    other: &mut Value,
) -> Result<Reply> {
    let mut args = Bound::new();
    args.extend_from_slice_copy(bound);
    converted.iter().for_each(|(index, value)| args[*index] = value.as_arg());
    route.run(&args, trust, other)
}
