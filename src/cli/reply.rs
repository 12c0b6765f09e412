//! Writes a call's outcome as one line of JSON.

use opforge::prelude::*;
use opforge::{Arg, Complex, Element, error};
use std::io::Write;

/// Returns whether the reply is a result.
pub fn write(outcome: Result<Value>, out: &mut impl Write) -> Result<bool> {
    let mut json = Vec::new();
    let written = outcome.and_then(|value| write_arg(value.as_arg(), &mut json));
    let key = match &written {
        Ok(()) => "result",
        Err(error) => {
            json.clear();
            write_text(&error.to_string(), &mut json)?;
            "error"
        }
    };
    write!(out, "{{\"{key}\": ")?;
    out.write_all(&json)?;
    out.write_all(b"}\n")?;
    Ok(written.is_ok())
}

fn write_arg(arg: Arg, json: &mut Vec<u8>) -> Result<()> {
    match arg {
        Arg::None => Ok(write!(json, "null")?),
        Arg::Tensor(tensor) => write_tensor(tensor, json),
        Arg::Bool(value) => value.write(json),
        Arg::Int(value) => value.write(json),
        Arg::UInt(value) => value.write(json),
        Arg::Float(value) => value.write(json),
        Arg::Complex(value) => value.write(json),
        Arg::Str(text) => write_text(text, json),
        Arg::DType(_) | Arg::Device(_) | Arg::Layout(_) | Arg::MemoryFormat(_) | Arg::QScheme(_) => {
            write_text(&arg.to_string(), json)
        }
        _ => write_list(
            arg.items().ok_or_else(|| error!(Type, "a result of type {arg} has no JSON form"))?,
            json,
            write_arg,
        ),
    }
}

fn write_text(text: &str, json: &mut Vec<u8>) -> Result<()> {
    Ok(serde_json::to_writer(json, text).map_err(std::io::Error::from)?)
}

fn write_list<T>(
    items: impl IntoIterator<Item = T>,
    json: &mut Vec<u8>,
    write_item: impl Fn(T, &mut Vec<u8>) -> Result<()>,
) -> Result<()> {
    json.push(b'[');
    for (index, item) in items.into_iter().enumerate() {
        json.extend_from_slice(if index > 0 { b", " } else { b"" });
        write_item(item, json)?;
    }
    json.push(b']');
    Ok(())
}

fn write_tensor(tensor: &Tensor, json: &mut Vec<u8>) -> Result<()> {
    fn data<T: Number + Element>(tensor: &Tensor, json: &mut Vec<u8>) -> Result<()> {
        write_list(tensor.to(T::DTYPE)?.as_slice::<T>()?.iter().copied(), json, T::write)
    }
    write!(json, r#"{{"dtype": "{}", "shape": {:?}, "#, tensor.dtype(), tensor.shape())?;
    if tensor.device() != Device::Cpu {
        write!(json, r#""device": "{}", "#, tensor.device())?;
    }
    write!(json, r#""data": "#)?;
    let dense = if tensor.layout() == Layout::Strided { tensor } else { &tensor.to_dense()? };
    match dense.dtype() {
        _ if dense.device() == Device::Meta => write_arg(Arg::None, json),
        DType::Bool => data::<bool>(dense, json),
        DType::UInt64 => data::<u64>(dense, json),
        DType::Float64 => data::<f64>(dense, json),
        DType::Complex128 => data::<Complex<f64>>(dense, json),
        dtype if dtype.is_complex() => data::<Complex<f32>>(dense, json),
        dtype if dtype.is_floating_point() => data::<f32>(dense, json),
        dtype if dtype.is_quantized() => data::<f32>(&dense.dequantize()?, json),
        _ => data::<i64>(dense, json),
    }?;
    json.push(b'}');
    Ok(())
}

trait Number: Copy {
    fn write(self, json: &mut Vec<u8>) -> Result<()>;
}

macro_rules! numbers {
    ($($number:ty),*) => {$(
        impl Number for $number {
            fn write(self, json: &mut Vec<u8>) -> Result<()> {
                match Scalar::from(self) {
                    Scalar::Float(real) if !real.is_finite() => write_text(&real.to_string().to_lowercase(), json),
                    _ => Ok(serde_json::to_writer(json, &self).map_err(std::io::Error::from)?),
                }
            }
        }
    )*};
}

numbers!(bool, i64, u64, f32, f64);

impl<T: Number> Number for Complex<T> {
    fn write(self, json: &mut Vec<u8>) -> Result<()> {
        write!(json, r#"{{"re": "#)?;
        self.re.write(json)?;
        write!(json, r#", "im": "#)?;
        self.im.write(json)?;
        Ok(write!(json, "}}")?)
    }
}
