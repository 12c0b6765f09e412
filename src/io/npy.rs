//! NumPy's `.npy` format, versions 1 to 3.

use super::{read_elements, read_file, read_header, write_file};
use crate::error;
use crate::prelude::*;
use std::fs::File;
use std::io::{Read, Seek};
use std::path::Path;

const MAGIC: &[u8] = b"\x93NUMPY";
/// NumPy itself refuses headers of over 10,000 bytes.
const MAX_HEADER_BYTES: u64 = 1 << 16;
const DATA_ALIGNMENT: usize = 64;

const DTYPES: [(&str, DType); 14] = [
    ("b1", DType::Bool),
    ("u1", DType::UInt8),
    ("u2", DType::UInt16),
    ("u4", DType::UInt32),
    ("u8", DType::UInt64),
    ("i1", DType::Int8),
    ("i2", DType::Int16),
    ("i4", DType::Int32),
    ("i8", DType::Int64),
    ("f2", DType::Float16),
    ("f4", DType::Float32),
    ("f8", DType::Float64),
    ("c8", DType::Complex64),
    ("c16", DType::Complex128),
];

/// Reads an array of numbers or bools. One in Fortran order keeps its strides.
pub fn read_npy(path: impl AsRef<Path>) -> Result<Tensor> {
    read_file(path.as_ref(), |file, length| {
        let Header { dtype, is_big_endian, is_fortran, mut shape } = Header::read(file, length)?;
        let available = length - file.stream_position()?;
        let needed = shape.iter().fold(dtype.size() as u64, |bytes, &size| bytes.saturating_mul(size as u64));
        ensure!(
            needed <= available,
            Format,
            "it is truncated: shape {shape:?} takes {needed} bytes, but there are {available}"
        );
        if is_fortran {
            shape.reverse();
        }
        let word = dtype.size() / if dtype.is_complex() { 2 } else { 1 };
        let tensor = read_elements(file, &shape, dtype, |bytes| {
            if is_big_endian {
                bytes.chunks_exact_mut(word).for_each(<[u8]>::reverse);
            }
        })?;
        if is_fortran { tensor.permute(Vec::from_iter((0..shape.len() as i64).rev())) } else { Ok(tensor) }
    })
}

/// Writes a tensor in row-major order.
pub fn write_npy(path: impl AsRef<Path>, tensor: &Tensor) -> Result<()> {
    write_file(path.as_ref(), |file| {
        let dtype = tensor.dtype();
        let unsupported = || error!(Type, "NumPy has no {dtype}: convert the tensor, or write safetensors");
        let (code, _) = DTYPES.iter().find(|(_, known)| *known == dtype).ok_or_else(unsupported)?;
        let bytes = tensor.as_bytes()?;
        let order = if dtype.size() == 1 { '|' } else { '<' };
        let sizes: String = tensor.shape().iter().map(|size| format!("{size},")).collect();
        let header = format!("{{'descr': '{order}{code}', 'fortran_order': False, 'shape': ({sizes}), }}");
        let before = MAGIC.len() + 4;
        let padded = (before + header.len() + 1).next_multiple_of(DATA_ALIGNMENT) - before;
        let length =
            u16::try_from(padded).map_err(|_| error!(Value, "the tensor has too many dimensions"))?;
        file.write_all(&[MAGIC, &[1, 0], &length.to_le_bytes()].concat())?;
        writeln!(file, "{header:0$}", padded - 1)?;
        Ok(file.write_all(&bytes)?)
    })
}

struct Header {
    dtype: DType,
    is_big_endian: bool,
    is_fortran: bool,
    shape: Vec<i64>,
}

impl Header {
    fn read(file: &mut File, file_length: u64) -> Result<Header> {
        let (mut start, mut length) = ([0; 8], [0; 4]);
        let is_npy = file_length >= 12 && file.read_exact(&mut start).is_ok() && start.starts_with(MAGIC);
        ensure!(
            is_npy,
            Format,
            "it is not a .npy file{}",
            if start.starts_with(b"PK") { ", but a zip archive" } else { "" }
        );
        let width = match start[6] {
            1 => 2,
            2 | 3 => 4,
            version => return Err(error!(Format, "version {version} of the .npy format is unknown")),
        };
        file.read_exact(&mut length[..width])?;
        let available = file_length - file.stream_position()?;
        let text = read_header(file, u32::from_le_bytes(length).into(), available, MAX_HEADER_BYTES)?;
        Header::parse(&String::from_utf8_lossy(&text))
    }

    fn parse(text: &str) -> Result<Header> {
        // The header is a Python dict that differs from JSON in these spellings. Python 2 wrote `3L`.
        let spellings = [
            ("'", "\""),
            ("(", "["),
            (")", "]"),
            (",]", "]"),
            (",}", "}"),
            ("True", "true"),
            ("False", "false"),
            ("L", ""),
        ];
        let compact: String = text.split_whitespace().collect();
        let json = spellings.iter().fold(compact, |text, (python, json)| text.replace(python, json));
        let malformed = || error!(Format, "its header is malformed: {:.200}", text.trim());
        let fields: serde_json::Value = serde_json::from_str(&json).map_err(|_| malformed())?;
        let descr = fields["descr"].as_str().unwrap_or("a record");
        let code = descr.trim_start_matches(['<', '>', '|', '=']);
        let unsupported = || error!(Format, "its dtype is {descr}, and only numbers and bools make a tensor");
        let size = |size: &serde_json::Value| size.as_i64().filter(|&size| size >= 0);
        Ok(Header {
            is_fortran: fields["fortran_order"].as_bool().ok_or_else(malformed)?,
            shape: fields["shape"]
                .as_array()
                .and_then(|sizes| sizes.iter().map(size).collect())
                .ok_or_else(malformed)?,
            dtype: DTYPES.iter().find(|(known, _)| *known == code).ok_or_else(unsupported)?.1,
            is_big_endian: descr.starts_with('>'),
        })
    }
}
