//! Results equal eager PyTorch's, at sizes that the models were not exported with.

use crate::common::{self, assert_error};
use crate::exports::{PRETRAINED, SMALL, SMALL_FROM_2_11, small_path};
use crate::replay::{assert_close, replay};
use opforge::io::read_safetensors;
use opforge::prelude::*;
use opforge::{ErrorKind, Program};

macro_rules! small_models {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() -> Result<()> {
            [&SMALL, &SMALL_FROM_2_11].iter().try_for_each(|folder| replay(folder, stringify!($name), Device::Cpu))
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
    replay(&SMALL, "plugin", Device::Cpu)?;
    replay(&SMALL_FROM_2_11, "plugin", Device::Cpu)
}

/// torchvision is installed beside the torch that exports.
#[test]
fn ops_from_torchvision_on_the_pinned_release() -> Result<()> {
    let folder = &*SMALL;
    opforge::load_plugin(common::libtorch_folder().join("../../torchvision/_C_stable.so"))?;
    replay(folder, "torchvision", Device::Cpu)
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
