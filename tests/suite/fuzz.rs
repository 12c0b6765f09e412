//! Seeded damage to everything that opforge parses itself. `OPFORGE_SEEDS` multiplies the rounds.

use crate::cli::opforge;
use fastrand::Rng;
use opforge::prelude::*;
use opforge::schema::Schema;
use opforge::{ErrorKind, io};
use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStringExt;

const PIECES: &str =
    "( ) [ ] { } , = ? ! * . :: -> ' \" \\ _ - 0 -1 1e999 99999999999999999999 é \u{feff} \0 None null";

fn rounds(usual: u64) -> impl Iterator<Item = Rng> {
    (0..usual * crate::common::seeds()).map(Rng::with_seed)
}

/// Cuts, repeats or inserts in up to three places.
fn damaged(original: &[u8], rng: &mut Rng) -> Vec<u8> {
    let (mut bytes, pieces) = (original.to_vec(), Vec::from_iter(PIECES.split(' ')));
    for _ in 0..rng.usize(1..=3) {
        let start = rng.usize(..=bytes.len());
        let span = start..bytes.len().min(start + rng.usize(..6));
        let replacement = match rng.u8(..4) {
            0 => Vec::new(),
            1 => bytes[span.clone()].repeat(rng.usize(2..40)),
            _ => rng.choice(&pieces).unwrap().bytes().collect(),
        };
        bytes.splice(span, replacement);
    }
    bytes
}

/// Leaves out the ops that other tests break on purpose.
fn libtorch_names(mut names: Vec<String>) -> Vec<String> {
    names.retain(|name| name.starts_with("aten::") && opforge::find(name).is_ok());
    names
}

fn damaged_text(original: &str, rng: &mut Rng) -> String {
    String::from_utf8_lossy(&damaged(original.as_bytes(), rng)).into_owned()
}

#[test]
fn a_schema_is_refused_or_read_from_its_own_words() -> Result<()> {
    let (names, mut parsed) = (libtorch_names(opforge::list()?), 0);
    for mut rng in rounds(10_000) {
        let op = opforge::find(rng.choice(&names).unwrap())?;
        let text = damaged_text(&op.overloads().next().unwrap().schema().to_string(), &mut rng);
        if let Ok(schema) = text.parse::<Schema>() {
            assert!(text.contains(&schema.name) && schema.params.len() <= text.split(',').count(), "{text}");
            assert!(schema.params.iter().all(|param| text.contains(&param.name)), "{text}");
            parsed += 1;
        }
    }
    Ok(assert!(parsed > 500, "{parsed}"))
}

#[test]
fn a_name_finds_overloads_or_is_unknown() -> Result<()> {
    let names = libtorch_names(opforge::all_names()?);
    for mut rng in rounds(150) {
        let name = damaged_text(rng.choice(&names).unwrap(), &mut rng);
        match opforge::find(&name) {
            Ok(op) => assert!(op.overloads().next().is_some(), "{name}"),
            Err(error) => assert_eq!(error.kind(), ErrorKind::UnknownOp, "{name}: {error}"),
        }
    }
    Ok(())
}

#[test]
fn every_request_line_gets_one_answer() -> Result<()> {
    let requests = [
        r#"{"op": "add", "args": [[[1, 2.5]], {"dtype": "int8", "shape": [2], "data": [1, -2]}], "kwargs": {"alpha": 2}}"#,
        r#"{"op": "sum", "args": [{"dtype": "complex64", "data": [{"re": 1, "im": "nan"}]}, [0]], "kwargs": {"dtype": null}}"#,
        r#"{"op": "cat", "args": [[[true], [false]], -1]}"#,
    ];
    let lines: Vec<_> =
        rounds(3000).map(|mut rng| damaged(rng.choice(requests).unwrap().as_bytes(), &mut rng)).collect();
    let file = tempfile::NamedTempFile::new()?;
    fs::write(&file, lines.join(&b'\n'))?;
    let output = crate::common::stdout(opforge(&["call", "-"]).stdin(file.reopen()?));
    let answers: Vec<serde_json::Value> =
        output.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(answers.len(), lines.len());
    assert!(answers.iter().all(|answer| answer.get("result").is_some() != answer.get("error").is_some()));
    Ok(assert!(answers.iter().any(|answer| answer.get("result").is_some())))
}

/// A process starts in a fraction of a second, so these are fewer.
#[test]
fn a_command_line_gets_an_answer_or_an_error() -> Result<()> {
    let commands: [&[&str]; 6] = [
        &["call", "add", "[[1, 2.5]]", r#"{"dtype": "int8", "data": [1, -2]}"#, "alpha=-2e0", "--json"],
        &["call", "full", "[2]", "-inf", "dtype=float64", "device=meta", "--out", "x.npy"],
        &["call", "sum", "w.safetensors:x", "None", "keepdim=True", "--out=y.safetensors"],
        &["describe", "torch.ops.aten.add.Tensor"],
        &["list", "nll*back", "--all"],
        &["run", "model.pt2", "x=[1.0]", "--profile", "--plugin", "none.so"],
    ];
    let folder = tempfile::tempdir()?;
    io::write_safetensors(folder.path().join("w.safetensors"), [("x", &Tensor::ones([2], ())?)])?;
    for mut rng in rounds(30) {
        let mut words =
            Vec::from_iter(rng.choice(commands).unwrap().iter().map(|word| word.as_bytes().to_vec()));
        let (at, other) = (rng.usize(1..words.len()), rng.usize(..words.len()));
        match rng.u8(..8) {
            0 => words.swap(at, other),
            1 => words.push(words[other].clone()),
            2 => words[at].push(0xff),
            _ => words[at] = damaged(&words[at], &mut rng),
        }
        words[at].retain(|&byte| byte != 0);
        let mut command = opforge(&[]);
        let output = command.args(words.into_iter().map(OsString::from_vec)).current_dir(&folder).output()?;
        let is_explained =
            output.stderr.starts_with(b"error: ") || output.stdout.starts_with(br#"{"error": "#);
        assert!(
            matches!((output.status.code(), is_explained), (Some(0), _) | (Some(1 | 2), true)),
            "{command:?}: {output:?}"
        );
    }
    Ok(())
}

#[test]
fn a_damaged_file_gives_no_more_than_it_holds() -> Result<()> {
    let (folder, x) = (tempfile::tempdir()?, Tensor::arange(6, ())?.view([2, 3])?);
    let [npy, safetensors] = ["x.npy", "x.safetensors"].map(|name| folder.path().join(name));
    io::write_npy(&npy, &x)?;
    io::write_safetensors(&safetensors, [("x", &x)])?;
    for (path, is_npy) in [(npy, true), (safetensors, false)] {
        let original = fs::read(&path)?;
        for mut rng in rounds(2000) {
            let mut bytes = damaged(&original, &mut rng);
            bytes.resize(original.len(), b' ');
            fs::write(&path, bytes)?;
            match if is_npy { io::read_npy(&path) } else { io::read_safetensor(&path, "x") } {
                Ok(tensor) => assert!(tensor.as_bytes()?.len() < original.len()),
                Err(error) => assert!(error.to_string().contains("x."), "{error}"),
            }
        }
    }
    Ok(())
}
