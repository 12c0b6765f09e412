//! What the test binaries share.

#![allow(dead_code, reason = "each test binary uses a part")]

pub mod compare;
pub mod opinfo;
pub mod recording;

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// The folder of the libtorch under test. A test that finds none fails.
pub fn libtorch_folder() -> &'static Path {
    opforge::library().unwrap().path().parent().unwrap()
}

/// The Python whose torch is the one under test, or else `OPFORGE_PYTHON`.
pub fn python() -> Command {
    let beside =
        || libtorch_folder().ancestors().map(|folder| folder.join("bin/python")).find(|path| path.is_file());
    let program = std::env::var_os("OPFORGE_PYTHON").map(PathBuf::from).or_else(beside);
    let mut command = Command::new(program.unwrap_or("python3".into()));
    command.env("PYTHONPATH", root().join("tests/python"));
    command
}

/// Runs a command that must succeed, and returns what it printed.
pub fn stdout(command: &mut Command) -> String {
    let Output { status, stdout, stderr } =
        command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let stdout = String::from_utf8(stdout).unwrap();
    assert!(status.success(), "{command:?}: {status}\n{stdout}\n{}", String::from_utf8_lossy(&stderr));
    stdout
}

/// Runs Python source in `folder`.
pub fn run_python(source: &str, folder: &Path) -> String {
    stdout(python().arg("-c").arg(source).current_dir(folder))
}

/// The first code block in this language on a page of the manual.
pub fn first_block(page: &str, language: &str) -> String {
    let text = std::fs::read_to_string(root().join("docs").join(page)).unwrap();
    let rest = text.split_once(&format!("```{language}\n")).unwrap().1;
    rest.split_once("```").unwrap().0.to_owned()
}

/// Whether libtorch is at least this release.
pub fn is_at_least(minor: u32) -> bool {
    !opforge::library().unwrap().is_before(minor)
}

/// Asserts that a result is an error of this kind, whose text contains each fragment.
#[track_caller]
pub fn assert_error<T: std::fmt::Debug>(
    result: opforge::Result<T>,
    kind: opforge::ErrorKind,
    fragments: &[&str],
) {
    let error = result.expect_err("expected an error");
    assert!(
        error.kind() == kind && fragments.iter().all(|part| error.to_string().contains(part)),
        "{error:?}"
    );
}

/// The memory that this process holds, in bytes.
pub fn resident_bytes() -> usize {
    let statm = std::fs::read_to_string("/proc/self/statm").unwrap();
    statm.split(' ').nth(1).unwrap().parse::<usize>().unwrap() * 4096
}

/// Builds a package of this workspace, and returns the folder of its products.
pub fn build(package: &str, profile: &str) -> PathBuf {
    stdout(Command::new(env!("CARGO")).args([
        "build",
        "--quiet",
        "--package",
        package,
        "--profile",
        profile,
    ]));
    Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name(if profile == "dev" { "debug" } else { profile })
}

/// How many times over the seeded tests run: `OPFORGE_SEEDS`, or once.
pub fn seeds() -> u64 {
    std::env::var("OPFORGE_SEEDS").map_or(1, |count| count.parse().unwrap())
}
