//! Tensors in files: NumPy's `.npy` and Hugging Face's safetensors.
//!
//! A file is written whole or not at all, and nothing in one is ever executed.

mod npy;
mod safetensors;

pub use self::npy::{read_npy, write_npy};
pub use self::safetensors::{read_safetensor, read_safetensors, write_safetensors};

use crate::{DType, Result, Tensor, ensure, error};
use std::fs::File;
use std::io::{BufWriter, Read, Write};
use std::path::Path;

/// Opens a file for `read`, with its length, and names it in any error.
fn read_file<T>(path: &Path, read: impl FnOnce(&mut File, u64) -> Result<T>) -> Result<T> {
    let attempt = || {
        let mut file = File::open(path)?;
        let length = file.metadata()?.len();
        read(&mut file, length)
    };
    attempt().map_err(|error| error.context(format_args!("cannot read {}", path.display())))
}

/// Writes beside `path` and then renames, so that a failure leaves the old file as it was.
fn write_file(path: &Path, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let attempt = || -> Result<()> {
        // Renaming over a link would replace the link, not the file that it names.
        let target = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let folder = target.parent().ok_or_else(|| error!(Io, "it is a folder"))?;
        let mut draft = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
        if let Ok(existing) = target.metadata() {
            ensure!(existing.is_file(), Io, "it is not a regular file");
            draft.as_file().set_permissions(existing.permissions())?;
        }
        let mut writer = BufWriter::new(draft.as_file_mut());
        write(&mut writer)?;
        writer.into_inner().map_err(|error| error.into_error())?.sync_data()?;
        draft.persist(&target).map_err(|error| error.error)?;
        Ok(())
    };
    attempt().map_err(|error| error.context(format_args!("cannot write {}", path.display())))
}

/// Reads a header of a length that the file claims, unless the file is too short for it or it is over `limit`.
fn read_header(file: &mut File, length: u64, available: u64, limit: u64) -> Result<Vec<u8>> {
    ensure!(
        length <= available,
        Format,
        "it is truncated or of another format: its header would end past the file"
    );
    ensure!(length <= limit, Format, "its header has {length} bytes, and the limit is {limit}");
    let mut header = vec![0; length as usize];
    file.read_exact(&mut header)?;
    Ok(header)
}

/// Reads elements straight into a tensor's memory. `fix` may then rearrange the bytes.
fn read_elements(
    file: &mut File,
    shape: &[i64],
    dtype: DType,
    fix: impl FnOnce(&mut [u8]),
) -> Result<Tensor> {
    Tensor::from_bytes_with(shape, dtype, |bytes| {
        file.read_exact(bytes)?;
        fix(bytes);
        Ok(())
    })
}
