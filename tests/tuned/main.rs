//! The tuned kernels against libtorch's own. The switch between them is global, so these take turns.

#[path = "../common/mod.rs"]
mod common;
mod samples;

use common::compare::compare;
use opforge::prelude::*;
use opforge::{Arg, Overload, tuned};
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex};

static TURN: Mutex<()> = Mutex::new(());
/// The calls that have reached libtorch past a tuned kernel.
static DECLINED: AtomicUsize = AtomicUsize::new(0);

/// Each overload with a tuned kernel, and a counter put beneath that kernel.
static TUNED: LazyLock<Vec<(String, &'static Overload)>> = LazyLock::new(|| {
    let kernels = inventory::iter::<opforge::__private::Kernel>
        .into_iter()
        .filter(|kernel| kernel.priority == Some(-1));
    let watch = |kernel: &opforge::__private::Kernel| {
        let name =
            format!("{}.{}", kernel.declaration.name, kernel.declaration.overload.unwrap_or("default"));
        let overload = opforge::find(&name).unwrap().overloads().next().unwrap();
        assert!(!overload.overrides().is_empty(), "the kernel for {name} does not fit {}", overload.schema());
        opforge::kernel::register_override(&name, -2, |_| Ok((DECLINED.fetch_add(1, Relaxed), None).1))
            .unwrap();
        (name, overload)
    };
    kernels.map(watch).collect()
});

/// The ops whose results round, and so are held to `assert_close`'s tolerances. All others must match bit for bit.
const INEXACT: &str = "exp log tanh sigmoid sin cos sqrt elu glu soft swish loss sum mean norm addc lerp";

fn is_taken<T>(call: impl FnOnce() -> T) -> (T, bool) {
    LazyLock::force(&TUNED);
    let before = DECLINED.load(Relaxed);
    (call(), DECLINED.load(Relaxed) == before)
}

fn tensors_of(value: &Value) -> Vec<Tensor> {
    let mut tensors = Vec::new();
    value.as_arg().for_each_tensor(&mut |tensor| tensors.push(tensor.clone()));
    tensors
}

/// A NaN's payload is not compared: libtorch's own depends on its place in the tensor.
fn same_bits(ours: &Tensor, theirs: &Tensor) -> bool {
    let bytes = |tensor: &Tensor| match tensor.dtype().is_floating_point() {
        true => tensor.masked_fill(&tensor.isnan()?, f64::NAN)?.as_bytes(),
        false => tensor.as_bytes(),
    };
    *bytes(ours).unwrap() == *bytes(theirs).unwrap()
}

/// Runs one sample both ways. It returns whether the kernel took it.
fn check(name: &str, overload: &Overload, seed: u64) -> Result<bool, String> {
    let schema = overload.schema();
    let run = |enabled: bool, outputs: &[Tensor]| {
        tuned::set_enabled(false);
        let mut args = samples::Sample::new(schema, seed).inputs();
        args.extend(outputs.iter().map(|like| Value::from(like.zeros_like().unwrap())));
        let args = Value::List(args);
        let versions = || Vec::from_iter(tensors_of(&args).iter().map(Tensor::version));
        let before = versions();
        tuned::set_enabled(enabled);
        let (result, taken) =
            is_taken(|| opforge::call_with(name, &Vec::from_iter(args.as_arg().items().unwrap()), &[]));
        tuned::set_enabled(false);
        let written: Vec<_> = before.iter().zip(versions()).map(|(before, after)| *before != after).collect();
        (result.map(|result| Value::from([result, args])), written, taken)
    };
    // An out form is first run on empty outputs, to learn what they should be like.
    let outputs = match schema.output_count() {
        0 => Vec::new(),
        _ => {
            let first = samples::Sample::new(schema, seed)
                .inputs()
                .iter()
                .flat_map(tensors_of)
                .next()
                .unwrap()
                .dtype();
            let resized = |dtype| {
                tensors_of(&run(false, &[Tensor::empty([0], dtype).ok()?]).0.ok()?).into_iter().next()
            };
            let is_test = ["eq", "ne", "lt", "le", "gt", "ge"].contains(&schema.base_name());
            let found = [if is_test { DType::Bool } else { first }, DType::Int64, DType::Int32]
                .into_iter()
                .find_map(resized);
            vec![found.unwrap_or_else(|| Tensor::zeros([1], first).unwrap())]
        }
    };
    let (ours, our_writes, taken) = run(true, &outputs);
    if !taken && ours.is_ok() && !seed.is_multiple_of(4) {
        return Ok(false);
    }
    let (theirs, their_writes, _) = run(false, &outputs);
    let (ours, theirs) = match (ours, theirs) {
        (Ok(ours), Ok(theirs)) => (ours, theirs),
        (Err(ours), Err(theirs)) if ours.message() == theirs.message() => return Ok(false),
        (ours, theirs) => return Err(format!("ours gave {:?}, and libtorch {:?}", ours.err(), theirs.err())),
    };
    compare(&ours, &theirs, taken)?;
    let is_exact = !INEXACT.split(' ').any(|word| schema.name.contains(word));
    if let Some((ours, theirs)) = tensors_of(&ours)
        .iter()
        .zip(&tensors_of(&theirs))
        .find(|(a, b)| taken && is_exact && !same_bits(a, b))
    {
        return Err(format!("the bits differ: {ours:.9} is not {theirs:.9}"));
    }
    if our_writes == their_writes {
        Ok(taken)
    } else {
        Err(format!("the versions bumped are {our_writes:?}, not {their_writes:?}"))
    }
}

#[test]
fn kernels_give_libtorchs_answers_or_decline() {
    let _turn = TURN.lock();
    let seeds = 150 * common::seeds();
    let mut failures = BTreeMap::new();
    for (name, overload) in TUNED.iter() {
        let outcomes = (0..seeds)
            .map(|seed| check(name, overload, seed).map_err(|how| format!("seed {seed}: {how:.400}")));
        match outcomes.collect::<Result<Vec<bool>, String>>() {
            Ok(taken) if taken.contains(&true) => {}
            outcome => _ = failures.insert(name, outcome.err().unwrap_or("it took no sample".into())),
        }
    }
    println!("{} overloads have a tuned kernel", TUNED.len());
    assert!(failures.is_empty() && TUNED.len() > 250, "{failures:#?}");
}

#[test]
fn kernels_decline_what_they_do_not_understand() -> Result<()> {
    let _turn = TURN.lock();
    tuned::set_enabled(true);
    let x = Tensor::ones([4], ())?;
    let takes = |x: &Tensor| Ok(is_taken(|| x.exp().unwrap()).1);
    let learning = x.deep_clone()?.set_requires_grad(true)?;
    assert!(takes(&x)? && no_grad(|| takes(&learning))? && inference_mode(|| takes(&x))?);
    assert_eq!(learning.exp()?.grad_fn_name()?.unwrap(), "ExpBackward0");
    let negative = call!("_neg_view", &x)?.into_tensor()?;
    for other in [&negative, &x.to(Device::Meta)?, &x.i(Step(.., 2))?] {
        assert!(!takes(other)?);
    }
    assert!(!opforge::autocast(Device::Cpu, DType::BFloat16, || takes(&x))?);
    assert!(!is_taken(|| x.to_sparse().unwrap().neg().unwrap()).1);

    let overlapping = Tensor::arange(5., ())?;
    assert!(overlapping.i(1..)?.add_(overlapping.i(..4)?).is_err());
    let made = inference_mode(|| x.exp())?;
    assert!(made.is_inference()? && !x.exp()?.is_inference()? && made.exp_().is_err());

    let saved = x.deep_clone()?;
    let loss = (&learning * &saved)?.sum()?;
    assert!(is_taken(|| saved.exp_().unwrap()).1);
    assert!(loss.backward().unwrap_err().message().contains("modified by an inplace operation"));
    Ok(())
}

#[test]
fn a_reused_tensor_is_as_good_as_new() -> Result<()> {
    let _turn = TURN.lock();
    tuned::set_enabled(true);
    let view = Tensor::arange(6., ())?.neg()?.i(2..)?;
    drop(Tensor::zeros([2, 3], DType::Int32)?.add_(1)?.t_()?);
    let fresh = Tensor::build([1, 5], |out| Ok(out.fill(7f32)))?;
    assert_eq!(
        (fresh.shape(), fresh.strides(), fresh.version(), fresh.storage()?.nbytes()?),
        (vec![1, 5], vec![5, 1], Some(0), 20)
    );
    assert!(fresh.is_contiguous() && fresh.resize_([9000])?.i(..5)?.sum()?.item::<f32>()? == 35.);
    assert_eq!(view.to_vec::<f32>()?, [-2., -3., -4., -5.]);
    Ok(())
}

#[test]
fn functions_are_accurate_to_a_few_units_in_the_last_place() -> Result<()> {
    let _turn = TURN.lock();
    for (dtype, epsilon) in [(DType::Float32, f64::from(f32::EPSILON)), (DType::Float64, f64::EPSILON)] {
        let magnitudes = (Tensor::linspace(-30, 4.3, 4001, DType::Float64)?).exp()?;
        let x = Tensor::cat(&[&magnitudes, &magnitudes.neg()?], 0)?.to(dtype)?;
        for name in ["exp", "expm1", "log", "log1p", "tanh", "sigmoid", "sin", "cos", "log_sigmoid"] {
            let run = |enabled, x: &Tensor| {
                (tuned::set_enabled(enabled), opforge::call_with(name, &[Arg::Tensor(x)], &[])?.into_tensor())
                    .1
            };
            let (ours, exact) = (run(true, &x)?.to(DType::Float64)?, run(false, &x.to(DType::Float64)?)?);
            let worst = ((ours - &exact)? / exact)?.abs()?.nan_to_num()?.max()?.item::<f64>()? / epsilon;
            assert!(worst <= 4., "{name} on {dtype} is off by {worst} units");
        }
    }
    Ok(())
}

#[test]
fn a_sum_of_a_hundred_million_terms_is_no_less_accurate() -> Result<()> {
    let _turn = TURN.lock();
    let (x, y) = (Tensor::full([100_000_000], 0.1, ())?, Tensor::zeros([100_000_000], ())?);
    let error = |enabled| {
        tuned::set_enabled(enabled);
        Ok::<_, opforge::Error>(
            (f64::from(x.l1_loss_with(&y, |o| o.reduction(2))?.item::<f32>()?) - f64::from(0.1f32) * 1e8)
                .abs(),
        )
    };
    let (ours, taken) = is_taken(|| error(true));
    assert!(taken && ours? <= error(false)?);
    Ok(())
}
