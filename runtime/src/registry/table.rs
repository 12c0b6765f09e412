//! The overloads, each built on first use from libtorch's dispatcher and from Rust kernels.

use super::kernel::{self, Kernel};
use super::kernels;
use super::overload::Overload;
use crate::libtorch::dispatcher;
use crate::{Result, ensure, error, library};
use opforge_schema::Schema;
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::panic::Location;

/// A name with its namespace, and an overload.
pub type FullName = (String, String);

static OVERLOADS: Mutex<BTreeMap<FullName, &'static Overload>> = Mutex::new(BTreeMap::new());
/// The dispatcher's names when they were last read. Libraries add more at any time.
static LIVE_NAMES: Mutex<Vec<FullName>> = Mutex::new(Vec::new());

/// One overload, if it exists.
pub fn overload(name: &str, overload: &str) -> Result<Option<&'static Overload>> {
    library()?;
    let key = (name.to_owned(), overload.to_owned());
    if let Some(&known) = OVERLOADS.lock().get(&key) {
        return Ok(Some(known));
    }
    let (overrides, own): (Vec<_>, Vec<_>) =
        kernel::named(name, overload).partition(|kernel| kernel.priority.is_some());
    let built = match (dispatcher::find(name, overload)?, own.first()) {
        (None, None) => return Ok(None),
        (None, Some(_)) => Overload::from_kernels(&own)?,
        (Some(live), None) => Overload::from_libtorch(live)?,
        (Some(live), Some(_)) if crate::plugin::is_exported(name, overload) => Overload::from_export(live)?,
        (Some(_), Some(kernel)) => return Err(clash_with_libtorch(kernel)),
    };
    check_override_targets(name)?;
    built.add_declared_overrides(overrides)?;
    Ok(Some(*OVERLOADS.lock().entry(key).or_insert_with(|| Box::leak(Box::new(built)))))
}

/// An override of an overload that does not exist would otherwise never run, and nobody would know.
fn check_override_targets(name: &str) -> Result<()> {
    for stray in kernel::all().filter(|kernel| kernel.declaration.name == name && kernel.priority >= Some(0))
    {
        let overload = stray.full_name().1;
        if dispatcher::find(name, overload)?.is_none()
            && kernel::named(name, overload).all(|each| each.priority.is_some())
        {
            return Err(stray
                .declaration
                .error(format_args!("overrides an overload that does not exist: name one with `overload`")));
        }
    }
    Ok(())
}

pub fn clash_with_libtorch(kernel: &Kernel) -> crate::Error {
    let ((name, overload), location) = (kernel.full_name(), kernel.declaration.location);
    let advice = "give yours another name, or mark it `overrides`";
    error!(
        Clash,
        "{} has two kernels, in {location} and in libtorch's dispatcher: {advice}",
        join(name, overload)
    )
}

/// Adds an op that no declaration describes. A kernel lives for good, so it is made only once it is accepted.
pub fn insert(
    new: Overload,
    location: &Location,
    make: impl FnOnce(&Schema) -> &'static Kernel,
) -> Result<()> {
    let key = (new.schema().name.clone(), new.schema().overload.clone());
    let existing = overload(&key.0, &key.1)?;
    let mut overloads = OVERLOADS.lock();
    if let Some(existing) = existing.or(overloads.get(&key).copied()) {
        let (name, theirs) = (new.schema().full_name(), existing.origin());
        return Err(error!(Clash, "{name} has two kernels: one in {location}, and one from {theirs}"));
    }
    new.add_declared_overrides(kernel::named(&key.0, &key.1).collect())?;
    new.add_kernels(&[make(new.schema())])?;
    overloads.insert(key, Box::leak(Box::new(new)));
    Ok(())
}

pub fn add_override(
    overload: &Overload,
    priority: i32,
    location: &Location,
    make: impl FnOnce(&Schema) -> &'static Kernel,
) -> Result<()> {
    ensure!(
        overload.hazard().is_none(),
        Unsafe,
        "{} is unsafe, so a closure cannot override it",
        overload.schema().name
    );
    let _one_at_a_time = OVERLOADS.lock();
    let name = overload.schema().full_name();
    kernels::ensure_free(&name, overload.kernels.current(), (Some(priority), None, None), location)?;
    overload.add_kernels(&[make(overload.schema())])
}

/// Every overload of a name: the unnamed one, then by alphabet.
pub fn overloads(name: &str) -> Result<Vec<&'static Overload>> {
    library()?;
    let of_name = |(each, overload): &FullName| (each == name).then(|| overload.clone());
    let mut names: Vec<_> = LIVE_NAMES.lock().iter().filter_map(of_name).collect();
    if names.is_empty() {
        names.extend(refresh_live_names()?.iter().filter_map(of_name));
    }
    names.extend(rust_names().iter().filter_map(of_name));
    names.sort();
    names.dedup();
    names.iter().filter_map(|each| overload(name, each).transpose()).collect()
}

pub fn refresh_live_names() -> Result<Vec<FullName>> {
    let names = dispatcher::names()?;
    LIVE_NAMES.lock().clone_from(&names);
    Ok(names)
}

fn rust_names() -> Vec<FullName> {
    let declared = kernel::all().filter(|kernel| kernel.priority.is_none()).map(Kernel::full_name);
    let mut names: Vec<_> = declared.map(|(name, overload)| (name.to_owned(), overload.to_owned())).collect();
    names.extend(
        OVERLOADS.lock().iter().filter(|(_, each)| each.live().is_none()).map(|(name, _)| name.clone()),
    );
    names
}

/// Every overload's name, sorted.
pub fn full_names() -> Result<Vec<FullName>> {
    library()?;
    let mut names = [dispatcher::names()?, rust_names()].concat();
    names.retain(|(name, _)| !name.starts_with(crate::plugin::REFUSALS));
    names.sort();
    names.dedup();
    Ok(names)
}

pub fn join(name: &str, overload: &str) -> String {
    if overload.is_empty() { name.to_owned() } else { format!("{name}.{overload}") }
}
