//! Parameters, buffers and constants: views of storages, which tied weights share.

use crate::archive::Archive;
use crate::codes;
use crate::format::{Payload, Payloads, SymInt};
use opforge_runtime::{DType, Device, Layout, Result, Tensor, call, ensure, error};
use std::collections::HashMap;

pub struct Weights {
    /// Flat `uint8` tensors, by their entries' names.
    storages: HashMap<String, Tensor>,
    /// By name, with `path_name` made the whole name of an entry.
    payloads: HashMap<String, Payload>,
}

impl Weights {
    pub fn read(archive: &mut Archive) -> Result<Weights> {
        let mut weights = Weights { storages: HashMap::new(), payloads: HashMap::new() };
        for kind in ["weights", "constants"] {
            let index = format!("data/{kind}/model_{kind}_config.json");
            let payloads: Payloads = serde_json::from_str(&archive.take_json(&index)?)
                .map_err(|error| error!(Format, "{index} is malformed: {error}"))?;
            for (name, mut payload) in payloads.config {
                payload.path_name = format!("data/{kind}/{}", payload.path_name);
                if !payload.use_pickle && !weights.storages.contains_key(&payload.path_name) {
                    weights
                        .storages
                        .insert(payload.path_name.clone(), archive.take_bytes(&payload.path_name)?);
                }
                weights.payloads.insert(name, payload);
            }
        }
        Ok(weights)
    }

    /// Whole storages move, so tied weights stay tied.
    pub fn move_to(&mut self, device: Device) -> Result<()> {
        self.storages.values_mut().try_for_each(|storage| storage.to(device).map(|moved| *storage = moved))
    }

    pub fn get(&self, name: &str) -> Result<Tensor> {
        self.view(name).map_err(|error| error.context(format_args!("the weight `{name}`")))
    }

    fn view(&self, name: &str) -> Result<Tensor> {
        let payload = self.payloads.get(name).ok_or_else(|| error!(Format, "it is missing"))?;
        ensure!(!payload.use_pickle, NotImplemented, "it is a pickle, and pickles are never executed");
        let meta = payload.tensor_meta.as_ref().ok_or_else(|| error!(Format, "it has no shape"))?;
        ensure!(codes::layout(meta.layout)? == Layout::Strided, NotImplemented, "it is not strided");
        let count = |size: &SymInt| {
            size.fixed()
                .filter(|&size| size >= 0)
                .ok_or_else(|| error!(Format, "its shape is symbolic or negative"))
        };
        let counts = |sizes: &[SymInt]| sizes.iter().map(count).collect::<Result<Vec<_>>>();
        let (sizes, strides, offset) =
            (counts(&meta.sizes)?, counts(&meta.strides)?, count(&meta.storage_offset)?);
        ensure!(
            sizes.len() == strides.len(),
            Format,
            "it has {} sizes and {} strides",
            sizes.len(),
            strides.len()
        );
        let (storage, dtype) = (&self.storages[&payload.path_name], codes::dtype(meta.dtype)?);
        if sizes.contains(&0) {
            return Tensor::zeros(&sizes[..], (dtype, storage.device()));
        }
        let bytes = extent(&sizes, &strides, offset, dtype)
            .filter(|&bytes| bytes <= storage.numel())
            .ok_or_else(|| {
                let form = format!("{dtype} {sizes:?} with strides {strides:?} at offset {offset}");
                error!(Format, "{form} points outside its {} bytes of data", storage.numel())
            })?;
        let elements = call!("view.dtype", call!("slice.Tensor", storage, 0, 0, bytes)?, dtype)?;
        call!("as_strided.default", elements, sizes, strides, offset)?.into_tensor()
    }
}

/// The bytes from the start of the storage to the end of the last element.
fn extent(sizes: &[i64], strides: &[i64], offset: i64, dtype: DType) -> Option<i64> {
    let mut reaches = sizes.iter().zip(strides).map(|(size, &stride)| (size - 1).checked_mul(stride));
    let last = reaches.try_fold(offset, |last, reach| last.checked_add(reach?))?;
    last.checked_add(1)?.checked_mul(dtype.size() as i64)
}
