//! Checks our picture of libtorch against its own headers.

use crate::common::{self, libtorch_folder};
use std::process::Command;

#[test]
fn layouts_match_the_headers() {
    let (folder, lib) = (tempfile::tempdir().unwrap(), libtorch_folder());
    let program = folder.path().join("layouts");
    let mut compile = Command::new("c++");
    compile.args(["-std=c++20", "-fno-access-control", "-w"]).arg(common::root().join("tests/layouts.cpp"));
    compile
        .arg("-I")
        .arg(lib.join("../include"))
        .arg("-L")
        .arg(lib)
        .args(["-ltorch_cpu", "-lc10", "-o"])
        .arg(&program);
    common::stdout(compile.arg("-Wl,--allow-shlib-undefined"));
    assert_eq!(common::stdout(Command::new(program).env("LD_LIBRARY_PATH", lib)), "layouts agree\n");
}
