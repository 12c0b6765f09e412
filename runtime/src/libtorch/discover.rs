//! Where libtorch may be. The working directory is never searched, and nothing is downloaded.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub const FILE: &str = "libtorch_cpu.so";

/// The library that `place` names: the file, its folder, or that folder's parent.
pub fn library_at(place: &Path) -> Option<PathBuf> {
    [place.to_owned(), place.join(FILE), place.join("lib").join(FILE)].into_iter().find(|path| path.is_file())
}

/// A variable's value, unless it is unset or empty.
pub fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

type Places = fn() -> Vec<PathBuf>;

/// The places to try when none was chosen, in order. Each is worked out only when it is reached.
pub const PLACES: [(&str, Places); 4] = [
    ("beside the executable", || {
        Vec::from_iter(env::current_exe().ok().and_then(|p| Some(p.parent()?.into())))
    }),
    ("VIRTUAL_ENV", || variable("VIRTUAL_ENV").map_or(Vec::new(), in_environment)),
    ("CONDA_PREFIX", || variable("CONDA_PREFIX").map_or(Vec::new(), in_environment)),
    ("python3 on PATH", || Vec::from_iter(python_torch())),
];

/// A wheel in the environment, then conda's own package.
fn in_environment(prefix: PathBuf) -> Vec<PathBuf> {
    let folders = std::fs::read_dir(prefix.join("lib")).into_iter().flatten().flatten();
    let pythons = folders.filter(|entry| entry.file_name().to_string_lossy().starts_with("python3"));
    let mut places: Vec<_> = pythons.map(|entry| entry.path().join("site-packages/torch")).collect();
    places.sort();
    places.push(prefix);
    places
}

/// Asks Python where torch is, without the seconds that importing it takes.
fn python_torch() -> Option<PathBuf> {
    const SCRIPT: &str = "import sys; sys.path[:] = filter(None, sys.path); import importlib.util; \
        sys.stdout.write(importlib.util.find_spec('torch').submodule_search_locations[0])";
    let folders = env::var_os("PATH")?;
    let mut pythons = env::split_paths(&folders).filter(|p| p.is_absolute()).map(|p| p.join("python3"));
    let python = pythons.find(|python| python.is_file())?;
    let output = Command::new(python).args(["-c", SCRIPT]).stdin(Stdio::null()).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned().into())
}
