//! The Rust types that an op may take, and how each becomes an `Arg`.

use opforge_schema::{OPTIONS_GROUP, OPTIONS_LETTER, Type};
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Error, Expr, ExprLit, FnArg, GenericArgument, Ident, Lit, Pat, PathArguments, Result};

const SUPPORTED: &str = "an op's parameter is &Tensor, i64, f64, bool, &str, Scalar, DType, Device, Layout, \
    MemoryFormat, Stream, &Generator, &Storage, &[i64], &[f64], [bool; N], &[Scalar], &[Tensor], \
    &[Option<&Tensor>], an Option of one of these, or TensorOptions";

pub struct Param {
    pub name: Ident,
    pub rust_type: syn::Type,
    /// `None` for `TensorOptions`, which stands for four parameters.
    pub ty: Option<Type>,
    pub default: Option<Expr>,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Input,
    InPlace,
    Output,
}

impl Param {
    /// Reads a parameter, and takes our attributes off it.
    pub fn parse(arg: &mut FnArg) -> Result<Param> {
        let FnArg::Typed(arg) = arg else {
            return Err(Error::new_spanned(arg, "an op is a free function: write `input: &Tensor`"));
        };
        let Pat::Ident(pattern) = &*arg.pat else {
            return Err(Error::new_spanned(&arg.pat, "a parameter needs a plain name, which is its keyword"));
        };
        let ty = match last_segment(&arg.ty) {
            Some((name, None)) if name == "TensorOptions" => None,
            _ => Some(schema_type(&arg.ty).ok_or_else(|| Error::new_spanned(&arg.ty, SUPPORTED))?),
        };
        let name = pattern.ident.clone();
        let mut param = Param { name, rust_type: (*arg.ty).clone(), ty, default: None, role: Role::Input };
        for attribute in std::mem::take(&mut arg.attrs) {
            match attribute.path().get_ident().map(Ident::to_string).as_deref() {
                Some("default") => param.default = Some(attribute.parse_args()?),
                Some("out") => param.role = Role::Output,
                Some("in_place") => param.role = Role::InPlace,
                _ => arg.attrs.push(attribute),
            }
        }
        if param.role != Role::Input && param.ty.as_ref().map(Type::leaf) != Some(&Type::Tensor) {
            return Err(Error::new_spanned(&arg.ty, "only tensors can be written"));
        }
        Ok(param)
    }

    pub fn letter(&self) -> char {
        self.ty.as_ref().and_then(Type::letter).unwrap_or(OPTIONS_LETTER)
    }

    /// How many of the schema's parameters this stands for.
    pub fn width(&self) -> usize {
        if self.ty.is_some() { 1 } else { OPTIONS_GROUP.len() }
    }

    /// This parameter in schema syntax. `alias` tells written tensors apart.
    pub fn schema_text(&self, alias: char) -> String {
        let Some(ty) = &self.ty else {
            return OPTIONS_GROUP.map(|(name, ty)| format!("{ty}? {name}")).join(", ");
        };
        let text = format!("{ty} {}", self.name.unraw());
        match self.role {
            Role::Input => text,
            Role::InPlace | Role::Output => text.replacen("Tensor", &format!("Tensor({alias}!)"), 1),
        }
    }

    /// The type that wrappers take: the declared one, widened where that spares a conversion.
    pub fn wrapper_type(&self) -> TokenStream {
        match &self.ty {
            None => quote!(impl ::core::convert::Into<::opforge::TensorOptions>),
            Some(Type::Scalar) => quote!(impl ::core::convert::Into<::opforge::Scalar>),
            Some(ty) if *ty.required() == Type::Scalar => quote!(impl ::opforge::OptionalScalar),
            Some(Type::List(item, _)) if **item == Type::Tensor => quote!(&[impl ::opforge::AsTensor]),
            Some(_) => self.rust_type.to_token_stream(),
        }
    }

    pub fn is_widened(&self) -> bool {
        self.ty.as_ref().is_none_or(|ty| *ty.required() == Type::Scalar || *ty == Type::Tensor.list())
    }

    /// The `Arg`s for the wrapper's parameter.
    pub fn passed(&self) -> TokenStream {
        let name = &self.name;
        match &self.ty {
            None => quote!(#name.dtype_arg(), #name.layout_arg(), #name.device_arg(), #name.pin_memory_arg()),
            Some(Type::Scalar) => quote!(::opforge::Scalar::into_arg(#name.into())),
            Some(ty) if *ty.required() == Type::Scalar => quote!(::opforge::OptionalScalar::into_arg(#name)),
            Some(Type::List(item, _)) if **item == Type::Tensor => quote!(::opforge::AsTensor::list(#name)),
            Some(ty) => to_arg(ty, name.to_token_stream(), Span::call_site()),
        }
    }

    /// The constant `Arg`s for the default.
    pub fn default_args(&self) -> Option<TokenStream> {
        let value = self.default.as_ref()?;
        Some(match &self.ty {
            None => {
                let group = quote_spanned!(value.span()=> ::opforge::TensorOptions);
                let fields =
                    [quote!(dtype_arg), quote!(layout_arg), quote!(device_arg), quote!(pin_memory_arg)];
                quote!(#(#group::#fields(#value)),*)
            }
            Some(ty) => constant_arg(ty, value),
        })
    }
}

fn constant_arg(ty: &Type, value: &Expr) -> TokenStream {
    match (ty, value) {
        (Type::Optional(_), Expr::Path(path)) if path.path.is_ident("None") => quote!(::opforge::Arg::None),
        (Type::Optional(inner), Expr::Call(call))
            if call.args.len() == 1 && call.func.to_token_stream().to_string() == "Some" =>
        {
            constant_arg(inner, &call.args[0])
        }
        (Type::Scalar, _) => to_arg(&literal_type(value), value.to_token_stream(), value.span()),
        _ => to_arg(ty, value.to_token_stream(), value.span()),
    }
}

/// `Into` is not constant, so a literal for a `Scalar` is typed by its look.
fn literal_type(value: &Expr) -> Type {
    match value {
        Expr::Unary(negated) => literal_type(&negated.expr),
        Expr::Group(group) => literal_type(&group.expr),
        Expr::Lit(ExprLit { lit: Lit::Int(_), .. }) => Type::Int,
        Expr::Lit(ExprLit { lit: Lit::Float(_), .. }) => Type::Float,
        Expr::Lit(ExprLit { lit: Lit::Bool(_), .. }) => Type::Bool,
        _ => Type::Scalar,
    }
}

fn to_arg(ty: &Type, value: TokenStream, span: Span) -> TokenStream {
    let variant = match ty {
        Type::Optional(inner) => {
            let some = to_arg(inner, quote!(value), span);
            return quote!(match #value {
                ::core::option::Option::Some(value) => #some,
                ::core::option::Option::None => ::opforge::Arg::None,
            });
        }
        Type::Scalar => return quote_spanned!(span=> ::opforge::Scalar::into_arg(#value)),
        Type::List(_, Some(_)) => return quote_spanned!(span=> ::opforge::Arg::Bools(&#value)),
        Type::List(item, None) if item.is_optional() => "OptionalTensors".to_owned(),
        Type::List(item, None) => format!("{item:?}s"),
        simple => format!("{simple:?}"),
    };
    let variant = Ident::new(&variant, span);
    quote_spanned!(span=> ::opforge::Arg::#variant(#value))
}

fn schema_type(ty: &syn::Type) -> Option<Type> {
    match ty {
        syn::Type::Group(group) => schema_type(&group.elem),
        syn::Type::Array(array) if schema_type(&array.elem)? == Type::Bool => {
            let Expr::Lit(ExprLit { lit: Lit::Int(length), .. }) = &array.len else { return None };
            Some(Type::List(Box::new(Type::Bool), Some(length.base10_parse().ok()?)))
        }
        syn::Type::Reference(reference) if reference.mutability.is_none() => borrowed_type(&reference.elem),
        _ => match last_segment(ty)? {
            (name, Some(inner)) if name == "Option" => schema_type(inner)
                .filter(|inner| !inner.is_optional() && !is_fixed(inner))
                .map(Type::optional),
            (name, None) => plain_type(&name),
            _ => None,
        },
    }
}

fn is_fixed(ty: &Type) -> bool {
    matches!(ty, Type::List(_, Some(_)))
}

fn borrowed_type(target: &syn::Type) -> Option<Type> {
    if let syn::Type::Slice(slice) = target {
        let owned_tensor = matches!(last_segment(&slice.elem), Some((name, None)) if name == "Tensor");
        let listable = |item: &Type| {
            matches!(item, Type::Int | Type::Float | Type::Bool | Type::Scalar)
                || *item == Type::Tensor.optional()
        };
        let item = if owned_tensor { Some(Type::Tensor) } else { schema_type(&slice.elem).filter(listable) };
        return item.map(Type::list);
    }
    match last_segment(target)?.0.as_str() {
        "Tensor" => Some(Type::Tensor),
        "str" => Some(Type::Str),
        "Generator" => Some(Type::Generator),
        "Storage" => Some(Type::Storage),
        _ => None,
    }
}

/// The types that are passed and returned by value.
pub fn plain_type(name: &str) -> Option<Type> {
    Some(match name {
        "i64" => Type::Int,
        "f64" => Type::Float,
        "bool" => Type::Bool,
        "Scalar" => Type::Scalar,
        "DType" => Type::DType,
        "Device" => Type::Device,
        "Layout" => Type::Layout,
        "MemoryFormat" => Type::MemoryFormat,
        "Stream" => Type::Stream,
        _ => return None,
    })
}

/// The last name of a path, with its first type argument.
pub fn last_segment(ty: &syn::Type) -> Option<(String, Option<&syn::Type>)> {
    let segment = match ty {
        syn::Type::Group(group) => return last_segment(&group.elem),
        syn::Type::Path(path) => path.path.segments.last()?,
        _ => return None,
    };
    let argument = match &segment.arguments {
        PathArguments::AngleBracketed(arguments) => match arguments.args.first()? {
            GenericArgument::Type(argument) => Some(argument),
            _ => return None,
        },
        _ => None,
    };
    Some((segment.ident.to_string(), argument))
}
