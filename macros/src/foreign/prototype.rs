//! The C types that a routine may take, and what each becomes in the safe wrapper, the raw one and the schema.

use super::names::Name;
use crate::param::last_segment;
use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Error, FnArg, Ident, Pat, Result, Type};

const SUPPORTED: &str = "a routine's parameter is i32, i64, one of cuBLAS's enums, &E (a host scalar), &mut i32 \
    (a host status), &mut c_void (a host result), *const E, *mut E, an Option of a pointer, or a pointer to \
    pointers. E is T (the element that the name's first letter gives), R (its real part), i32 or c_void";

pub struct Param {
    pub name: Ident,
    pub form: Form,
}

/// `None` is `void`.
type Element = Option<&'static str>;

pub enum Form {
    Int,
    Long,
    Choice(Ident),
    Scalar(Element),
    Info,
    Result,
    Buffer { element: Element, written: bool, array: bool, optional: bool },
}

impl Form {
    fn of(ty: &Type, routine: &Name) -> Option<Form> {
        let element = |ty: &Type| match last_segment(ty)?.0.as_str() {
            "T" => routine.element_types().map(|[whole, _]| Some(whole)),
            "R" => routine.element_types().map(|[_, real]| Some(real)),
            "i32" => Some(Some("i32")),
            "c_void" => Some(None),
            _ => None,
        };
        let buffer = |ty: &Type, optional| {
            let Type::Ptr(outer) = ty else { return None };
            let (inner, array) =
                if let Type::Ptr(inner) = &*outer.elem { (inner, true) } else { (outer, false) };
            Some(Form::Buffer {
                element: element(&inner.elem)?,
                written: matches!(inner.mutability, syn::PointerMutability::Mut(_)),
                array,
                optional,
            })
        };
        match ty {
            Type::Ptr(_) => buffer(ty, false),
            Type::Reference(host) => match (host.mutability.is_some(), element(&host.elem)?) {
                (false, element) => Some(Form::Scalar(element)),
                (true, Some("i32")) => Some(Form::Info),
                (true, element) => element.is_none().then_some(Form::Result),
            },
            _ => match last_segment(ty)? {
                (name, Some(inner)) if name == "Option" => buffer(inner, true),
                (name, _) => match name.as_str() {
                    "i32" => Some(Form::Int),
                    "i64" => Some(Form::Long),
                    "Operation" | "Fill" | "Side" | "Diagonal" | "DataType" | "Compute" | "Algorithm" => {
                        Some(Form::Choice(format_ident!("{name}")))
                    }
                    _ => None,
                },
            },
        }
    }
}

impl Param {
    pub fn parse(input: &FnArg, routine: &Name) -> Result<Param> {
        let FnArg::Typed(typed) = input else { return Err(Error::new_spanned(input, SUPPORTED)) };
        let Pat::Ident(pattern) = &*typed.pat else {
            return Err(Error::new_spanned(
                &typed.pat,
                "a parameter needs a plain name, which is its keyword",
            ));
        };
        let form = Form::of(&typed.ty, routine).ok_or_else(|| Error::new_spanned(&typed.ty, SUPPORTED))?;
        Ok(Param { name: pattern.ident.clone(), form })
    }

    /// Whether the body must describe it.
    pub fn is_operand(&self) -> bool {
        matches!(self.form, Form::Buffer { .. } | Form::Scalar(None) | Form::Result)
    }

    /// The constant `blas::Param`.
    pub fn described(&self, blas: &TokenStream) -> TokenStream {
        let data_type = |element: &Element| match element {
            Some(element) => {
                let variant = format_ident!("{}", element.to_uppercase());
                quote!(::core::option::Option::Some(#blas::DataType::#variant))
            }
            None => quote!(::core::option::Option::None),
        };
        let kind = match &self.form {
            Form::Int => quote!(Int),
            Form::Long => quote!(Long),
            Form::Info => quote!(Info),
            Form::Result => quote!(Result),
            Form::Choice(choice) => quote!(Choice(#blas::#choice::CHOICES)),
            Form::Scalar(element) => {
                let element = data_type(element);
                quote!(Scalar(#element))
            }
            Form::Buffer { element, written, array, optional } => {
                let element = data_type(element);
                quote!(Buffer { element: #element, written: #written, array: #array, optional: #optional })
            }
        };
        let name = self.name.to_string();
        quote!(#blas::Param { name: #name, kind: #blas::Kind::#kind })
    }

    /// In schema syntax, unless only C sees the parameter.
    pub fn schema_text(&self, alias: char) -> Option<String> {
        let ty = match self.form {
            Form::Int | Form::Long => "int".to_owned(),
            Form::Choice(_) => "str".to_owned(),
            Form::Scalar(_) => "Scalar".to_owned(),
            Form::Info | Form::Result => return None,
            Form::Buffer { written: true, .. } => self.tensor_text(&format!("({alias}!)")),
            Form::Buffer { .. } => self.tensor_text(""),
        };
        Some(format!("{ty} {}", self.name))
    }

    /// A call by name returns what it wrote.
    pub fn result_text(&self) -> Option<String> {
        match self.form {
            Form::Result => Some("Scalar".to_owned()),
            Form::Buffer { written: true, .. } => Some(self.tensor_text("")),
            _ => None,
        }
    }

    fn tensor_text(&self, alias: &str) -> String {
        match self.form {
            Form::Buffer { array: true, .. } => format!("Tensor{alias}[]"),
            Form::Buffer { optional: true, .. } => format!("Tensor{alias}?"),
            _ => format!("Tensor{alias}"),
        }
    }

    /// The safe wrapper's parameter, and its `Arg`.
    pub fn checked(&self, blas: &TokenStream) -> Option<(TokenStream, TokenStream)> {
        let name = &self.name;
        let borrowed = quote!(::opforge::ToArg::to_arg(&#name));
        let (ty, arg) = match &self.form {
            Form::Info | Form::Result => return None,
            Form::Int | Form::Long => (quote!(i64), quote!(::opforge::Arg::Int(#name))),
            Form::Choice(choice) => (quote!(#blas::#choice), quote!(::opforge::Arg::Int(#name as i64))),
            Form::Scalar(_) => {
                (quote!(impl ::core::convert::Into<::opforge::Scalar>), quote!(#name.into().into_arg()))
            }
            Form::Buffer { array: true, .. } => (quote!(impl #blas::Batch), borrowed),
            Form::Buffer { optional: true, .. } => {
                (quote!(::core::option::Option<&::opforge::Tensor>), borrowed)
            }
            Form::Buffer { .. } => (quote!(&::opforge::Tensor), quote!(::opforge::Arg::Tensor(#name))),
        };
        Some((quote!(#name: #ty), arg))
    }

    /// The raw wrapper's parameter, and its word.
    pub fn raw(&self, blas: &TokenStream) -> (TokenStream, TokenStream) {
        let pointer = |element: Element, written: bool| {
            let target = match element.map(|element| format_ident!("{element}")) {
                None => quote!(::core::ffi::c_void),
                Some(half) if half == "f16" => quote!(::opforge::f16),
                Some(complex) if complex == "C32" || complex == "C64" => quote!(#blas::#complex),
                Some(plain) => quote!(#plain),
            };
            if written { quote!(*mut #target) } else { quote!(*const #target) }
        };
        let ty = match self.form {
            Form::Int => quote!(i32),
            Form::Long => quote!(i64),
            Form::Choice(ref choice) => quote!(#blas::#choice),
            Form::Scalar(element) => pointer(element, false),
            Form::Info => pointer(Some("i32"), true),
            Form::Result => pointer(None, true),
            Form::Buffer { element, written, array, .. } => {
                let (outer, inner) = (array.then(|| quote!(*const)), pointer(element, written));
                quote!(#outer #inner)
            }
        };
        let name = &self.name;
        (quote!(#name: #ty), quote!(#name as u64))
    }
}
