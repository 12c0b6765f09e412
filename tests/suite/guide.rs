//! The parts of the manual that are not doctests, run as they are written.

use crate::common::{self, first_block, libtorch_folder};
use std::fs;
use std::path::Path;
use std::process::Command;

#[test]
fn the_plugin_guide_ends_in_python() {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("cubes");
    fs::create_dir_all(folder.join("src")).unwrap();
    let settings =
        first_block("plugins.md", "toml").replace("\"../opforge\"", &format!("{:?}", common::root()));
    let manifest = format!("[package]\nname = \"cubes\"\nedition = \"2024\"\n[workspace]\n{settings}");
    for (name, text) in
        [("Cargo.toml", manifest), ("src/lib.rs", first_block("plugins.md", "rust,test_harness"))]
    {
        fs::write(folder.join(name), text).unwrap();
    }
    fs::copy(common::root().join("Cargo.lock"), folder.join("Cargo.lock")).unwrap();
    let cargo = |action: &str| {
        let mut command = Command::new(env!("CARGO"));
        command.args([action, "--offline", "--lib", "--target-dir", "target"]).current_dir(&folder);
        common::stdout(command.env("OPFORGE_LIBTORCH", libtorch_folder()).env("CARGO_PROFILE_DEV_DEBUG", "0"))
    };
    assert!(cargo("test").contains("1 passed"));
    cargo("build");
    common::run_python(&first_block("plugins.md", "python").replace("release", "debug"), &folder);
}

#[test]
fn the_command_line_page_shows_real_output() {
    let (session, folder) = (first_block("cli.md", "console"), tempfile::tempdir().unwrap());
    let (commands, expected): (Vec<_>, Vec<_>) = session.lines().partition(|line| line.starts_with("$ "));
    let script = format!("opforge() {{ \"$OPFORGE\" \"$@\"; }}\n{}", commands.join("\n").replace("$ ", ""));
    let mut shell = Command::new("sh");
    shell.args(["-ec", &script]).current_dir(&folder);
    shell.env("OPFORGE", env!("CARGO_BIN_EXE_opforge")).env("OPFORGE_LIBTORCH", libtorch_folder());
    assert_eq!(Vec::from_iter(common::stdout(&mut shell).lines()), expected);
}

#[test]
fn the_tch_page_quotes_code_that_runs() -> opforge::Result<()> {
    use opforge::prelude::*;
    let (v, k, d) = ([1f32, 2., 3., 4., 5., 6.], DType::Float64, Device::Cpu);
    let x = Tensor::from_slice(&v, [2, 3])?;
    assert_eq!((x.shape(), x.dtype()), (vec![2, 3], Tensor::zeros([2], ())?.dtype()));
    assert!(x.to(k)?.dtype() == k && x.to(d)?.device() == d && x.clone().equal(&x.deep_clone()?)?);
    let x = x.sum_dim(1)?;
    assert_eq!(x.to_vec::<f32>()?, [6., 15.]);

    let read = |path: &str| fs::read_to_string(common::root().join(path)).unwrap();
    let (page, tch) = (read("docs/coming-from-tch.md"), read("benches/peers/tch/src/bin/manual.rs"));
    let (python, ours) = (read("examples/transformer/block.py"), read("examples/transformer/block.rs"));
    let mut quotes = Vec::new();
    for line in page.lines() {
        for (label, source) in [("Python   ", &*python), ("tch      ", &tch), ("opforge  ", &ours)] {
            quotes.extend(line.strip_prefix(label).map(|code| (code, source)));
        }
        for (cell, source) in
            line.split(" | ").zip([&*tch, include_str!("guide.rs")]).filter(|_| line.starts_with("| `"))
        {
            quotes.extend(cell.split('`').skip(1).step_by(2).map(|code| (code, source)));
        }
    }
    assert!(quotes.len() >= 44, "{}", quotes.len());
    quotes.iter().for_each(|(code, source)| assert!(source.contains(code), "{code}"));
    Ok(())
}
