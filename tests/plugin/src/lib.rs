//! A loadable plugin with every type that one can take.

use opforge::prelude::*;

opforge::export_plugin!(echo, twice, panics, swapped_allocator);

#[op("fixture::echo")]
fn echo(
    tensors: &[Tensor],
    ints: &[i64],
    floats: &[f64],
    text: &str,
    dtype: DType,
    tensor: Option<&Tensor>,
    #[default(None)] number: Option<i64>,
    #[default(true)] flag: bool,
) -> (Vec<Tensor>, Vec<i64>, String, Option<i64>, bool) {
    let text = format!("{text} {floats:?} {dtype} {}", tensor.is_some());
    (tensors.to_vec(), ints.iter().rev().copied().collect(), text, number, flag)
}

#[op("fixture::twice")]
fn twice(input: &Tensor) -> Result<Tensor> {
    input * 2
}

#[op("fixture::panics")]
fn panics() {
    panic!("on purpose")
}

#[op("fixture::swapped_allocator")]
fn swapped_allocator() -> Result<bool> {
    Ok(opforge::library()?.uses_mimalloc())
}
