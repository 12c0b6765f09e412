//! Reads a call from words or from a line of JSON.

use opforge::prelude::*;
use opforge::{Complex, error, io};
use serde_json::{Map, Value as Json};

pub struct Request {
    op: opforge::Op,
    args: Vec<Value>,
    keywords: Vec<(String, Value)>,
}

impl Request {
    pub fn from_words(name: &str, words: &[&str]) -> Result<Request> {
        let mut request = Request { op: opforge::find(name)?, args: Vec::new(), keywords: Vec::new() };
        let is_keyword =
            |key: &str| !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        for word in words {
            match word.split_once('=').filter(|(key, _)| is_keyword(key)) {
                Some((key, text)) => request.keywords.push((key.to_owned(), from_word(text)?)),
                None if request.keywords.is_empty() => request.args.push(from_word(word)?),
                None => {
                    return Err(error!(
                        Arguments,
                        "`{word}` follows a keyword: positional arguments come first"
                    ));
                }
            }
        }
        Ok(request)
    }

    pub fn from_json(line: &[u8]) -> Result<Request> {
        let expected = || error!(Format, r#"expected {{"op": "NAME", "args": [...], "kwargs": {{...}}}}"#);
        let json =
            serde_json::from_slice(line).map_err(|error| error!(Format, "the line is not JSON: {error}"))?;
        let Json::Object(mut fields) = json else { return Err(expected()) };
        let [op, args, keywords] = ["op", "args", "kwargs"].map(|key| fields.remove(key).unwrap_or_default());
        if let Some(stray) = fields.keys().next() {
            return Err(expected().context(format_args!("the key {stray:?} is unknown")));
        }
        let op = opforge::find(op.as_str().ok_or_else(expected)?)?;
        let args = match args {
            Json::Null => Vec::new(),
            Json::Array(args) => args.into_iter().map(from_json).collect::<Result<_>>()?,
            _ => return Err(expected()),
        };
        let keywords = match keywords {
            Json::Null => Vec::new(),
            Json::Object(all) => {
                all.into_iter().map(|(key, json)| Ok((key, from_json(json)?))).collect::<Result<_>>()?
            }
            _ => return Err(expected()),
        };
        Ok(Request { op, args, keywords })
    }

    pub fn call(&self) -> Result<Value> {
        let args: Vec<_> = self.args.iter().map(Value::as_arg).collect();
        let keywords: Vec<_> =
            self.keywords.iter().map(|(key, value)| (key.as_str(), value.as_arg())).collect();
        self.op.call_with(&args, &keywords)
    }
}

pub fn from_word(word: &str) -> Result<Value> {
    let text = word.trim();
    match serde_json::from_str(text) {
        Ok(json) => from_json(json),
        Err(error) if text.starts_with(['[', '{']) => Err(error!(Format, "{text:.60} is not JSON: {error}")),
        Err(_) => match text {
            "True" | "False" => Ok(Value::Bool(text == "True")),
            "None" => Ok(Value::None),
            _ => text.parse().map(Value::Float).or_else(|_| from_text(word.to_owned())),
        },
    }
}

fn from_json(json: Json) -> Result<Value> {
    Ok(match json {
        Json::Null => Value::None,
        Json::Bool(value) => Value::Bool(value),
        Json::Number(number) => match (number.as_i64(), number.as_u64()) {
            (Some(value), _) => Value::Int(value),
            (_, Some(value)) => Value::UInt(value),
            _ => number.as_f64().into(),
        },
        Json::String(text) => from_text(text)?,
        Json::Array(items) => Value::List(items.into_iter().map(from_json).collect::<Result<_>>()?),
        Json::Object(fields) if fields.contains_key("data") => tensor(fields)?.into(),
        Json::Object(fields) => complex(fields)?,
    })
}

fn from_text(text: String) -> Result<Value> {
    Ok(match text.as_str() {
        "nan" | "inf" | "-inf" => text.parse::<f64>().ok().into(),
        path if path.ends_with(".npy") => io::read_npy(path)?.into(),
        path if path.ends_with(".safetensors") => {
            let mut tensors = io::read_safetensors(path)?;
            let (count, some) = (tensors.len(), Vec::from_iter(tensors.keys().take(8)));
            ensure!(
                count == 1,
                Value,
                "{path} holds {count} tensors: write {path}:KEY, with a key such as {some:?}"
            );
            tensors.pop_first().map(|(_, tensor)| tensor).into()
        }
        _ => match text.split_once(".safetensors:") {
            Some((stem, key)) => io::read_safetensor(format!("{stem}.safetensors"), key)?.into(),
            None => Value::Str(text),
        },
    })
}

fn tensor(mut fields: Map<String, Json>) -> Result<Tensor> {
    let [data, dtype, shape, device] =
        ["data", "dtype", "shape", "device"].map(|key| from_json(fields.remove(key).unwrap_or_default()));
    if let Some(stray) = fields.keys().next() {
        return Err(error!(
            Format,
            "a tensor has \"data\", \"dtype\", \"shape\" and \"device\", but no {stray:?}"
        ));
    }
    let dtype = dtype?.extract::<Option<String>>()?.map(|name| name.parse()).transpose()?;
    let mut tensor = Tensor::from_nested(data?, dtype)?;
    if let Some(shape) = shape?.extract::<Option<Vec<i64>>>()? {
        tensor = tensor.reshape(shape)?;
    }
    match device?.extract::<Option<String>>()? {
        Some(device) => tensor.to(device.parse::<Device>()?),
        None => Ok(tensor),
    }
}

fn complex(mut fields: Map<String, Json>) -> Result<Value> {
    let [re, im] = ["re", "im"].map(|key| from_json(fields.remove(key)?).ok()?.as_arg().scalar()?.to_f64());
    match (re, im) {
        (Some(re), Some(im)) if fields.is_empty() => Ok(Value::Complex(Complex::new(re, im))),
        _ => Err(error!(
            Format,
            r#"an object is a tensor, with "data", or a complex number, with "re" and "im""#
        )),
    }
}
