//! `opforge run`.

use crate::common;
use crate::exports::{PRETRAINED, SMALL, small_path};
use crate::replay::assert_close;
use opforge::{Result, io};
use std::path::Path;
use std::process::Command;

/// Whether it succeeded, what it printed, and what it printed to standard error.
fn run(model: &Path, folder: &Path, arguments: &[&str]) -> (bool, String, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_opforge"));
    let output = command.arg("run").arg(model).args(arguments).current_dir(folder).output().unwrap();
    (
        output.status.success(),
        String::from_utf8(output.stdout).unwrap(),
        String::from_utf8(output.stderr).unwrap(),
    )
}

#[test]
fn with_no_input_it_prints_the_signature() {
    let (succeeded, signature, _) = run(&small_path("lstm"), &SMALL, &[]);
    let outputs = "output.0: float32[3, 4]\n  output.1.0: float32[1, 4]\n  output.1.1: float32[1, 4]";
    assert_eq!(
        (succeeded, signature),
        (true, format!("inputs:\n  x: float32[3, 8]\noutputs:\n  {outputs}\n"))
    );
}

#[test]
fn it_reads_and_writes_safetensors() -> Result<()> {
    let (folder, inputs) = (tempfile::tempdir()?, PRETRAINED.join("minilm.three.inputs.safetensors"));
    let arguments = [inputs.to_str().unwrap(), "--out", "out.safetensors"];
    assert_eq!(
        run(&PRETRAINED.join("minilm.pt2"), folder.path(), &arguments),
        (true, String::new(), String::new())
    );
    let ours = io::read_safetensors(folder.path().join("out.safetensors"))?;
    for (name, theirs) in io::read_safetensors(PRETRAINED.join("minilm.three.outputs.safetensors"))? {
        assert_close(&ours[&name], &theirs, &name);
    }
    Ok(())
}

#[test]
fn it_takes_npy_files_and_profiles() -> Result<()> {
    let (folder, recorded) = (tempfile::tempdir()?, io::read_safetensors(SMALL.join("mlp.safetensors"))?);
    io::write_npy(folder.path().join("x.npy"), &recorded["in.0.0"])?;
    let (succeeded, _, profile) =
        run(&small_path("mlp"), folder.path(), &["input=x.npy", "--out", "y.npy", "--profile"]);
    assert!(succeeded && profile.contains("2  aten::linear"), "{profile}");
    assert_close(&io::read_npy(folder.path().join("y.npy"))?, &recorded["out.0.0"], "y.npy");
    let (succeeded, _, error) = run(&small_path("mlp"), folder.path(), &["image=x.npy"]);
    assert!(!succeeded && error.contains("no input `image`") && error.contains("input: float32["), "{error}");
    Ok(())
}

#[test]
fn it_prints_outputs_by_name() {
    let arguments = ["[1.0, 1, 1, 1, 1]", "pair.short=[2.0, 4]", "count=4"];
    let (succeeded, printed, error) = run(&small_path("structured"), &SMALL, &arguments);
    assert!(
        succeeded && printed.starts_with("total: ") && printed.ends_with("parts.1: None\nrows: 2\n"),
        "{printed}{error}"
    );
}

/// A shortcut that fails falls back in silence, so only oneDNN's own log shows that it is taken.
#[test]
fn onednn_serves_products_and_channels_last_images() {
    let log = |kernels| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_opforge"));
        command.arg("run").arg(small_path("layouts")).arg("layouts.safetensors:in.0.0").current_dir(&*SMALL);
        common::stdout(command.env("ONEDNN_VERBOSE", "1").env("OPFORGE_KERNELS", kernels))
    };
    let serves = |log: String| {
        let has_product = log.contains("cpu,inner_product") || log.contains("cpu,matmul");
        (has_product, log.lines().any(|line| line.contains("cpu,convolution") && line.contains("acdb")))
    };
    assert_eq!(serves(log("1")), (true, true));
    assert!(!serves(log("0")).0);
}

/// This exports with the torch under test, so each release's own archives are read or refused.
#[test]
fn the_manuals_export_runs() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let script = format!(
        "import torch, numpy\nmodel = torch.nn.Conv2d(3, 2, 112, 112)\n{}\
         x = torch.randn(5, 3, 224, 224)\nnumpy.save('x', x)\nnumpy.save('eager', model(x).detach())",
        common::first_block("models.md", "python")
    );
    common::run_python(&script, folder.path());
    let (succeeded, _, error) = run("model.pt2".as_ref(), folder.path(), &["x.npy", "--out", "ours.npy"]);
    println!("exported here: {succeeded} {error}");
    if !succeeded {
        return Ok(assert!(
            !common::is_at_least(11) && error.contains("export it with torch 2.11"),
            "{error}"
        ));
    }
    let [ours, eager] = ["ours.npy", "eager.npy"].map(|name| io::read_npy(folder.path().join(name)));
    Ok(assert_close(&ours?, &eager?, "the output"))
}
