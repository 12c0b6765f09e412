//! Finding and loading libcublas, on first use: it costs a third of a second and 170 MB.

#![allow(unsafe_code, reason = "it calls into libcublas")]

use once_cell::sync::OnceCell;
use opforge::native::{SharedLibrary, variable};
use opforge::{Result, ensure, error};
use std::ffi::{CStr, c_int};
use std::path::{Path, PathBuf};

const FILES: [&str; 2] = ["libcublas.so.13", "libcublas.so.12"];
const GET_PROPERTY: &CStr = c"cublasGetProperty";

/// The loaded libcublas.
pub struct Cublas {
    shared: SharedLibrary,
    path: PathBuf,
}

/// Loads libcublas, unless it is loaded already. It needs no driver, no GPU and no libtorch.
pub fn cublas() -> Result<&'static Cublas> {
    static CUBLAS: OnceCell<Cublas> = OnceCell::new();
    CUBLAS.get_or_try_init(|| {
        let shared = open()?;
        let path =
            shared.file_of(GET_PROPERTY).ok_or_else(|| error!(Load, "the library is not libcublas"))?;
        Ok(Cublas { shared, path })
    })
}

fn open() -> Result<SharedLibrary> {
    if let Some(place) = variable("OPFORGE_LIBCUBLAS") {
        let missing = || {
            error!(
                Load,
                "OPFORGE_LIBCUBLAS is {}, but there is no {} there",
                place.display(),
                FILES.join(" or ")
            )
        };
        return open_file(&library_at(&place).ok_or_else(missing)?);
    }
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
