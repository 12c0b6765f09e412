//! The grammar of the command line.

use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use std::ffi::OsString;
use std::path::PathBuf;

const CALL_HELP: &str = r#"An argument is JSON, or a bare word for a string. A tensor is a nested array, a file
(x.npy, w.safetensors:key), or {"dtype": "float32", "shape": [2], "data": [1, 2]}.

Examples:
  opforge call add '[1, 2]' '[10, 20]' alpha=2
  opforge call randn '[2, 3]' dtype=float64 --out noise.npy
  echo '{"op": "relu", "args": [[-1, 2]]}' | opforge call -"#;

pub fn command() -> Command {
    let flag = |name, help| Arg::new(name).long(name).action(ArgAction::SetTrue).help(help);
    let file = |name, help| {
        Arg::new(name).long(name).value_name("FILE").value_parser(value_parser!(PathBuf)).help(help)
    };
    let list = Command::new("list")
        .about("List ops")
        .arg(Arg::new("PATTERN").help("Text that the name contains; * stands for anything"))
        .arg(flag("all", "Print every accepted spelling"));
    let describe = Command::new("describe")
        .about("Show an op's schemas, its wrappers, and where each kernel comes from")
        .arg(Arg::new("NAME").required(true));
    let call = Command::new("call")
        .about("Call an op and print the result")
        .arg(Arg::new("NAME").required(true).help("The op, or - to read one JSON request a line"))
        .arg(Arg::new("ARG").num_args(0..).help("Arguments, then KEY=ARG keywords"))
        .arg(flag("json", "Print {\"result\": ...} or {\"error\": ...}"))
        .arg(file("out", "Write the result to a .npy or .safetensors file").conflicts_with("json"))
        .after_help(CALL_HELP);
    let plugin = file("plugin", "Load a library of ops first; repeatable").action(ArgAction::Append);
    let shell = Arg::new("SHELL").required(true).value_parser(value_parser!(clap_complete::Shell));
    Command::new("opforge")
        .about("PyTorch's operators, by name")
        .version(env!("CARGO_PKG_VERSION"))
        .arg_required_else_help(true)
        .subcommand_required(true)
        .arg(plugin.clone())
        .subcommand(Command::new("doctor").about("Check libtorch, libcublas and the devices"))
        .subcommands([list, describe, call, crate::run::command()])
        // As a global option, those after the subcommand would replace those before it.
        .mut_subcommands(|command| command.arg(plugin.clone()))
        .subcommand(Command::new("completions").about("Print a shell's completion script").arg(shell))
}

pub fn completions(matches: &ArgMatches) -> Vec<u8> {
    let mut script = Vec::new();
    if let Some(&shell) = matches.get_one::<clap_complete::Shell>("SHELL") {
        clap_complete::generate(shell, &mut command(), "opforge", &mut script);
    }
    script
}

pub fn parse() -> ArgMatches {
    // A leading space keeps `-1e-5` and `-inf` from being read as options.
    let is_negative = |text: &str| text.starts_with('-') && text.parse::<f64>().is_ok();
    let shield = |arg: OsString| {
        arg.to_str().filter(|text| is_negative(text)).map(|text| format!(" {text}").into()).unwrap_or(arg)
    };
    command().get_matches_from(std::env::args_os().map(shield))
}
