//! Calling a loaded model: its signature, its errors, its state and its threads.

use crate::common::assert_error;
use crate::exports::small;
use crate::replay::assert_close;
use opforge::prelude::*;
use opforge::program::Profile;
use opforge::{Arg, ErrorKind};

fn rows(count: i64) -> Tensor {
    Tensor::randn([count, 8], ()).unwrap()
}

#[test]
fn nested_inputs_and_outputs_have_dotted_names() -> Result<()> {
    let program = small("structured");
    let inputs: Vec<_> = program.signature().inputs().iter().map(|port| &*port.name).collect();
    assert_eq!(inputs, ["pair.long", "pair.short", "count"]);
    let (long, short) = (Tensor::ones([7], ())?, Tensor::ones([3], ())?);
    let outputs = program
        .call_with(&[Arg::Tensor(&long)], &[("count", Arg::Int(5)), ("pair.short", Arg::Tensor(&short))])?;
    assert_eq!(Vec::from_iter(outputs.iter().map(|(name, _)| name)), ["total", "parts.0", "parts.1", "rows"]);
    assert_eq!(outputs.tensor("parts.0")?.item::<f32>()?, 9.5);
    assert_error(outputs.get("logits"), ErrorKind::Value, &["`logits`", "total, parts.0"]);
    assert_error(outputs.into_tensor(), ErrorKind::Value, &["4 outputs"]);
    Ok(())
}

#[test]
fn a_wrong_call_is_reported_against_the_signature() -> Result<()> {
    let (program, x) = (small("mlp"), rows(2));
    let refuses =
        |result, fault| assert_error(result, ErrorKind::Arguments, &[fault, "input: float32[s", ", 8]"]);
    refuses(program.run(&[]), "`input` is missing");
    refuses(program.run(&[&x, &x]), "takes 1 inputs, not 2");
    refuses(program.run_named(&[("x", &x)]), "no input `x`");
    refuses(program.run_named(&[("input", &x), ("input", &x)]), "given twice");
    refuses(program.run(&[&x.to(DType::Float64)?]), "is float64[2, 8]");
    refuses(program.run(&[&Tensor::ones([8], ())?]), "is float32[8]");
    refuses(program.run(&[&Tensor::ones([2, 9], ())?]), "input.shape[1] is 9, not 8");
    refuses(program.run(&[&x.to(Device::Meta)?]), "is on meta");
    refuses(program.run(&[&rows(65)]), "is 65, and the model needs");
    refuses(program.call_with(&[Arg::Int(3)], &[]), "is 3, not");
    assert_eq!(program.run(&[&rows(1)])?.into_tensor()?.shape(), [1, 4]);
    Ok(())
}

#[test]
fn shared_symbols_and_guards_are_enforced() -> Result<()> {
    let (long, short) = (Tensor::ones([7], ())?, Tensor::ones([4], ())?);
    let result = small("structured").call_with(&[Arg::Tensor(&long), Arg::Tensor(&short), Arg::Int(1)], &[]);
    assert_error(result, ErrorKind::Arguments, &["pair.short.shape[0] is 4, not s", "= 3"]);
    assert_error(
        small("guarded").run(&[&rows(10)]),
        ErrorKind::Arguments,
        &["exported for ((x.shape[0] % 5) != 0)"],
    );
    Ok(())
}

#[test]
fn a_failing_node_is_named_with_its_source_line() -> Result<()> {
    let fragments = ["node `embedding`", "export_small.py:", "return self.body(self, x)", "out of range"];
    assert_error(small("tied").run(&[&Tensor::from_slice(&[1i64, 10], 2)?]), ErrorKind::Index, &fragments);
    Ok(())
}

#[test]
fn an_input_may_have_any_strides() -> Result<()> {
    let (program, x) = (small("encoder.decomposed"), Tensor::randn([5, 3, 8], ())?.transpose(0, 1)?);
    assert_close(
        &program.run(&[&x])?.into_tensor()?,
        &program.run(&[&x.contiguous()?])?.into_tensor()?,
        "strided",
    );
    Ok(())
}

#[test]
fn random_ops_run_on_every_call() -> Result<()> {
    let (program, x) = (small("random"), rows(2));
    let [first, second] = [(); 2].map(|()| program.run(&[&x])?.into_tensor()?.to_vec::<f32>());
    assert_ne!(first?, second?);
    Ok(())
}

#[test]
fn gradients_reach_inputs_except_through_no_grad() -> Result<()> {
    let x = rows(2).set_requires_grad(true)?;
    let outputs = small("wrappers").run(&[&x])?;
    assert!(!outputs.tensor("output.0")?.requires_grad() && outputs.tensor("output.2")?.requires_grad());
    let (mlp, exact) = (small("mlp"), small("mlp.decomposed"));
    let [a, b] = [mlp, exact]
        .map(|program| opforge::autograd::grad(&program.run(&[&x])?.into_tensor()?.sum()?, &[&x]));
    assert_close(&a?[0], &b?[0], "the gradient");
    Ok(())
}

#[test]
fn convolutions_and_large_products_keep_gradients_autocast_and_layouts() -> Result<()> {
    let (program, x) = (small("layouts"), Tensor::randn([2, 4, 10, 10], ())?);
    let plain = program.run(&[&x])?;
    assert!(plain.tensor("output.1")?.is_contiguous());
    let low = opforge::autocast(Device::Cpu, DType::BFloat16, || program.run(&[&x]))?;
    assert_eq!(low.tensor("output.0")?.dtype(), DType::BFloat16);
    let recorded = program.run(&[&x.set_requires_grad(true)?])?.tensor("output.0")?;
    assert_close(&recorded.detach()?, &plain.tensor("output.0")?, "with a gradient");
    assert_eq!(opforge::autograd::grad(&recorded.sum()?, &[&x])?[0].shape(), x.shape());
    Ok(())
}

#[test]
fn a_profile_counts_the_ops_that_ran() -> Result<()> {
    let (program, x, mut profile) = (small("mlp"), rows(2), Profile::default());
    (0..3).try_for_each(|_| program.profile(&[Arg::Tensor(&x)], &[], &mut profile).map(drop))?;
    let mut ops: Vec<_> = profile.ops().into_iter().map(|each| (each.op, each.calls)).collect();
    ops.sort();
    assert_eq!(ops, [("aten::linear".to_owned(), 6), ("aten::relu_".to_owned(), 3)]);
    Ok(())
}

#[test]
fn sixteen_threads_share_a_model_from_its_first_call() -> Result<()> {
    let (shared, alone) = (small("encoder.decomposed"), small("encoder"));
    let inputs = Vec::from_iter((1..=16).map(|batch| Tensor::randn([batch, 5, 8], ()).unwrap()));
    let expected = Vec::from_iter(inputs.iter().map(|x| alone.run(&[x]).unwrap().into_tensor().unwrap()));
    let (shared, start) = (&shared, &std::sync::Barrier::new(16));
    std::thread::scope(|scope| {
        for (x, expected) in inputs.iter().zip(&expected) {
            scope.spawn(move || {
                start.wait();
                (0..20).for_each(|_| {
                    assert_close(&shared.run(&[x]).unwrap().into_tensor().unwrap(), expected, "shared")
                });
            });
        }
    });
    Ok(())
}

#[test]
fn sixteen_threads_lose_no_update_of_a_buffer() -> Result<()> {
    for name in ["counter", "counter.decomposed"] {
        let program = small(name);
        // The result is the input normalised, which is ±1 here, times the number of calls so far.
        let count = || -> Result<i64> {
            let x = Tensor::from_slice(&[[100f32; 8], [-100.0; 8]].concat(), [2, 8])?;
            Ok(program.run(&[&x])?.into_tensor()?.to_vec::<f32>()?[0].round() as i64)
        };
        let mut counts: Vec<_> = std::thread::scope(|scope| {
            let threads =
                Vec::from_iter((0..16).map(|_| scope.spawn(|| [(); 10].map(|()| count().unwrap()))));
            threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
        });
        counts.sort();
        assert_eq!(counts, Vec::from_iter(1..=160));
    }
    Ok(())
}
