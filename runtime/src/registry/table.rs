//! The overloads, each built on first use from libtorch's dispatcher or from a Rust kernel.

use super::kernel::{self, Kernel};
use super::overload::Overload;
use crate::libtorch::dispatcher;
use crate::{Result, error, library};
use parking_lot::Mutex;
use std::collections::BTreeMap;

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
    let mut kernels: Vec<&Kernel> =
        kernel::all().filter(|kernel| kernel.full_name() == (name, overload)).collect();
    kernels.sort_by_key(|kernel| kernel.declaration.location);
    let built = match (dispatcher::find(name, overload)?, &kernels[..]) {
        (None, []) => return Ok(None),
        (Some(live), []) => Overload::from_libtorch(live)?,
        (None, [kernel]) => Overload::from_kernel(kernel)?,
        (live, _) => {
            let mut owners: Vec<_> =
                kernels.iter().map(|kernel| kernel.declaration.location.to_string()).collect();
            owners.extend(live.map(|_| "libtorch".to_owned()));
            let (name, owners) = (join(name, overload), owners.join(" and in "));
            return Err(error!(
                Clash,
                "{name} has more than one kernel: in {owners}. Give each its own name or overload"
            ));
        }
    };
    Ok(Some(*OVERLOADS.lock().entry(key).or_insert_with(|| Box::leak(Box::new(built)))))
}

/// Every overload of a name: the unnamed one, then by alphabet.
pub fn overloads(name: &str) -> Result<Vec<&'static Overload>> {
    library()?;
    let named =
        |all: &[FullName]| all.iter().filter(|(n, _)| n == name).map(|(_, o)| o.clone()).collect::<Vec<_>>();
    let mut names = named(&LIVE_NAMES.lock());
    if names.is_empty() {
        let live = dispatcher::names()?;
        names = named(&live);
        *LIVE_NAMES.lock() = live;
    }
    names.extend(kernel::all().map(Kernel::full_name).filter(|(n, _)| *n == name).map(|(_, o)| o.to_owned()));
    names.sort();
    names.dedup();
    names.iter().filter_map(|each| overload(name, each).transpose()).collect()
}

/// Every overload's name, sorted.
pub fn full_names() -> Result<Vec<FullName>> {
    library()?;
    let mut names = dispatcher::names()?;
    names.extend(kernel::all().map(Kernel::full_name).map(|(name, overload)| (name.into(), overload.into())));
    names.sort();
    names.dedup();
    Ok(names)
}

pub fn join(name: &str, overload: &str) -> String {
    if overload.is_empty() { name.to_owned() } else { format!("{name}.{overload}") }
}
