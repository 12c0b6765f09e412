//! Elementwise losses and their backward ops, each in one pass with no temporary.

use crate::elementwise::{Call, Mode, map};
use crate::formula::{ANY, CACHED, Formula, formulas};
use crate::job::Target;
use crate::math::Math;
use opforge::{Result, Scalar, Tensor};

formulas! {
    MSE, ANY, Number: |[x, y], []| (x - y) * (x - y);
    MSE_BACKWARD, CACHED, Number: |[x, y, grad], [norm]| 2.0 * norm * (x - y) * grad;
    L1, ANY, Number: |[x, y], []| (x - y).abs();
    SMOOTH_L1, ANY, Number: |[x, y], [beta]| {
        let gap = (x - y).abs();
        if gap < beta { 0.5 * gap * gap / beta } else { gap - 0.5 * beta }
    };
    SMOOTH_L1_BACKWARD, CACHED, Number: |[x, y, grad], [norm, beta]| norm * ((x - y) / beta).bounded(-1.0, 1.0) * grad,
        unless: (x - y).is_nan();
    HUBER, ANY, Number: |[x, y], [delta]| {
        let gap = (x - y).abs();
        if gap < delta { 0.5 * gap * gap } else { delta * (gap - 0.5 * delta) }
    };
    HUBER_BACKWARD, CACHED, Number: |[x, y, grad], [norm, delta]| norm * (x - y).bounded(-delta, delta) * grad,
        unless: (x - y).is_nan();
    SOFT_MARGIN, ANY, Number: |[x, y], []| (-x * y).fast_exp().fast_ln_1p();
    SOFT_MARGIN_BACKWARD, ANY, Number: |[x, y, grad], [norm]| {
        let z = (-y * x).fast_exp();
        y * z * -norm / (z + 1.0) * grad
    };
}

pub const NONE: i64 = 0;
pub const MEAN: i64 = 1;
pub const SUM: i64 = 2;

/// `width` is the beta or the delta, if the loss has one.
fn loss(
    formula: &'static Formula,
    tensors: [&Tensor; 2],
    reduction: i64,
    width: f64,
    target: Target,
) -> Result<Option<Tensor>> {
    require!(is_usable(width) && tensors[0].dim() == tensors[1].dim());
    let mode = *or_decline!(
        usize::try_from(reduction).ok().and_then(|code| [Mode::Map, Mode::Mean, Mode::Sum].get(code))
    );
    Call { formula, tensors: &tensors, number: None, constants: &[width.into()], mode }.run(target)
}

fn backward(
    formula: &'static Formula,
    [grad, x, y]: [&Tensor; 3],
    reduction: i64,
    width: f64,
    target: Target,
) -> Result<Option<Tensor>> {
    require!(is_usable(width) && (NONE..=SUM).contains(&reduction));
    let norm = if reduction == MEAN { 1.0 / x.numel() as f64 } else { 1.0 };
    map(formula, &[x, y, grad], &[Scalar::Float(norm), width.into()], target)
}

fn is_usable(width: f64) -> bool {
    (1e-30..1e30).contains(&width)
}

forms! {
    ["mse_loss", out "mse_loss.out"] (x [y: &Tensor, reduction: i64]) |to| loss(&MSE, [x, y], reduction, 1.0, to);
    ["l1_loss"] (x [y: &Tensor, reduction: i64]) |to| loss(&L1, [x, y], reduction, 1.0, to);
    ["smooth_l1_loss", out "smooth_l1_loss.out"] (x [y: &Tensor, reduction: i64, beta: f64]) |to| loss(&SMOOTH_L1, [x, y], reduction, beta, to);
    ["huber_loss", out "huber_loss.out"] (x [y: &Tensor, reduction: i64, delta: f64]) |to| loss(&HUBER, [x, y], reduction, delta, to);
    ["soft_margin_loss", out "soft_margin_loss.out"] (x [y: &Tensor, reduction: i64]) |to| loss(&SOFT_MARGIN, [x, y], reduction, 1.0, to);
    ["mse_loss_backward", out "mse_loss_backward.grad_input"] (grad [x: &Tensor, y: &Tensor, reduction: i64])
        |to| backward(&MSE_BACKWARD, [grad, x, y], reduction, 1.0, to);
    ["smooth_l1_loss_backward", out "smooth_l1_loss_backward.grad_input"] (grad [x: &Tensor, y: &Tensor, reduction: i64, beta: f64])
        |to| backward(&SMOOTH_L1_BACKWARD, [grad, x, y], reduction, beta, to);
    ["huber_loss_backward", out "huber_loss_backward.out"] (grad [x: &Tensor, y: &Tensor, reduction: i64, delta: f64])
        |to| backward(&HUBER_BACKWARD, [grad, x, y], reduction, delta, to);
    ["soft_margin_loss_backward", out "soft_margin_loss_backward.grad_input"] (grad [x: &Tensor, y: &Tensor, reduction: i64])
        |to| backward(&SOFT_MARGIN_BACKWARD, [grad, x, y], reduction, 1.0, to);
}
