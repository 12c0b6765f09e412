//! A user's crate, built as users build: unoptimised, with fat LTO, and with `panic = "abort"`.

use crate::cli::failure;
use crate::common::{self, libtorch_folder};
use std::process::Command;

#[test]
fn exceptions_and_kernels_work_in_every_mode() {
    for profile in ["dev", "lto", "abort"] {
        let program = common::build("opforge-consumer", profile).join("opforge-consumer");
        let expected = "tensor([ 0, -1, -2]) tensor([0, 2, 4])\ntensor([0.8485, 2.2627])\n[Some(Index), Some(OutOfMemory), Some(OutOfMemory), Some(Index)]\n";
        assert_eq!(
            common::stdout(Command::new(&program).env("OPFORGE_LIBTORCH", libtorch_folder())),
            expected,
            "{profile}"
        );
        assert!(failure(Command::new(program).env_clear()).contains("libtorch was not found"), "{profile}");
    }
}

#[test]
fn the_digits_example_learns() {
    let mut run = Command::new(env!("CARGO"));
    run.args(["run", "--quiet", "--all-features", "--example", "digits"])
        .env("OPFORGE_LIBTORCH", libtorch_folder());
    let output = common::stdout(&mut run);
    let accuracy =
        output.lines().last().and_then(|line| line.strip_prefix("accuracy ")?.strip_suffix('%')).unwrap();
    assert!(accuracy.parse::<f32>().unwrap() >= 95., "{output}");
}
