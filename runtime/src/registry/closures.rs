//! Kernels that are registered while the program runs.

use super::declaration::Declaration;
use super::kernel::Kernel;
use super::overload::Overload;
use super::{cache, find, table};
use crate::{Arg, Result, Value, ensure, error};
use once_cell::race::OnceBox;
use opforge_schema::Schema;
use std::panic::Location;

/// Adds an op, given its schema in PyTorch's syntax: `"mine::scale(Tensor x, float by=2.0) -> Tensor"`.
///
/// The closure gets one argument per parameter, each of the parameter's type. Once accepted, it is never dropped.
#[track_caller]
pub fn register(
    schema: &str,
    kernel: impl Fn(&[Arg]) -> Result<Value> + Send + Sync + 'static,
) -> Result<()> {
    let schema: Schema = schema.parse().map_err(|error| error!(Declaration, "{error}"))?;
    ensure!(
        schema.name.contains("::"),
        Declaration,
        "`{0}` needs a namespace, as in `mine::{0}`",
        schema.name
    );
    let (name, location) = (schema.name.clone(), Location::caller());
    let make = |schema: &Schema| leak(schema, None, location, move |args| kernel(args).map(Some));
    table::insert(Overload::from_closure(schema), location, make)?;
    cache::forget(|each| each == name);
    Ok(())
}

/// Puts a closure above the kernels of one overload, such as `"add.Tensor"`. `None` passes the call down.
///
/// Overrides are tried from the highest `priority` down, and opforge's own have negative ones.
#[track_caller]
pub fn register_override(
    name: &str,
    priority: i32,
    kernel: impl Fn(&[Arg]) -> Result<Option<Value>> + Send + Sync + 'static,
) -> Result<()> {
    let overloads: Vec<_> = find(name)?.overloads().collect();
    let [overload] = overloads[..] else {
        return Err(error!(
            Declaration,
            "`{name}` has several overloads: name one, such as `{name}.default`"
        ));
    };
    let location = Location::caller();
    table::add_override(overload, priority, location, |schema| leak(schema, Some(priority), location, kernel))
}

fn leak(
    schema: &Schema,
    priority: Option<i32>,
    location: &'static Location<'static>,
    run: impl Fn(&[Arg]) -> Result<Option<Value>> + Send + Sync + 'static,
) -> &'static Kernel {
    let declaration = Box::leak(Box::new(Declaration {
        name: schema.name.clone().leak(),
        overload: Some(schema.overload.clone().leak()),
        signature: "",
        defaults: &[],
        wrappers: "",
        outputs: 0,
        unchecked: false,
        location,
        route: OnceBox::new(),
    }));
    Box::leak(Box::new(Kernel { priority, ..Kernel::new(declaration, Box::leak(Box::new(run))) }))
}
