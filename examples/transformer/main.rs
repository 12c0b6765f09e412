//! Runs a transformer block on random weights.

mod block;

use opforge::prelude::*;

fn main() -> Result<()> {
    opforge::manual_seed(0)?;
    let mut weights = block::Weights::new();
    for (name, shape) in [("qkv", [24, 8]), ("out", [8, 8]), ("up", [32, 8]), ("down", [8, 32])] {
        weights.insert(name.into(), (Tensor::randn(shape, ())? * 0.1)?);
    }
    for name in ["norm1", "norm2"] {
        weights.insert(name.into(), Tensor::ones(8, ())?);
    }
    println!("{}", block::block(&Tensor::randn([2, 3, 8], ())?, &weights, 2)?);
    Ok(())
}
