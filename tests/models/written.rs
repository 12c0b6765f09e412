//! Archives written without Python, following `torch/_export/serde/schema.py`.

#![allow(dead_code, reason = "each test binary uses a part")]

use opforge::{Program, Result};
use serde_json::{Value as Json, json};
use std::collections::BTreeMap;
use std::io::Write;

pub const GRAPH: &str = "models/model.json";
pub const WEIGHTS: &str = "data/weights/model_weights_config.json";

/// Entries by their names below the root folder.
#[derive(Clone)]
pub struct Archive(pub BTreeMap<String, Vec<u8>>);

pub fn tensor(name: &str) -> Json {
    json!({"as_tensor": {"name": name}})
}

/// A float32 vector.
pub fn meta(length: i64) -> Json {
    json!({"dtype": 7, "sizes": [{"as_int": length}], "strides": [{"as_int": 1}], "storage_offset": {"as_int": 0}, "layout": 7})
}

pub fn node(op: &str, inputs: &[(&str, Json)], output: &str) -> Json {
    let inputs: Vec<_> = inputs.iter().map(|(name, arg)| json!({"name": name, "arg": arg})).collect();
    json!({"target": format!("torch.ops.{op}"), "inputs": inputs, "outputs": [tensor(output)], "metadata": {}})
}

/// It returns `y`.
pub fn graph(inputs: &[&str], nodes: Vec<Json>) -> Json {
    let inputs: Vec<_> = inputs.iter().map(|name| tensor(name)).collect();
    json!({"inputs": inputs, "outputs": [tensor("y")], "nodes": nodes, "tensor_values": {"x": meta(2), "y": meta(2)}, "sym_int_values": {}})
}

impl Archive {
    /// A model from `x` to `y`, with two elements each. Its weights `w` and `tied` share the values `[1, 2]`.
    pub fn of(nodes: Vec<Json>) -> Archive {
        let weight = |name| json!({"parameter": {"arg": {"name": name}, "parameter_name": name}});
        let signature = json!({
            "input_specs": [weight("w"), weight("tied"), {"user_input": {"arg": tensor("x")}}],
            "output_specs": [{"user_output": {"arg": tensor("y")}}],
        });
        let module = json!({"graph": graph(&["w", "tied", "x"], nodes), "signature": signature, "module_call_graph": []});
        let payload = json!({"path_name": "weight_0", "use_pickle": false, "tensor_meta": meta(2)});
        let values = [1f32, 2.0].map(f32::to_le_bytes).concat();
        Archive(BTreeMap::from([("data/weights/weight_0".to_owned(), values)]))
            .with(GRAPH, json!({"graph_module": module, "range_constraints": {}, "schema_version": {"major": 8, "minor": 20}}))
            .with(WEIGHTS, json!({"config": {"w": payload, "tied": payload}}))
            .with("data/constants/model_constants_config.json", json!({"config": {}}))
    }

    pub fn read(bytes: &[u8]) -> Archive {
        let zip = rawzip::ZipArchive::from_slice(bytes).unwrap();
        let (mut records, mut entries) = (zip.entries(), BTreeMap::new());
        while let Some(record) = records.next_entry().unwrap() {
            let path = String::from_utf8(record.file_path().as_ref().to_vec()).unwrap();
            let data = zip.get_entry(record.wayfinder()).unwrap().data();
            entries.insert(path.split_once('/').unwrap().1.to_owned(), data.to_vec());
        }
        Archive(entries)
    }

    pub fn json(&self, name: &str) -> Json {
        serde_json::from_slice(&self.0[name]).unwrap()
    }

    pub fn with(mut self, name: &str, contents: impl ToString) -> Archive {
        self.0.insert(name.to_owned(), contents.to_string().into_bytes());
        self
    }

    /// Replaces what is at a JSON pointer.
    pub fn with_field(self, name: &str, pointer: &str, value: Json) -> Archive {
        let mut json = self.json(name);
        *json.pointer_mut(pointer).unwrap() = value;
        self.with(name, json)
    }

    pub fn bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        let mut zip = rawzip::ZipArchiveWriter::new(&mut bytes);
        for (name, contents) in &self.0 {
            let path = format!("model/{name}");
            let (mut entry, config) = zip.new_file(path.as_str()).start().unwrap();
            let mut writer = config.wrap(&mut entry);
            writer.write_all(contents).unwrap();
            let (_, descriptor) = writer.finish().unwrap();
            entry.finish(descriptor).unwrap();
        }
        zip.finish().unwrap();
        bytes
    }

    pub fn load(&self) -> Result<Program> {
        load(&self.bytes())
    }
}

pub fn load(bytes: &[u8]) -> Result<Program> {
    let mut file = tempfile::NamedTempFile::new()?;
    file.write_all(bytes)?;
    Program::load(file.path())
}
