//! Kernels under autograd.

use crate::common::assert_error;
use opforge::ErrorKind::{self, NotImplemented, Runtime};
use opforge::autograd::{self, gradcheck, gradgradcheck};
use opforge::prelude::*;

fn mapped(input: &Tensor, function: impl Fn(f64) -> f64) -> Result<Tensor> {
    Tensor::from_vec(input.as_slice::<f64>()?.iter().map(|&x| function(x)).collect(), input.shape())
}

fn leaf(values: &[f64]) -> Tensor {
    Tensor::from_slice(values, values.len() as i64).unwrap().set_requires_grad(true).unwrap()
}

#[op("raw::cube", backward = cube_backward)]
fn cube(input: &Tensor, #[default(3.0)] slope: f64) -> Result<Tensor> {
    ensure!(slope != 0.0, Value, "the slope is zero");
    mapped(input, |x| x.powi(3))
}

fn cube_backward(grad: &Tensor, input: &Tensor, slope: f64) -> Result<Tensor> {
    ensure!(slope > 0.0, Value, "the backward failed");
    (grad * input.square()?)? * slope
}

#[op("raw::halve", backward = halve_backward)]
fn halve(input: &Tensor) -> Result<Tensor> {
    mapped(input, |x| x / 2.0)
}

fn halve_backward(grad: &Tensor, _input: &Tensor) -> Result<Tensor> {
    mapped(grad, |x| x / 2.0)
}

#[op("raw::several", backward = several_backward)]
fn several(terms: &[Tensor], scale: Option<&Tensor>) -> Result<(Tensor, i64, Tensor, Tensor)> {
    let (sum, scale) = ((&terms[0] + &terms[1])?, scale.map_or(Ok(1.0), Tensor::item::<f64>)?);
    Ok(((&sum * scale)?, 7, sum.argmax()?, terms[0].neg()?))
}

fn several_backward(
    scaled: &Tensor,
    _place: &Tensor,
    negated: &Tensor,
    _terms: &[Tensor],
    scale: Option<&Tensor>,
) -> Result<(Vec<Tensor>, Option<Tensor>)> {
    let each = scale.map_or(Ok(scaled.clone()), |scale| scaled * scale)?;
    Ok((vec![(&each - negated)?, each], None))
}

#[op("raw::forgetful")]
fn forgetful(input: &Tensor, detaches: bool) -> Result<Tensor> {
    mapped(&if detaches { input.detach()? } else { input.clone() }, f64::sin)
}

#[test]
fn a_backward_serves_first_and_second_derivatives() -> Result<()> {
    let x = leaf(&[1., -2.]);
    let y = cube_t(&x)?;
    assert_eq!(y.to_string(), "tensor([ 1., -8.], dtype=torch.float64, grad_fn=<CubeBackward>)");
    let loss = y.mul_(10)?.sum()?;
    loss.backward()?;
    assert_eq!(x.grad()?.unwrap().to_vec::<f64>()?, [30., 120.]);
    assert_error(loss.backward(), Runtime, &["second time"]);
    gradcheck(|xs| cube_t(&xs[0]), &[&x])?;
    gradgradcheck(|xs| cube_t(&xs[0]), &[&x])?;
    assert_error(
        gradcheck(|xs| cube_td(&xs[0], 2.0), &[&x]),
        ErrorKind::Value,
        &["is 2, but differences give"],
    );
    assert!(!no_grad(|| cube_t(&x))?.requires_grad() && !inference_mode(|| cube_t(&x))?.requires_grad());
    Ok(())
}

#[test]
fn lists_optionals_and_unused_or_integer_results() -> Result<()> {
    let (a, b, scale) = (leaf(&[1., 2.]), leaf(&[3., 5.]), Tensor::from_scalar(4f64)?);
    let (scaled, seven, place, _) = several_lt(&[&a, &b], Some(&scale))?;
    assert_eq!((seven, place.requires_grad()), (7, false));
    assert_eq!(autograd::grad(&scaled.sum()?, &[&b])?[0].to_vec::<f64>()?, [4., 4.]);
    gradcheck(
        |xs| several_lt(xs, None).and_then(|(scaled, _, _, negated)| scaled * negated),
        &[a, b.detach()?],
    )
}

#[test]
fn failures_in_a_backward_are_errors() -> Result<()> {
    let x = (leaf(&[1.]) * 1)?;
    assert_error(cube_td(&x, -1.0)?.backward(), Runtime, &["raw::cube: the backward failed"]);
    let y = cube_t(&x)?;
    no_grad(|| x.add_(1))?;
    assert_error(y.backward(), Runtime, &["modified by an inplace operation"]);
    Ok(())
}

#[test]
fn a_gradient_is_never_silently_missing() -> Result<()> {
    let x = leaf(&[1.]);
    for detaches in [false, true] {
        assert_error(forgetful_tb(&x, detaches), NotImplemented, &["raw::forgetful", "no `backward`"]);
        assert_eq!(no_grad(|| forgetful_tb(&x, detaches))?.item::<f64>()?, 1f64.sin());
    }
    gradcheck(|xs| halve_t(&xs[0]), &[&x])?;
    assert_error(gradgradcheck(|xs| halve_t(&xs[0]), &[&x]), Runtime, &["no `backward`"]);
    Ok(())
}

#[test]
fn a_long_chain_runs_and_is_freed() -> Result<()> {
    let x = leaf(&[1.]);
    for runs_backward in [false, true] {
        let end = (0..50_000).try_fold(x.clone(), |y, _| cube_td(&y, 1.0))?;
        if runs_backward {
            end.backward()?;
        }
    }
    assert_eq!(x.grad()?.unwrap().item::<f64>()?, 1.);
    Ok(())
}

#[test]
fn threads_run_backwards_at_once() {
    let x = leaf(&[2.]);
    let gradient = || autograd::grad(&cube_t(&x)?, &[&x])?[0].item::<f64>();
    std::thread::scope(|scope| {
        (0..4).for_each(|_| _ = scope.spawn(|| assert!((0..200).all(|_| gradient().unwrap() == 12.))))
    });
}
