//! Every routine, by name and with BLAS's own parameters, against NumPy.

use crate::common;
use crate::support::{device, tolerance, wide};
use opforge::cuda::blas;
use opforge::prelude::*;
use opforge::{Complex, error};
use serde_json::Value as Json;
use std::collections::BTreeSet;

fn numbers(pairs: &Json) -> Vec<Complex<f64>> {
    let parts: Vec<_> =
        pairs.as_array().unwrap().iter().map(|part| part.as_f64().unwrap_or(f64::NAN)).collect();
    parts.chunks(2).map(|pair| Complex::new(pair[0], pair[1])).collect()
}

/// Also lists each buffer with what it must hold afterwards.
fn argument(json: &Json, buffers: &mut Vec<(Tensor, Vec<Complex<f64>>)>) -> Result<Value> {
    Ok(match json {
        Json::String(text) => text.clone().into(),
        Json::Number(number) => number.as_i64().map_or(number.as_f64().into(), Value::Int),
        Json::Array(items) => {
            Value::List(items.iter().map(|item| argument(item, buffers)).collect::<Result<_>>()?)
        }
        Json::Object(fields) if fields.contains_key("number") => numbers(&json["number"])[0].into(),
        Json::Object(_) => {
            let (before, dtype) =
                (numbers(&json["before"]), json["dtype"].as_str().unwrap().parse::<DType>()?);
            let all = Tensor::from_slice(&before, before.len() as i64)?;
            let tensor =
                if dtype.is_complex() { all } else { all.real()?.contiguous()? }.to((dtype, device()))?;
            buffers.push((tensor.clone(), numbers(&json["after"])));
            tensor.into()
        }
        _ => Value::None,
    })
}

fn compare(ours: &[Complex<f64>], expected: &[Complex<f64>], dtype: DType) -> Result<()> {
    let is_wrong = |(a, b): &(&Complex<f64>, &Complex<f64>)| {
        !b.is_nan() && (a.is_nan() || (*a - *b).norm() > tolerance(dtype) * (1.0 + b.norm()))
    };
    ours.iter().zip(expected).find(is_wrong).map_or(Ok(()), |(a, b)| Err(error!(Value, "{a} is not {b}")))
}

fn run(case: &Json) -> Result<()> {
    let mut buffers = Vec::new();
    let args = case["args"].as_array().unwrap().iter().map(|json| argument(json, &mut buffers));
    let result = opforge::call(case["op"].as_str().unwrap(), &args.collect::<Result<Vec<_>>>()?)?;
    if !case["result"].is_null() {
        compare(
            &[result.extract::<Scalar>()?.to_complex()],
            &numbers(&case["result"]),
            buffers[0].0.dtype(),
        )?;
    }
    buffers
        .iter()
        .try_for_each(|(tensor, expected)| compare(&wide(tensor)?.to_vec()?, expected, tensor.dtype()))
}

#[test]
fn every_routine_matches_numpy() {
    let printed = common::stdout(common::python().arg("-c").arg(include_str!("cases.py")));
    let (mut covered, mut failures) = (BTreeSet::new(), Vec::new());
    for line in printed.lines() {
        let case: Json = serde_json::from_str(line).unwrap();
        let op = case["op"].as_str().unwrap().to_owned();
        if let Err(error) = run(&case) {
            let plain =
                case["args"].as_array().unwrap().iter().filter(|arg| arg.is_string() || arg.is_number());
            failures.push(format!("{op} {}: {error}", Json::from_iter(plain.cloned())));
        }
        covered.insert(op);
    }
    println!("{} cases of {} routines on {}", printed.lines().count(), covered.len(), device());
    assert!(failures.is_empty(), "{} cases failed:\n{}", failures.len(), failures.join("\n"));
    assert_eq!(
        Vec::from_iter(covered),
        Vec::from_iter(blas::routines().iter().map(|routine| routine.name()))
    );
}

#[test]
fn typed_and_named_calls_agree() -> Result<()> {
    use blas::Operation::{N, T};
    let a = Tensor::from_slice(&[1f32, 2., 3., 4.], 4)?.to(device())?;
    let [typed, named] = [a.zeros_like()?, a.zeros_like()?];
    blas::sgemm(N, T, 2, 2, 2, 1, &a, 2, &a, 2, 0, &typed, 2)?;
    assert_eq!(typed.to(Device::Cpu)?.to_vec::<f32>()?, [10., 14., 14., 20.]);
    for name in ["cublas::sgemm", "cublasSgemm_v2", "sgemm"] {
        let result =
            call!(name, N, "CUBLAS_OP_T", 2, 2, 2, 1, &a, 2, &a, 2, beta = 0, c = &named.zero_()?, ldc = 2)?;
        assert!(result.into_tensor()?.is_same(&named) && named.equal(&typed)?);
    }
    Ok(())
}
