//! What `#[op]` expands to, and how it is checked against the live schema.

use super::overload::Overload;
use super::resolve::{self, Trust};
use super::route::Route;
use super::table;
use crate::value::Reply;
use crate::{Arg, Error, FromValue, Result, Value, ensure, error, library};
use once_cell::race::OnceBox;
use opforge_schema::{Param, Schema, Type};
use smallvec::SmallVec;
use std::panic::Location;

/// The constant data of one `#[op]`. It is mostly text, which costs nothing until it is used.
pub struct Declaration {
    /// The op's name with its namespace.
    pub name: &'static str,
    pub overload: Option<&'static str>,
    /// The parameters and results in schema syntax, in Rust's order and without defaults.
    pub signature: &'static str,
    /// The defaults of the trailing parameters.
    pub defaults: &'static [Arg<'static>],
    /// `name/arity` for each wrapper, shortest first.
    pub wrappers: &'static str,
    /// How many leading parameters are marked `#[out]`.
    pub outputs: usize,
    /// Whether the wrappers are `unsafe`.
    pub unchecked: bool,
    pub location: &'static Location<'static>,
    pub route: OnceBox<Route>,
}

/// A declaration, as `inventory` collects it.
pub struct Declared(pub &'static Declaration);

inventory::collect!(Declared);

pub fn all() -> impl Iterator<Item = &'static Declaration> {
    inventory::iter::<Declared>.into_iter().map(|declared| declared.0)
}

/// The optional arguments that a `_with` wrapper has been given, by position.
#[derive(Default)]
pub struct Settings(Vec<(usize, Value)>);

impl Settings {
    pub fn set(mut self, place: usize, arg: Arg) -> Settings {
        self.0.push((place, arg.to_value()));
        self
    }
}

impl Declaration {
    #[inline]
    pub fn call<R: FromValue>(&'static self, args: &[Arg]) -> Result<R> {
        Reply::receive(|other| self.call_untyped(args, other), R::from_value)
    }

    #[inline]
    pub fn call_with<R: FromValue>(&'static self, args: &[Arg], settings: &Settings) -> Result<R> {
        Reply::receive(|other| self.call_settings(args, settings, other), R::from_value)
    }

    fn call_untyped(&'static self, args: &[Arg], other: &mut Value) -> Result<Reply> {
        let trust = if self.unchecked { Trust::Unchecked } else { Trust::Checked };
        resolve::call_one(self.route()?, args, trust, other)
    }

    fn call_settings(&'static self, args: &[Arg], settings: &Settings, other: &mut Value) -> Result<Reply> {
        let mut all = SmallVec::<Arg, 16>::from(args);
        for (place, value) in &settings.0 {
            all.resize(all.len().max(place + 1), Arg::Default);
            all[*place] = value.as_arg();
        }
        self.call_untyped(&all, other)
    }

    #[inline]
    pub(super) fn route(&'static self) -> Result<&'static Route> {
        self.route.get_or_try_init(|| self.bind().map(Box::new))
    }

    pub(super) fn wrapper_names(&self) -> impl Iterator<Item = (&'static str, usize)> + use<> {
        self.wrappers.split(' ').filter_map(|wrapper| {
            let (name, arity) = wrapper.split_once('/')?;
            Some((name, arity.parse().ok()?))
        })
    }

    pub(super) fn arity_of(&self, wrapper: &str) -> Option<usize> {
        self.wrapper_names().find(|(name, _)| *name == wrapper).map(|(_, arity)| arity)
    }

    pub(super) fn declared_schema(&self) -> Result<Schema> {
        format!("{}{}", self.name, self.signature).parse().map_err(|error| error!(Declaration, "{error}"))
    }

    /// Finds the one live overload that the declaration describes.
    #[cold]
    fn bind(&self) -> Result<Route> {
        let (declared, candidates) = (self.declared_schema()?, self.candidates()?);
        let version = || library().map_or("", |library| library.version());
        let name = table::join(self.name, self.overload.unwrap_or_default());
        ensure!(
            !candidates.is_empty(),
            UnknownOp,
            "libtorch {} has no op {name}, which {} declares",
            version(),
            self.location
        );
        let fits: Vec<_> =
            candidates.iter().map(|overload| (self.fit(&declared, overload.schema()), *overload)).collect();
        let Some(best) = fits.iter().filter_map(|(fit, _)| fit.as_ref().ok()).min() else {
            let reasons = fits
                .iter()
                .map(|(fit, live)| format!("\n  {}\n    {}", live.schema(), fit.clone().unwrap_err()));
            return Err(self.error(format_args!(
                "disagrees with libtorch {}:{}",
                version(),
                reasons.collect::<String>()
            )));
        };
        let tied: Vec<_> =
            fits.iter().filter(|(fit, _)| fit.as_ref() == Ok(best)).map(|(_, live)| *live).collect();
        if tied.len() > 1 && !tied[0].schema().overload.is_empty() {
            let names: Vec<_> = tied.iter().map(|live| live.schema().overload.as_str()).collect();
            return Err(self
                .error(format_args!("fits the overloads {}: choose with `overload`", names.join(" and "))));
        }
        if let Some(hazard) = tied[0].hazard().filter(|_| !self.unchecked) {
            return Err(self.error(format_args!("must be an `unsafe fn`: {hazard}")));
        }
        Ok(Route::declared(tied[0], declared.params.len() - self.defaults.len(), self.defaults))
    }

    fn candidates(&self) -> Result<Vec<&'static Overload>> {
        if let Some(overload) = self.overload {
            return Ok(Vec::from_iter(table::overload(self.name, overload)?));
        }
        let overloads = table::overloads(self.name)?;
        match self.name.strip_suffix("_out") {
            Some(base) if overloads.is_empty() => table::overloads(base),
            _ => Ok(overloads),
        }
    }

    /// How far a live schema is from the declared one, or why it cannot serve.
    ///
    /// Either side may have more trailing defaults than the other, so that one binary spans releases.
    pub(super) fn fit(&self, declared: &Schema, live: &Schema) -> std::result::Result<usize, String> {
        // An out form overwrites its first argument, so types alone must not select one.
        let asks_for_out = self.overload.is_some() || self.outputs > 0 || self.name.ends_with("_out");
        if live.output_count() > 0 && !asks_for_out && !self.wrappers.contains("_out_") {
            return Err("it is an out form, which needs `overload` or a function named `…_out`".into());
        }
        let (ours, theirs) = (&declared.params, live.outputs_first().collect::<Vec<_>>());
        if let Some(extra) = ours[..ours.len() - self.defaults.len()].get(theirs.len()) {
            return Err(format!("it has no parameter for `{}`", extra.name));
        }
        if let Some(missing) = theirs.iter().skip(ours.len()).find(|param| param.default.is_none()) {
            return Err(format!("`{}` is not declared, and has no default", missing.name));
        }
        let mut distance = 2 * ours.len().abs_diff(theirs.len());
        for (ours, theirs) in ours.iter().zip(theirs) {
            let differs = || format!("`{}` is {}, but is declared as {}", theirs.name, theirs.ty, ours.ty);
            distance += narrowing(&ours.ty, &theirs.ty.concrete()).ok_or_else(differs)?;
        }
        let returns = |(ours, theirs): (&Param, &Param)| can_hold(&ours.ty, &theirs.ty.concrete());
        if declared.results.len() != live.results.len()
            || !declared.results.iter().zip(&live.results).all(returns)
        {
            let types: Vec<_> = declared.results.iter().map(|result| result.ty.to_string()).collect();
            return Err(format!("its results are declared as ({})", types.join(", ")));
        }
        Ok(distance)
    }

    pub(super) fn error(&self, problem: std::fmt::Arguments) -> Error {
        error!(Declaration, "the declaration of {} in {} {problem}", self.name, self.location)
    }
}

/// 0 for the same type, and 1 where the declaration takes less than the op would.
fn narrowing(declared: &Type, live: &Type) -> Option<usize> {
    match (declared, live) {
        _ if declared == live => Some(0),
        (_, Type::Optional(inner)) => narrowing(declared.required(), inner).map(|_| 1),
        (Type::List(item, None), Type::List(live, _)) => narrowing(item, live).map(|_| 1),
        _ => None,
    }
}

/// A schema does not say which tensors may be undefined, so any result may be declared optional.
fn can_hold(declared: &Type, live: &Type) -> bool {
    match (declared, live) {
        (Type::Optional(inner), _) => can_hold(inner, live.required()),
        (Type::List(item, _), Type::List(live, _)) => can_hold(item, live),
        _ => declared == live,
    }
}
