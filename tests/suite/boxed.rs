//! Ops that export no symbol, against torch's results.

use crate::common::{assert_error, run_python};
use opforge::prelude::*;
use opforge::{ErrorKind, Origin};
use std::path::Path;

#[test]
fn quantized_layers_match_torch() -> Result<()> {
    let script = "
import torch
q, ops = lambda t, zero, dtype: torch.quantize_per_tensor(t, 0.25, zero, dtype), torch.ops.quantized
x, w = q(torch.arange(8.).view(1, 2, 2, 2) / 4, 3, torch.quint8), q(torch.arange(4.).view(2, 2) - 1, 0, torch.qint8)
conv = ops.conv2d_prepack(w.view(2, 2, 1, 1), None, [1, 1], [0, 0], [1, 1], 1)
for y in [ops.add(x, x, 0.5, 1), ops.linear(x, ops.linear_prepack(w, torch.ones(2)), 0.5, 4), ops.conv2d(x, conv, 0.5, 4), ops.cat([x, x], 1, None, None)]:
    print(y.dequantize().flatten().tolist())";
    let x = (Tensor::arange(8., ())?.view([1, 2, 2, 2])? / 4)?.quantize_per_tensor(0.25, 3, DType::QUInt8)?;
    let w = (Tensor::arange(4., ())?.view([2, 2])? - 1)?.quantize_per_tensor(0.25, 0, DType::QInt8)?;
    let linear = call!("quantized::linear_prepack", &w, Tensor::ones([2], ())?)?;
    let conv = call!("quantized::conv2d_prepack", w.view([2, 2, 1, 1])?, None, [1, 1], [0, 0], [1, 1], 1)?;
    let results = [
        call!("quantized::add", &x, &x, 0.5, 1)?,
        call!("quantized::linear", &x, &linear, 0.5, 4)?,
        call!("quantized::conv2d", &x, &conv, 0.5, 4)?,
        call!("quantized::cat", [&x, &x], 1, None, None)?,
    ];
    let line = |result: Value| Ok(format!("{:?}\n", result.into_tensor()?.dequantize()?.to_vec::<f32>()?));
    assert_eq!(
        results.into_iter().map(line).collect::<Result<String>>()?,
        run_python(script, Path::new("."))
    );

    assert_eq!(call!("quantized::conv2d_stride", &conv)?.extract::<Vec<i64>>()?, [1, 1]);
    assert!(!call!("quantized::conv2d_transpose", &conv)?.extract::<i64>().is_ok_and(|flag| flag != 0));
    let (weight, bias) = call!("quantized::conv2d_unpack", &conv)?.extract::<(Tensor, Option<Tensor>)>()?;
    assert_eq!((weight.shape(), bias.is_none()), (vec![2, 2, 1, 1], true));
    assert_error(
        call!("quantized::linear", &x, &conv, 0.5, 4),
        ErrorKind::Runtime,
        &["LinearPackedParamsBase"],
    );
    assert_eq!(opforge::find("quantized::cat")?.overloads().next().unwrap().origin(), Origin::Boxed);
    Ok(())
}
