//! Registers a function with a body as a kernel.

use crate::function::Function;
use opforge_schema::Type;
use proc_macro2::TokenStream;
use quote::quote;
use syn::Ident;

pub fn expand(function: &Function, declaration: &Ident) -> TokenStream {
    let Function { attrs, visibility, signature, body: Some(body), .. } = function else { return quote!() };
    let name = &signature.ident;
    let args = function.params.iter().map(|param| match &param.ty {
        None => quote!(args.options()?),
        Some(ty) if *ty == Type::Tensor.optional().list() => {
            quote!(&args.take::<::std::vec::Vec<::core::option::Option<&::opforge::Tensor>>>()?)
        }
        Some(_) => quote!(args.take()?),
    });
    let mut call = quote!(#name(#(#args),*));
    if signature.unsafety.is_some() {
        // The table lets only unchecked calls reach an unsafe kernel.
        call = quote!(unsafe { #call });
    }
    let question_mark = function.results.fallible.then(|| quote!(?));
    let outputs = function.params.iter().filter(|param| param.role == crate::param::Role::Output).count();
    quote! {
        #(#attrs)*
        #[allow(clippy::too_many_arguments)]
        #visibility #signature #body

        ::opforge::__private::submit!(::opforge::__private::Kernel {
            declaration: &#declaration,
            run: |args| {
                #[allow(unused_mut, unused_variables)]
                let mut args = ::opforge::__private::KernelArgs::new(args, #outputs);
                ::core::result::Result::Ok(::opforge::Value::from(#call #question_mark))
            },
        });
    }
}
