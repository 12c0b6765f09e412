//! PyTorch's operator schemas, and the rules that name opforge's wrappers.
//!
//! The macros, the runtime and the declaration generator share this one grammar.

mod mangle;
mod parse;
mod types;

pub use mangle::{OPTIONS_GROUP, OPTIONS_LETTER, wrapper_name};
pub use parse::ParseError;
pub use types::Type;

use std::fmt;

/// The signature of one overload, such as `aten::add.Tensor(Tensor self, Tensor other) -> Tensor`.
#[derive(Clone, Debug, PartialEq)]
pub struct Schema {
    /// The name with its namespace: `aten::add`.
    pub name: String,
    /// The overload's name, empty for the unnamed one.
    pub overload: String,
    /// The parameters, in the schema's order.
    pub params: Vec<Param>,
    /// The results. Their names may be empty.
    pub results: Vec<Param>,
    text: String,
}

/// A parameter or a result.
#[derive(Clone, Debug, PartialEq)]
pub struct Param {
    /// The keyword that sets it.
    pub name: String,
    /// Its type.
    pub ty: Type,
    /// Whether the op writes to it: `Tensor(a!)`.
    pub written: bool,
    /// The value that it takes when left out.
    pub default: Option<Literal>,
    /// Whether it follows the `*`.
    pub keyword_only: bool,
}

/// A default value. Dtypes, layouts and memory formats are their integer codes.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Literal {
    None,
    Bool(bool),
    Int(i64),
    Float(f64),
    Str(String),
    List(Vec<Literal>),
}

impl Schema {
    /// The name with its overload: `aten::add.Tensor`.
    pub fn full_name(&self) -> String {
        match self.overload.as_str() {
            "" => self.name.clone(),
            overload => format!("{}.{overload}", self.name),
        }
    }

    /// The name without its namespace: `add`.
    pub fn base_name(&self) -> &str {
        self.name.rsplit_once("::").map_or(&self.name, |(_, base)| base)
    }

    /// How many trailing parameters are the outputs of an out form.
    pub fn output_count(&self) -> usize {
        self.params.iter().rev().take_while(|param| param.keyword_only && param.written).count()
    }

    /// The parameters in the order that wrappers take them: outputs first.
    pub fn outputs_first(&self) -> impl Iterator<Item = &Param> {
        let (inputs, outputs) = self.params.split_at(self.params.len() - self.output_count());
        outputs.iter().chain(inputs)
    }
}

impl fmt::Display for Schema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl fmt::Display for Literal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Literal::None => f.write_str("None"),
            Literal::Bool(value) => f.write_str(if *value { "True" } else { "False" }),
            Literal::Int(value) => write!(f, "{value}"),
            Literal::Float(value) if value.is_nan() => f.write_str("nan"),
            Literal::Float(value) => write!(f, "{value:?}"),
            Literal::Str(text) => write!(f, "\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"")),
            Literal::List(items) => {
                let items: Vec<_> = items.iter().map(Literal::to_string).collect();
                write!(f, "[{}]", items.join(", "))
            }
        }
    }
}
