//! The zip container, mapped into memory.

#![allow(unsafe_code, reason = "mapping a file, and lending its pages to tensors")]

use memmap2::{MmapMut, MmapOptions};
use opforge_runtime::native::adopt_memory;
use opforge_runtime::{DType, Result, Tensor, call, ensure, error};
use rawzip::{CompressionMethod, ZipArchive};
use std::collections::HashMap;
use std::fs::File;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

const MAX_ENTRIES: usize = 1_000_000;
const MAX_JSON_BYTES: usize = 512 << 20;
/// That of the widest element. torch aligns to 64, but an archive may have been zipped again.
const ALIGNMENT: usize = 16;

/// Entries never overlap, and each can be taken once. So whoever takes one is alone in using its bytes.
pub struct Archive {
    map: Arc<MmapMut>,
    start: *mut u8,
    entries: HashMap<String, Entry>,
}

struct Entry {
    bytes: Range<usize>,
    checksum: u32,
    is_compressed: bool,
}

impl Archive {
    pub fn open(path: &Path) -> Result<Archive> {
        ensure!(path.metadata()?.is_file(), Io, "it is not a regular file");
        // SAFETY: the mapping is private, so our writes stay ours. `Program::load` asks that the file be left alone.
        let mut map = unsafe { MmapOptions::new().no_reserve_swap().map_copy(&File::open(path)?) }?;
        ensure!(
            !map.starts_with(b"version "),
            Format,
            "it is a Git LFS pointer: run `git lfs pull` for the real file"
        );
        let entries = index(&map)?;
        Ok(Archive { start: map.as_mut_ptr(), map: Arc::new(map), entries })
    }

    pub fn has(&self, name: &str) -> bool {
        self.entries.contains_key(name)
    }

    pub fn take_json(&mut self, name: &str) -> Result<String> {
        let Entry { bytes, checksum, .. } = self.take(name)?;
        let length = bytes.len();
        ensure!(
            length <= MAX_JSON_BYTES,
            Format,
            "{name} has {length} bytes, and the limit is {MAX_JSON_BYTES}"
        );
        // SAFETY: the entry is inside the mapping, and ours alone.
        let bytes = unsafe { std::slice::from_raw_parts(self.start.add(bytes.start), length) };
        // torch writes 0 when told not to compute checksums.
        ensure!(
            checksum == 0 || checksum == rawzip::crc32(bytes),
            Format,
            "{name} is corrupt: its checksum is wrong"
        );
        String::from_utf8(bytes.to_vec()).map_err(|error| error!(Format, "{name} is not text: {error}"))
    }

    /// An entry as a flat `uint8` tensor, whose pages are read when they are first used.
    pub fn take_bytes(&mut self, name: &str) -> Result<Tensor> {
        let bytes = self.take(name)?.bytes;
        let (data, length) = (self.start.wrapping_add(bytes.start), bytes.len());
        // SAFETY: the entry is inside the writable mapping, which the tensor keeps alive, and ours alone.
        let tensor = unsafe { adopt_memory(self.map.clone(), data, length, DType::UInt8) }?;
        call!("as_strided_.default", tensor, [length as i64], [1], 0)?;
        if bytes.start.is_multiple_of(ALIGNMENT) {
            Ok(tensor)
        } else {
            call!("clone.default", tensor)?.into_tensor()
        }
    }

    fn take(&mut self, name: &str) -> Result<Entry> {
        let entry = self.entries.remove(name).ok_or_else(|| error!(Format, "it has no {name}"))?;
        ensure!(
            !entry.is_compressed,
            Format,
            "{name} is compressed, which torch.export.save never does: use `zip -0`"
        );
        Ok(entry)
    }
}

/// The entries, by their names below the root folder.
fn index(file: &[u8]) -> Result<HashMap<String, Entry>> {
    let corrupt = |error| error!(Format, "it is truncated, corrupt or not a zip archive: {error}");
    let zip = ZipArchive::from_slice(file).map_err(corrupt)?;
    let (mut records, mut entries, mut has_start) = (zip.entries(), HashMap::new(), false);
    while let Some(record) = records.next_entry().map_err(corrupt)? {
        has_start |= record.local_header_offset() == 0;
        ensure!(entries.len() < MAX_ENTRIES, Format, "it has more than the limit of {MAX_ENTRIES} entries");
        let path = String::from_utf8_lossy(record.file_path().as_ref()).into_owned();
        let (start, end) = zip.get_entry(record.wayfinder()).map_err(corrupt)?.compressed_data_range();
        ensure!(
            start <= end && end <= file.len() as u64,
            Format,
            "it is truncated: {path} ends past the file"
        );
        let is_compressed = record.compression_method() != CompressionMethod::STORE;
        let entry = Entry { bytes: start as usize..end as usize, checksum: record.crc32(), is_compressed };
        entries.insert(path.split_once('/').map_or(&*path, |(_, below)| below).to_owned(), entry);
    }
    // The sample inputs are a zip of their own, whose directory is found if the file is cut after it.
    ensure!(has_start || entries.is_empty(), Format, "it is truncated: its zip directory is missing");
    let mut ranges: Vec<_> = entries.values().map(|entry| (entry.bytes.start, entry.bytes.end)).collect();
    ranges.sort_unstable();
    ensure!(
        ranges.windows(2).all(|pair| pair[0].1 <= pair[1].0),
        Format,
        "it is corrupt: two entries overlap"
    );
    Ok(entries)
}
