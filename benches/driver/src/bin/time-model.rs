//! Loads a model and its inputs. Then answers each count on standard input with the nanoseconds of so many calls.

use opforge::{Program, Result, inference_mode, io};
use std::time::Instant;

fn main() -> Result<()> {
    let paths: Vec<_> = std::env::args().skip(1).collect();
    let (program, inputs) = (Program::load(&paths[0])?, io::read_safetensors(&paths[1])?);
    let inputs: Vec<_> = inputs.iter().map(|(name, tensor)| (name.as_str(), tensor)).collect();
    for line in std::io::stdin().lines() {
        let (count, start) = (line?.parse().unwrap_or(0), Instant::now());
        inference_mode(|| (0..count).try_for_each(|_| program.run_named(&inputs).map(drop)))?;
        println!("{}", start.elapsed().as_nanos());
    }
    Ok(())
}
