//! The types that schemas mention.

use std::fmt;

/// The type of a parameter or a result.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Type {
    Tensor,
    Int,
    SymInt,
    Float,
    Complex,
    Bool,
    SymBool,
    Str,
    Scalar,
    DType,
    Layout,
    MemoryFormat,
    QScheme,
    Device,
    Stream,
    Generator,
    Storage,
    Optional(Box<Type>),
    /// A list, with the length that a single number is repeated to: `int[2]`.
    List(Box<Type>, Option<usize>),
    /// A TorchScript class or container, by its spelling.
    Other(String),
}

const SPELLINGS: [(&str, Type); 17] = [
    ("Tensor", Type::Tensor),
    ("int", Type::Int),
    ("SymInt", Type::SymInt),
    ("float", Type::Float),
    ("complex", Type::Complex),
    ("bool", Type::Bool),
    ("SymBool", Type::SymBool),
    ("str", Type::Str),
    ("Scalar", Type::Scalar),
    ("ScalarType", Type::DType),
    ("Layout", Type::Layout),
    ("MemoryFormat", Type::MemoryFormat),
    ("QScheme", Type::QScheme),
    ("Device", Type::Device),
    ("Stream", Type::Stream),
    ("Generator", Type::Generator),
    ("Storage", Type::Storage),
];

impl Type {
    pub(crate) fn named(name: &str) -> Type {
        let known = SPELLINGS.into_iter().find(|(spelling, _)| *spelling == name);
        known.map_or_else(|| Type::Other(name.to_owned()), |(_, ty)| ty)
    }

    /// This type, or `None`.
    pub fn optional(self) -> Type {
        Type::Optional(Box::new(self))
    }

    /// A list of this type.
    pub fn list(self) -> Type {
        Type::List(Box::new(self), None)
    }

    /// Whether `None` is a value of this type.
    pub fn is_optional(&self) -> bool {
        matches!(self, Type::Optional(_))
    }

    /// This type without an outer `?`.
    pub fn required(&self) -> &Type {
        match self {
            Type::Optional(inner) => inner,
            other => other,
        }
    }

    /// The type inside every `?` and `[]`.
    pub fn leaf(&self) -> &Type {
        match self {
            Type::Optional(inner) | Type::List(inner, _) => inner.leaf(),
            other => other,
        }
    }

    /// This type as Rust sees it: symbolic numbers are plain ones, and only bool lists keep a length.
    pub fn concrete(&self) -> Type {
        match self {
            Type::SymInt => Type::Int,
            Type::SymBool => Type::Bool,
            Type::Optional(inner) => inner.concrete().optional(),
            Type::List(item, _) if **item != Type::Bool => item.concrete().list(),
            other => other.clone(),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Type::Optional(inner) => write!(f, "{inner}?"),
            Type::List(item, None) => write!(f, "{item}[]"),
            Type::List(item, Some(length)) => write!(f, "{item}[{length}]"),
            Type::Other(spelling) => f.write_str(spelling),
            simple => {
                let known = SPELLINGS.into_iter().find(|(_, ty)| ty == simple);
                f.write_str(known.map_or("?", |(spelling, _)| spelling))
            }
        }
    }
}
