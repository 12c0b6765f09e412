//! The parts of the manual that are not doctests, run as they are written.

use crate::common::{self, libtorch_folder};
use std::fs;
use std::path::Path;
use std::process::Command;

fn first_block(page: &str, language: &str) -> String {
    let text = fs::read_to_string(common::root().join("docs").join(page)).unwrap();
    let rest = text.split_once(&format!("```{language}\n")).unwrap().1;
    rest.split_once("```").unwrap().0.to_owned()
}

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
