//! `opforge list` and `opforge describe`.

use clap::ArgMatches;
use opforge::{Result, ensure};
use std::io::Write;

pub fn list(matches: &ArgMatches, out: &mut impl Write) -> Result<()> {
    let pattern = matches.get_one::<String>("PATTERN").map_or("", String::as_str);
    let mut names = if matches.get_flag("all") { opforge::all_names()? } else { opforge::list()? };
    names.retain(|name| {
        pattern.split('*').try_fold(name.as_str(), |rest, part| Some(rest.split_once(part)?.1)).is_some()
    });
    ensure!(!names.is_empty(), UnknownOp, "no op's name contains `{pattern}`");
    Ok(names.iter().try_for_each(|name| writeln!(out, "{name}"))?)
}

pub fn describe(matches: &ArgMatches, out: &mut impl Write) -> Result<()> {
    for overload in opforge::find(matches.get_one::<String>("NAME").map_or("", String::as_str))?.overloads() {
        writeln!(out, "{}", overload.schema())?;
        let wrappers = overload.wrappers();
        if !wrappers.is_empty() {
            writeln!(out, "  wrappers: {}", wrappers.join(", "))?;
        }
        overload.overrides().iter().try_for_each(|place| writeln!(out, "  override: Rust, {place}"))?;
        writeln!(out, "  kernel:   {}", overload.origin())?;
        if let Some(hazard) = overload.hazard() {
            writeln!(out, "  unsafe:   {hazard}")?;
        }
    }
    Ok(())
}
