//! One overload, as an `#[op]` declaration.

use crate::rust_type;
use opforge_runtime::Overload;
use opforge_schema::{OPTIONS_GROUP, OPTIONS_LETTER, Param, Schema, Type, wrapper_name};
use std::collections::BTreeSet;
use std::fmt;

pub struct Declaration {
    pub schema: &'static Schema,
    pub hazard: Option<&'static str>,
    pub params: Vec<RustParam>,
    /// The arities whose plain name belongs to another overload.
    pub suffixed: BTreeSet<usize>,
}

pub struct RustParam {
    pub name: String,
    /// `None` for the options group.
    pub ty: Option<Type>,
    default: Option<String>,
}

impl Declaration {
    pub fn new(overload: &'static Overload) -> Declaration {
        let schema = overload.schema();
        let (all, mut params) = (schema.outputs_first().collect::<Vec<_>>(), Vec::new());
        let mut rest = &all[..];
        while let [first, ..] = rest {
            let (width, param) = match rest.first_chunk().filter(|group| is_options_group(group)) {
                Some(group) => {
                    let default = group
                        .iter()
                        .all(|each| each.default.is_some())
                        .then(|| "TensorOptions::DEFAULT".into());
                    (group.len(), RustParam { name: "options".into(), ty: None, default })
                }
                None => {
                    let default =
                        first.default.as_ref().map(|literal| rust_type::default(literal, &first.ty));
                    (1, RustParam { name: rust_name(first, schema), ty: Some(first.ty.concrete()), default })
                }
            };
            params.push(param);
            rest = &rest[width..];
        }
        let required = params.iter().rposition(|param| param.default.is_none()).map_or(0, |last| last + 1);
        params[..required].iter_mut().for_each(|param| param.default = None);
        Declaration { schema, hazard: overload.hazard(), params, suffixed: BTreeSet::new() }
    }

    pub fn is_out_form(&self) -> bool {
        self.schema.output_count() > 0
    }

    fn function(&self) -> String {
        format!("{}{}", self.schema.base_name(), if self.is_out_form() { "_out" } else { "" })
    }

    pub fn required(&self) -> &[RustParam] {
        &self.params[..self.params.iter().take_while(|param| param.default.is_none()).count()]
    }

    pub fn arities(&self) -> std::ops::RangeInclusive<usize> {
        self.required().len()..=self.params.len()
    }

    fn letters(&self, arity: usize) -> String {
        self.params[..arity]
            .iter()
            .map(|param| param.ty.as_ref().and_then(Type::letter).unwrap_or(OPTIONS_LETTER))
            .collect()
    }

    pub fn plain_name(&self, arity: usize) -> String {
        wrapper_name(&self.function(), &self.letters(arity), None)
    }

    /// The wrapper that takes the required parameters.
    pub fn shortest_wrapper(&self) -> String {
        let arity = self.required().len();
        wrapper_name(
            &self.function(),
            &self.letters(arity),
            self.suffixed.contains(&arity).then_some(self.overload()),
        )
    }

    fn overload(&self) -> &str {
        if self.schema.overload.is_empty() { "default" } else { &self.schema.overload }
    }

    /// The doc comment's lines.
    pub fn docs(&self) -> Vec<String> {
        let mut lines = vec![format!("/// `{}`", self.schema)];
        if let Some(hazard) = self.hazard {
            lines.extend([
                "///".into(),
                "/// # Safety".into(),
                format!("/// The arguments must be valid: {hazard}."),
            ]);
        }
        lines
    }

    pub fn unsafety(&self) -> &str {
        if self.hazard.is_some() { "unsafe " } else { "" }
    }
}

fn is_options_group(params: &[&Param; 4]) -> bool {
    params
        .iter()
        .zip(OPTIONS_GROUP)
        .all(|(param, (name, ty))| param.name == name && param.ty == ty.optional())
}

fn rust_name(param: &Param, schema: &Schema) -> String {
    match param.name.as_str() {
        "self" if schema.params.iter().any(|other| other.name == "input") => "this".into(),
        "self" => "input".into(),
        name => identifier(name),
    }
}

pub fn identifier(name: &str) -> String {
    let is_keyword =
        ["where", "type", "mod", "fn", "in", "ref", "loop", "match", "gen", "unsafe"].contains(&name);
    format!("{}{name}", if is_keyword { "r#" } else { "" })
}

impl fmt::Display for Declaration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.docs().join("\n"))?;
        write!(
            f,
            "#[op(\"{}.{}\", sig = \"{}\"",
            self.schema.base_name(),
            self.overload(),
            self.letters(self.params.len())
        )?;
        if !self.suffixed.is_empty() {
            let letters: Vec<_> = self.suffixed.iter().map(|&arity| self.letters(arity)).collect();
            write!(f, ", suffixed = \"{}\"", letters.join(" "))?;
        }
        let param = |param: &RustParam| {
            let default = param.default.as_ref().map(|value| format!("#[default({value})] "));
            let ty = param.ty.as_ref().map_or("TensorOptions".into(), rust_type::param);
            format!("{}{}: {ty}", default.unwrap_or_default(), param.name)
        };
        let params: Vec<_> = self.params.iter().map(param).collect();
        let result =
            Some(rust_type::results(self.schema)).filter(|ty| ty != "()").map(|ty| format!(" -> {ty}"));
        let (unsafety, name) = (self.unsafety(), identifier(&self.function()));
        writeln!(f, ")]\npub {unsafety}fn {name}({}){};", params.join(", "), result.unwrap_or_default())
    }
}
