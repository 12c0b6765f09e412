//! Wrapper names: a Rust name, an underscore, and one letter per parameter, as in hasktorch.
//!
//! Letters lose information, so they only name a wrapper. Types decide what is passed.

use crate::Type;

/// The four parameters that a wrapper takes as one `TensorOptions`.
pub const OPTIONS_GROUP: [(&str, Type); 4] =
    [("dtype", Type::DType), ("layout", Type::Layout), ("device", Type::Device), ("pin_memory", Type::Bool)];

/// The letter of [`OPTIONS_GROUP`].
pub const OPTIONS_LETTER: char = 'o';

impl Type {
    /// The letter that stands for this type in a wrapper's name, if wrappers can take it.
    pub fn letter(&self) -> Option<char> {
        Some(match self {
            Type::Tensor => 't',
            Type::Int | Type::SymInt => 'l',
            Type::Scalar | Type::Str | Type::DType | Type::Stream => 's',
            Type::Bool | Type::SymBool => 'b',
            Type::Float => 'd',
            Type::Generator => 'G',
            Type::Device => 'D',
            Type::Layout => 'L',
            Type::MemoryFormat => 'M',
            Type::Storage => 'S',
            Type::Optional(inner) => return inner.letter(),
            Type::List(item, _) => match item.required() {
                Type::Int | Type::SymInt | Type::Tensor => 'l',
                Type::Scalar => 'A',
                Type::Bool | Type::Float => 'a',
                _ => return None,
            },
            Type::Complex | Type::QScheme | Type::Other(_) => return None,
        })
    }
}

/// The name of a wrapper. `overload` is given when another overload owns the plain name.
pub fn wrapper_name(function: &str, letters: &str, overload: Option<&str>) -> String {
    let overload = overload.map(str::to_lowercase);
    let parts = [function, letters, overload.as_deref().unwrap_or_default()];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("_")
}
