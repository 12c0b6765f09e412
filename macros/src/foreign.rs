//! `#[op(…, lib = "cublas")]`: a family of C routines that share one prototype.
//!
//! The parameters are C's. The body says what memory they describe, and `opforge::cuda::blas` checks it.

mod names;
mod prototype;

use names::Name;
use proc_macro2::TokenStream;
use prototype::{Form, Param};
use quote::{format_ident, quote};
use syn::{Error, Ident, ItemFn, Result};

pub fn expand(attribute: TokenStream, item: TokenStream) -> Result<TokenStream> {
    let (names::Family(names), function) = (syn::parse2(attribute)?, syn::parse2::<ItemFn>(item)?);
    if let syn::ReturnType::Type(_, result) = &function.sig.output {
        return Err(Error::new_spanned(result, "a routine's status becomes a `Result`: leave this out"));
    }
    let is_own_crate = std::env::var("CARGO_CRATE_NAME").is_ok_and(|name| name == "opforge_cuda");
    let blas = if is_own_crate { quote!(crate::blas) } else { quote!(::opforge::cuda::blas) };
    let rules = format_ident!("__{}_operands", function.sig.ident);
    let mut expanded = TokenStream::new();
    for (position, name) in names.iter().enumerate() {
        let params = function.sig.inputs.iter().map(|input| Param::parse(input, name));
        let params = params.collect::<Result<Vec<_>>>()?;
        if position == 0 {
            expanded.extend(operands(&function, &rules, &params, &blas));
        }
        let routine = format_ident!("{}", name.wrapper().to_uppercase());
        expanded.extend(constants(name, &routine, &rules, &params, &blas));
        expanded.extend(wrappers(&function, name, &routine, &params, &blas));
    }
    Ok(expanded)
}

/// The body, as one function for the whole family.
fn operands(function: &ItemFn, rules: &Ident, params: &[Param], blas: &TokenStream) -> TokenStream {
    let (names, positions, body) = (params.iter().map(|param| &param.name), 0..params.len(), &function.block);
    let count = params.iter().filter(|param| param.is_operand()).count();
    quote! {
        #[allow(unused_variables, unused_braces)]
        fn #rules(__given: &[#blas::Given], __operands: &mut #blas::Operands) -> ::opforge::Result<()> {
            #(let #names = __given[#positions];)*
            let one_per_pointer: [#blas::Operand; #count] = #body;
            __operands.extend_from_slice_copy(&one_per_pointer);
            ::core::result::Result::Ok(())
        }
    }
}

fn constants(
    name: &Name,
    routine: &Ident,
    rules: &Ident,
    params: &[Param],
    blas: &TokenStream,
) -> TokenStream {
    let (op, symbol) = (name.op(), name.symbol());
    let described = params.iter().map(|param| param.described(blas));
    let texts: Vec<_> =
        params.iter().zip('a'..).filter_map(|(param, alias)| param.schema_text(alias)).collect();
    let results: Vec<_> = params.iter().filter_map(Param::result_text).collect();
    let signature = format!("({}) -> ({})", texts.join(", "), results.join(", "));
    let wrappers = format!("{}/{}", name.wrapper(), texts.len());
    let declaration = format_ident!("__OPFORGE_{routine}");
    quote! {
        #[allow(unsafe_code, clippy::undocumented_unsafe_blocks)]
        pub(crate) static #routine: #blas::Routine =
            unsafe { #blas::Routine::new(#op, #symbol, &[#(#described),*], #rules) };
        static #declaration: ::opforge::__private::Declaration = ::opforge::__private::Declaration {
            name: #op,
            overload: ::core::option::Option::None,
            signature: #signature,
            defaults: &[],
            wrappers: #wrappers,
            outputs: 0,
            unchecked: false,
            location: ::core::panic::Location::caller(),
            route: ::opforge::__private::OnceBox::new(),
        };
        ::opforge::__private::submit!(#blas::Listed(&#routine));
        ::opforge::__private::submit!(::opforge::__private::Declared(&#declaration));
        ::opforge::__private::submit!(
            ::opforge::__private::Kernel::new(&#declaration, &|args| #routine.serve(args))
        );
    }
}

fn wrappers(
    function: &ItemFn,
    name: &Name,
    routine: &Ident,
    params: &[Param],
    blas: &TokenStream,
) -> TokenStream {
    let ItemFn { attrs, vis, .. } = function;
    let (safe, raw) = (format_ident!("{}", name.wrapper()), format_ident!("{}_raw", name.wrapper()));
    let (inputs, args): (Vec<_>, Vec<_>) = params.iter().filter_map(|param| param.checked(blas)).unzip();
    let (raw_inputs, words): (Vec<_>, Vec<_>) = params.iter().map(|param| param.raw(blas)).unzip();
    let (result, finish) = match params.iter().any(|param| matches!(param.form, Form::Result)) {
        true => (quote!(::opforge::Scalar), quote!()),
        false => (quote!(()), quote!(.map(::core::mem::drop))),
    };
    let summary = format!("\n\nIt checks its arguments, and calls `{}`.", name.symbol());
    let raw_doc = format!(
        "`{}` on raw pointers, with no checks and no libtorch.\n\n# Safety\n\
         The handle and the arguments must meet the cuBLAS manual's conditions until the stream has done the work.",
        name.symbol()
    );
    quote! {
        #(#attrs)*
        #[doc = #summary]
        #[inline]
        #[allow(dead_code, clippy::too_many_arguments)]
        #vis fn #safe(#(#inputs),*) -> ::opforge::Result<#result> {
            #routine.call(&[#(#args),*]) #finish
        }

        #[doc = #raw_doc]
        #[inline]
        #[allow(dead_code, unsafe_code, clippy::too_many_arguments, clippy::undocumented_unsafe_blocks)]
        #vis unsafe fn #raw(handle: #blas::RawHandle, #(#raw_inputs),*) -> ::opforge::Result<()> {
            unsafe { #routine.call_raw(handle, &[#(#words),*]) }
        }
    }
}
