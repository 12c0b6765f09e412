//! Compiles against NVIDIA's headers, which torch's wheels install.

#![allow(dead_code, reason = "each test binary uses a part")]

use crate::common;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

/// A C++ compiler that finds the headers beside a libtorch. Triton's copy has the compiler's own.
pub fn compiler(libtorch: &Path) -> Command {
    let packages = libtorch.ancestors().nth(2).unwrap();
    let mut command = Command::new("c++");
    command.arg("-std=c++20");
    for wheel in ["torch", "nvidia/cu13", "nvidia/cublas", "nvidia/cuda_runtime", "triton/backends/nvidia"] {
        command.arg("-isystem").arg(packages.join(wheel).join("include"));
    }
    command.args(["-D__CUDA_FP16_H__", "-D__CUDA_BF16_H__", "-include"]);
    command.arg(common::root().join("tests/stand_in/halves.h"));
    command
}

/// Builds the CPU stand-in, unless these sources are built already. Its C interface suits every release.
pub fn build() -> PathBuf {
    let mut hasher = DefaultHasher::new();
    [include_str!("exports.cpp"), include_str!("routines.h"), include_str!("memory.h")].hash(&mut hasher);
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let library = folder.join(format!("libstand_in-{:x}.so", hasher.finish()));
    if !library.is_file() {
        let (partial, source) =
            (tempfile::tempdir_in(folder).unwrap(), common::root().join("tests/stand_in/exports.cpp"));
        let output = partial.path().join("library.so");
        // The torch under test may be a CPU build, which has no such headers.
        let mut install = Command::new("python3");
        let wheel =
            common::stdout(install.args(["scripts/install_torch.py", "2.16.0"]).current_dir(common::root()));
        common::stdout(
            compiler(wheel.trim().as_ref()).args(["-shared", "-fPIC"]).arg(source).arg("-o").arg(&output),
        );
        std::fs::rename(output, &library).unwrap();
    }
    library
}
