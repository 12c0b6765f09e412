//! The parts of an archive's JSON that running it needs, as `torch/_export/serde/schema.py` defines them.

use opforge_runtime::{Result, ensure, error};
use serde::Deserialize;
use serde::de::IgnoredAny;
use std::collections::HashMap;

/// Minor versions only add fields and variants.
const SCHEMA_MAJOR: i64 = 8;
/// A subgraph takes seven of the 128 levels that `serde_json` allows.
pub const MAX_NESTING: usize = 16;

pub fn too_deep() -> opforge_runtime::Error {
    error!(Format, "its subgraphs are nested too deeply: the limit is {MAX_NESTING}")
}

pub fn parse_model(json: &str) -> Result<Model> {
    #[derive(Deserialize)]
    struct Versioned {
        schema_version: Version,
    }
    let malformed = |error: serde_json::Error| match error.to_string() {
        text if text.starts_with("recursion limit") => too_deep(),
        text => error!(Format, "its graph is malformed: {text}"),
    };
    let model = serde_json::from_str::<Model>(json);
    // Another version is the likeliest reason for a graph not to parse.
    let Version { major, minor } = match &model {
        Ok(model) => model.schema_version,
        Err(_) => serde_json::from_str::<Versioned>(json).map_err(malformed)?.schema_version,
    };
    ensure!(
        major == SCHEMA_MAJOR,
        Format,
        "its schema version is {major}.{minor}, and only {SCHEMA_MAJOR}.x is known"
    );
    model.map_err(malformed)
}

#[derive(Deserialize)]
pub struct Model {
    pub graph_module: Module,
    pub range_constraints: HashMap<String, Range>,
    schema_version: Version,
    #[serde(default)]
    pub guards_code: Vec<String>,
}

#[derive(Clone, Copy, Deserialize)]
struct Version {
    major: i64,
    minor: i64,
}

#[derive(Deserialize)]
pub struct Range {
    pub min_val: Option<i64>,
    pub max_val: Option<i64>,
}

#[derive(Deserialize)]
pub struct Module {
    pub graph: Graph,
    pub signature: Specs,
    pub module_call_graph: Vec<ModuleCall>,
    #[serde(default)]
    pub treespec_namedtuple_fields: HashMap<String, NamedTuple>,
}

#[derive(Deserialize)]
pub struct ModuleCall {
    pub signature: Option<Trees>,
}

#[derive(Deserialize)]
pub struct Trees {
    pub in_spec: String,
    pub out_spec: String,
    pub forward_arg_names: Option<Vec<String>>,
}

#[derive(Deserialize)]
pub struct NamedTuple {
    pub field_names: Vec<String>,
}

#[derive(Deserialize)]
pub struct Specs {
    pub input_specs: Vec<InputSpec>,
    pub output_specs: Vec<OutputSpec>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum InputSpec {
    UserInput(IgnoredAny),
    Parameter(Named),
    Buffer(Named),
    TensorConstant(Named),
    ConstantInput(IgnoredAny),
    CustomObj(IgnoredAny),
    Token(IgnoredAny),
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OutputSpec {
    #[serde(alias = "loss_output")]
    UserOutput(IgnoredAny),
    #[serde(alias = "parameter_mutation")]
    BufferMutation(Named),
    UserInputMutation(Named),
    #[serde(alias = "gradient_to_user_input")]
    GradientToParameter(IgnoredAny),
    Token(IgnoredAny),
}

#[derive(Deserialize)]
pub struct Named {
    #[serde(
        alias = "parameter_name",
        alias = "buffer_name",
        alias = "tensor_constant_name",
        alias = "user_input_name"
    )]
    pub name: String,
}

#[derive(Deserialize)]
pub struct Graph {
    pub inputs: Vec<Argument>,
    pub outputs: Vec<Argument>,
    pub nodes: Vec<Node>,
    pub tensor_values: HashMap<String, TensorMeta>,
    pub sym_int_values: HashMap<String, SymInt>,
}

#[derive(Deserialize)]
pub struct Node {
    pub target: String,
    pub inputs: Vec<NamedArgument>,
    pub outputs: Vec<Argument>,
    pub metadata: Metadata,
    pub name: Option<String>,
}

#[derive(Deserialize)]
pub struct Metadata {
    pub stack_trace: Option<String>,
}

#[derive(Deserialize)]
pub struct NamedArgument {
    pub name: String,
    pub arg: Argument,
}

/// This also stands for the format's smaller unions, such as a symbolic integer's, whose variants are among these.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(clippy::enum_variant_names, reason = "these are the format's names")]
pub enum Argument {
    AsNone(IgnoredAny),
    AsName(String),
    #[serde(alias = "as_custom_obj")]
    AsTensor(Named),
    AsTensors(Vec<Named>),
    AsInt(i64),
    AsInts(Vec<i64>),
    AsFloat(Float),
    AsFloats(Vec<Float>),
    AsBool(bool),
    AsBools(Vec<bool>),
    AsString(String),
    AsStrings(Vec<String>),
    AsComplex {
        real: Float,
        imag: Float,
    },
    #[serde(alias = "as_sym_float", alias = "as_sym_bool", alias = "as_optional_tensor")]
    AsSymInt(Box<Argument>),
    AsSymInts(Vec<Argument>),
    #[serde(alias = "as_sym_floats", alias = "as_sym_bools")]
    AsOptionalTensors(Vec<Argument>),
    AsIntLists(Vec<Vec<i64>>),
    AsScalarType(i64),
    AsMemoryFormat(i64),
    AsLayout(i64),
    AsDevice {
        r#type: String,
    },
    AsGraph {
        graph: Box<Graph>,
    },
    #[serde(alias = "as_nested_tensors", alias = "as_float_lists", alias = "as_string_to_argument")]
    AsOperator(IgnoredAny),
}

impl Argument {
    /// The name of the one value that this refers to.
    pub fn name(&self) -> Option<&str> {
        match self {
            Argument::AsName(name) | Argument::AsTensor(Named { name }) => Some(name),
            Argument::AsSymInt(inner) => inner.name(),
            _ => None,
        }
    }
}

/// JSON has no infinity or NaN, so those are strings.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "serde_json::Value")]
pub struct Float(pub f64);

impl TryFrom<serde_json::Value> for Float {
    type Error = &'static str;

    fn try_from(json: serde_json::Value) -> Result<Float, &'static str> {
        json.as_f64().or_else(|| json.as_str()?.parse().ok()).map(Float).ok_or("expected a float")
    }
}

#[derive(Deserialize, PartialEq)]
pub struct TensorMeta {
    pub dtype: i64,
    pub sizes: Vec<SymInt>,
    pub strides: Vec<SymInt>,
    pub storage_offset: SymInt,
    pub layout: i64,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
pub enum SymInt {
    AsInt(i64),
    AsExpr { expr_str: String },
}

impl SymInt {
    pub fn fixed(&self) -> Option<i64> {
        if let SymInt::AsInt(value) = self { Some(*value) } else { None }
    }
}

#[derive(Deserialize)]
pub struct Payloads {
    pub config: HashMap<String, Payload>,
}

#[derive(Deserialize)]
pub struct Payload {
    pub path_name: String,
    pub use_pickle: bool,
    pub tensor_meta: Option<TensorMeta>,
}
