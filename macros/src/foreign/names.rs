//! The attribute of a family: `"cublas::[sdcz]gemm_v2 hgemm", lib = "cublas", unsafe`.

use syn::parse::{Parse, ParseStream};
use syn::{Error, Ident, LitStr, Result, Token};

pub struct Family(pub Vec<Name>);

/// A C symbol without its prefix, and starting in lower case: `sgemm_v2`.
pub struct Name(String);

impl Parse for Family {
    fn parse(input: ParseStream) -> Result<Family> {
        let names: LitStr = input.parse()?;
        input.parse::<Token![,]>()?;
        let (key, _, library) =
            (input.parse::<Ident>()?, input.parse::<Token![=]>()?, input.parse::<LitStr>()?);
        if key != "lib" || library.value() != "cublas" {
            return Err(Error::new(library.span(), "expected `lib = \"cublas\"`, the one other library"));
        }
        if input.parse::<Token![,]>().and_then(|_| input.parse::<Token![unsafe]>()).is_err() {
            let reason =
                "add `unsafe`: nothing can check the prototype and the extents, so you vouch for them";
            return Err(Error::new(library.span(), reason));
        }
        let text = names.value();
        let patterns = text.strip_prefix("cublas::").unwrap_or(&text).split_whitespace();
        let family: Vec<_> = patterns.flat_map(spell_out).collect();
        let is_valid = |Name(name): &Name| {
            name.starts_with(|c: char| c.is_ascii_lowercase())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        };
        if family.is_empty() || !family.iter().all(is_valid) {
            return Err(Error::new(names.span(), "expected names such as \"cublas::[sdcz]gemm_v2 hgemm\""));
        }
        Ok(Family(family))
    }
}

fn spell_out(pattern: &str) -> Vec<Name> {
    match pattern.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
        Some((letters, rest)) => letters.chars().map(|letter| Name(format!("{letter}{rest}"))).collect(),
        None => vec![Name(pattern.to_owned())],
    }
}

impl Name {
    pub fn symbol(&self) -> String {
        format!("cublas{}{}", self.0[..1].to_uppercase(), &self.0[1..])
    }

    pub fn op(&self) -> String {
        format!("cublas::{}", self.base())
    }

    /// `sgemm_batched` for `sgemmBatched`.
    pub fn wrapper(&self) -> String {
        let lower =
            |c: char| c.is_ascii_uppercase().then_some('_').into_iter().chain([c.to_ascii_lowercase()]);
        self.base().chars().flat_map(lower).collect()
    }

    /// The element type that the first letter stands for, and its real part.
    pub fn element_types(&self) -> Option<[&'static str; 2]> {
        Some(match &self.0[..1] {
            "h" => ["f16", "f16"],
            "s" => ["f32", "f32"],
            "d" => ["f64", "f64"],
            "c" => ["C32", "f32"],
            "z" => ["C64", "f64"],
            _ => return None,
        })
    }

    fn base(&self) -> &str {
        self.0.trim_end_matches("_v2")
    }
}
