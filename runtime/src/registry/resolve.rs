//! Picks the overload that accepts the arguments, and runs it.
//!
//! First the routes are tried in order, under Python's rules. If none fits, the rules are relaxed (see
//! [`Conversion`]) and the route that needs the fewest liberties wins.

use super::convert::{self, Conversion};
use super::route::{Bound, Route};
use super::{Keywords, mismatch};
use crate::{Arg, Result, Value};
use smallvec::SmallVec;

/// Whether the caller has vouched for the arguments in an `unsafe` block.
#[derive(Clone, Copy, PartialEq)]
pub enum Trust {
    Checked,
    Unchecked,
}

/// Replacements for the arguments that did not have their parameter's type, by index.
pub type Converted = SmallVec<[(usize, Value); 2]>;

#[inline(always)]
pub fn call_one(route: &Route, args: &[Arg], trust: Trust) -> Result<Value> {
    if route.takes_as_given(args) {
        if route.is_complete(args) {
            return route.run(args, trust);
        }
        let mut bound = Bound::new();
        if route.bind(args, &[], &mut bound).is_ok() {
            return route.run(&bound, trust);
        }
    }
    search(std::slice::from_ref(route), args, &[], trust)
}

pub fn call(routes: &[Route], args: &[Arg], keywords: Keywords, trust: Trust) -> Result<Value> {
    match routes.first() {
        Some(first)
            if keywords.is_empty() && args.len() <= first.most_in_python && first.takes_as_given(args) =>
        {
            call_one(first, args, trust)
        }
        _ => search(routes, args, keywords, trust),
    }
}

#[inline(never)]
fn search(routes: &[Route], args: &[Arg], keywords: Keywords, trust: Trust) -> Result<Value> {
    let mut bound = Bound::new();
    for as_python in [true, false] {
        for route in routes.iter().filter(|route| (args.len() <= route.most_in_python) == as_python) {
            if route.bind(args, keywords, &mut bound).is_err() {
                continue;
            }
            let overload = route.overload;
            let Some(first) = bound.iter().zip(&overload.exact).position(|(arg, exact)| !exact.has(arg))
            else {
                return route.run(&bound, trust);
            };
            if convert::may_convert(&bound[first], &overload.schema().params[first].ty)
                && let Ok(converted) = convert_all(route, &bound, &mut Conversion::strict())
            {
                return run_converted(route, &bound, &converted, trust);
            }
        }
    }
    search_leniently(routes, args, keywords, trust)
}

#[inline(never)]
fn search_leniently(routes: &[Route], args: &[Arg], keywords: Keywords, trust: Trust) -> Result<Value> {
    if args.iter().any(|arg| matches!(arg, Arg::Options(_))) {
        let spread = args.iter().flat_map(|arg| match arg {
            Arg::Options(options) => options.args().to_vec(),
            other => vec![*other],
        });
        return search(routes, &spread.collect::<Vec<_>>(), keywords, trust);
    }
    let fitting = routes.iter().filter_map(|route| {
        let mut bound = Bound::new();
        route.bind(args, keywords, &mut bound).ok()?;
        let mut conversion = Conversion::for_call(route.overload.schema(), &bound);
        let converted = convert_all(route, &bound, &mut conversion).ok()?;
        Some((conversion.liberties, route, bound.to_vec(), converted))
    });
    match fitting.min_by_key(|(liberties, ..)| *liberties) {
        Some((_, route, bound, converted)) => run_converted(route, &bound, &converted, trust),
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

fn run_converted(route: &Route, bound: &[Arg], converted: &Converted, trust: Trust) -> Result<Value> {
    let mut args = Bound::new();
    args.extend_from_slice(bound);
    converted.iter().for_each(|(index, value)| args[*index] = value.as_arg());
    route.run(&args, trust)
}
