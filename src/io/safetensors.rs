//! The safetensors format.

use super::{read_elements, read_file, read_header, write_file};
use crate::{AsTensor, DType, Result, Tensor, ensure, error};
use safetensors::Dtype;
use safetensors::tensor::{Metadata, TensorInfo};
use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

/// The format's own limit.
const MAX_HEADER_BYTES: u64 = 100_000_000;
const METADATA_KEY: &str = "__metadata__";

const DTYPES: [(Dtype, DType); 19] = [
    (Dtype::BOOL, DType::Bool),
    (Dtype::U8, DType::UInt8),
    (Dtype::U16, DType::UInt16),
    (Dtype::U32, DType::UInt32),
    (Dtype::U64, DType::UInt64),
    (Dtype::I8, DType::Int8),
    (Dtype::I16, DType::Int16),
    (Dtype::I32, DType::Int32),
    (Dtype::I64, DType::Int64),
    (Dtype::F16, DType::Float16),
    (Dtype::BF16, DType::BFloat16),
    (Dtype::F32, DType::Float32),
    (Dtype::F64, DType::Float64),
    (Dtype::C64, DType::Complex64),
    (Dtype::F8_E5M2, DType::Float8E5M2),
    (Dtype::F8_E4M3, DType::Float8E4M3Fn),
    (Dtype::F8_E5M2FNUZ, DType::Float8E5M2Fnuz),
    (Dtype::F8_E4M3FNUZ, DType::Float8E4M3Fnuz),
    (Dtype::F8_E8M0, DType::Float8E8M0Fnu),
];

/// Reads every tensor, by name.
pub fn read_safetensors(path: impl AsRef<Path>) -> Result<BTreeMap<String, Tensor>> {
    read_file(path.as_ref(), |file, length| {
        let contents = Contents::read(file, length)?;
        contents
            .index
            .offset_keys()
            .into_iter()
            .map(|name| contents.tensor(file, &name).map(|t| (name, t)))
            .collect()
    })
}

/// Reads one tensor, and none of the others.
pub fn read_safetensor(path: impl AsRef<Path>, name: &str) -> Result<Tensor> {
    read_file(path.as_ref(), |file, length| Contents::read(file, length)?.tensor(file, name))
}

/// Writes tensors by name, from a map or any list of pairs.
pub fn write_safetensors<N: AsRef<str>, T: AsTensor>(
    path: impl AsRef<Path>,
    tensors: impl IntoIterator<Item = (N, T)>,
) -> Result<()> {
    let mut tensors: Vec<_> = tensors.into_iter().collect();
    // Wider elements go first, which keeps every tensor aligned.
    tensors.sort_by_key(|(_, tensor)| std::cmp::Reverse(tensor.as_tensor().dtype().size()));
    write_file(path.as_ref(), |file| {
        let (mut names, mut entries, mut end) = (BTreeSet::from([METADATA_KEY]), Vec::new(), 0);
        for (name, tensor) in tensors.iter().map(|(name, tensor)| (name.as_ref(), tensor.as_tensor())) {
            ensure!(names.insert(name), Value, "the name {name:?} is reserved or given twice");
            let unsupported =
                || error!(Type, "{name:?} is {}, which safetensors does not have", tensor.dtype());
            let dtype = DTYPES.iter().find(|(_, ours)| *ours == tensor.dtype()).ok_or_else(unsupported)?.0;
            let start = end;
            end = (tensor.numel() as usize).saturating_mul(tensor.dtype().size()).saturating_add(start);
            let shape = tensor.shape().iter().map(|&size| size as usize).collect();
            entries.push((name.to_owned(), TensorInfo { dtype, shape, data_offsets: (start, end) }));
        }
        let lengths: Vec<_> =
            entries.iter().map(|(_, info)| info.data_offsets.1 - info.data_offsets.0).collect();
        // Hugging Face's loaders want to know the framework.
        let about = [("format".to_owned(), "pt".to_owned())].into_iter().collect();
        let index = Metadata::new(Some(about), entries).map_err(|error| error!(Value, "{error}"))?;
        let mut header = serde_json::to_vec(&index).map_err(|error| error!(Value, "{error}"))?;
        header.resize(header.len().next_multiple_of(8), b' ');
        file.write_all(&(header.len() as u64).to_le_bytes())?;
        file.write_all(&header)?;
        for ((name, tensor), length) in tensors.iter().zip(lengths) {
            let bytes = tensor.as_tensor().as_bytes().map_err(|error| error.context(name.as_ref()))?;
            ensure!(
                bytes.len() == length,
                Value,
                "{:?} was resized while it was being written",
                name.as_ref()
            );
            file.write_all(&bytes)?;
        }
        Ok(())
    })
}

struct Contents {
    index: Metadata,
    data_start: u64,
}

impl Contents {
    fn read(file: &mut File, file_length: u64) -> Result<Contents> {
        let mut length = [0; 8];
        ensure!(file_length >= 8, Format, "it is too short to be a safetensors file");
        file.read_exact(&mut length)?;
        ensure!(
            &length != b"version ",
            Format,
            "it is a Git LFS pointer: run `git lfs pull` for the real file"
        );
        let header = read_header(file, u64::from_le_bytes(length), file_length - 8, MAX_HEADER_BYTES)?;
        let index: Metadata = serde_json::from_slice(&header)
            .map_err(|error| error!(Format, "its header is malformed: {error}"))?;
        let data_start = 8 + header.len() as u64;
        let (needed, available) = (index.data_len() as u64, file_length - data_start);
        ensure!(
            needed == available,
            Format,
            "it is truncated or corrupt: its tensors take {needed} bytes, but there are {available}"
        );
        Ok(Contents { index, data_start })
    }

    fn tensor(&self, file: &mut File, name: &str) -> Result<Tensor> {
        let info = self.index.info(name).ok_or_else(|| {
            let names = self.index.offset_keys();
            error!(
                Value,
                "it has no tensor {name:?}. Its {} names begin with {:?}",
                names.len(),
                &names[..names.len().min(8)]
            )
        })?;
        let unsupported = || error!(Format, "{name:?} is {}, which is not supported", info.dtype);
        let dtype = DTYPES.iter().find(|(theirs, _)| *theirs == info.dtype).ok_or_else(unsupported)?.1;
        file.seek(SeekFrom::Start(self.data_start + info.data_offsets.0 as u64))?;
        read_elements(file, &Vec::from_iter(info.shape.iter().map(|&size| size as i64)), dtype, |_| ())
    }
}
