//! Loadable plugins: ours in Rust, the CLI and Python, and torchvision's.

use crate::cli::{failure, opforge};
use crate::common::{self, assert_error, libtorch_folder};
use opforge::ErrorKind::{self, Clash, Load};
use opforge::autograd::{gradcheck, gradgradcheck};
use opforge::load_plugin;
use opforge::prelude::*;
use std::path::PathBuf;

fn built(name: &str) -> PathBuf {
    common::build(&format!("opforge-{name}-plugin"), "dev").join(format!("libopforge_{name}_plugin.so"))
}

#[test]
fn a_rust_host_loads_the_example_once() -> Result<()> {
    let (x, w) = (Tensor::arange(1., DType::Float64)?, Tensor::linspace(1, 2, 3, DType::Float64)?);
    let x = (x + Tensor::arange(6., DType::Float64)?.view([2, 3])?)?.set_requires_grad(true)?;
    let rms_norm = |xs: &[Tensor]| call!("example::rms_norm", xs[0], xs[1], 0.1)?.into_tensor();
    let inputs = [x.clone(), w.set_requires_grad(true)?];
    assert_error(rms_norm(&inputs), ErrorKind::UnknownOp, &[]);

    let first = load_plugin(built("example"))?;
    assert_eq!((&first.ops[..], first.was_loaded), (&["example::rms_norm".to_owned()][..], false));
    assert!(rms_norm(&inputs)?.allclose(&x.rms_norm_with([3], |o| o.weight(&w).eps(0.1))?)?);
    gradcheck(rms_norm, &inputs)?;
    gradgradcheck(rms_norm, &inputs)?;
    assert_error(call!("example::rms_norm", &x, &x, 0.1), ErrorKind::Runtime, &["the weight's shape"]);

    assert!(load_plugin(built("example"))?.was_loaded);
    let folder = tempfile::tempdir()?;
    std::fs::copy(built("example"), folder.path().join("copy.so"))?;
    assert_error(
        load_plugin(folder.path().join("copy.so")),
        Clash,
        &["example::rms_norm is registered already"],
    );
    assert!(!opforge::list()?.iter().any(|name| name.contains("refused")));
    Ok(())
}

#[test]
fn what_is_no_plugin_is_refused() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let library = folder.path().join("other.so");
    assert_error(load_plugin(&library), Load, &["other.so", "No such file"]);
    crate::loading::compile("int other;", &library);
    assert_error(load_plugin(&library), Load, &["not a plugin", "export_plugin!"]);
    Ok(())
}

#[test]
fn the_cli_takes_plugins() {
    let [example, fixture] = ["example", "test"].map(|name| built(name).display().to_string());
    let call = ["call", "example::rms_norm", "[3.0, 4]", "[1.0, 2]", "eps=0", "--plugin", &example];
    assert_eq!(common::stdout(&mut opforge(&call)), "tensor([0.8485, 2.2627])\n");
    let mut list = opforge(&["--plugin", &example, "list", "--plugin", &fixture, "e::"]);
    if common::is_at_least(10) {
        let names = common::stdout(&mut list);
        assert!(names.contains("example::rms_norm\n") && names.contains("fixture::echo\n"), "{names}");
    } else {
        assert!(failure(&mut list).contains("needs torch 2.10"));
    }
}

#[test]
fn python_uses_the_same_library() {
    let (folder, mut python) = (tempfile::tempdir().unwrap(), common::python());
    python
        .arg(common::root().join("tests/python/use_plugin.py"))
        .args([built("example"), built("test")])
        .arg(folder.path());
    common::stdout(python.env("GLOO_SOCKET_IFNAME", "lo").env("OPFORGE_LIBTORCH", "/ignored/by/a/guest"));
}

#[test]
fn torchvision_matches_python_on_the_pinned_release() -> Result<()> {
    let script = "
import torch, torchvision
boxes = torch.tensor([[0., 0, 4, 4], [1, 1, 4, 4], [3, 3, 6, 6]])
print(torchvision.ops.nms(boxes, torch.tensor([.5, .9, .7]), 0.5).tolist())
print(torchvision.ops.roi_align(torch.arange(36.).view(1, 1, 6, 6), [boxes], 2, 1.0, 2).flatten().tolist())";
    let boxes = Tensor::from_slice(&[0f32, 0., 4., 4., 1., 1., 4., 4., 3., 3., 6., 6.], [3, 4])?;
    let nms = || call!("torchvision::nms", &boxes, [0.5, 0.9, 0.7], 0.5)?.into_tensor()?.to_vec::<i64>();
    assert_error(nms(), ErrorKind::UnknownOp, &["torchvision::nms"]);
    load_plugin(libtorch_folder().join("../../torchvision/_C_stable.so"))?;
    let (image, regions) = (Tensor::arange(36., ())?.view([1, 1, 6, 6])?, boxes.pad([1, 0])?);
    let aligned = call!("torchvision::roi_align", image, regions, 1.0, 2, 2, 2, false)?
        .into_tensor()?
        .to_vec::<f32>()?;
    assert_eq!(format!("{:?}\n{aligned:?}\n", nms()?), common::run_python(script, common::root()));
    Ok(())
}
