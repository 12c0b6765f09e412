//! The dispatch table: from a name and arguments to a kernel. Nothing here knows C++.
//!
//! A name resolves to [`route`]s, each a way to call one [`overload`]. [`resolve`] picks the route that accepts
//! the arguments. Typed wrappers are the same path with one route, which their [`declaration`] keeps.

pub(crate) mod cache;
mod checks;
pub(crate) mod closures;
mod convert;
#[allow(missing_docs, reason = "only the macros use it")]
pub(crate) mod declaration;
mod effects;
pub(crate) mod gradient;
mod hazards;
#[allow(missing_docs, reason = "only the macros use it")]
pub(crate) mod kernel;
mod kernels;
mod mismatch;
mod names;
mod overload;
mod resolve;
mod route;
pub(crate) mod spellings;
pub(crate) mod table;

pub use names::{all_names, list};
pub use overload::{Origin, Overload};

use crate::value::Reply;
use crate::{Arg, Result, Value};
use resolve::Trust;
use route::Route;
use smallvec::SmallVec;

/// Keyword arguments.
pub type Keywords<'a> = &'a [(&'a str, Arg<'a>)];

/// What a name stands for: one overload or several. Look it up once with [`find`], and call it many times.
#[derive(Clone, Copy)]
pub struct Op(&'static Named);

struct Named {
    spelling: String,
    routes: Box<[Route]>,
}

/// Looks an op up by any of its spellings: `add`, `aten::add`, `add.Tensor`, `torch.ops.aten.add.Tensor`, `add_tts`.
pub fn find(name: &str) -> Result<Op> {
    cache::get(name).map_or_else(|| cache::insert(name, names::resolve), Ok).map(Op)
}

/// Calls an op by name. [`call!`](crate::call!) is the same for Rust expressions.
pub fn call(name: &str, args: &[Value]) -> Result<Value> {
    find(name)?.call(args)
}

/// Calls an op by name, with borrowed arguments and keywords.
#[inline]
pub fn call_with(name: &str, args: &[Arg], keywords: Keywords) -> Result<Value> {
    find(name)?.call_with(args, keywords)
}

/// As [`call_with`], and also calls the ops that do not validate their input.
///
/// # Safety
/// The arguments must meet the op's unchecked requirements, which [`Overload::hazard`] names.
#[allow(unsafe_code, reason = "the caller vouches for the arguments")]
pub unsafe fn call_unchecked(name: &str, args: &[Arg], keywords: Keywords) -> Result<Value> {
    let routes = &find(name)?.0.routes;
    Reply::receive(|other| resolve::call(routes, args, keywords, Trust::Unchecked, other), Ok)
}

impl Op {
    /// The name that it was found by.
    pub fn name(&self) -> &'static str {
        &self.0.spelling
    }

    /// The overloads, in the order that calls try them.
    pub fn overloads(&self) -> impl ExactSizeIterator<Item = &'static Overload> + use<> {
        self.0.routes.iter().map(|route| route.overload)
    }

    /// Calls the overload that accepts the arguments.
    pub fn call(&self, args: &[Value]) -> Result<Value> {
        let mut borrowed = SmallVec::<Arg, 16>::new();
        borrowed.extend(args.iter().map(Value::as_arg));
        self.call_with(&borrowed, &[])
    }

    /// As [`call`](Op::call), with borrowed arguments and keywords.
    #[inline]
    pub fn call_with(&self, args: &[Arg], keywords: Keywords) -> Result<Value> {
        Reply::receive(|other| resolve::call(&self.0.routes, args, keywords, Trust::Checked, other), Ok)
    }
}

impl std::fmt::Debug for Op {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Op({})", self.name())
    }
}
