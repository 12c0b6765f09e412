//! The `_with` wrapper, which sets any of an op's optional parameters by name.

use crate::expand::wrapper_function;
use crate::function::Function;
use crate::param::{Param, Role};
use opforge_schema::{OPTIONS_GROUP, Type};
use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::Ident;

pub fn expand(function: &Function, declaration: &Ident) -> TokenStream {
    let (required, optional) = function.params.split_at(*function.arities().start());
    // Out forms serve tuned code, which spells its arguments out. Leaving them out halves the build time.
    let is_out_form = function.signature.ident.to_string().ends_with("_out")
        || required.iter().any(|param| param.role == Role::Output);
    if optional.is_empty() || is_out_form {
        return quote!();
    }
    let name = format!("{}_with", function.wrapper_name(required.len()));
    let builder = function.ident(&name);
    let visibility = &function.visibility;
    let first: usize = required.iter().map(Param::width).sum();
    let setters = optional.iter().flat_map(settings).enumerate().map(|(offset, (name, ty))| {
        let (place, accepted) = (first + offset, setter_type(&ty));
        let (doc, value) = (format!("Sets `{name}`."), setter_value(&ty));
        quote! {
            #[doc = #doc]
            #[inline]
            pub fn #name(self, value: #accepted) -> Self {
                Self { settings: self.settings.set(#place, #value) }
            }
        }
    });
    let passed = required.iter().map(Param::passed);
    let body = quote! {
        let settings = set(#builder { settings: ::core::default::Default::default() }).settings;
        #declaration.call_with(&[#(#passed),*], &settings)
    };
    let set = quote!(set: impl ::core::ops::FnOnce(#builder) -> #builder);
    let wrapper = wrapper_function(function, &name, required, set, body);
    let doc = format!("The optional parameters of [`{name}()`].");
    quote! {
        #wrapper

        #[doc = #doc]
        #[allow(non_camel_case_types)]
        #visibility struct #builder {
            settings: ::opforge::__private::Settings,
        }

        #[allow(dead_code, non_snake_case, clippy::wrong_self_convention, clippy::should_implement_trait)]
        impl #builder {
            #(#setters)*
        }
    }
}

fn settings(param: &Param) -> Vec<(Ident, Type)> {
    match &param.ty {
        Some(ty) => vec![(param.name.clone(), ty.clone())],
        None => OPTIONS_GROUP.map(|(name, ty)| (format_ident!("{name}"), ty)).into(),
    }
}

fn setter_type(ty: &Type) -> TokenStream {
    match ty.required() {
        Type::Int => quote!(i64),
        Type::Float => quote!(f64),
        Type::Bool => quote!(bool),
        Type::Str => quote!(&str),
        Type::Scalar => quote!(impl ::core::convert::Into<::opforge::Scalar>),
        Type::Tensor => quote!(impl ::opforge::OptionalTensor),
        Type::Generator => quote!(&::opforge::Generator),
        Type::Storage => quote!(&::opforge::Storage),
        Type::List(item, _) => match &**item {
            Type::Int => quote!(impl ::opforge::Ints),
            Type::Tensor => quote!(&[::opforge::Tensor]),
            Type::Optional(_) => quote!(&[::core::option::Option<&::opforge::Tensor>]),
            Type::Scalar => quote!(&[::opforge::Scalar]),
            other => {
                let item = setter_type(other);
                quote!(&[#item])
            }
        },
        plain => {
            let name = format_ident!("{}", format!("{plain:?}"));
            quote!(::opforge::#name)
        }
    }
}

fn setter_value(ty: &Type) -> TokenStream {
    match ty.required() {
        Type::Scalar => quote!(::opforge::Scalar::into_arg(value.into())),
        Type::Tensor => quote!(::opforge::ToArg::to_arg(&::opforge::OptionalTensor::tensor(&value))),
        Type::List(item, _) if **item == Type::Int => {
            quote!(::opforge::Arg::Ints(::opforge::Ints::ints(&value)))
        }
        _ => quote!(::opforge::ToArg::to_arg(&value)),
    }
}
