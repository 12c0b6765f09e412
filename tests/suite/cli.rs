//! The `opforge` command.

use crate::common::{self, libtorch_folder};
use opforge::io;
use opforge::prelude::*;
use serde_json::{Value as Json, json};
use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

pub fn opforge(args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_opforge"));
    command.args(args).env("OPFORGE_LIBTORCH", libtorch_folder());
    command
}

/// What a command that must fail cleanly prints, on both streams.
#[track_caller]
pub fn failure(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert_eq!(output.status.code(), Some(1), "{output:?}");
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

fn printed(args: &[&str]) -> String {
    common::stdout(&mut opforge(args))
}

#[test]
fn doctor_names_the_libraries() {
    let (report, library) = (printed(&["doctor"]), opforge::library().unwrap());
    assert!(report.contains(&format!("{} at {}", library.version(), library.path().display())), "{report}");
    assert!(["works", "mimalloc", "cuda ", "libcublas"].iter().all(|part| report.contains(part)), "{report}");
    assert!(
        common::stdout(opforge(&["doctor"]).env("OPFORGE_MIMALLOC", "0")).contains("libtorch's allocator")
    );
}

#[test]
fn list_and_describe() {
    assert_eq!(printed(&["list", "::nll_loss.*t"]), "aten::nll_loss.out\n");
    let all = printed(&["list", "--all"]);
    let surface = include_str!("../data/aten.tsv").lines().skip(1).map(|row| row.split('\t').next().unwrap());
    assert_eq!(surface.filter(|name| all.lines().any(|line| line == *name)).count(), 214);
    let description = printed(&["describe", "l1_loss"]);
    let parts = [
        "aten::l1_loss(Tensor self, Tensor target, int reduction=1) -> Tensor",
        "l1_loss_tt, l1_loss_ttl",
        "_ZN2at4_ops",
        "Rust, ",
    ];
    assert!(parts.iter().all(|part| description.contains(part)), "{description}");
    assert!(failure(&mut opforge(&["describe", "l1_los"])).contains("Did you mean `l1_loss`"));
}

#[test]
fn call_reads_words() {
    assert_eq!(printed(&["call", "add", "[1, 2]", "[10, 20]", "alpha=2"]), "tensor([21, 42])\n");
    assert_eq!(printed(&["call", "clamp", "[-1.5, 2]", "-1e-1", "inf"]), "tensor([-0.1000,  2.0000])\n");
    assert_eq!(printed(&["call", "einsum", "i,i->", "[[1, 2], [3, 4]]"]), "tensor(11)\n");
    assert_eq!(printed(&["call", "max", "[[1, 5], [7, 2]]", "1"]), "tensor([5, 7])\ntensor([1, 0])\n");
    let reply = r#"{"result": {"dtype": "float64", "shape": [1], "data": ["-inf"]}}"#;
    assert_eq!(printed(&["call", "full", "[1]", "-inf", "dtype=float64", "--json"]).trim(), reply);
    assert!(
        failure(&mut opforge(&["call", "relu", "[1,", "--json"]))
            .starts_with(r#"{"error": "[1, is not JSON"#)
    );
}

#[test]
fn call_answers_each_line_as_it_comes() {
    let tensor = |dtype: &str, shape: Json, data: Json| json!({"dtype": dtype, "shape": shape, "data": data});
    let odd = tensor("float32", json!([2, 2]), json!(["nan", "inf", 0.1, -0.0]));
    let complex = tensor("complex64", json!([]), json!([{"re": 1.0, "im": -2.0}]));
    let exchanges = [
        (json!({"op": "clone", "args": [odd]}), Ok(odd.clone())),
        (json!({"op": "clone", "args": [complex]}), Ok(complex.clone())),
        (json!({"op": "add", "args": [[1, 2], [1, 2, 3]]}), Err("must match the size")),
        (json!({"op": "add", "args": [[1, 2], 2.5]}), Ok(tensor("float32", json!([2]), json!([3.5, 4.5])))),
        (
            json!({"op": "view", "args": [[[true], [false]], [2]]}),
            Ok(tensor("bool", json!([2]), json!([true, false]))),
        ),
        (
            json!({"op": "ones", "args": [[1]], "kwargs": {"dtype": "bfloat16"}}),
            Ok(tensor("bfloat16", json!([1]), json!([1.0]))),
        ),
        (
            json!({"op": "_foreach_neg", "args": [[[1]]]}),
            Ok(json!([tensor("int64", json!([1]), json!([-1]))])),
        ),
        (json!({"op": "_foreach_neg_", "args": [[[1]]]}), Ok(Json::Null)),
        (json!({"op": "result_type", "args": [[1], 0.5]}), Ok(json!("float32"))),
        (json!({"op": "relu", "args": [[[1], [2, 3]]]}), Err("ragged")),
        (
            json!({"op": "relu", "args": [{"dtype": "uint8", "data": [300]}]}),
            Err("300 does not fit in uint8"),
        ),
        (json!({"op": "relu", "args": [{"shape": [3], "data": [1]}]}), Err("invalid for input of size 1")),
        (json!({"op": "relu", "arg": []}), Err("\"arg\" is unknown")),
        (json!([]), Err("expected {")),
    ];
    let mut child = opforge(&["call", "-"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, mut output) =
        (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
    let mut ask = |line: &[u8]| {
        input.write_all(line).unwrap();
        serde_json::from_str::<Json>(&output.next().unwrap().unwrap()).unwrap()
    };
    assert_eq!(
        ask("\u{feff}{\"op\": \"is_same_size\", \"args\": [[1], [2]]}\r\n\r\n".as_bytes()),
        json!({"result": true})
    );
    for broken in [b"{\"op\": \"\xff\"}\n".to_vec(), [b"[".repeat(100_000), b"\n".to_vec()].concat()] {
        assert!(ask(&broken)["error"].as_str().unwrap().contains("not JSON"));
    }
    for (request, expected) in exchanges {
        let reply = ask(format!("{request}\n").as_bytes());
        match expected {
            Ok(result) => assert_eq!(reply, json!({"result": result}), "{request}"),
            Err(fragment) => assert!(reply["error"].as_str().unwrap().contains(fragment), "{reply}"),
        }
    }
    drop(input);
    assert!(child.wait().unwrap().success());
}

#[test]
fn call_reads_and_writes_files() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let x = Tensor::from_slice(&[3f32, 1.], [2])?;
    io::write_npy(folder.path().join("x y.npy"), &x)?;
    io::write_safetensors(folder.path().join("w.safetensors"), [("a:b", &x), ("c", &x)])?;
    let inside = |args: &[&str]| {
        let mut command = opforge(args);
        command.current_dir(&folder);
        command
    };
    common::stdout(&mut inside(&["call", "add", "x y.npy", "other=w.safetensors:a:b", "--out", "x y.npy"]));
    common::stdout(&mut inside(&["call", "sort", "x y.npy", "--out", "sorted.safetensors"]));
    assert_eq!(
        io::read_safetensor(folder.path().join("sorted.safetensors"), "result.0")?.to_vec::<f32>()?,
        [2., 6.]
    );
    assert!(failure(&mut inside(&["call", "neg", "w.safetensors"])).contains("w.safetensors:KEY"));
    assert!(
        failure(&mut inside(&["call", "sort", "x y.npy", "--out", "x y.npy"])).contains("holds one tensor")
    );
    assert_eq!(io::read_npy(folder.path().join("x y.npy"))?.to_vec::<f32>()?, [6., 2.]);
    Ok(())
}

#[test]
fn completions_need_no_libtorch() {
    let script = common::stdout(opforge(&["completions", "bash"]).env_clear());
    let ask = "COMP_WORDS=(opforge des); COMP_CWORD=1; _opforge opforge des opforge; echo $COMPREPLY";
    assert_eq!(common::stdout(Command::new("bash").arg("-c").arg(script + ask)), "describe\n");
}
