//! Replays what the real TH did, as `tests/python/record_th.py` recorded it. [`check_on`] takes any device.

use opforge::prelude::*;
use opforge::{Scalar, error};
use serde_json::Value as Json;
use std::collections::BTreeMap;

const RECORDING: &str = include_str!("../data/th.jsonl");

fn lines() -> impl Iterator<Item = Json> {
    RECORDING.lines().map(|line| serde_json::from_str(line).unwrap())
}

/// The type and the function of a call, such as `Float` and `cadd`.
fn op_of(call: &Json) -> (&str, &str) {
    call["op"].as_str().unwrap().split_once(' ').unwrap()
}

pub fn recorded_functions() -> Vec<String> {
    lines().skip(1).map(|call| op_of(&call).1.to_owned()).collect()
}

fn dtype_of(kind: &str) -> DType {
    match kind {
        "Byte" => DType::UInt8,
        "Char" => DType::Int8,
        other => other.to_lowercase().parse().unwrap(),
    }
}

fn ints(list: &Json) -> Vec<i64> {
    list.as_array().unwrap().iter().map(|each| each.as_i64().unwrap()).collect()
}

fn float(number: &Json) -> f64 {
    number.as_f64().unwrap_or_else(|| number.as_str().unwrap().parse().unwrap())
}

fn elements(list: &Json, dtype: DType) -> Result<Tensor> {
    let list = list.as_array().unwrap();
    if dtype.is_floating_point() {
        Tensor::from_slice(&list.iter().map(float).collect::<Vec<_>>(), list.len() as i64)?.to(dtype)
    } else {
        Tensor::from_slice(&ints(&list[..].into()), list.len() as i64)?.to(dtype)
    }
}

/// A tensor's state is its shape, strides, offset and elements. An input has its whole storage for the last.
fn input(inputs: &Json, key: &str, device: Device) -> Result<Tensor> {
    let (state, dtype) = (&inputs[key], dtype_of(key.split(' ').next().unwrap()));
    let storage = elements(&state[3], dtype)?.to(device)?;
    opforge::ops::as_strided__tlll(&storage, &ints(&state[0]), &ints(&state[1]), state[2].as_i64())
}

fn is_close(ours: f64, theirs: f64, tolerance: f64) -> bool {
    let is_near = theirs.is_finite() && (ours - theirs).abs() <= tolerance * theirs.abs().max(1.0);
    ours == theirs || is_near || ours.is_nan() && theirs.is_nan()
}

fn compare(ours: &Tensor, state: &Json, tolerance: f64) -> Result<()> {
    let (shape, strides) = (ints(&state[0]), ints(&state[1]));
    let is_laid_out = ours.shape() == shape
        && (shape.contains(&0)
            || state[2].as_i64().is_none_or(|offset| offset == ours.storage_offset())
                && (0..shape.len()).all(|dim| shape[dim] == 1 || ours.strides()[dim] == strides[dim]));
    ensure!(is_laid_out, Value, "{:?} at {}", (ours.shape(), ours.strides()), ours.storage_offset());
    if state[3].is_null() {
        return Ok(());
    }
    let theirs = elements(&state[3], ours.dtype())?;
    let is_same = if ours.dtype().is_floating_point() {
        let [ours, theirs] = [ours, &theirs].map(|tensor| tensor.to(DType::Float64)?.to_vec::<f64>());
        ours?.into_iter().zip(theirs?).all(|(ours, theirs)| is_close(ours, theirs, tolerance))
    } else {
        *ours.as_bytes()? == *theirs.as_bytes()?
    };
    ensure!(is_same, Value, "{ours}");
    Ok(())
}

/// How far floats may be from TH's, relative to the greater of 1 and their size.
fn tolerance(kind: &str, function: &str) -> f64 {
    match (kind, function) {
        (_, "round") => 0.0,
        // These are accumulated in double, which a float sum would miss by far more.
        (_, "sumall" | "prodall" | "meanall" | "varall" | "stdall") => 1e-12,
        ("Float", _) => 2e-6,
        _ => 1e-12,
    }
}

fn replay(inputs: &Json, call: &Json, device: Device) -> Result<()> {
    let (kind, function) = op_of(call);
    let prefix =
        if device == Device::Cpu { kind.to_owned() } else { format!("Cuda{}", kind.replace("Float", "")) };
    let op = opforge::find(&format!("TH{prefix}Tensor_{function}"))?;
    let params = &op.overloads().next().unwrap().schema().params;
    let mut tensors = BTreeMap::new();
    let mut tensor = |key: &Json, device| {
        let key = key.as_str().unwrap().to_owned();
        tensors.entry(key.clone()).or_insert_with(|| input(inputs, &key, device).unwrap()).clone()
    };
    let mut args = Vec::new();
    for (arg, param) in call["args"].as_array().unwrap().iter().zip(params) {
        args.push(match arg {
            Json::Null => Value::None,
            Json::Array(keys) if keys[0].is_string() => {
                Value::Tensors(keys.iter().map(|key| tensor(key, device)).collect())
            }
            Json::Array(_) => Value::Ints(ints(arg)),
            _ if param.name == "storage" => tensor(arg, device).storage()?.into(),
            _ if param.name == "mask" && function.ends_with("Byte") => tensor(arg, Device::Cpu).into(),
            Json::String(key) if key.contains(' ') => tensor(arg, device).into(),
            _ => arg.as_i64().map_or_else(|| Value::Float(float(arg)), Value::Int),
        });
    }
    let result = match (op.call(&args), call["error"].is_null()) {
        (Ok(result), false) => return Err(error!(Value, "no error, but {result}")),
        (Err(error), false) if error.kind() != opforge::ErrorKind::Panic => return Ok(()),
        (outcome, _) => outcome?,
    };
    let tolerance = tolerance(kind, function);
    for (key, tensor) in &tensors {
        match &call["changed"][key] {
            Json::Null => {
                let fresh = input(inputs, key, device)?;
                let is_same = |tensor: &Tensor| (tensor.shape(), tensor.as_bytes().unwrap().to_vec());
                ensure!(is_same(tensor) == is_same(&fresh), Value, "{key} changed to {tensor}");
            }
            state => compare(tensor, state, tolerance).map_err(|error| error.context(key))?,
        }
    }
    let is_same = match (&result, &call["result"]) {
        (_, Json::Null) => true,
        (Value::Tensor(ours), state) => return compare(ours, state, tolerance),
        (Value::Storage(ours), length) => length == ours.nbytes()? / dtype_of(kind).size(),
        (Value::Str(ours), theirs) => theirs == ours,
        (Value::Ints(ours), theirs) => *ours == ints(theirs),
        (ours, theirs) => match ours.as_arg().scalar() {
            Some(Scalar::Float(ours)) => is_close(ours, float(theirs), tolerance),
            Some(Scalar::Int(ours)) => theirs == ours,
            Some(Scalar::Bool(ours)) => theirs == i64::from(ours),
            _ => false,
        },
    };
    ensure!(is_same, Value, "the result is {result}");
    Ok(())
}

/// Replays the recording under the C names for this device.
///
/// A GPU gets the masked functions, and the double calls that succeed. Its index errors are fatal.
pub fn check_on(device: Device) {
    let mut lines = lines();
    let inputs = lines.next().unwrap();
    let applies = |call: &Json| {
        let (kind, function) = op_of(call);
        let is_portable = kind == "Double" && call["error"].is_null();
        device == Device::Cpu || function.starts_with("masked") || is_portable
    };
    let outcomes: Vec<_> = lines.filter(applies).map(|call| (replay(&inputs, &call, device), call)).collect();
    let failure =
        |(outcome, call): &(Result<()>, Json)| Some(format!("{call}\n    {}", outcome.as_ref().err()?));
    let failures: Vec<_> = outcomes.iter().filter_map(failure).collect();
    assert!(outcomes.len() > 300, "only {} calls were replayed", outcomes.len());
    assert!(failures.is_empty(), "{} calls differ from TH's:\n{}", failures.len(), failures.join("\n"));
}

#[test]
fn every_call_does_what_the_real_th_did() {
    check_on(Device::Cpu);
}
