//! Schema types and defaults, spelled in Rust.

use opforge_runtime::{DType, Layout, MemoryFormat};
use opforge_schema::{Literal, Schema, Type};

/// Ops that leave results after the first undefined, besides the backward and attention ones.
const PARTLY_DEFINED: [&str; 6] = [
    "_batch_norm_impl_index",
    "_cudnn_rnn",
    "_unpack_dual",
    "cudnn_batch_norm",
    "miopen_rnn",
    "mkldnn_rnn_layer",
];

pub fn param(ty: &Type) -> String {
    match ty {
        Type::Tensor | Type::Generator | Type::Storage => format!("&{ty}"),
        Type::Str => "&str".into(),
        Type::Optional(inner) => format!("Option<{}>", param(inner)),
        Type::List(item, Some(length)) => format!("[{}; {length}]", param(item)),
        Type::List(item, None) if **item == Type::Tensor => "&[Tensor]".into(),
        Type::List(item, None) => format!("&[{}]", param(item)),
        plain => owned(plain),
    }
}

/// The type that a method takes, and the expression that hands it to a wrapper.
pub fn flexible_param(name: &str, ty: Option<&Type>) -> (String, String) {
    let Some(ty) = ty else { return ("impl Into<TensorOptions>".into(), name.into()) };
    let (flexible, passed) = match (ty.is_optional(), ty.required()) {
        (false, Type::Scalar) => ("impl Into<Scalar>", ""),
        (true, Type::Scalar) => ("impl OptionalScalar", ""),
        (true, Type::Tensor) => ("impl OptionalTensor", ".tensor()"),
        (false, Type::List(item, _)) if **item == Type::Tensor => ("&[impl AsTensor]", ""),
        (false, Type::List(item, _)) if **item == Type::Int => ("impl Ints", ".ints()"),
        (true, Type::List(item, _)) if **item == Type::Int => ("impl OptionalInts", ".optional_ints()"),
        _ => return (param(ty), name.into()),
    };
    (flexible.into(), format!("{name}{passed}"))
}

fn owned(ty: &Type) -> String {
    match ty {
        Type::Int => "i64".into(),
        Type::Float => "f64".into(),
        Type::DType => "DType".into(),
        Type::Optional(inner) => format!("Option<{}>", owned(inner)),
        Type::List(item, _) => format!("Vec<{}>", owned(item)),
        other => other.to_string(),
    }
}

/// A schema does not say which results may be undefined, so that goes by the op's name and its mask.
pub fn results(schema: &Schema) -> String {
    let name = schema.base_name();
    let has_mask = schema.params.iter().any(|param| matches!(param.ty.concrete(), Type::List(_, Some(_))));
    let first_optional = match schema.results.len() {
        2.. if has_mask || name.contains("backward") => 0,
        2.. if name.contains("attention") || PARTLY_DEFINED.contains(&name) => 1,
        count => count,
    };
    let types = schema.results.iter().enumerate().map(|(index, result)| match result.ty.concrete() {
        ty if index < first_optional || result.written => owned(&ty),
        Type::Tensor => owned(&Type::Tensor.optional()),
        Type::List(item, _) => owned(&item.optional().list()),
        other => owned(&other),
    });
    match &types.collect::<Vec<_>>()[..] {
        [single] => single.clone(),
        several => format!("({})", several.join(", ")),
    }
}

pub fn default(literal: &Literal, ty: &Type) -> String {
    fn variant<T: std::fmt::Debug>(ty: &str, value: Option<T>) -> String {
        format!("{ty}::{:?}", value.expect("a default that the runtime has no name for"))
    }
    match (literal, ty) {
        (Literal::None, _) => "None".into(),
        (_, Type::Optional(inner)) => format!("Some({})", default(literal, inner)),
        (Literal::List(items), Type::List(item, _)) => {
            format!("&[{}]", items.iter().map(|each| default(each, item)).collect::<Vec<_>>().join(", "))
        }
        (_, Type::List(_, length)) => default(&Literal::List(vec![literal.clone(); length.unwrap_or(1)]), ty),
        (Literal::Int(code), Type::DType) => variant("DType", DType::from_code(*code)),
        (Literal::Int(code), Type::Layout) => variant("Layout", Layout::from_code(*code)),
        (Literal::Int(code), Type::MemoryFormat) => variant("MemoryFormat", MemoryFormat::from_code(*code)),
        (Literal::Int(value), Type::Float) => format!("{value}.0"),
        (Literal::Bool(value), _) => value.to_string(),
        _ => literal.to_string(),
    }
}
