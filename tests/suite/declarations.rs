//! `#[op]` on declarations, right and wrong.

use crate::common::assert_error;
use opforge::ErrorKind::{Arguments, Declaration, UnknownOp, Unsafe};
use opforge::prelude::*;

/// Declared again, as in the README.
#[op("nll_loss", sig = "tttll")]
pub fn nll_loss(
    input: &Tensor,
    target: &Tensor,
    #[default(None)] weight: Option<&Tensor>,
    #[default(1)] reduction: i64,
    #[default(-100)] ignore_index: i64,
) -> Tensor;

const SUM: i64 = 2;

#[op("mse_loss")]
fn summed_error(input: &Tensor, target: &Tensor, #[default(SUM)] reduction: i64) -> Result<Tensor>;

#[op("max")]
fn largest(input: &Tensor, dim: i64) -> (Tensor, Tensor);

#[op("relu")]
fn wrong_parameter(input: i64) -> Tensor;

#[op("relu")]
fn wrong_result(input: &Tensor) -> i64;

#[op("abs")]
fn one_too_many(input: &Tensor, other: &Tensor) -> Tensor;

#[op("add.Tensor")]
fn one_too_few(input: &Tensor) -> Tensor;

#[op("relu")]
fn from_a_later_release(input: &Tensor, #[default(false)] added: bool) -> Tensor;

#[op("no_such_op")]
fn absent(input: &Tensor) -> Tensor;

#[op("_reshape_alias")]
fn not_marked_unsafe(input: &Tensor, size: &[i64], stride: &[i64]) -> Tensor;

#[test]
fn every_arity_has_a_wrapper() -> Result<()> {
    let x = Tensor::from_slice(&[-1f32, -2., -3., -4., -5., -6.], [2, 3])?;
    let (target, weight) = (Tensor::from_slice(&[2i64, 0], [2])?, Tensor::from_slice(&[1f32, 1., 3.], [3])?);
    assert_eq!(nll_loss_tt(&x, &target)?.item::<f32>()?, 3.5);
    assert_eq!(nll_loss_ttt(&x, &target, Some(&weight))?.item::<f32>()?, 3.25);
    assert_eq!(nll_loss_tttl(&x, &target, None, 2)?.item::<f32>()?, 7.);
    assert_eq!(nll_loss_tttll(&x, &target, None, 1, 0)?.item::<f32>()?, 3.);
    assert_eq!(nll_loss_tt_with(&x, &target, |o| o.ignore_index(2))?.item::<f32>()?, 4.);
    assert_eq!(call!("nll_loss_tt", &x, &target)?.into_tensor()?.item::<f32>()?, 3.5);
    Ok(())
}

#[test]
fn a_declared_default_holds_typed_and_by_name() -> Result<()> {
    let (x, zeros) = (Tensor::from_slice(&[1f32, 2.], [2])?, Tensor::zeros([2], ())?);
    assert_eq!(summed_error_tt(&x, &zeros)?.item::<f32>()?, 5.);
    assert_eq!(call!("summed_error_tt", &x, &zeros)?.into_tensor()?.item::<f32>()?, 5.);
    Ok(())
}

#[test]
fn types_pick_the_overload() -> Result<()> {
    let (value, index) = largest_tl(&Tensor::from_slice(&[1f32, 7., 2.], [3])?, 0)?;
    assert_eq!((value.item::<f32>()?, index.item::<i64>()?), (7., 1));
    Ok(())
}

#[test]
fn a_wrong_declaration_fails_alone() -> Result<()> {
    let x = Tensor::ones([1], ())?;
    assert_error(
        wrong_parameter_l(1),
        Declaration,
        &["declarations.rs:", "`self` is Tensor, but is declared as int"],
    );
    assert_error(wrong_result_t(&x), Declaration, &["results are declared as (int)"]);
    assert_error(one_too_many_tt(&x, &x), Declaration, &["no parameter for `other`", "out form"]);
    assert_error(one_too_few_t(&x), Declaration, &["`other` is not declared"]);
    assert_error(absent_t(&x), UnknownOp, &[opforge::library()?.version(), "aten::no_such_op"]);
    assert_error(not_marked_unsafe_tll(&x, &[1], &[1]), Declaration, &["must be an `unsafe fn`"]);
    assert_error(call!("_reshape_alias_tll", &x, [1], [1]), Unsafe, &[]);
    assert_eq!(x.relu()?.item::<f32>()?, 1.);
    Ok(())
}

#[test]
fn a_parameter_that_this_release_lacks_fails_only_when_given() -> Result<()> {
    let x = Tensor::ones([1], ())?;
    assert_eq!(from_a_later_release_t(&x)?.item::<f32>()?, 1.);
    assert_error(from_a_later_release_tb(&x, true), Arguments, &["at most 1"]);
    Ok(())
}
