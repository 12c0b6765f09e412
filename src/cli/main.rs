//! The `opforge` command.

mod arguments;
mod call;
mod command;
mod doctor;
mod inspect;
mod reply;
mod run;

use clap::ArgMatches;
use opforge::Result;
use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

fn main() -> ExitCode {
    let matches = command::parse();
    if log::set_logger(&Warnings).is_ok() {
        log::set_max_level(log::LevelFilter::Warn);
    }
    let mut out = BufWriter::new(Stdout { is_closed: false });
    let outcome = run(&matches, &mut out);
    match out.flush().map_err(Into::into).and(outcome) {
        // The reader has seen enough, as with `| head`.
        _ if out.get_ref().is_closed => ExitCode::SUCCESS,
        Ok(code) => code,
        Err(error) => {
            let _ = writeln!(io::stderr(), "error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(matches: &ArgMatches, out: &mut impl Write) -> Result<ExitCode> {
    let levels = std::iter::once(matches).chain(matches.subcommand().map(|(_, inner)| inner));
    for plugin in
        levels.filter_map(|level| level.try_get_many::<std::path::PathBuf>("plugin").ok()?).flatten()
    {
        opforge::load_plugin(plugin)?;
    }
    match matches.subcommand() {
        Some(("doctor", _)) => doctor::run(out),
        Some(("list", matches)) => inspect::list(matches, out).map(|()| ExitCode::SUCCESS),
        Some(("describe", matches)) => inspect::describe(matches, out).map(|()| ExitCode::SUCCESS),
        Some(("call", matches)) => call::run(matches, out),
        Some(("completions", matches)) => {
            Ok(out.write_all(&command::completions(matches)).map(|()| ExitCode::SUCCESS)?)
        }
        Some(("run", matches)) => run::run(matches, out).map(|()| ExitCode::SUCCESS),
        _ => Ok(ExitCode::FAILURE),
    }
}

struct Stdout {
    is_closed: bool,
}

impl Stdout {
    fn watch<T>(&mut self, result: io::Result<T>) -> io::Result<T> {
        result.inspect_err(|error| self.is_closed |= error.kind() == io::ErrorKind::BrokenPipe)
    }
}

impl Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.watch(io::stdout().write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.watch(io::stdout().flush())
    }
}

/// Prints libtorch's warnings.
struct Warnings;

impl log::Log for Warnings {
    fn enabled(&self, _: &log::Metadata) -> bool {
        true
    }

    fn log(&self, record: &log::Record) {
        let _ = writeln!(io::stderr(), "warning: {}", record.args());
    }

    fn flush(&self) {}
}
