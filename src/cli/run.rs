//! `opforge run`.

use crate::arguments::from_word;
use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use opforge::program::{Outputs, Profile};
use opforge::{Device, Program, Result, Tensor, Value, error, inference_mode, io};
use std::io::Write;
use std::path::{Path, PathBuf};

const HELP: &str = "Examples:
  opforge run model.pt2
  opforge run model.pt2 inputs.safetensors --out outputs.safetensors
  opforge run model.pt2 x=image.npy count=3 --profile";

pub fn command() -> Command {
    let path = |name| Arg::new(name).value_parser(value_parser!(PathBuf));
    let inputs = "NAME=VALUE, a value by position, or a .safetensors file of inputs by name";
    let profile = "Run it a second time, and print that run's time by op to standard error";
    Command::new("run")
        .about("Run an exported model, or print its signature if no input is given")
        .arg(path("MODEL").required(true).help("A .pt2 file from torch.export.save"))
        .arg(Arg::new("INPUT").num_args(0..).help(inputs))
        .arg(
            path("out")
                .long("out")
                .value_name("FILE")
                .help("Write the outputs to a .safetensors or .npy file"),
        )
        .arg(Arg::new("device").long("device").value_name("DEVICE").default_value("cpu").help("Where to run"))
        .arg(Arg::new("profile").long("profile").action(ArgAction::SetTrue).help(profile))
        .after_help(HELP)
}

pub fn run(matches: &ArgMatches, out: &mut impl Write) -> Result<()> {
    let file = matches.get_one::<PathBuf>("out");
    let save = file.map(|file| saver(file)).transpose()?;
    let device: Device = matches.get_one::<String>("device").map_or("cpu", String::as_str).parse()?;
    let program = Program::load(matches.get_one::<PathBuf>("MODEL").cloned().unwrap_or_default())?;
    let words: Vec<_> = matches.get_many::<String>("INPUT").into_iter().flatten().collect();
    if words.is_empty() && file.is_none() && !matches.get_flag("profile") {
        return Ok(writeln!(out, "{}", program.signature())?);
    }
    let program = program.to(device)?;
    let (mut args, mut keywords, inputs) = (Vec::new(), Vec::new(), read_inputs(&words, &program)?);
    for (name, value) in &inputs {
        match name {
            Some(name) => keywords.push((name.as_str(), value.as_arg())),
            None => args.push(value.as_arg()),
        }
    }
    let outputs = inference_mode(|| program.call_with(&args, &keywords))?;
    match save.zip(file) {
        Some((save, file)) => save(file, outputs)?,
        None => outputs.iter().try_for_each(|(name, value)| writeln!(out, "{name}: {value}"))?,
    }
    if matches.get_flag("profile") {
        // The first run's time goes to reading weights and preparing kernels.
        let mut profile = Profile::default();
        inference_mode(|| program.profile(&args, &keywords, &mut profile))?;
        out.flush()?;
        writeln!(std::io::stderr(), "{profile}")?;
    }
    Ok(())
}

fn read_inputs(words: &[&String], program: &Program) -> Result<Vec<(Option<String>, Value)>> {
    let mut inputs = Vec::new();
    for word in words {
        match word.split_once('=').filter(|(name, _)| !name.contains('/')) {
            Some((name, value)) => inputs.push((Some(name.to_owned()), from_word(value)?)),
            None if word.ends_with(".safetensors") => inputs.extend(
                io::read_safetensors(word)?.into_iter().map(|(name, tensor)| (Some(name), tensor.into())),
            ),
            None => inputs.push((None, from_word(word)?)),
        }
    }
    let ports = program.signature().inputs();
    let mut by_position = ports.iter();
    for (name, value) in &mut inputs {
        let port = name
            .as_ref()
            .map_or_else(|| by_position.next(), |name| ports.iter().find(|port| port.name == *name));
        // A JSON array has no dtype of its own.
        if let (Value::List(_), Some(dtype)) = (&value, port.and_then(|port| port.dtype)) {
            *value = Tensor::from_nested(value.as_arg(), Some(dtype))?.into();
        }
        if let Value::Tensor(tensor) = value {
            *tensor = tensor.to(program.device())?;
        }
    }
    Ok(inputs)
}

/// Chosen before the run, so that a wrong name costs no work.
fn saver(file: &Path) -> Result<fn(&Path, Outputs) -> Result<()>> {
    match file.extension().and_then(|extension| extension.to_str()) {
        Some("npy") => Ok(|file, outputs| io::write_npy(file, &outputs.into_tensor()?)),
        Some("safetensors") => Ok(|file, outputs| {
            let given = outputs.iter().filter(|(_, value)| !value.is_none());
            let tensors = given.map(|(name, value)| Ok((name, as_tensor(value)?)));
            io::write_safetensors(file, tensors.collect::<Result<Vec<_>>>()?)
        }),
        _ => Err(error!(Value, "--out takes a .npy or .safetensors file, not {}", file.display())),
    }
}

fn as_tensor(value: &Value) -> Result<Tensor> {
    match *value {
        Value::Int(number) => Tensor::from_scalar(number),
        Value::Float(number) => Tensor::from_scalar(number),
        Value::Bool(flag) => Tensor::from_scalar(flag),
        _ => value.clone().into_tensor(),
    }
}
