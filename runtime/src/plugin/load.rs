//! Loading a library that adds ops.

use super::REFUSALS;
use crate::libtorch::dispatcher;
use crate::libtorch::os::SharedLibrary;
use crate::registry::{cache, kernel, table};
use crate::{Result, ensure, error, library};
use opforge_schema::Literal;
use parking_lot::Mutex;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// A loaded plugin. It stays loaded for good.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Plugin {
    /// The full names of the ops that it added.
    pub ops: Vec<String>,
    /// Whether an earlier call had loaded it, so that this one did nothing.
    pub was_loaded: bool,
}

/// Loads a library that registers ops with libtorch: an opforge plugin, or another's such as torchvision's.
///
/// Loading runs the library's code, so it must be one that you trust.
pub fn load_plugin(path: impl AsRef<Path>) -> Result<Plugin> {
    static LOADED: Mutex<BTreeMap<PathBuf, Result<Vec<String>>>> = Mutex::new(BTreeMap::new());
    let path = path.as_ref();
    let attempt = || {
        let (file, mut loaded) =
            (path.canonicalize().map_err(|error| error!(Load, "{error}"))?, LOADED.lock());
        let was_loaded = loaded.contains_key(&file);
        if !was_loaded {
            let added = open(&file)?;
            loaded.insert(file.clone(), judge(added));
        }
        loaded[&file].clone().map(|ops| Plugin { ops, was_loaded })
    };
    attempt().map_err(|error| error.context(format_args!("cannot load the plugin {}", path.display())))
}

/// The ops that loading the file adds.
fn open(file: &Path) -> Result<Vec<table::FullName>> {
    let torch = library()?;
    let before: BTreeSet<_> = dispatcher::names()?.into_iter().collect();
    // C++ extensions link to libtorch.so, which they expect their host to have loaded. It pulls in CUDA, so it
    // is loaded only for them.
    let with_libtorch = |reason: String| match reason.contains("libtorch") || reason.contains("libc10") {
        true => SharedLibrary::open_file(&torch.path().with_file_name("libtorch.so"))
            .and_then(|_| SharedLibrary::open_file(file)),
        false => Err(reason),
    };
    SharedLibrary::open_file(file).or_else(with_libtorch).map_err(|reason| error!(Load, "{reason}"))?;
    let added = table::refresh_live_names()?.into_iter().filter(|name| !before.contains(name));
    let added: BTreeSet<_> = added.collect();
    cache::forget(|changed| added.iter().any(|(name, _)| name == changed));
    Ok(added.into_iter().collect())
}

fn judge(added: Vec<table::FullName>) -> Result<Vec<String>> {
    for (name, overload) in &added {
        if let Some(refusal) = dispatcher::find(name, overload)?.filter(|_| name.starts_with(REFUSALS))
            && let Some(Literal::Str(reason)) = refusal.schema()?.params.pop().and_then(|param| param.default)
        {
            return Err(error!(Clash, "{reason}"));
        }
        if let Some(linked) = kernel::named(name, overload).find(|kernel| kernel.priority.is_none()) {
            return Err(table::clash_with_libtorch(linked));
        }
    }
    ensure!(
        !added.is_empty(),
        Load,
        "it is not a plugin: it adds no op. An opforge plugin needs `export_plugin!`"
    );
    Ok(added.iter().map(|(name, overload)| table::join(name, overload)).collect())
}
