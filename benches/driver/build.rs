//! Takes the calls that `benches/drivers.py` has generated, or none.

fn main() -> std::io::Result<()> {
    let generated = std::env::var("BENCH_CASES").ok();
    println!("cargo::rerun-if-env-changed=BENCH_CASES");
    generated.iter().for_each(|path| println!("cargo::rerun-if-changed={path}"));
    let cases = generated.map_or(Ok("Some(())?".to_owned()), std::fs::read_to_string)?;
    std::fs::write(format!("{}/cases.rs", std::env::var("OUT_DIR").unwrap_or_default()), cases)
}
