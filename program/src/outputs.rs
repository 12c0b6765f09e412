//! What a run returns.

use opforge_runtime::{Result, Tensor, Value, error};
use std::sync::Arc;

/// A model's results, by name or by position. Tuples and dicts are flattened.
#[derive(Clone, Debug)]
pub struct Outputs {
    pub(crate) names: Arc<[String]>,
    pub(crate) values: Vec<Value>,
}

impl Outputs {
    /// The result with this name, such as `logits`.
    pub fn get(&self, name: &str) -> Result<&Value> {
        let found = self.iter().find(|(each, _)| *each == name).map(|(_, value)| value);
        found.ok_or_else(|| {
            error!(Value, "the model has no output `{name}`: it has {}", self.names.join(", "))
        })
    }

    /// As [`get`](Outputs::get), for a result that is a tensor.
    pub fn tensor(&self, name: &str) -> Result<Tensor> {
        self.get(name)?.clone().into_tensor()
    }

    /// The results by position.
    pub fn values(&self) -> &[Value] {
        &self.values
    }

    /// Each result with its name, in order.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.names.iter().map(String::as_str).zip(&self.values)
    }

    /// The result of a model that returns one tensor.
    pub fn into_tensor(mut self) -> Result<Tensor> {
        match (self.values.pop(), self.values.is_empty()) {
            (Some(only), true) => only.into_tensor(),
            _ => Err(error!(
                Value,
                "the model has {} outputs, not one: {}",
                self.names.len(),
                self.names.join(", ")
            )),
        }
    }
}
