//! The arguments of `#[op(…)]`.

use syn::parse::{Parse, ParseStream};
use syn::{Error, Ident, LitStr, Result, Token};

pub struct Attribute {
    /// The op's name with its namespace.
    pub name: String,
    pub overload: Option<String>,
    pub sig: Option<LitStr>,
    pub suffixed: Option<LitStr>,
}

impl Parse for Attribute {
    fn parse(input: ParseStream) -> Result<Attribute> {
        if !input.peek(LitStr) {
            return Err(input.error("expected the op's name first, as in #[op(\"nll_loss\")]"));
        }
        let (name, overload) = split_name(&input.parse()?)?;
        let mut attribute = Attribute { name, overload, sig: None, suffixed: None };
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
        let text = || input.parse::<Token![=]>().and_then(|_| input.parse::<LitStr>());
        let repeated = match key.to_string().as_str() {
            "sig" => self.sig.replace(text()?).is_some(),
            "suffixed" => self.suffixed.replace(text()?).is_some(),
            "overload" => self.overload.replace(overload_name(&text()?)?).is_some(),
            _ => return Err(Error::new(key.span(), "expected `sig`, `overload` or `suffixed`")),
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
