//! The archives that Python exports for these tests, once for every libtorch under test.

use crate::common::{root, stdout};
use opforge::Program;
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

const SMALL_SCRIPT: &str = "tests/python/export_small.py";

pub static SMALL: LazyLock<PathBuf> =
    LazyLock::new(|| exported(&[SMALL_SCRIPT, "2.16.0", "torchvision==0.29.2"]));
pub static SMALL_FROM_2_11: LazyLock<PathBuf> = LazyLock::new(|| exported(&[SMALL_SCRIPT, "2.11.0"]));
pub static PRETRAINED: LazyLock<PathBuf> = LazyLock::new(|| {
    exported(&[
        "scripts/export_models.py",
        "2.16.0",
        "torchvision==0.29.2",
        "timm==1.0.32",
        "transformers==5.27.1",
    ])
});

fn exported(arguments: &[&str]) -> PathBuf {
    let mut command = Command::new("python3");
    stdout(command.arg("scripts/cached_export.py").args(arguments).current_dir(root())).trim().into()
}

pub fn small_path(name: &str) -> PathBuf {
    SMALL.join(format!("{name}.pt2"))
}

pub fn small(name: &str) -> Program {
    Program::load(small_path(name)).unwrap()
}
