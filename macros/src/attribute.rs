//! The arguments of `#[op(…)]`.

use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::{Error, Expr, ExprPath, Ident, LitStr, Result, Token};

pub struct Attribute {
    /// The op's name with its namespace.
    pub name: String,
    pub overload: Option<String>,
    pub sig: Option<LitStr>,
    pub suffixed: Option<LitStr>,
    pub kernel: KernelSettings,
}

/// The settings that only a function with a body takes.
#[derive(Default)]
pub struct KernelSettings {
    /// The first of them, for an error to point at.
    pub first: Option<Ident>,
    pub device: Option<LitStr>,
    pub dtypes: Option<Vec<syn::Type>>,
    pub overrides: Option<Ident>,
    pub priority: Option<Expr>,
    pub backward: Option<ExprPath>,
    pub shape: Option<ExprPath>,
}

impl KernelSettings {
    /// Returns whether the setting was there already.
    fn parse(&mut self, key: &Ident, input: ParseStream) -> Result<bool> {
        self.first.get_or_insert_with(|| key.clone());
        Ok(match key.to_string().as_str() {
            "overrides" => self.overrides.replace(key.clone()).is_some(),
            "device" => self.device.replace(device(value(input)?)?).is_some(),
            "dtypes" => self.dtypes.replace(value::<TypeList>(input)?.0).is_some(),
            "priority" => self.priority.replace(value(input)?).is_some(),
            "backward" => self.backward.replace(value(input)?).is_some(),
            "shape" => self.shape.replace(value(input)?).is_some(),
            _ => {
                let known = "`sig`, `overload`, `suffixed`, `lib`, `device`, `dtypes`, `overrides`, `priority`, `backward` or `shape`";
                return Err(Error::new(key.span(), format!("expected {known}")));
            }
        })
    }
}

struct TypeList(Vec<syn::Type>);

impl Parse for TypeList {
    fn parse(input: ParseStream) -> Result<TypeList> {
        let inside;
        syn::bracketed!(inside in input);
        Ok(TypeList(
            Punctuated::<syn::Type, Token![,]>::parse_separated_nonempty(&inside)?.into_iter().collect(),
        ))
    }
}

fn value<T: Parse>(input: ParseStream) -> Result<T> {
    input.parse::<Token![=]>()?;
    input.parse()
}

fn device(name: LitStr) -> Result<LitStr> {
    let is_known = ["cpu", "cuda", "meta"].contains(&name.value().as_str());
    if is_known { Ok(name) } else { Err(Error::new(name.span(), "expected \"cpu\", \"cuda\" or \"meta\"")) }
}

impl Parse for Attribute {
    fn parse(input: ParseStream) -> Result<Attribute> {
        if !input.peek(LitStr) {
            return Err(input.error("expected the op's name first, as in #[op(\"nll_loss\")]"));
        }
        let (name, overload) = split_name(&input.parse()?)?;
        let mut attribute =
            Attribute { name, overload, sig: None, suffixed: None, kernel: KernelSettings::default() };
        while !input.is_empty() {
            input.parse::<Token![,]>()?;
            if !input.is_empty() {
                attribute.parse_setting(input)?;
            }
        }
        Ok(attribute)
    }
}

impl Attribute {
    fn parse_setting(&mut self, input: ParseStream) -> Result<()> {
        let key: Ident = input.parse()?;
        let repeated = match key.to_string().as_str() {
            "sig" => self.sig.replace(value(input)?).is_some(),
            "suffixed" => self.suffixed.replace(value(input)?).is_some(),
            "overload" => self.overload.replace(overload_name(&value(input)?)?).is_some(),
            _ => self.kernel.parse(&key, input)?,
        };
        if repeated { Err(Error::new(key.span(), format!("`{key}` is given twice"))) } else { Ok(()) }
    }
}

fn split_name(literal: &LitStr) -> Result<(String, Option<String>)> {
    let text = literal.value();
    let (name, overload) = text.split_once('.').map_or((text.as_str(), None), |(a, b)| (a, Some(b)));
    let (namespace, base) = name.split_once("::").unwrap_or(("aten", name));
    if ![namespace, base].into_iter().chain(overload).all(is_identifier) {
        let expected = "expected a name such as \"add\", \"add.Tensor\" or \"mine::twice\"";
        return Err(Error::new(literal.span(), expected));
    }
    Ok((format!("{namespace}::{base}"), overload.map(unnamed_if_default)))
}

fn overload_name(literal: &LitStr) -> Result<String> {
    match literal.value() {
        text if text.is_empty() || is_identifier(&text) => Ok(unnamed_if_default(&text)),
        _ => Err(Error::new(literal.span(), "expected an overload's name, such as \"Tensor\"")),
    }
}

fn unnamed_if_default(overload: &str) -> String {
    if overload == "default" { String::new() } else { overload.to_owned() }
}

fn is_identifier(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}
