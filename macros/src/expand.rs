//! Writes an op's constant data and its wrappers. All logic stays in the runtime.

use crate::function::Function;
use crate::param::{Param, Role};
use crate::{kernel, options};
use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::Ident;

pub fn op(function: &Function) -> TokenStream {
    let declaration = format_ident!("__OPFORGE_{}", function.wrapper_name(function.params.len()));
    let constant = constant(function, &declaration);
    let kernel = kernel::expand(function, &declaration);
    if function.attribute.kernel.overrides.is_some() {
        // The op has its wrappers already.
        return quote!(#constant #kernel);
    }
    let wrappers = function.arities().filter(|&arity| !shadows_kernel(function, arity));
    let wrappers = wrappers.map(|arity| wrapper(function, &declaration, arity));
    let options = options::expand(function, &declaration);
    quote! {
        #constant
        ::opforge::__private::submit!(::opforge::__private::Declared(&#declaration));
        #(#wrappers)*
        #options
        #kernel
    }
}

/// A wrapper with no letters has the function's own name, which a kernel's body keeps.
fn shadows_kernel(function: &Function, arity: usize) -> bool {
    function.body.is_some() && function.signature.ident == function.wrapper_name(arity)
}

fn constant(function: &Function, declaration: &Ident) -> TokenStream {
    let name = &function.attribute.name;
    let overload = match &function.attribute.overload {
        Some(overload) => quote!(::core::option::Option::Some(#overload)),
        None => quote!(::core::option::Option::None),
    };
    let signature = function.signature_text();
    let defaults = function.params.iter().filter_map(Param::default_args);
    let wrappers = function.arities().map(|arity| {
        let width: usize = function.params[..arity].iter().map(Param::width).sum();
        format!("{}/{width}", function.wrapper_name(arity))
    });
    let wrappers = wrappers.collect::<Vec<_>>().join(" ");
    let outputs = function.params.iter().filter(|param| param.role == Role::Output).count();
    let unchecked = function.is_unsafe();
    quote! {
        #[allow(non_upper_case_globals)]
        static #declaration: ::opforge::__private::Declaration = ::opforge::__private::Declaration {
            name: #name,
            overload: #overload,
            signature: #signature,
            defaults: &[#(#defaults),*],
            wrappers: #wrappers,
            outputs: #outputs,
            unchecked: #unchecked,
            location: ::core::panic::Location::caller(),
            route: ::opforge::__private::OnceBox::new(),
        };
    }
}

fn wrapper(function: &Function, declaration: &Ident, arity: usize) -> TokenStream {
    let params = &function.params[..arity];
    let passed = params.iter().map(Param::passed);
    let body = quote!(#declaration.call(&[#(#passed),*]));
    wrapper_function(function, &function.wrapper_name(arity), params, quote!(), body)
}

/// A documented function that takes `params`, then `extra`, and evaluates `body`.
pub fn wrapper_function(
    function: &Function,
    name: &str,
    params: &[Param],
    extra: TokenStream,
    body: TokenStream,
) -> TokenStream {
    let Function { visibility, signature, results, .. } = function;
    let (name, safety, result) = (function.ident(name), &signature.safety, &results.rust_type);
    let shared = ["doc", "deprecated", "allow"];
    let attrs = function.attrs.iter().filter(|attr| shared.iter().any(|name| attr.path().is_ident(name)));
    let names = params.iter().map(|param| &param.name);
    let types = params.iter().map(Param::wrapper_type);
    let groups = params.iter().filter(|param| param.ty.is_none()).map(|param| &param.name);
    // Widening hides these types, so they are named once to keep the author's imports in use.
    let widened = params.iter().filter(|param| param.is_widened()).map(|param| &param.rust_type);
    quote! {
        #(#attrs)*
        #[inline]
        #[allow(dead_code, non_snake_case, clippy::too_many_arguments, clippy::type_complexity)]
        #visibility #safety fn #name(#(#names: #types,)* #extra) -> ::opforge::Result<#result> {
            #(let _: #widened;)*
            #(let #groups: ::opforge::TensorOptions = #groups.into();)*
            #body
        }
    }
}
