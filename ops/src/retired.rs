//! Ops that libtorch once had, as Rust kernels.

use crate::generated::methods::*;
use opforge::{Result, Tensor, ensure, op};

const MEAN: i64 = 1;

/// The mean, the sum or each one of `|input - target|`, written to `out`.
#[op("l1_loss.out", sig = "tttl")]
pub fn l1_loss_out(
    #[out] out: &Tensor,
    input: &Tensor,
    target: &Tensor,
    #[default(1)] reduction: i64,
) -> Result<Tensor> {
    store(out, &crate::l1_loss_ttl(input, target, checked(reduction)?)?)
}

/// The gradient of `l1_loss` with respect to `input`.
#[op("l1_loss_backward", sig = "tttl")]
pub fn l1_loss_backward(
    grad_output: &Tensor,
    input: &Tensor,
    target: &Tensor,
    reduction: i64,
) -> Result<Tensor> {
    let slope = (input - target)?.sgn()?;
    let terms = if checked(reduction)? == MEAN { slope.numel() } else { 1 };
    (&slope * (grad_output / terms)?)?.sum_to_size(input.shape())
}

/// As `l1_loss_backward`, written to `grad_input`.
#[op("l1_loss_backward.grad_input", sig = "ttttl")]
pub fn l1_loss_backward_out(
    #[out] grad_input: &Tensor,
    grad_output: &Tensor,
    input: &Tensor,
    target: &Tensor,
    reduction: i64,
) -> Result<Tensor> {
    store(grad_input, &l1_loss_backward(grad_output, input, target, reduction)?)
}

/// Returns its input. Calling it once kept linkers from dropping a CUDA library.
#[op("_torch_cuda_cu_linker_symbol_op", sig = "t")]
pub fn _torch_cuda_cu_linker_symbol_op(input: &Tensor) -> Tensor {
    input.clone()
}

fn checked(reduction: i64) -> Result<i64> {
    ensure!(
        (0..=2).contains(&reduction),
        Value,
        "reduction is 0 (none), 1 (mean) or 2 (sum), not {reduction}"
    );
    Ok(reduction)
}

/// Multiplying by 1 copies under the rules of every out form: resizing, safe casts, and no autograd.
fn store(out: &Tensor, result: &Tensor) -> Result<Tensor> {
    opforge::call!("mul.out", result, 1, out = out)?.into_tensor()
}
