//! One entry of the table: a schema, and the kernel behind it.

use super::checks::Checks;
use super::convert::{self, Conversion};
use super::declaration;
use super::effects::Effects;
use super::hazards;
use super::kernel::Kernel;
use super::kernels::{self, Kernels};
use super::resolve::Trust;
use crate::libtorch::dispatcher::LiveOp;
use crate::libtorch::{BoxedOp, Plan};
use crate::value::{Kinds, Reply};
use crate::{Arg, Error, Result, Value, ensure, error};
use once_cell::sync::OnceCell;
use opforge_schema::{Literal, Param, Schema};
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::fmt;
use std::panic::Location;

/// One overload of an op.
pub struct Overload {
    schema: Schema,
    /// For each parameter, what it takes as it is.
    pub(super) exact: Box<[Kinds]>,
    /// For each parameter, its default, or `Arg::Default` if it has none.
    pub(super) defaults: Box<[Arg<'static>]>,
    effects: Effects,
    checks: Checks,
    hazard: Option<&'static str>,
    /// Rust kernels, which come before the implementation.
    pub(super) kernels: Kernels,
    implementation: Implementation,
}

enum Implementation {
    Symbol(LiveOp, Plan),
    /// Looking the operator up makes libtorch index them all, so it waits for the first call.
    Boxed(LiveOp, OnceCell<BoxedOp>),
    /// The op has Rust kernels only.
    Rust,
}

/// Where an overload's kernel comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Origin {
    /// A C++ symbol of libtorch, called directly.
    Symbol(&'static str),
    /// libtorch's dispatcher, through its boxed call.
    Boxed,
    /// A Rust function.
    Rust(&'static Location<'static>),
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Origin::Symbol(symbol) => write!(f, "libtorch, symbol {symbol}"),
            Origin::Boxed => f.write_str("libtorch, boxed call"),
            Origin::Rust(location) => write!(f, "Rust, {location}"),
        }
    }
}

impl Overload {
    pub(super) fn from_libtorch(live: LiveOp) -> Result<Overload> {
        let schema = live.schema()?;
        let implementation = match Plan::new(&schema) {
            Some(plan) => Implementation::Symbol(live, plan),
            None => Implementation::Boxed(live, OnceCell::new()),
        };
        Ok(Overload::new(hazards::of(&schema), schema, implementation))
    }

    /// A plugin's own op, called from inside the plugin. Its kernels claim tensors as they use them.
    pub(super) fn from_export(live: LiveOp) -> Result<Overload> {
        let overload = Overload::new(None, live.schema()?, Implementation::Boxed(live, OnceCell::new()));
        Ok(Overload { effects: Effects::none(), ..overload })
    }

    pub(super) fn from_closure(schema: Schema) -> Overload {
        Overload::new(None, schema, Implementation::Rust)
    }

    /// From the kernels of one op, which must all declare the same signature.
    pub(crate) fn from_kernels(kernels: &[&'static Kernel]) -> Result<Overload> {
        let kernel = kernels.first().ok_or_else(|| error!(UnknownOp, "the op has no kernel"))?;
        let hazard =
            kernels.iter().any(|each| each.declaration.unchecked).then_some("its kernel is an `unsafe fn`");
        let mut overload = Overload::new(hazard, kernel.schema()?, Implementation::Rust);
        overload.add_kernels(kernels)?;
        for other in kernels {
            let (schema, theirs) = (&overload.schema, other.schema()?);
            let (here, there) = (kernel.declaration.location, other.declaration.location);
            ensure!(
                theirs == *schema,
                Clash,
                "two kernels disagree: {schema} in {here}, and {theirs} in {there}"
            );
        }
        // The schema's text cannot hold every constant, so they are taken as declared.
        let declared = kernel.declaration.defaults;
        let inputs = overload.defaults.len() - kernel.declaration.outputs;
        let defaults = overload.defaults[..inputs].iter_mut().rev().zip(declared.iter().rev());
        defaults.filter(|(_, given)| !matches!(given, Arg::Default)).for_each(|(slot, given)| *slot = *given);
        Ok(overload)
    }

    fn new(hazard: Option<&'static str>, schema: Schema, implementation: Implementation) -> Overload {
        let exact = schema.params.iter().map(|param| convert::exact_kinds(&param.ty)).collect();
        let defaults = schema.params.iter().map(|param| default_of(param).unwrap_or(Arg::Default)).collect();
        Overload {
            exact,
            defaults,
            effects: Effects::of(&schema),
            checks: Checks::of(&schema),
            hazard,
            kernels: Kernels::default(),
            implementation,
            schema,
        }
    }

    pub(super) fn add_kernels(&self, kernels: &[&'static Kernel]) -> Result<()> {
        self.kernels.add(&self.schema.full_name(), kernels)
    }

    /// An override that does not fit is an error, unless its priority is negative: that marks a mere speed-up.
    pub(super) fn add_declared_overrides(&self, overrides: Vec<&'static Kernel>) -> Result<()> {
        let mut fitting = Vec::new();
        for kernel in overrides {
            let (declaration, declared) = (kernel.declaration, kernel.declaration.declared_schema()?);
            let is_whole = declared.params.len() == self.schema.params.len()
                && declaration.outputs == self.schema.output_count();
            match declaration.fit(&declared, &self.schema) {
                Ok(0) if is_whole && (self.hazard.is_some() || !declaration.unchecked) => {
                    fitting.push(kernel)
                }
                _ if kernel.priority < Some(0) => {}
                fit => {
                    let reason = fit
                        .err()
                        .unwrap_or_else(|| "an override is safe, and takes every parameter as it is".into());
                    return Err(declaration.error(format_args!("cannot override {}: {reason}", self.schema)));
                }
            }
        }
        self.add_kernels(&fitting)
    }

    /// The schema: libtorch's live one, or the one that a Rust kernel's signature spells.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// Where the kernel comes from.
    pub fn origin(&'static self) -> Origin {
        match &self.implementation {
            Implementation::Symbol(_, plan) => Origin::Symbol(plan.symbol()),
            Implementation::Boxed(..) => Origin::Boxed,
            Implementation::Rust => Origin::Rust(self.locations(false).next().unwrap_or(Location::caller())),
        }
    }

    /// Where its overrides are, in the order that calls try them.
    pub fn overrides(&self) -> Vec<&'static Location<'static>> {
        let mut locations: Vec<_> = self.locations(true).collect();
        locations.dedup();
        locations
    }

    fn locations(&self, of_overrides: bool) -> impl Iterator<Item = &'static Location<'static>> {
        let kernels =
            self.kernels.current().iter().filter(move |kernel| kernel.priority.is_some() == of_overrides);
        kernels.map(|kernel| kernel.declaration.location)
    }

    /// Why calling it is `unsafe`, if it is.
    pub fn hazard(&self) -> Option<&'static str> {
        self.hazard
    }

    /// The names of its typed wrappers, shortest first.
    pub fn wrappers(&self) -> Vec<&'static str> {
        let named = declaration::all().filter(|each| each.name.starts_with(&self.schema.name));
        let ours = named.filter(|each| each.route().is_ok_and(|route| std::ptr::eq(route.overload, self)));
        let mut wrappers: Vec<_> =
            ours.flat_map(|each| each.wrapper_names()).map(|(name, n)| (n, name)).collect();
        wrappers.sort();
        wrappers.dedup();
        wrappers.into_iter().map(|(_, name)| name).collect()
    }

    pub(super) fn live(&self) -> Option<LiveOp> {
        match self.implementation {
            Implementation::Symbol(live, _) | Implementation::Boxed(live, _) => Some(live),
            Implementation::Rust => None,
        }
    }

    pub(crate) fn call_exact(&'static self, args: &[Arg]) -> Result<Value> {
        Reply::receive(|other| self.run(args, Trust::Checked, other), Ok)
    }

    /// Runs the kernel on one argument per parameter, each of the parameter's type.
    #[inline(always)]
    pub(super) fn run(&'static self, args: &[Arg], trust: Trust, other: &mut Value) -> Result<Reply> {
        if let (Some(hazard), Trust::Checked) = (self.hazard, trust) {
            return Err(self.refuse(hazard));
        }
        let reply = match self.kernels.current() {
            [] => self.run_beneath(args, other),
            kernels => kernels::run(kernels, self, args, other),
        };
        reply.map_err(|error| error.in_op(&self.schema))
    }

    #[cold]
    fn refuse(&self, hazard: &str) -> Error {
        error!(Unsafe, "it needs `call_unchecked!` in an unsafe block: {hazard}").in_op(&self.schema)
    }

    /// Runs what lies beneath the Rust kernels.
    #[inline(never)]
    pub(super) fn run_beneath(&self, args: &[Arg], other: &mut Value) -> Result<Reply> {
        match &self.implementation {
            Implementation::Symbol(_, plan) if self.checks.is_empty() => {
                self.effects.guard(args, || plan.call(args, other))
            }
            _ => self.run_in_full(args).map(|result| Reply::new(result, other)),
        }
    }

    /// The way of the few ops that have checks, or no symbol.
    #[inline(never)]
    fn run_in_full(&self, args: &[Arg]) -> Result<Value> {
        let checked = |call: &dyn Fn(&[Arg]) -> Result<Value>| {
            self.checks.around(args, |args| {
                self.effects.guard(args, || self.checks.require(&self.schema, args).and_then(|()| call(args)))
            })
        };
        match &self.implementation {
            Implementation::Symbol(_, plan) => {
                checked(&|args| Reply::receive(|other| plan.call(args, other), Ok))
            }
            Implementation::Boxed(live, boxed) => {
                let Schema { name, overload, .. } = &self.schema;
                let boxed = boxed.get_or_try_init(|| BoxedOp::new(name, overload, *live))?;
                checked(&|args| boxed.call(&self.schema, args))
            }
            Implementation::Rust => Err(kernels::none_serves(self.kernels.current(), args)),
        }
    }
}

impl fmt::Debug for Overload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Overload({})", self.schema)
    }
}

fn default_of(param: &Param) -> Option<Arg<'static>> {
    fn value(literal: &Literal) -> Value {
        match literal {
            Literal::None => Value::None,
            Literal::Bool(value) => Value::Bool(*value),
            Literal::Int(value) => Value::Int(*value),
            Literal::Float(value) => Value::Float(*value),
            Literal::Str(text) => Value::Str(text.clone()),
            Literal::List(items) => Value::List(items.iter().map(value).collect()),
        }
    }
    let converted =
        Conversion::lenient(false).apply(value(param.default.as_ref()?).as_arg(), &param.ty).ok()?;
    // Equal defaults are kept once, so that an overload that is built and then refused leaves nothing behind.
    static KEPT: Mutex<BTreeMap<String, &'static Value>> = Mutex::new(BTreeMap::new());
    let key = format!("{} {:?}", param.ty, param.default);
    let kept: &'static Value = KEPT.lock().entry(key).or_insert_with(|| Box::leak(Box::new(converted)));
    Some(kept.as_arg())
}
