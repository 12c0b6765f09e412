//! Names for flattened inputs and outputs, from the trees of tuples and dicts that they came in.

use crate::format::{Module, Trees};
use serde_json::Value as Json;

/// A path repeats its parents' keys, so long ones would take more than linear memory.
const MAX_PATH_BYTES: usize = 1024;

#[derive(Clone, Default)]
pub struct Leaf {
    /// As in `batch.ids`.
    pub name: String,
    /// As guards spell it: `L['batch']['ids']`.
    pub source: String,
}

fn trees(module: &Module) -> Option<&Trees> {
    module.module_call_graph.first()?.signature.as_ref()
}

/// One leaf for each user input or constant input, unless the tree is missing or unreadable.
pub fn of_inputs(module: &Module) -> Option<Vec<Leaf>> {
    let (trees, mut leaves) = (trees(module)?, Vec::new());
    let root: Json = serde_json::from_str(&trees.in_spec).ok()?;
    let [positional, keywords] = children(&root[1]) else { return None };
    let names = trees.forward_arg_names.as_deref().unwrap_or_default().get(..children(positional).len())?;
    for (tree, name) in children(positional).iter().zip(names) {
        collect(module, tree, Leaf { name: name.clone(), source: format!("L['{name}']") }, &mut leaves)?;
    }
    collect(module, keywords, Leaf { name: String::new(), source: "L".to_owned() }, &mut leaves)?;
    Some(leaves)
}

/// `output` for a lone result, `output.0` for a tuple's, and the keys of a dict or a named tuple.
pub fn of_outputs(module: &Module) -> Option<Vec<Leaf>> {
    let (root, mut leaves) = (serde_json::from_str::<Json>(&trees(module)?.out_spec).ok()?, Vec::new());
    let name = if keys(module, &root[1]).is_some() { "" } else { "output" }.to_owned();
    collect(module, &root[1], Leaf { name, source: String::new() }, &mut leaves)?;
    Some(leaves)
}

fn children(tree: &Json) -> &[Json] {
    tree["children_spec"].as_array().map_or(&[], Vec::as_slice)
}

fn collect(module: &Module, tree: &Json, path: Leaf, leaves: &mut Vec<Leaf>) -> Option<()> {
    if path.name.len() > MAX_PATH_BYTES {
        return None;
    }
    if tree["type"].is_null() {
        return Some(leaves.push(path));
    }
    let (keys, dot) = (keys(module, tree), if path.name.is_empty() { "" } else { "." });
    children(tree).iter().enumerate().try_for_each(|(index, child)| {
        let (key, subscript) = match keys.as_ref().map(|keys| &keys[index]) {
            Some(Json::String(key)) if tree["type"] == "collections.namedtuple" => {
                (key.clone(), format!(".{key}"))
            }
            Some(Json::String(key)) => (key.clone(), format!("['{key}']")),
            Some(key) => (key.to_string(), format!("[{key}]")),
            None => (index.to_string(), format!("[{index}]")),
        };
        let path =
            Leaf { name: format!("{}{dot}{key}", path.name), source: format!("{}{subscript}", path.source) };
        collect(module, child, path, leaves)
    })
}

/// One key for each child, if the container has keys.
fn keys(module: &Module, tree: &Json) -> Option<Vec<Json>> {
    let context = tree["context"].as_str()?;
    let count = children(tree).len();
    let keys: Vec<_> = match module.treespec_namedtuple_fields.get(context) {
        Some(tuple) => tuple.field_names.iter().take(count).map(|name| name.as_str().into()).collect(),
        None => {
            let parsed: Json = serde_json::from_str(context).ok()?;
            // A dataclass lists its fields, and then those that are None.
            parsed[0].as_array().or(parsed.as_array())?.clone()
        }
    };
    (keys.len() == count).then_some(keys)
}
