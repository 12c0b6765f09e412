//! `opforge call`.

use crate::arguments::Request;
use crate::reply;
use clap::ArgMatches;
use opforge::{Result, Value, ensure, error, io};
use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// A tensor that needs a longer line belongs in a file.
const MAX_LINE_BYTES: u64 = 256 << 20;

pub fn run(matches: &ArgMatches, out: &mut impl Write) -> Result<ExitCode> {
    let name = matches.get_one::<String>("NAME").map_or("", String::as_str);
    let words: Vec<_> = matches.get_many::<String>("ARG").into_iter().flatten().map(String::as_str).collect();
    let file = matches.get_one::<PathBuf>("out");
    if name == "-" {
        ensure!(
            words.is_empty() && file.is_none(),
            Arguments,
            "`call -` takes its requests from standard input alone"
        );
        return serve(out).map(|()| ExitCode::SUCCESS);
    }
    let save = file.map(|file| Ok::<_, opforge::Error>((saver(file)?, file))).transpose()?;
    let result = Request::from_words(name, &words).and_then(|request| request.call());
    match save {
        Some((save, file)) => save(file, result?)?,
        None if matches.get_flag("json") => {
            return Ok(if reply::write(result, out)? { ExitCode::SUCCESS } else { ExitCode::FAILURE });
        }
        None => match result? {
            Value::None => {}
            several @ (Value::List(_) | Value::Tensors(_)) => {
                several.extract::<Vec<Value>>()?.iter().try_for_each(|each| writeln!(out, "{each}"))?;
            }
            single => writeln!(out, "{single}")?,
        },
    }
    Ok(ExitCode::SUCCESS)
}

/// Answers one JSON request a line, until the input ends.
fn serve(out: &mut impl Write) -> Result<()> {
    let (mut input, mut line) = (BufReader::with_capacity(1 << 16, std::io::stdin()), Vec::new());
    loop {
        // A client that waits for each reply gets it at once, and a file of requests is answered in bulk.
        if !input.buffer().contains(&b'\n') {
            out.flush()?;
        }
        line.clear();
        let length = (&mut input).take(MAX_LINE_BYTES).read_until(b'\n', &mut line)? as u64;
        let text = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii();
        let result = match length {
            0 => return Ok(()),
            MAX_LINE_BYTES if !line.ends_with(b"\n") => {
                input.skip_until(b'\n')?;
                Err(error!(
                    Format,
                    "the line is over the limit of {MAX_LINE_BYTES} bytes: pass large tensors as files"
                ))
            }
            _ if text.is_empty() => continue,
            _ => Request::from_json(text).and_then(|request| request.call()),
        };
        reply::write(result, out)?;
    }
}

/// Chosen before the call, so that a wrong name costs no work.
fn saver(file: &Path) -> Result<fn(&Path, Value) -> Result<()>> {
    match file.extension().and_then(|extension| extension.to_str()) {
        Some("npy") => Ok(|file, result| match result {
            Value::Tensor(tensor) => io::write_npy(file, &tensor),
            _ => Err(error!(
                Type,
                "a .npy file holds one tensor, which the result is not: try .safetensors or --json"
            )),
        }),
        Some("safetensors") => Ok(|file, result| {
            let mut tensors = Vec::new();
            name_tensors("result".to_owned(), result, &mut tensors)?;
            ensure!(!tensors.is_empty(), Type, "the op returned no tensor to write");
            io::write_safetensors(file, tensors)
        }),
        _ => Err(error!(Value, "--out takes a .npy or .safetensors file, not {}", file.display())),
    }
}

/// `result`, or `result.0`, `result.1` and so on. An undefined tensor is left out.
fn name_tensors(name: String, value: Value, tensors: &mut Vec<(String, opforge::Tensor)>) -> Result<()> {
    match value {
        Value::None => {}
        Value::Tensor(tensor) => tensors.push((name, tensor)),
        Value::List(_) | Value::Tensors(_) => {
            for (index, item) in value.extract::<Vec<Value>>()?.into_iter().enumerate() {
                name_tensors(format!("{name}.{index}"), item, tensors)?;
            }
        }
        other => return Err(error!(Type, "{name} is {other}, not a tensor: use --json")),
    }
    Ok(())
}
