//! A pre-norm transformer block. `docs/coming-from-tch.md` sets it beside Python's and tch's.

use opforge::prelude::*;
use std::collections::BTreeMap;

pub type Weights = BTreeMap<String, Tensor>;

pub fn block(x: &Tensor, w: &Weights, heads: i64) -> Result<Tensor> {
    let [batch, length, width] = x.dims()?;
    let h = x.layer_norm_with(width, |o| o.weight(&w["norm1"]))?;
    let qkv = h.linear(&w["qkv"])?.view([batch, length, 3, heads, -1])?.permute([2, 0, 3, 1, 4])?;
    let h = qkv.i(0)?.scaled_dot_product_attention_with(&qkv.i(1)?, &qkv.i(2)?, |o| o.is_causal(true))?;
    let x = (x + h.transpose(1, 2)?.reshape([batch, length, width])?.linear(&w["out"])?)?;
    let h = x.layer_norm_with(width, |o| o.weight(&w["norm2"]))?;
    let h = h.linear(&w["up"])?.gelu_with(|o| o.approximate("tanh"))?;
    x + (0.5 * h.linear(&w["down"])?)?
}
