//! `#[op]` on functions with a body.

use crate::common::assert_error;
use opforge::ErrorKind::{self, Clash, Panic};
use opforge::Origin;
use opforge::prelude::*;

#[op("mine::twice", sig = "t")]
fn twice(input: &Tensor) -> Result<Tensor> {
    call!("mul", input, 2)?.into_tensor()
}

#[op("mine::twice", overload = "int")]
fn twice_int(value: i64) -> i64 {
    2 * value
}

#[op("mine::echo")]
fn echo(
    tensors: &[Tensor],
    holes: &[Option<&Tensor>],
    mask: [bool; 2],
    #[default(&[1, 2])] sizes: &[i64],
    #[default(-0.5)] number: Scalar,
    #[default(Some("a\"b"))] text: Option<&str>,
    #[default(DType::Int8)] kind: DType,
    #[default(TensorOptions::DEFAULT)] options: TensorOptions,
) -> (i64, String) {
    let holes: Vec<_> = holes.iter().map(Option::is_some).collect();
    (
        tensors.len() as i64,
        format!("{holes:?} {mask:?} {sizes:?} {number:?} {text:?} {kind} {:?}", options.device),
    )
}

#[op("mine::panics")]
fn panics(code: i64) {
    panic!("code {code}")
}

#[op("mine::clash")]
fn first(input: &Tensor) -> Tensor {
    input.clone()
}

#[op("mine::clash")]
fn second(input: &Tensor) -> Tensor {
    input.clone()
}

#[test]
fn a_kernel_is_an_op_like_any_other() -> Result<()> {
    let x = Tensor::from_slice(&[1f32, 2.], [2])?.set_requires_grad(true)?;
    assert_eq!(twice_t(&x)?.to_vec::<f32>()?, [2., 4.]);
    assert_eq!(call!("mine::twice", 4)?.extract::<i64>()?, 8);
    call!("torch.ops.mine.twice", input = &x)?.into_tensor()?.sum()?.backward()?;
    assert_eq!(x.grad()?.unwrap().to_vec::<f32>()?, [2., 2.]);
    assert!(opforge::list()?.contains(&"mine::twice.int".to_owned()));
    let origin = opforge::find("twice_t")?.overloads().next().unwrap().origin();
    assert!(matches!(origin, Origin::Rust(place) if place.file().ends_with("kernels.rs")));
    Ok(())
}

#[test]
fn a_kernel_gets_its_arguments_and_defaults() -> Result<()> {
    let x = Tensor::ones([1], ())?;
    let defaults = r#"[false, true] [true, false] [1, 2] Float(-0.5) Some("a\"b") int8 None"#;
    assert_eq!(echo_lla(&[&x, &x], &[None, Some(&x)], [true, false])?, (2, defaults.to_owned()));
    let given = call!("mine::echo", [&x], [&x], [false, true], 3, text = None, device = "meta")?;
    assert_eq!(
        given.extract::<(i64, String)>()?.1,
        "[true] [false, true] [3] Float(-0.5) None int8 Some(Meta)"
    );
    let schema = opforge::find("mine::echo")?.overloads().next().unwrap().schema().to_string();
    assert!(
        schema
            .starts_with("mine::echo(Tensor[] tensors, Tensor?[] holes, bool[2] mask, int[] sizes=[1, 2], ")
    );
    Ok(())
}

#[test]
fn a_panic_is_an_error() {
    assert_error(call!("mine::panics", 3), Panic, &["mine::panics", "code 3"]);
}

#[test]
fn two_kernels_with_one_name_are_both_located() {
    let error = first_t(&Tensor::ones([1], ()).unwrap()).unwrap_err();
    assert_eq!((error.kind(), error.message().matches("kernels.rs:").count()), (Clash, 2), "{error}");
    assert_error(call!("mine::clash"), Clash, &["kernels.rs:"]);
}

#[test]
fn retired_ops_follow_the_rules_of_out_forms() -> Result<()> {
    use opforge::ops::{l1_loss_backward_tttl, l1_loss_out_ttt};
    let (x, target) = (Tensor::from_slice(&[1f32, -3.], [2])?, Tensor::zeros([2], ())?);
    assert_error(
        l1_loss_out_ttt(&Tensor::empty([0], DType::Int64)?, &x, &target),
        ErrorKind::Runtime,
        &["can't be cast"],
    );
    assert_eq!(
        l1_loss_backward_tttl(&Tensor::from_scalar(1f32)?, &x, &target, 1)?.to_vec::<f32>()?,
        [0.5, -0.5]
    );
    assert_error(l1_loss_backward_tttl(&x, &x, &target, 7), ErrorKind::Value, &["reduction"]);
    Ok(())
}
