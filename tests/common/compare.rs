//! Compares a result with torch's.

use opforge::Complex;
use opforge::prelude::*;

/// Tensors must agree in dtype, device, shape and strides and, if `has_values`, within `assert_close`'s defaults.
pub fn compare(ours: &Value, theirs: &Value, has_values: bool) -> Result<(), String> {
    if let (Value::Tensor(ours), Value::Tensor(theirs)) = (ours, theirs) {
        return compare_tensors(ours, theirs, has_values).map_err(|error| error.to_string());
    }
    let is_same = match (ours.as_arg().items(), theirs.as_arg().items()) {
        (Some(ours), Some(theirs)) if ours.len() == theirs.len() => {
            return ours.zip(theirs).try_for_each(|(a, b)| compare(&a.to_value(), &b.to_value(), has_values));
        }
        // Python's `torch.ops` gives a dtype as its code.
        _ => match (ours, theirs) {
            (Value::DType(dtype), Value::Int(code)) => *dtype as i64 == *code,
            _ => ours.to_string() == theirs.to_string(),
        },
    };
    if is_same { Ok(()) } else { Err(format!("{ours} is not {theirs}")) }
}

fn compare_tensors(ours: &Tensor, theirs: &Tensor, has_values: bool) -> Result<()> {
    let form = |tensor: &Tensor| {
        (tensor.dtype(), tensor.device(), tensor.layout(), tensor.shape(), tensor.strides())
    };
    ensure!(form(ours) == form(theirs), Value, "{:?} is not {:?}", form(ours), form(theirs));
    if !has_values {
        return Ok(());
    }
    if ours.layout() != Layout::Strided {
        let parts: &[&str] = match ours.layout() {
            Layout::SparseCoo => &["_indices", "_values"],
            Layout::SparseCsr | Layout::SparseBsr => &["crow_indices", "col_indices", "values"],
            _ => &["ccol_indices", "row_indices", "values"],
        };
        let part = |name, tensor| call!(name, tensor)?.into_tensor();
        return parts
            .iter()
            .try_for_each(|name| compare_tensors(&part(name, ours)?, &part(name, theirs)?, true));
    }
    if *ours.as_bytes()? == *theirs.as_bytes()? {
        return Ok(());
    }
    let (relative, absolute) = match ours.dtype() {
        DType::Float16 | DType::Complex32 => (1e-3, 1e-5),
        DType::BFloat16 => (1.6e-2, 1e-5),
        DType::Float32 | DType::Complex64 => (1.3e-6, 1e-5),
        DType::Float64 | DType::Complex128 => (1e-7, 1e-7),
        _ => return Err(opforge::error!(Value, "{ours} is not {theirs}")),
    };
    let [a, b] =
        [ours, theirs].map(|tensor| tensor.detach()?.to(DType::Complex128)?.to_vec::<Complex<f64>>());
    for (index, (a, b)) in a?.into_iter().zip(b?).enumerate() {
        let is_close = a == b
            || a.is_nan() && b.is_nan()
            || b.is_finite() && (a - b).norm() <= absolute + relative * b.norm();
        ensure!(is_close, Value, "element {index} is {a}, not {b}");
    }
    Ok(())
}
