//! What `export_plugin!` expands to: registering kernels with the libtorch of whoever loads this library.

#![allow(unsafe_code, reason = "libtorch calls these kernels with a raw stack")]
#![allow(missing_docs, reason = "only the macros use it")]

use super::REFUSALS;
use crate::libtorch::callback::{self, Callback};
use crate::libtorch::convention::Registers;
use crate::libtorch::modes::BelowAutograd;
use crate::libtorch::{boxed, dispatcher, os, stable};
use crate::registry::kernel::{self, Kernel};
use crate::registry::{Overload, gradient, table};
use crate::{Arg, Loader, Result, Value, ensure, error};
use once_cell::sync::OnceCell;
use opforge_schema::{Literal, Schema, Type};
use std::ffi::CStr;
use std::marker::PhantomData;

/// One exported op. libtorch's callbacks carry no context, so each op has a type, and so functions, of its own.
pub trait Exported: 'static {
    fn export() -> &'static Export;
}

pub struct Export {
    kernel: &'static Kernel,
    /// The op as Rust has it. Its other kernels may not have registered when the library's constructor runs.
    local: OnceCell<Overload>,
}

pub struct Registration {
    kernel: &'static Kernel,
    callbacks: Vec<(&'static CStr, u64)>,
}

static EXPORTED: parking_lot::Mutex<Vec<(&str, &str)>> = parking_lot::Mutex::new(Vec::new());

/// An exported op is called through the dispatcher even from its own library, so that tracing sees it.
pub fn is_exported(name: &str, overload: &str) -> bool {
    EXPORTED.lock().contains(&(name, overload))
}

impl Export {
    pub const fn new(kernel: &'static Kernel) -> Export {
        Export { kernel, local: OnceCell::new() }
    }

    pub fn registration<E: Exported>() -> Registration {
        let (kernel, forward) = (E::export().kernel, callback::address::<Entry<E, false>>());
        // With neither, it is taken to be made of ops, which autograd and the compiler then see through.
        let callbacks = match kernel.backward.is_some() || kernel.shape.is_some() {
            true => vec![
                (c"CompositeExplicitAutograd", forward),
                (c"Meta", forward),
                (c"Autograd", callback::address::<Entry<E, true>>()),
            ],
            false => vec![(c"CompositeImplicitAutograd", forward)],
        };
        Registration { kernel, callbacks }
    }

    fn local(&'static self) -> Result<&'static Overload> {
        let (name, overload) = self.kernel.full_name();
        let own = || Vec::from_iter(kernel::named(name, overload).filter(|kernel| kernel.priority.is_none()));
        self.local.get_or_try_init(|| Overload::from_kernels(&own()))
    }

    /// Records the call, and sends it on down the dispatcher, where a tracer may be waiting.
    fn differentiate(&'static self, args: &[Arg]) -> Result<Value> {
        let (name, overload) = self.kernel.full_name();
        let dispatched =
            table::overload(name, overload)?.ok_or_else(|| error!(UnknownOp, "{name} is gone"))?;
        let forward = || BelowAutograd::enter().and_then(|_scope| dispatched.call_exact(args)).map(Some);
        let result = match self.kernel.backward {
            _ if !gradient::any_needs_grad(args) => forward(),
            Some(backward) => gradient::record(backward, self.local()?.schema(), args, &forward),
            None => gradient::watch(&|| self.local()?.call_exact(args).map(Some)),
        };
        result.map(Option::unwrap_or_default)
    }
}

struct Entry<E, const IS_AUTOGRAD: bool>(PhantomData<E>);

impl<E: Exported, const IS_AUTOGRAD: bool> Callback for Entry<E, IS_AUTOGRAD> {
    unsafe fn run(&[stack, ..]: &Registers) -> Result<()> {
        let (export, local) = (E::export(), E::export().local()?);
        let run =
            |args: &[Arg]| if IS_AUTOGRAD { export.differentiate(args) } else { local.call_exact(args) };
        // SAFETY: the op was defined with this schema.
        unsafe { stable::answer(stack, local.schema(), run) }
    }
}

/// The library's constructor. Linked into a program, a plugin has its ops through the table, and this does nothing.
pub fn register(registrations: fn() -> Vec<Registration>) {
    if os::is_in_executable(registrations as usize) {
        return;
    }
    if let Err(error) = crate::error::catch_panic(|| define_all(&registrations())) {
        let reason = Literal::Str(error.message().replace('\n', " "));
        let refusal = format!("{REFUSALS}::at_{:x}(str reason={reason}) -> ()", registrations as usize);
        let is_reported = refusal
            .parse()
            .is_ok_and(|schema| Loader::guest().is_ok() && stable::define(&schema, &[]).is_ok());
        if !is_reported || os::is_in_python() {
            eprintln!("an opforge plugin added no op: {error}");
        }
    }
}

/// All are checked before any is defined, so that a refused plugin adds nothing.
fn define_all(registrations: &[Registration]) -> Result<()> {
    let version = || Loader::guest().map_or("", |library| library.version());
    Loader::guest()?;
    // Learning this runs ops on real tensors, which a tracer would later refuse.
    boxed::bool_tag()?;
    let schemas = registrations.iter().map(|each| each.kernel.schema()).collect::<Result<Vec<Schema>>>()?;
    for (index, schema) in schemas.iter().enumerate() {
        let name = schema.full_name();
        let is_taken = dispatcher::find(&schema.name, &schema.overload)?.is_some();
        ensure!(
            !is_taken,
            Clash,
            "{name} is registered already, by another library or by a copy of this one"
        );
        ensure!(
            schemas[..index].iter().all(|earlier| earlier.full_name() != name),
            Clash,
            "{name} is exported twice"
        );
        let is_plain = |ty: &Type| !matches!(ty.required(), Type::List(..) | Type::Str);
        ensure!(
            stable::has_lists()
                || schema.params.iter().chain(&schema.results).all(|param| is_plain(&param.ty)),
            NotImplemented,
            "{name} has a list or a string, which needs torch 2.10, and this is {}",
            version()
        );
    }
    EXPORTED.lock().extend(registrations.iter().map(|each| each.kernel.full_name()));
    schemas.iter().zip(registrations).try_for_each(|(schema, each)| stable::define(schema, &each.callbacks))
}
