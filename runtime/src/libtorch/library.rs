//! Loading libtorch, once per process.

use super::cxx::StdString;
use super::discover::{self, FILE};
use super::dispatcher::{DISPATCHER, DUMP_STATE};
use super::os::{self, SharedLibrary};
use super::symbol::{LIBTORCH, symbol};
use super::{allocator, exception, self_check};
use crate::{Result, ensure, error};
use once_cell::sync::OnceCell;
use std::path::{Path, PathBuf};

static LIBRARY: OnceCell<Result<Library>> = OnceCell::new();

/// The loaded libtorch.
#[derive(Debug)]
pub struct Library {
    path: PathBuf,
    source: &'static str,
    is_host: bool,
    mimalloc: bool,
    cuda: Result<()>,
    version: OnceCell<String>,
}

/// Loads libtorch with default settings, unless it is loaded already. The first op does this by itself.
#[inline]
pub fn library() -> Result<&'static Library> {
    match LIBRARY.get() {
        Some(Ok(library)) => Ok(library),
        _ => Loader::new().load(),
    }
}

/// Settings for loading libtorch. Use it before the first op.
#[derive(Clone, Debug, Default)]
pub struct Loader {
    path: Option<PathBuf>,
    mimalloc: Option<bool>,
}

impl Loader {
    /// The default settings.
    pub fn new() -> Loader {
        Loader::default()
    }

    /// Loads from here and nowhere else: `libtorch_cpu.so`, its folder, or that folder's parent.
    pub fn path(self, path: impl Into<PathBuf>) -> Loader {
        Loader { path: Some(path.into()), ..self }
    }

    /// Whether mimalloc allocates CPU tensors. It does unless `OPFORGE_MIMALLOC` is `0`.
    pub fn mimalloc(self, enabled: bool) -> Loader {
        Loader { mimalloc: Some(enabled), ..self }
    }

    /// Loads libtorch. It is an error if it is loaded already with other settings.
    ///
    /// Not finding it can be retried. A libtorch that fails the self-check cannot be unloaded, so that is final.
    pub fn load(self) -> Result<&'static Library> {
        let loaded = LIBRARY.get_or_try_init(|| self.open().map(|found| self.start(found)))?;
        let library = loaded.as_ref().map_err(Clone::clone)?;
        let wanted = self.path.as_deref().map(|place| discover::library_at(place)?.canonicalize().ok());
        ensure!(
            wanted.is_none_or(|path| path.as_ref() == Some(&library.path))
                && self.mimalloc.is_none_or(|enabled| enabled == library.mimalloc || !library.is_host),
            Load,
            "libtorch is loaded already, from {} and with other settings: use the Loader before any op",
            library.path.display()
        );
        Ok(library)
    }

    /// Uses the libtorch of the program that has loaded this library, whatever the environment says.
    pub(crate) fn guest() -> Result<&'static Library> {
        let resident = SharedLibrary::resident(FILE.as_ref()).and_then(|shared| shared.file_of(DISPATCHER));
        Loader::new()
            .path(resident.ok_or_else(|| error!(Load, "libtorch must be loaded before the plugin"))?)
            .load()
    }

    fn open(&self) -> Result<Found> {
        ensure!(os::SUPPORTED, Load, "{}", os::UNSUPPORTED);
        let resident = SharedLibrary::resident(FILE.as_ref());
        let resident =
            resident.map(|shared| Found::check(shared, "already in the process", false)).transpose()?;
        let chosen =
            [("the Loader", self.path.clone()), ("OPFORGE_LIBTORCH", discover::variable("OPFORGE_LIBTORCH"))];
        let chosen = chosen.into_iter().find_map(|(source, place)| Some((source, place?)));
        match (chosen, resident) {
            (Some((source, place)), resident) => open_chosen(source, &place, resident),
            (None, Some(resident)) => Ok(resident),
            (None, None) => match discover::variable("LIBTORCH") {
                Some(place) => open_chosen("LIBTORCH", &place, None),
                None => search(),
            },
        }
    }

    fn start(&self, Found { shared, path, source, is_host }: Found) -> Result<Library> {
        LIBTORCH.get_or_init(|| shared);
        let refused =
            |error: crate::Error| error!(Load, "{} was refused: {}", path.display(), error.message());
        exception::enable().map_err(refused)?;
        // One op run before this would leave libtorch's CUDA hooks on their stub for good.
        let cuda = load_cuda(&path);
        self_check::run().map_err(refused)?;
        let wanted =
            self.mimalloc.unwrap_or_else(|| std::env::var_os("OPFORGE_MIMALLOC").is_none_or(|v| v != "0"));
        let mimalloc = is_host && wanted && allocator::install().map_err(refused)?;
        os::guard_exit();
        Ok(Library { path, source, is_host, mimalloc, cuda, version: OnceCell::new() })
    }
}

struct Found {
    shared: SharedLibrary,
    path: PathBuf,
    source: &'static str,
    is_host: bool,
}

impl Found {
    fn open(path: &Path, source: &'static str) -> Result<Found> {
        let shared = SharedLibrary::open_file(path).map_err(|reason| error!(Load, "{reason}"));
        let found = shared.and_then(|shared| Found::check(shared, source, true));
        found.map_err(|error| error.context(format_args!("cannot load {} ({source})", path.display())))
    }

    fn check(shared: SharedLibrary, source: &'static str, is_host: bool) -> Result<Found> {
        let path = shared.file_of(DISPATCHER);
        let path = path.ok_or_else(|| error!(Load, "it is not libtorch: it has no dispatcher"))?;
        ensure!(
            shared.address(c"aoti_torch_library_def").is_some(),
            Load,
            "it is older than torch 2.7, the oldest release that opforge supports"
        );
        ensure!(shared.address(DUMP_STATE).is_some(), Load, "it was not built with libstdc++'s C++11 ABI");
        Ok(Found { shared, path, source, is_host })
    }
}

fn open_chosen(source: &'static str, place: &Path, resident: Option<Found>) -> Result<Found> {
    let missing =
        || error!(Load, "{source} is {}, but there is no {FILE} there or in its lib/", place.display());
    let path = discover::library_at(place).ok_or_else(missing)?;
    let Some(resident) = resident else { return Found::open(&path, source) };
    ensure!(
        path.canonicalize()? == resident.path,
        Load,
        "{source} is {}, but this process already holds {}, and two copies cannot share it",
        place.display(),
        resident.path.display()
    );
    Ok(resident)
}

fn search() -> Result<Found> {
    let mut tried = String::new();
    for (source, places) in discover::PLACES {
        let places = places();
        if let Some(path) = places.iter().find_map(|place| discover::library_at(place)) {
            return Found::open(&path, source);
        }
        let places: Vec<_> = places.iter().map(|place| place.display().to_string()).collect();
        tried +=
            &format!("\n  {source}: {}", if places.is_empty() { "none".into() } else { places.join(", ") });
    }
    match SharedLibrary::open(FILE.as_ref()) {
        Ok(shared) => Found::check(shared, "the system's loader", true),
        Err(reason) => Err(error!(
            Load,
            "libtorch was not found. Run `pip install torch`, or set OPFORGE_LIBTORCH to the folder of {FILE}. \
             Tried:\n  OPFORGE_LIBTORCH and LIBTORCH: not set{tried}\n  the system's loader: {reason}"
        )),
    }
}

fn load_cuda(cpu_library: &Path) -> Result<()> {
    SharedLibrary::open("libcuda.so.1".as_ref())
        .map_err(|_| error!(Load, "there is no NVIDIA driver (libcuda.so.1)"))?;
    let path = cpu_library.with_file_name("libtorch_cuda.so");
    ensure!(path.is_file(), Load, "this libtorch is a CPU build: install a CUDA build of torch");
    SharedLibrary::open_file(&path)
        .map_err(|reason| error!(Load, "cannot load {}: {reason}", path.display()))?;
    Ok(())
}

impl Library {
    /// The path of `libtorch_cpu.so`.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// How it was found, such as `OPFORGE_LIBTORCH`.
    pub fn source(&self) -> &str {
        self.source
    }

    /// Whether opforge loaded it. In another program's process, its allocator and handlers are left alone.
    pub fn is_host(&self) -> bool {
        self.is_host
    }

    /// Whether mimalloc allocates CPU tensors.
    pub fn uses_mimalloc(&self) -> bool {
        self.mimalloc
    }

    /// Succeeds if libtorch's CUDA library is loaded, and otherwise says what is missing.
    pub fn cuda(&self) -> Result<()> {
        self.cuda.clone()
    }

    /// The release, such as `2.16.0`.
    pub fn version(&self) -> &str {
        self.version.get_or_init(|| read_version().unwrap_or_else(|| "(unknown version)".to_owned()))
    }

    /// Whether it is a release before 2.`minor`, or of no known version.
    pub fn is_before(&self, minor: u32) -> bool {
        self.version().split('.').take(2).map(|part| part.parse().unwrap_or(0)).lt([2, minor])
    }
}

fn read_version() -> Option<String> {
    // SAFETY: it takes nothing, and returns a number.
    let [major, minor, patch, ..] =
        unsafe { symbol!(c"aoti_torch_abi_version").call(&[]) }.ok()?.to_be_bytes();
    if major != 0 {
        return Some(format!("{major}.{minor}.{patch}"));
    }
    // Early releases answer 0 there, and give their version among the build settings.
    // SAFETY: it takes nothing, and returns a string.
    let config =
        unsafe { StdString::returned_by(|text| symbol!(c"_ZN2at11show_configB5cxx11Ev").call(&[text])) };
    Some(config.ok()?.split_once("TORCH_VERSION=")?.1.split(',').next()?.to_owned())
}
