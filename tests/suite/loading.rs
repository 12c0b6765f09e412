//! Finding libtorch, and refusing what is not one. Each case needs a process of its own.

use crate::cli::{failure, opforge};
use crate::common::{self, assert_error, libtorch_folder};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::Command;
use std::{fs, io::Read};

fn doctor_with(variable: &str, value: &Path) -> Command {
    let mut command = opforge(&["doctor"]);
    command.env_clear().env(variable, value);
    command
}

/// Builds a shared library from C source.
pub fn compile(source: &str, library: &Path) {
    let file = library.with_extension("c");
    fs::write(&file, source).unwrap();
    common::stdout(Command::new("cc").args(["-shared", "-fPIC", "-o"]).arg(library).arg(file));
}

#[test]
fn each_documented_place_is_searched() {
    let (prefix, torch) = (tempfile::tempdir().unwrap(), libtorch_folder().parent().unwrap());
    let packages = prefix.path().join("lib/python3.99/site-packages");
    fs::create_dir_all(&packages).unwrap();
    symlink(torch, packages.join("torch")).unwrap();
    let python = prefix.path().join("python3");
    fs::write(&python, format!("#!/bin/sh\nprintf %s '{}'", torch.display())).unwrap();
    fs::set_permissions(python, fs::Permissions::from_mode(0o755)).unwrap();
    let cases = [
        ("OPFORGE_LIBTORCH", torch, "OPFORGE_LIBTORCH"),
        ("LIBTORCH", libtorch_folder(), "LIBTORCH"),
        ("VIRTUAL_ENV", prefix.path(), "VIRTUAL_ENV"),
        ("CONDA_PREFIX", prefix.path(), "CONDA_PREFIX"),
        ("PATH", prefix.path(), "python3 on PATH"),
        ("LD_LIBRARY_PATH", libtorch_folder(), "the system's loader"),
        ("LD_PRELOAD", opforge::library().unwrap().path(), "already in the process"),
    ];
    for (variable, value, source) in cases {
        let report = common::stdout(&mut doctor_with(variable, value));
        assert!(report.contains(&format!("({source})")), "{report}");
        assert_eq!(
            report.contains("mimalloc"),
            variable != "LD_PRELOAD",
            "a guest leaves the allocator alone"
        );
    }
}

#[test]
fn a_miss_lists_the_places_tried_and_never_the_working_directory() {
    let report = failure(doctor_with("VIRTUAL_ENV", Path::new("/no/venv")).current_dir(libtorch_folder()));
    assert!(
        ["pip install torch", "/no/venv", "beside the executable"].iter().all(|part| report.contains(part)),
        "{report}"
    );
    let explicit =
        failure(doctor_with("OPFORGE_LIBTORCH", Path::new("/no/torch")).env("LIBTORCH", libtorch_folder()));
    assert!(explicit.contains("OPFORGE_LIBTORCH is /no/torch"), "{explicit}");
}

#[test]
fn what_is_not_a_usable_libtorch_is_refused_with_the_reason() {
    let folder = tempfile::tempdir().unwrap();
    let library = folder.path().join("libtorch_cpu.so");
    let refusal = || failure(&mut doctor_with("OPFORGE_LIBTORCH", folder.path()));
    fs::write(&library, "text").unwrap();
    assert!(refusal().contains("not a 64-bit ELF"));
    let mut start = fs::File::open(opforge::library().unwrap().path()).unwrap().take(1 << 20);
    std::io::copy(&mut start, &mut fs::File::create(&library).unwrap()).unwrap();
    assert!(refusal().contains("truncated"));
    compile("int other;", &library);
    assert!(refusal().contains("it is not libtorch"));
    compile("int _ZN3c1010Dispatcher13realSingletonEv;", &library);
    assert!(refusal().contains("older than torch 2.7"));
}

#[test]
fn the_cuda_library_loads_only_beside_a_driver() {
    let folder = tempfile::tempdir().unwrap();
    let loads_cuda = || {
        let mut command = opforge(&["call", "ones", "[1]"]);
        let output = command.env("LD_LIBRARY_PATH", folder.path()).env("LD_DEBUG", "files").output().unwrap();
        assert_eq!(output.stdout, b"tensor([1.])\n");
        String::from_utf8_lossy(&output.stderr).contains("libtorch_cuda.so")
    };
    assert_eq!(loads_cuda(), opforge::library().unwrap().cuda().is_ok());
    compile("int cuInit(int flags) { return 100; }", &folder.path().join("libcuda.so.1"));
    assert_eq!(loads_cuda(), libtorch_folder().join("libtorch_cuda.so").exists());
}

#[test]
fn loading_again_must_agree() {
    assert!(opforge::Loader::new().path(libtorch_folder()).load().is_ok());
    assert_error(
        opforge::Loader::new().path("/elsewhere").load(),
        opforge::ErrorKind::Load,
        &["loaded already"],
    );
}
