//! Registers a function with a body as a kernel.

use crate::export;
use crate::function::Function;
use crate::param::{Param, Role};
use opforge_schema::Type;
use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::Ident;
use syn::spanned::Spanned;

pub fn expand(function: &Function, declaration: &Ident) -> TokenStream {
    let Function { attrs, visibility, signature, body: Some(body), .. } = function else { return quote!() };
    let dtypes: Vec<_> = match &function.attribute.kernel.dtypes {
        Some(dtypes) => dtypes.iter().map(Some).collect(),
        None => vec![None],
    };
    let kernels: Vec<_> = dtypes.into_iter().map(|dtype| kernel(function, declaration, dtype)).collect();
    let handle = export::handle(function, &kernels[0]);
    quote! {
        #(#attrs)*
        #[allow(clippy::too_many_arguments)]
        #visibility #signature #body

        #(::opforge::__private::submit!(#kernels);)*
        #handle
    }
}

fn kernel(function: &Function, declaration: &Ident, dtype: Option<&syn::Type>) -> TokenStream {
    let (settings, name) = (&function.attribute.kernel, &function.signature.ident);
    // The alias also lets `backward` and `shape` name the element type.
    let element = function.element();
    let alias = element.zip(dtype).map(|(element, dtype)| quote!(type #element = #dtype;));
    let (args, generics) = (arguments(function.params.iter().map(|param| param.ty.as_ref())), element.iter());
    let mut call = quote!(#name::<#(#generics)*>(#args));
    if function.is_unsafe() {
        // The table lets only unchecked calls reach an unsafe kernel.
        call = quote!(unsafe { #call });
    }
    let question_mark = function.results.fallible.then(|| quote!(?));
    let run = match settings.overrides {
        Some(_) => body(&function.params, quote!(#call #question_mark)),
        None => body(&function.params, optional(Some(quote!(#call #question_mark)))),
    };
    let backward = settings.backward.as_ref().map(|backward| {
        let grads = function.results.types.iter().filter(|ty| *ty.leaf() == Type::Tensor);
        let grads = arguments(grads.map(Some));
        body(&[], optional(Some(quote_spanned!(backward.span()=> #backward(#grads #args)?))))
    });
    let shape = settings.shape.as_ref().map(|shape| {
        let result = &function.results.rust_type;
        body(
            &function.params,
            quote_spanned!(shape.span()=> ::core::option::Option::<#result>::Some(#shape(#args)?)),
        )
    });
    let priority = settings
        .overrides
        .as_ref()
        .map(|_| settings.priority.as_ref().map_or(quote!(0), ToTokens::to_token_stream));
    let dtype = dtype.map(|dtype| quote_spanned!(dtype.span()=> <#dtype as ::opforge::Element>::DTYPE));
    let device = settings.device.as_ref().map(ToTokens::to_token_stream);
    let [device, dtype, priority, backward, shape] = [device, dtype, priority, backward, shape].map(optional);
    quote!({
        #alias
        ::opforge::__private::Kernel {
            declaration: &#declaration,
            run: #run,
            device: #device,
            dtype: #dtype,
            priority: #priority,
            backward: #backward,
            shape: #shape,
        }
    })
}

/// A closure from the table's arguments to an `Option` of the results.
fn body(params: &[Param], results: TokenStream) -> TokenStream {
    let outputs = params.iter().filter(|param| param.role == Role::Output).count();
    quote!(&|args| {
        #[allow(unused_mut, unused_variables)]
        let mut args = ::opforge::__private::KernelArgs::new(args, #outputs);
        ::core::result::Result::Ok(::core::option::Option::map(#results, ::opforge::Value::from))
    })
}

fn arguments<'a>(types: impl Iterator<Item = Option<&'a Type>>) -> TokenStream {
    let each = types.map(|ty| match ty {
        None => quote!(args.options()?),
        Some(ty) if *ty == Type::Tensor.optional().list() => {
            quote!(&args.take::<::std::vec::Vec<::core::option::Option<&::opforge::Tensor>>>()?)
        }
        Some(_) => quote!(args.take()?),
    });
    quote!(#(#each,)*)
}

fn optional(value: Option<TokenStream>) -> TokenStream {
    value.map_or(quote!(::core::option::Option::None), |value| quote!(::core::option::Option::Some(#value)))
}
