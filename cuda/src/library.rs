//! Finding and loading libcublas, on first use: it costs a third of a second and 170 MB.

#![allow(unsafe_code, reason = "it calls into libcublas")]

use once_cell::sync::OnceCell;
use opforge::native::{SharedLibrary, variable};
use opforge::{Result, ensure, error};
use std::ffi::{CStr, c_int};
use std::path::{Path, PathBuf};

const FILES: [&str; 2] = ["libcublas.so.13", "libcublas.so.12"];
const GET_PROPERTY: &CStr = c"cublasGetProperty";

/// Only the tests' CPU stand-in exports this. It is told of each buffer, so that it can catch an overrun.
const STAND_IN_BUFFER: &CStr = c"opforge_stand_in_buffer";

static CUBLAS: OnceCell<Cublas> = OnceCell::new();

/// The loaded libcublas.
pub struct Cublas {
    shared: SharedLibrary,
    path: PathBuf,
    pub(crate) stand_in: Option<extern "C" fn(usize, usize)>,
}

/// Loads libcublas, unless it is loaded already. It needs no driver, no GPU and no libtorch.
#[inline]
pub fn cublas() -> Result<&'static Cublas> {
    CUBLAS.get_or_try_init(|| match variable("OPFORGE_LIBCUBLAS") {
        Some(place) => Cublas::chosen(&chosen_file("OPFORGE_LIBCUBLAS", &place)?),
        None => Cublas::found(search()?),
    })
}

/// Loads libcublas from here and nowhere else: the file, its folder, or an installation.
///
/// It is an error if another copy is in use already.
pub fn load_cublas(place: impl AsRef<Path>) -> Result<&'static Cublas> {
    let file = chosen_file("the path", place.as_ref())?;
    let loaded = CUBLAS.get_or_try_init(|| Cublas::chosen(&file))?;
    ensure!(loaded.path == file.canonicalize()?, Load, "{} is loaded already", loaded.path.display());
    Ok(loaded)
}

fn chosen_file(source: &str, place: &Path) -> Result<PathBuf> {
    library_at(place).ok_or_else(|| {
        error!(Load, "{source} is {}, but there is no {} there", place.display(), FILES.join(" or "))
    })
}

fn search() -> Result<SharedLibrary> {
    // libtorch's CUDA library links to a copy, so it goes first and we share that one.
    let torch = opforge::library().ok();
    if let Some(resident) = FILES.iter().find_map(|file| SharedLibrary::resident(file.as_ref())) {
        return Ok(resident);
    }
    let packages = torch.and_then(|torch| torch.path().ancestors().nth(3));
    let wheels = packages
        .into_iter()
        .flat_map(|folder| ["nvidia/cu13", "nvidia/cublas"].map(|wheel| folder.join(wheel)));
    let environments: Vec<_> = wheels.chain(variable("CONDA_PREFIX")).collect();
    let toolkits = [variable("CUDA_PATH"), variable("CUDA_HOME"), Some("/usr/local/cuda".into())];
    let toolkits: Vec<_> = toolkits.into_iter().flatten().collect();
    let among =
        |places: &[PathBuf]| places.iter().find_map(|place| library_at(place)).map(|path| open_file(&path));
    let by_loader = || FILES.iter().find_map(|file| SharedLibrary::open(file.as_ref()).ok()).map(Ok);
    among(&environments).or_else(by_loader).or_else(|| among(&toolkits)).unwrap_or_else(|| {
        let tried: Vec<_> =
            environments.iter().chain(&toolkits).map(|place| place.display().to_string()).collect();
        Err(error!(
            Load,
            "libcublas 12 or 13 was not found. Install a CUDA build of torch, or set OPFORGE_LIBCUBLAS. \
             Tried the system's loader and {}",
            tried.join(", ")
        ))
    })
}

/// The library that `place` names: the file, its folder, or an installation.
fn library_at(place: &Path) -> Option<PathBuf> {
    let folders = ["", "lib", "lib64", "targets/x86_64-linux/lib"].map(|folder| place.join(folder));
    let files = folders.into_iter().flat_map(|folder| FILES.map(|file| folder.join(file)));
    std::iter::once(place.to_owned()).chain(files).find(|path| path.is_file())
}

fn open_file(path: &Path) -> Result<SharedLibrary> {
    // Its own libcublasLt goes first, so that LD_LIBRARY_PATH cannot pair it with another.
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let _ = SharedLibrary::open_file(&path.with_file_name(name.replace("libcublas.", "libcublasLt.")));
    SharedLibrary::open_file(path).map_err(|reason| error!(Load, "cannot load {}: {reason}", path.display()))
}

impl Cublas {
    /// A library that was searched for is never given host memory, whatever it exports.
    fn found(shared: SharedLibrary) -> Result<Cublas> {
        let path =
            shared.file_of(GET_PROPERTY).ok_or_else(|| error!(Load, "the library is not libcublas"))?;
        let cublas = Cublas { shared, path, stand_in: None };
        // Before 11, `cublasGemmEx` took another enum.
        let version = cublas.version()?;
        let is_recent = version.split('.').next().and_then(|major| major.parse().ok()) >= Some(12);
        ensure!(is_recent, Load, "{} is release {version}: 12 or later is needed", cublas.path.display());
        Ok(cublas)
    }

    fn chosen(file: &Path) -> Result<Cublas> {
        let cublas = Cublas::found(open_file(file)?)?;
        // SAFETY: this is the stand-in's prototype.
        let typed = |address| unsafe { std::mem::transmute::<usize, extern "C" fn(usize, usize)>(address) };
        Ok(Cublas { stand_in: cublas.shared.address(STAND_IN_BUFFER).map(typed), ..cublas })
    }

    /// Whether this is the tests' CPU stand-in, which takes CPU tensors and no others.
    pub fn is_stand_in(&self) -> bool {
        self.stand_in.is_some()
    }

    /// The library's file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The release, such as `13.1.0`.
    pub fn version(&self) -> Result<String> {
        let address = self.address(GET_PROPERTY)?;
        // SAFETY: this is the prototype in `cublas_api.h`.
        let get = unsafe { std::mem::transmute::<usize, extern "C" fn(c_int, &mut c_int) -> c_int>(address) };
        let mut parts = [0; 3];
        for (property, part) in (0..).zip(&mut parts) {
            ensure!(get(property, part) == 0, Load, "libcublas does not tell its version");
        }
        Ok(parts.map(|part| part.to_string()).join("."))
    }

    pub(crate) fn address(&self, symbol: &CStr) -> Result<usize> {
        self.shared.address(symbol).ok_or_else(|| error!(Load, "{} lacks {symbol:?}", self.path.display()))
    }
}
