//! `export_plugin!`, and the handle by which it finds a kernel.

use crate::function::Function;
use crate::param::Role;
use opforge_schema::Type;
use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Ident, Path};

fn handle_name(function: &Ident) -> Ident {
    format_ident!("__OPFORGE_EXPORT_{}", function.unraw(), span = function.span())
}

/// A constant that holds the kernel, or the reason that it cannot be exported.
pub fn handle(function: &Function, kernel: &TokenStream) -> TokenStream {
    let name = handle_name(&function.signature.ident);
    let value = match obstacle(function) {
        Some(reason) => {
            let message = format!("`{}` cannot be exported: {reason}", function.attribute.name);
            quote!(::core::result::Result::Err(#message))
        }
        None => quote!(::core::result::Result::Ok(#kernel)),
    };
    quote! {
        #[doc(hidden)]
        #[allow(dead_code, non_upper_case_globals)]
        pub static #name: ::core::result::Result<::opforge::__private::Kernel, &str> = #value;
    }
}

/// What libtorch's stable interface cannot carry, or a plugin may not do.
fn obstacle(function: &Function) -> Option<String> {
    let is_portable = |ty: &Type| match ty.required() {
        Type::List(item, _) => matches!(**item, Type::Tensor | Type::Int | Type::Float),
        plain => {
            matches!(plain, Type::Tensor | Type::Int | Type::Float | Type::Bool | Type::Str | Type::DType)
        }
    };
    if function.attribute.kernel.overrides.is_some() || function.attribute.name.starts_with("aten::") {
        return Some("a loadable plugin adds ops in a namespace of its own, and overrides none".into());
    }
    if function.is_unsafe() {
        return Some("it is unsafe".into());
    }
    if function.params.iter().any(|param| param.role != Role::Input) && !function.results.types.is_empty() {
        return Some("an op that writes to an argument must return nothing".into());
    }
    let param = function.params.iter().find(|param| !param.ty.as_ref().is_some_and(is_portable));
    let result =
        || function.results.types.iter().find(|ty| !is_portable(ty)).map(|ty| format!("the result {ty}"));
    let culprit = param.map(|param| format!("`{}`", param.name)).or_else(result)?;
    Some(format!(
        "libtorch passes a plugin only tensors, i64, f64, bool, strings, dtypes and lists, so not {culprit}"
    ))
}

pub fn expand(kernels: impl Iterator<Item = Path>) -> TokenStream {
    let registrations = kernels.map(|mut path| {
        let span = path.span();
        if let Some(last) = path.segments.last_mut() {
            last.ident = handle_name(&last.ident);
        }
        let kernel = quote_spanned!(span=> match &#path {
            ::core::result::Result::Ok(kernel) => kernel,
            ::core::result::Result::Err(reason) => ::core::panic!("{}", *reason),
        });
        quote!({
            struct Op;
            impl ::opforge::__private::Exported for Op {
                fn export() -> &'static ::opforge::__private::Export {
                    static EXPORT: ::opforge::__private::Export = ::opforge::__private::Export::new(#kernel);
                    &EXPORT
                }
            }
            ::opforge::__private::Export::registration::<Op>()
        })
    });
    quote! {
        const _: () = {
            extern "C" fn constructor() {
                ::opforge::__private::register(|| ::std::vec![#(#registrations),*]);
            }

            #[used]
            #[cfg_attr(target_os = "linux", unsafe(link_section = ".init_array"))]
            static CONSTRUCTOR: extern "C" fn() = constructor;
        };
    }
}
