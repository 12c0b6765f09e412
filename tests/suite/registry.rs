//! Calls by name: spellings, overloads, keywords, and the errors that explain a miss.

use crate::common::assert_error;
use opforge::ErrorKind::{self, Arguments, UnknownOp};
use opforge::prelude::*;

fn pair(a: f32, b: f32) -> Tensor {
    Tensor::from_slice(&[a, b], [2]).unwrap()
}

fn floats(result: Result<Value>) -> Vec<f32> {
    result.unwrap().into_tensor().unwrap().to_vec().unwrap()
}

#[test]
fn every_spelling_reaches_the_op() {
    let (a, b) = (pair(1., 2.), pair(10., 20.));
    for name in [
        "add",
        "aten::add",
        "add.Tensor",
        "aten::add.Tensor",
        "torch.ops.aten.add",
        "torch.ops.aten.add.Tensor",
        "add_tts",
    ] {
        assert_eq!(floats(call!(name, &a, &b, 2)), [21., 42.], "{name}");
    }
    assert_eq!(floats(call!(String::from("aten::abs.default"), pair(-1., 2.))), [1., 2.]);
}

#[test]
fn every_listed_spelling_resolves() {
    let names = opforge::all_names().unwrap();
    assert!(
        ["nll_loss_tttll", "squeeze_tl_dims", "aten::abs.default", "l1_loss_out_ttt"]
            .iter()
            .all(|n| names.contains(&n.to_string()))
    );
    for name in names
        .iter()
        .step_by(7)
        .filter(|name| !["clash", "disagree", "special_"].iter().any(|broken| name.contains(broken)))
    {
        opforge::find(name).unwrap();
    }
}

#[test]
fn keywords_and_defaults() {
    let (a, b) = (pair(1., 2.), pair(10., 20.));
    assert_eq!(floats(call!("add", &a, &b)), [11., 22.]);
    assert_eq!(floats(call!("add", other = &b, self = &a, alpha = 2)), [21., 42.]);
    assert_eq!(floats(call!("clamp", input = &a, max = 1.5)), [1., 1.5]);
    assert_eq!(floats(call!("clamp", &a, None, 1.5)), [1., 1.5]);
    assert_eq!(floats(call!("div", &b, 3, rounding_mode = "floor")), [3., 6.]);
    let zeros = call!("zeros_lo", [2], TensorOptions::from(DType::Int8)).unwrap().into_tensor().unwrap();
    assert_eq!(zeros.to_vec::<i8>().unwrap(), [0, 0]);
}

#[test]
fn a_handle_is_reusable() {
    let op = opforge::find("mul").unwrap();
    assert_eq!(floats(op.call(&[pair(1., 2.).into(), 3.into()])), [3., 6.]);
    assert_eq!(floats(op.call(&[pair(1., 2.).into(), pair(2., 2.).into()])), [2., 4.]);
    let first = op.overloads().next().unwrap();
    assert_eq!(first.schema().to_string(), "aten::mul.Tensor(Tensor self, Tensor other) -> Tensor");
    assert_eq!(first.wrappers(), ["mul_tt"]);
}

#[test]
fn outputs_come_first_in_wrappers_and_need_a_keyword_under_a_bare_name() {
    let (x, out) = (pair(-1., 2.), pair(0., 0.));
    assert_error(call!("abs", &x, &out), Arguments, &["at most 1 by position"]);
    assert_eq!(out.to_vec::<f32>().unwrap(), [0., 0.]);
    for result in [call!("abs", &x, out = &out), call!("abs.out", &x, &out), call!("abs_out_tt", &out, &x)] {
        assert!(result.unwrap().into_tensor().unwrap().is_same(&out));
    }
    assert_eq!((x.to_vec::<f32>().unwrap(), out.to_vec::<f32>().unwrap()), (vec![-1., 2.], vec![1., 2.]));
}

#[test]
fn an_unknown_name_suggests_near_ones() {
    assert_error(call!("nll_los"), UnknownOp, &["Did you mean `nll_loss`"]);
    assert_error(call!("ReLU"), UnknownOp, &["`relu`"]);
    assert_error(call!("add.tensor"), UnknownOp, &["add.Tensor, add.out"]);
    assert_error(call!("mine::absent"), UnknownOp, &["use my_plugin as _;"]);
    for hostile in ["", ".", "::", "a\0b", "add.\0", "torch.ops.", "é", &"x".repeat(100_000)] {
        assert_error(call!(hostile), UnknownOp, &[]);
    }
}

#[test]
fn a_failed_match_shows_the_arguments_and_the_candidates() {
    let x = pair(1., 2.);
    let fragments =
        ["(Tensor<float32, [2]>, \"one\")", "aten::add.Scalar(", "`other` takes Tensor, not \"one\""];
    assert_error(call!("add", &x, "one"), Arguments, &fragments);
    assert_error(call!("add.Tensor", &x), Arguments, &["`other` is missing"]);
    assert_error(call!("add.Tensor", &x, &x, beta = 1), Arguments, &["no parameter `beta`"]);
    assert_error(call!("add.Tensor", &x, &x, other = &x), Arguments, &["`other` is given twice"]);
    assert_error(call!("add_tts", &x, &x), Arguments, &["takes 3 arguments"]);
    assert_error(call!("select", &x, 0.5, 0), Arguments, &["`dim` takes int, not 0.5"]);
    assert_error(call!("zeros", [2], dtype = "float31"), Arguments, &["`float31` is not a dtype"]);
    assert_error(call!("relu", 1), Arguments, &["takes Tensor"]);
}

#[test]
fn exceptions_are_typed_and_short() {
    let x = Tensor::ones([3], ()).unwrap();
    assert_error(x.select(0, 5), ErrorKind::Index, &["index 5 out of range"]);
    assert_error(Tensor::zeros([2, 2], ()).unwrap().inverse(), ErrorKind::LinAlg, &["singular"]);
    assert_error(Tensor::empty([1 << 50], ()), ErrorKind::OutOfMemory, &["can't allocate memory"]);
    assert_error(x.tensor_split_sections(1 << 45), ErrorKind::OutOfMemory, &["bad_alloc"]);
    assert_error(x.to_sparse().unwrap().exp(), ErrorKind::NotImplemented, &["SparseCPU"]);
    let error =
        Tensor::ones([2, 2], DType::Int64).unwrap().mm(&Tensor::ones([2, 2], ()).unwrap()).unwrap_err();
    assert!(error.message().contains("same dtype") && error.message().lines().count() == 1, "{error}");
    assert_eq!(error.op(), Some("aten::mm"));
}

#[test]
fn an_op_that_trusts_its_input_needs_an_unsafe_call() {
    let x = pair(1., 2.);
    assert_error(call!("_reshape_alias", &x, [1, 2], [2, 1]), ErrorKind::Unsafe, &["call_unchecked!"]);
    // SAFETY: the view covers the same two elements.
    #[allow(unsafe_code)]
    let views = unsafe {
        [
            opforge::call_unchecked!("_reshape_alias", &x, [1, 2], [2, 1]),
            opforge::ops::_reshape_alias_tll(&x, &[1, 2], &[2, 1]).map(Value::from),
        ]
    };
    assert_eq!(views.map(floats), [[1., 2.]; 2]);
}
