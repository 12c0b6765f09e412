//! The `#[op]` and `call!` macros. Use them through the `opforge` crate.
//!
//! `#[op]` runs in three phases: `attribute` and `function` parse and validate, and `expand` writes.

mod attribute;
mod call;
mod expand;
mod export;
mod foreign;
mod function;
mod kernel;
mod options;
mod param;
mod result;

use proc_macro::{TokenStream, TokenTree};
use syn::punctuated::Punctuated;

/// Declares a libtorch op or, on a function with a body, registers a Rust kernel.
///
/// Either way it generates one typed wrapper per arity, named after the function and its letters.
/// The guide is `docs/declaring-ops.md`.
///
/// | Argument | Meaning |
/// |---|---|
/// | `"name"` | The op: `"nll_loss"`, `"add.Tensor"` or `"mine::twice"`. |
/// | `sig = "tttll"` | The letters of the parameters. Checked if given, inferred if not. |
/// | `overload = "dim"` | Names the overload where types cannot. |
/// | `suffixed = "tl tlb"` | Wrappers whose name ends with the overload, as another owns the plain one. |
/// | `lib = "cublas"` | Takes the symbol from libcublas. |
/// | `device = "cpu"`, `dtypes = [f32, f64]` | What a kernel's first tensor must be. |
/// | `overrides`, `priority = 1` | Puts a kernel above an existing op. It returns `None` to decline. |
/// | `backward = path` | A kernel's gradient. |
/// | `shape = path` | A kernel's results for meta tensors, and so for `torch.compile`. |
///
/// Trailing parameters take `#[default(value)]`, and a kernel marks what it writes with `#[out]` or
/// `#[in_place]`.
#[proc_macro_attribute]
pub fn op(attribute: TokenStream, item: TokenStream) -> TokenStream {
    let is_lib = |token: TokenTree| matches!(token, TokenTree::Ident(key) if key.to_string() == "lib");
    if attribute.clone().into_iter().any(is_lib) {
        return foreign::expand(attribute.into(), item.into())
            .unwrap_or_else(syn::Error::into_compile_error)
            .into();
    }
    let expanded = syn::parse(attribute)
        .and_then(|attribute| function::Function::parse(attribute, item.into()))
        .map(|function| expand::op(&function));
    expanded.unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Calls an op by name: `call!("add", &a, &b, alpha = 2)`. The result is a `Result<Value>`.
///
/// The name is any `&str` expression. Arguments are borrowed, and keywords come last.
#[proc_macro]
pub fn call(input: TokenStream) -> TokenStream {
    syn::parse_macro_input!(input as call::Call).expand(quote::quote!(call_with)).into()
}

/// Like [`call!`], and also calls the ops whose input libtorch does not validate.
///
/// It needs an `unsafe` block, whose author vouches for the arguments.
#[proc_macro]
pub fn call_unchecked(input: TokenStream) -> TokenStream {
    syn::parse_macro_input!(input as call::Call).expand(quote::quote!(call_unchecked)).into()
}

/// Makes a `cdylib` register these kernels with libtorch when it is loaded: `export_plugin!(rms_norm, other::op);`.
///
/// Name one kernel of each op, by the path where it is defined. In a program, this does nothing.
#[proc_macro]
pub fn export_plugin(input: TokenStream) -> TokenStream {
    let kernels =
        syn::parse_macro_input!(input with Punctuated::<syn::Path, syn::Token![,]>::parse_terminated);
    export::expand(kernels.into_iter()).into()
}
