//! Several kernels for one op, overrides, closures, and direct access to elements.

use crate::common::assert_error;
use opforge::ErrorKind::{self, Borrowed, Clash, Declaration, NotImplemented, Panic};
use opforge::kernel::{Open, parallel_chunks, parallel_for, register, register_override};
use opforge::prelude::*;
use opforge::{Arg, Element};

#[op("pick::which", dtypes = [f32, i64])]
fn by_dtype<T: Element>(input: &Tensor) -> Result<String> {
    Ok(format!("{} of {}", std::any::type_name::<T>(), input.numel()))
}

#[op("pick::which", device = "meta")]
fn by_device(input: &Tensor) -> String {
    format!("meta of {}", input.numel())
}

#[op("pick::disagree", device = "cpu")]
fn one_way(input: &Tensor) -> Tensor {
    input.clone()
}

#[op("pick::disagree", device = "meta")]
fn another_way(input: &Tensor) -> i64 {
    input.numel()
}

/// Takes only 3-element tensors, and builds on the kernel beneath.
#[op("special_i0e", overrides)]
fn shifted(input: &Tensor) -> Result<Option<Tensor>> {
    (input.numel() == 3).then(|| input.special_i0e()? + 10).transpose()
}

#[op("special_i1e")]
fn accidental(input: &Tensor) -> Tensor {
    input.clone()
}

#[op("special_i1", overrides)]
fn mistyped(input: &Tensor, _extra: i64) -> Option<Tensor> {
    Some(input.clone())
}

#[op("special_zeta.Tensor", overrides)]
fn misnamed(input: &Tensor) -> Option<Tensor> {
    Some(input.clone())
}

#[op("mine::double_", dtypes = [i64])]
fn double_(#[in_place] input: &Tensor) -> Result<()> {
    input.with_slice_mut(|values: &mut [i64]| values.iter_mut().for_each(|value| *value *= 2))
}

#[test]
fn device_and_dtype_choose_the_kernel() -> Result<()> {
    let which = |options: TensorOptions| by_dtype_t(&Tensor::ones([2], options)?);
    assert_eq!(
        [which(().into())?, which(DType::Int64.into())?, which(Device::Meta.into())?],
        ["f32 of 2", "i64 of 2", "meta of 2"]
    );
    assert_error(
        which(DType::Int8.into()),
        NotImplemented,
        &["int8 on cpu", "float32 on any device", "any dtype on meta"],
    );
    assert_error(call!("pick::disagree"), Clash, &["-> Tensor in", "-> int in"]);
    Ok(())
}

#[test]
fn an_override_takes_a_call_or_passes_it_down() -> Result<()> {
    let first = |count: i64| {
        call!("special_i0e", Tensor::zeros([count], ())?)?.into_tensor()?.i(0)?.round()?.item::<f32>()
    };
    assert_eq!([first(3)?, first(2)?], [11., 1.]);
    register_override("special_i0e.default", 1, |args| match args {
        [Arg::Tensor(x)] if x.numel() == 2 => Ok(Some((*x - 5)?.into())),
        _ => Ok(None),
    })?;
    assert_eq!([first(3)?, first(2)?, first(1)?], [11., -5., 1.]);
    assert_error(
        register_override("special_i0e.default", 0, |_| Ok(None)),
        Clash,
        &["overrides.rs:", "`priority`"],
    );
    assert_error(register_override("special_i0e", 2, |_| Ok(None)), Declaration, &["several overloads"]);
    Ok(())
}

#[test]
fn an_override_must_be_asked_for_and_must_fit() -> Result<()> {
    let x = Tensor::ones([1], ())?;
    assert_error(x.special_i1e(), Clash, &["overrides.rs:", "libtorch", "`overrides`"]);
    assert_error(x.special_i1(), Declaration, &["cannot override aten::special_i1(Tensor self)"]);
    assert_error(x.special_zeta(&x), Declaration, &["does not exist"]);
    Ok(())
}

#[test]
fn closures_add_ops_and_overloads_while_running() -> Result<()> {
    assert_error(call!("late::scale", 1), ErrorKind::UnknownOp, &[]);
    let offset = 100;
    register("late::scale.int(int x, int by=2) -> int", move |args| match *args {
        [Arg::Int(x), Arg::Int(by)] => Ok((x * by + offset).into()),
        _ => unreachable!(),
    })?;
    assert_eq!(call!("late::scale", 4)?.extract::<i64>()?, 108);
    register("late::scale.str(str x) -> str", |args| Ok(args[0].to_value()))?;
    assert_eq!(call!("late::scale", "a")?.extract::<String>()?, "a");
    assert!(opforge::list()?.contains(&"late::scale.str".to_owned()));
    assert_error(register("late::scale.str(str x) -> str", |_| Ok(Value::None)), Clash, &["overrides.rs:"]);
    assert_error(register("scale(int x) -> int", |_| Ok(Value::None)), Declaration, &["namespace"]);
    Ok(())
}

#[test]
fn a_refused_closure_is_dropped() -> Result<()> {
    let held = std::sync::Arc::new(1i64);
    let (for_op, for_override) = (held.clone(), held.clone());
    register("late::taken() -> int", |_| Ok(0.into()))?;
    register_override("late::taken", 0, |_| Ok(None))?;
    assert_error(register("late::taken() -> int", move |_| Ok((*for_op).into())), Clash, &[]);
    assert_error(register_override("late::taken", 0, move |_| Ok(Some((*for_override).into()))), Clash, &[]);
    assert_eq!(std::sync::Arc::strong_count(&held), 1);
    Ok(())
}

#[test]
fn writing_elements_counts_as_an_in_place_op() -> Result<()> {
    let x = Tensor::arange(4, ())?;
    let version = x.version();
    double__t(&x)?;
    double__t(&x.i(Step(1.., 2))?)?;
    assert!(x.to_vec::<i64>()? == [0, 4, 4, 12] && x.version() > version);
    assert_error(x.with_slice_mut(|_: &mut [i64]| x.neg())?, Borrowed, &["tensors open"]);
    assert_eq!(x.with_slice_mut(|_: &mut [i64]| x.shape())?, [4]);
    let learning = Tensor::ones([1], ())?.set_requires_grad(true)?;
    assert_error(learning.with_slice_mut(|_: &mut [f32]| ()), ErrorKind::Runtime, &["no_grad"]);
    let (front, back) = (x.i(..3)?, x.i(2..)?);
    assert!(Open::new(&[&front], &[&back])?.span_mut::<i64>(0)?.is_none());
    Ok(())
}

#[test]
fn parallel_loops_cover_each_index_once_and_contain_failures() -> Result<()> {
    let mut places = vec![0; 100_001];
    parallel_chunks(&mut places, 1000, |start, part| {
        (start..).zip(part).for_each(|(at, place)| *place += at)
    })?;
    assert!(places.into_iter().eq(0..100_001));
    if opforge::num_threads()? > 1 {
        assert_error(
            parallel_for(100, 1, |range| assert!(range.start == 0, "late part")),
            Panic,
            &["late part"],
        );
        parallel_for(100, 1, |_| assert_error(Tensor::ones([1], ()), Borrowed, &["parallel loop"]))?;
    }
    Ok(())
}
