//! Repeats the eager calls that `export_small.py` records. The GPU suite includes it too.

use opforge::io::read_safetensors;
use opforge::prelude::*;
use opforge::{Arg, Program};
use std::path::Path;

#[track_caller]
pub fn assert_close(ours: &Tensor, theirs: &Tensor, label: &str) {
    assert_eq!((ours.dtype(), ours.shape()), (theirs.dtype(), theirs.shape()), "{label}");
    let tolerance = match (ours.dtype(), ours.device()) {
        (DType::BFloat16, _) => 2e-2,
        // cuDNN rounds float32 to TF32, as it does under Python.
        (_, Device::Cuda(_)) => 5e-3,
        _ => 2e-4,
    };
    let is_close = call!("allclose", ours, theirs, tolerance, tolerance).unwrap();
    assert!(is_close.extract::<bool>().unwrap(), "{label}: {ours} is not {theirs}");
}

/// Makes both recorded calls of the graph, before and after its decompositions.
pub fn replay(folder: &Path, name: &str, device: Device) -> Result<()> {
    for form in ["pt2", "decomposed.pt2"] {
        let path = folder.join(format!("{name}.{form}"));
        let program = Program::load(&path)?.to(device)?;
        let mut recorded = read_safetensors(folder.join(format!("{name}.safetensors")))?;
        for tensor in recorded.values_mut() {
            *tensor = tensor.to(device)?;
        }
        for call in 0..2 {
            let mut args = Vec::new();
            for (index, port) in program.signature().inputs().iter().enumerate() {
                let tensor = &recorded[&format!("in.{call}.{index}")];
                args.push(if port.dtype.is_some() { Arg::Tensor(tensor) } else { Arg::Int(tensor.item()?) });
            }
            let outputs = program.call_with(&args, &[]).map_err(|error| error.context(path.display()))?;
            let prefix = format!("out.{call}.");
            let count = outputs.values().iter().filter(|value| !value.is_none()).count();
            assert_eq!(count, recorded.keys().filter(|key| key.starts_with(&prefix)).count());
            for (index, value) in outputs.values().iter().enumerate() {
                let key = format!("{prefix}{index}");
                match value {
                    Value::Tensor(ours) => assert_close(ours, &recorded[&key], &format!("{path:?} {key}")),
                    Value::Int(ours) => assert_eq!(*ours, recorded[&key].item::<i64>()?),
                    other => assert!(other.is_none() && !recorded.contains_key(&key)),
                }
            }
            assert_close(
                &recorded[&format!("in.{call}.0")],
                &recorded[&format!("after.{call}.0")],
                "the input",
            );
            // What the caller does to one call's results must not reach the next call's.
            for value in outputs.values().iter().filter(|value| matches!(value, Value::Tensor(_))) {
                call!("zero_", *value)?;
            }
        }
    }
    Ok(())
}
