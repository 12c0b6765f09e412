//! The tch lines of `docs/coming-from-tch.md`. The `training` suite runs them, and a test holds the page to them.

use std::collections::HashMap;
use tch::{Device, IndexOp, Kind, TchError, Tensor};

#[rustfmt::skip]
fn block(x: &Tensor, w: &HashMap<&str, Tensor>, heads: i64) -> Result<Tensor, TchError> {
    let (batch, length, width) = x.size3()?;
    let h = x.layer_norm([width], Some(&w["norm1"]), None, 1e-5, true);
    let qkv = h.linear(&w["qkv"], None::<Tensor>).view([batch, length, 3, heads, -1]).permute([2, 0, 3, 1, 4]);
    let h = Tensor::scaled_dot_product_attention(&qkv.i(0), &qkv.i(1), &qkv.i(2), None::<Tensor>, 0., true, None, false);
    let x = x + h.transpose(1, 2).reshape([batch, length, width]).linear(&w["out"], None::<Tensor>);
    let h = x.layer_norm([width], Some(&w["norm2"]), None, 1e-5, true);
    let h = h.linear(&w["up"], None::<Tensor>).gelu("tanh");
    Ok(x + 0.5 * h.linear(&w["down"], None::<Tensor>))
}

fn main() -> Result<(), TchError> {
    let (v, k, d) = ([1f32, 2., 3., 4., 5., 6.], Kind::Double, Device::Cpu);
    let x = Tensor::from_slice(&v).view([2, 3]);
    assert_eq!((x.size(), x.kind()), (vec![2, 3], Tensor::zeros([2], (Kind::Float, Device::Cpu)).kind()));
    assert!(x.to_kind(k).kind() == k && x.to_device(d).device() == d && x.shallow_clone() == x.copy());
    let x = x.sum_dim_intlist(1, false, None);
    assert_eq!(Vec::<f32>::try_from(&x)?, [6., 15.]);

    let random = |shape: &[i64]| Tensor::randn(shape, (Kind::Float, d));
    let mut w = HashMap::from([("norm1", random(&[8])), ("norm2", random(&[8]))]);
    for (name, shape) in [("qkv", [24, 8]), ("out", [8, 8]), ("up", [32, 8]), ("down", [8, 32])] {
        w.insert(name, random(&shape));
    }
    Ok(assert_eq!(block(&random(&[2, 3, 8]), &w, 2)?.size(), [2, 3, 8]))
}
