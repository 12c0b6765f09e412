//! Reads what `tests/python/recording.py` writes.

use super::compare::compare;
use opforge::prelude::*;
use opforge::{Complex, call_unchecked};
use serde_json::Value as Json;
use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

const SEED: u64 = 7;

/// Held by whoever depends on the default generator's state, or changes it.
pub static DEFAULT_GENERATOR: Mutex<()> = Mutex::new(());

pub struct Recording {
    lines: String,
    storages: Vec<u8>,
}

pub struct Call<'a> {
    pub line: Json,
    blob: &'a [u8],
}

pub struct Arguments {
    pub positional: Vec<Value>,
    pub keywords: Vec<(String, Value)>,
}

/// Runs a script of `tests/python` that fills a folder, unless it has run for this libtorch and has not changed.
pub fn recorded(script: &str) -> PathBuf {
    let scripts = super::root().join("tests/python");
    let mut hasher = DefaultHasher::new();
    [script, "recording.py"].map(|name| std::fs::read(scripts.join(name)).unwrap()).hash(&mut hasher);
    (super::libtorch_folder(), opforge::library().unwrap().version()).hash(&mut hasher);
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{script}-{:x}", hasher.finish()));
    if !folder.exists() {
        let draft = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        super::stdout(super::python().arg(scripts.join(script)).arg(draft.path()));
        // If another test got there first, its recording serves.
        let _ = std::fs::rename(draft.path(), &folder);
    }
    folder
}

impl Recording {
    pub fn by(script: &str) -> Recording {
        Recording::read(&recorded(script))
    }

    pub fn read(folder: &Path) -> Recording {
        let lines = std::fs::read_to_string(folder.join("calls.jsonl")).unwrap();
        Recording { lines, storages: std::fs::read(folder.join("storages.bin")).unwrap() }
    }

    pub fn calls(&self) -> impl Iterator<Item = Call<'_>> {
        self.lines.lines().map(|line| self.call(line))
    }

    pub fn call(&self, line: &str) -> Call<'_> {
        let line: Json = serde_json::from_str(line).unwrap();
        Call { blob: span(&self.storages, &line["blob"]), line }
    }

    /// The calls that gave a result, unparsed.
    pub fn valid_lines_by_op(&self) -> HashMap<&str, Vec<&str>> {
        let mut by_op = HashMap::<_, Vec<_>>::new();
        for line in self.lines.lines().filter(|line| !line.contains("\"error\": ")) {
            by_op.entry(line.split('"').nth(3).unwrap()).or_default().push(line);
        }
        by_op
    }
}

fn span<'a>(bytes: &'a [u8], span: &Json) -> &'a [u8] {
    &bytes[span[0].as_u64().unwrap() as usize..][..span[1].as_u64().unwrap() as usize]
}

impl Arguments {
    /// Calls any op, since these are the arguments that PyTorch itself gave it.
    pub fn call(&self, name: &str) -> Result<Value> {
        let positional: Vec<_> = self.positional.iter().map(Value::as_arg).collect();
        let keywords: Vec<_> =
            self.keywords.iter().map(|(key, value)| (key.as_str(), value.as_arg())).collect();
        // SAFETY: Python has just survived the same call.
        #[allow(unsafe_code)]
        unsafe {
            call_unchecked(name, &positional, &keywords)
        }
    }
}

impl Call<'_> {
    pub fn op(&self) -> &str {
        self.line["op"].as_str().unwrap()
    }

    pub fn is(&self, note: &str) -> bool {
        self.line[note] == true
    }

    pub fn decode(&self, field: &str) -> Value {
        Decoder { blob: self.blob, storages: HashMap::new(), tensors: HashMap::new() }
            .decode(&self.line[field])
            .unwrap()
    }

    pub fn arguments(&self) -> Arguments {
        let (positional, values): (Vec<Value>, Vec<Value>) = self.decode("before").extract().unwrap();
        let names =
            self.line["keywords"].as_array().unwrap().iter().map(|name| name.as_str().unwrap().to_owned());
        Arguments { positional, keywords: names.zip(values).collect() }
    }

    /// Runs `run` on the arguments, and says how it differs from torch: in its result, its writes or its error.
    pub fn check(&self, run: impl FnOnce(&Arguments) -> Result<Value>) -> Result<(), String> {
        let arguments = self.arguments();
        let outcome = {
            let _turn = DEFAULT_GENERATOR.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
            opforge::manual_seed(SEED).and_then(|()| run(&arguments))
        };
        let result = match (outcome, self.line["error"].as_str()) {
            (Ok(result), None) => result,
            (Err(ours), Some(theirs)) if self.is("any_error") || same_sentence(ours.message(), theirs) => {
                return Ok(());
            }
            (ours, theirs) => {
                return Err(format!("ours gave {:?}, and torch {theirs:?}", ours.map(|_| "a result")));
            }
        };
        let has_values = !self.is("unspecified");
        compare(&result, &self.decode("result"), has_values)
            .map_err(|how| format!("the result differs: {how}"))?;
        if self.line["after"].is_null() {
            return Ok(());
        }
        let keywords: Vec<_> = arguments.keywords.into_iter().map(|(_, value)| value).collect();
        let after = Value::from((arguments.positional, keywords));
        compare(&after, &self.decode("after"), has_values)
            .map_err(|how| format!("an argument differs: {how}"))
    }
}

/// Python rewrites some type names, so the messages need only begin alike.
fn same_sentence(ours: &str, theirs: &str) -> bool {
    ours.chars().take(24).eq(theirs.trim().chars().take(24))
}

struct Decoder<'a> {
    blob: &'a [u8],
    storages: HashMap<u64, opforge::Storage>,
    tensors: HashMap<u64, Tensor>,
}

impl Decoder<'_> {
    fn decode(&mut self, json: &Json) -> Result<Value> {
        let text = |key: &str| json[key].as_str().unwrap();
        let has = |key: &str| json.get(key).is_some();
        Ok(match json {
            Json::Null => Value::None,
            Json::Bool(value) => Value::Bool(*value),
            Json::Number(n) => {
                n.as_i64().map(Value::Int).or(n.as_u64().map(Value::UInt)).unwrap_or(n.as_f64().into())
            }
            Json::String(text) => Value::Str(text.clone()),
            Json::Array(items) => {
                Value::List(items.iter().map(|item| self.decode(item)).collect::<Result<_>>()?)
            }
            _ if has("storage") => self.tensor(json)?.into(),
            _ if has("sparse") => self.sparse(json)?,
            _ if has("float") => Value::Float(text("float").parse().unwrap()),
            _ if has("complex") => {
                self.decode(&json["complex"])?.extract().map(|(re, im)| Complex::<f64>::new(re, im))?.into()
            }
            _ if has("generator") => Generator::new(json["generator"].as_u64().unwrap())?.into(),
            _ if has("dtype") => Value::DType(text("dtype").parse()?),
            _ if has("device") => Value::Device(text("device").parse()?),
            _ if has("layout") => Value::Layout(text("layout").parse()?),
            _ => Value::MemoryFormat(text("memory_format").parse()?),
        })
    }

    fn tensor(&mut self, json: &Json) -> Result<Tensor> {
        let identity = json["identity"].as_u64().unwrap();
        if let Some(same) = self.tensors.get(&identity) {
            return Ok(same.clone());
        }
        let bytes = span(self.blob, &json["storage"]);
        let device: Device = json["device"].as_str().unwrap().parse()?;
        let new = || Tensor::from_slice(bytes, bytes.len() as i64)?.to(device)?.storage();
        let start = json["storage"][0].as_u64().unwrap();
        let storage = self.storages.entry(start).or_insert_with(|| new().unwrap()).clone();
        let mut tensor =
            Tensor::from_bytes(&[], [0], json["dtype"].as_str().unwrap().parse()?)?.to(device)?;
        let [offset, shape, strides] =
            ["offset", "shape", "strides"].map(|key| self.decode(&json[key]).unwrap());
        call!("set_.source_Storage_storage_offset", tensor, storage, offset, shape, strides)?;
        for (_, view) in
            [("conj", "_conj"), ("neg", "_neg_view")].into_iter().filter(|(flag, _)| json[flag] == true)
        {
            tensor = call!(view, tensor)?.into_tensor()?;
        }
        self.tensors.insert(identity, tensor.clone());
        Ok(tensor)
    }

    #[allow(unsafe_code)]
    fn sparse(&mut self, json: &Json) -> Result<Value> {
        let (parts, shape) = (self.decode(&json["parts"])?.into_tensors()?, self.decode(&json["shape"])?);
        let (layout, dtype) = (json["sparse"].as_str().unwrap(), parts[parts.len() - 1].dtype());
        let device = parts[0].device();
        // SAFETY: these are the parts of a tensor that torch made.
        unsafe {
            match &parts[..] {
                [indices, values] => {
                    let is_coalesced = json["coalesced"] == true;
                    call_unchecked!(
                        "_sparse_coo_tensor_unsafe",
                        indices,
                        values,
                        shape,
                        dtype,
                        layout,
                        device,
                        is_coalesced = is_coalesced
                    )
                }
                _ => call_unchecked!(
                    "_sparse_compressed_tensor_unsafe",
                    parts[0],
                    parts[1],
                    parts[2],
                    shape,
                    dtype,
                    layout,
                    device
                ),
            }
        }
    }
}
