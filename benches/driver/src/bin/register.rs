//! Registers the schema in a file, and calls the op with its defaults.

use opforge::prelude::*;

fn main() -> Result<()> {
    let schema = std::fs::read_to_string(std::env::args().nth(1).unwrap_or_default())?;
    opforge::kernel::register(&schema, |args| Ok((args.len() as i64).into()))?;
    Ok(println!("{}", call!("bench::wide")?))
}
