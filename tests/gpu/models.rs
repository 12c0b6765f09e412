//! Exported models, moved to the GPU.

#[path = "../models/device.rs"]
mod device;
#[path = "../models/replay.rs"]
mod replay;

use crate::common;
use crate::support::gpu;
use opforge::Result;

#[test]
fn a_model_moves_to_the_gpu() {
    gpu().into_iter().for_each(device::check_moved_model);
}

#[test]
fn models_exported_on_the_cpu_match_eager_calls() -> Result<()> {
    let Some(gpu) = gpu() else { return Ok(()) };
    let parent = tempfile::tempdir()?;
    let folder = parent.path().join("models");
    common::stdout(common::python().args(["-c", include_str!("../python/export_small.py")]).arg(&folder));
    let names = "mlp symbolic branches loops wrappers selected guarded counter constants tied structured \
        vision layouts encoder lstm";
    let failures: Vec<_> =
        names.split(' ').filter_map(|name| replay::replay(&folder, name, gpu).err()).collect();
    Ok(assert!(failures.is_empty(), "{failures:#?}"))
}
