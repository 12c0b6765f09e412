//! `#[op(…, lib = "…")]`: an op whose symbol is in a C library.

use proc_macro2::TokenStream;

pub fn expand(attribute: TokenStream, _item: TokenStream) -> syn::Result<TokenStream> {
    Err(syn::Error::new_spanned(attribute, "no library other than libtorch is known"))
}
