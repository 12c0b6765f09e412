//! Results equal eager PyTorch's, at sizes that the models were not exported with.

use crate::common::{self, assert_error};
use crate::exports::{PRETRAINED, SMALL, SMALL_FROM_2_11, small_path};
use opforge::io::read_safetensors;
use opforge::prelude::*;
use opforge::{Arg, ErrorKind, Program};
use std::path::Path;

#[track_caller]
pub fn assert_close(ours: &Tensor, theirs: &Tensor, label: &str) {
    assert_eq!((ours.dtype(), ours.shape()), (theirs.dtype(), theirs.shape()), "{label}");
    let tolerance = if ours.dtype() == DType::BFloat16 { 2e-2 } else { 2e-4 };
    let is_close = call!("allclose", ours, theirs, tolerance, tolerance).unwrap();
    assert!(is_close.extract::<bool>().unwrap(), "{label}: {ours} is not {theirs}");
}

/// Makes both recorded calls of the graph, before and after its decompositions.
fn replay(folder: &Path, name: &str) -> Result<()> {
    for form in ["pt2", "decomposed.pt2"] {
        let path = folder.join(format!("{name}.{form}"));
        let (program, recorded) =
            (Program::load(&path)?, read_safetensors(folder.join(format!("{name}.safetensors")))?);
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

macro_rules! small_models {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() -> Result<()> {
            [&SMALL, &SMALL_FROM_2_11].iter().try_for_each(|folder| replay(folder, stringify!($name)))
        }
    )*};
}

small_models!(mlp symbolic branches loops wrappers selected guarded counter constants tied structured vision layouts encoder lstm);

#[test]
fn ops_from_a_plugin() -> Result<()> {
    let fragments = ["torch.ops.example.rms_norm.default", "as a plugin"];
    assert_error(Program::load(small_path("plugin")), ErrorKind::NotImplemented, &fragments);
    opforge::load_plugin(
        common::build("opforge-example-plugin", "dev").join("libopforge_example_plugin.so"),
    )?;
    replay(&SMALL, "plugin")?;
    replay(&SMALL_FROM_2_11, "plugin")
}

/// torchvision is installed beside the torch that exports.
#[test]
fn ops_from_torchvision_on_the_pinned_release() -> Result<()> {
    let folder = &*SMALL;
    opforge::load_plugin(common::libtorch_folder().join("../../torchvision/_C_stable.so"))?;
    replay(folder, "torchvision")
}

fn pretrained(name: &str, forms: &[&str]) -> Result<()> {
    for form in forms {
        let program = Program::load(PRETRAINED.join(format!("{name}.{form}")))?;
        for batch in ["one", "three"] {
            let read = |kind| read_safetensors(PRETRAINED.join(format!("{name}.{batch}.{kind}.safetensors")));
            let (inputs, expected) = (read("inputs")?, read("outputs")?);
            let outputs =
                program.run_named(&Vec::from_iter(inputs.iter().map(|(name, tensor)| (&**name, tensor))))?;
            assert_eq!(outputs.values().len(), expected.len());
            for (output, theirs) in &expected {
                assert_close(&outputs.tensor(output)?, theirs, &format!("{name}.{form} {batch} {output}"));
            }
        }
    }
    Ok(())
}

#[test]
fn resnet18() -> Result<()> {
    pretrained("resnet18", &["pt2", "decomposed.pt2"])
}

#[test]
fn minilm() -> Result<()> {
    pretrained("minilm", &["pt2", "decomposed.pt2"])
}

#[test]
fn distilgpt2() -> Result<()> {
    pretrained("distilgpt2", &["pt2"])
}
