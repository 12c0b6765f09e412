//! The Rust types that an op may return.

use crate::param::{last_segment, plain_type};
use opforge_schema::Type;
use syn::{Error, Result, ReturnType};

const SUPPORTED: &str = "an op returns Tensor, i64, f64, bool, String, Scalar, DType, Device, Layout, \
    MemoryFormat, QScheme, Storage, an Option or a Vec of one of these, a tuple of those, or nothing";

pub struct Results {
    /// The declared type, without a `Result` around it.
    pub rust_type: syn::Type,
    pub types: Vec<Type>,
    pub fallible: bool,
}

impl Results {
    /// An override returns an `Option` around the op's results, and declines with `None`.
    pub fn parse(output: &ReturnType, is_override: bool) -> Result<Results> {
        let unit: syn::Type = syn::parse_quote!(());
        let declared = if let ReturnType::Type(_, ty) = output { ty } else { &unit };
        let (inner, fallible) = match last_segment(declared) {
            Some((name, Some(inner))) if name == "Result" => (inner, true),
            _ => (declared, false),
        };
        let inner = match last_segment(inner) {
            _ if !is_override => inner,
            Some((name, Some(inner))) if name == "Option" => inner,
            _ => {
                return Err(Error::new_spanned(
                    declared,
                    "an override returns an `Option`, whose `None` declines the call",
                ));
            }
        };
        // `macro_rules!` wraps a type that it passes on.
        let inner = if let syn::Type::Group(group) = inner { &*group.elem } else { inner };
        let parts =
            if let syn::Type::Tuple(tuple) = inner { tuple.elems.iter().collect() } else { vec![inner] };
        let types =
            parts.into_iter().map(|ty| schema_type(ty).ok_or_else(|| Error::new_spanned(ty, SUPPORTED)));
        Ok(Results { rust_type: inner.clone(), types: types.collect::<Result<_>>()?, fallible })
    }
}

fn schema_type(ty: &syn::Type) -> Option<Type> {
    let (name, argument) = last_segment(ty)?;
    match (name.as_str(), argument) {
        ("Tensor", None) => Some(Type::Tensor),
        ("String", None) => Some(Type::Str),
        ("QScheme", None) => Some(Type::QScheme),
        ("Storage", None) => Some(Type::Storage),
        ("Option", Some(inner)) => schema_type(inner).map(Type::optional),
        ("Vec", Some(item)) => schema_type(item).map(Type::list),
        (name, None) => plain_type(name),
        _ => None,
    }
}
