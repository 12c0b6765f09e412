//! `#[th]`, which `opforge-th` alone uses.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::{Attribute, FnArg, Ident, Signature, Visibility};

/// Spells one TH function three ways: as a typed function, as `#[op("th::…")]`, and as a method of every C prefix.
///
/// The body becomes `defined_NAME`, by which functions call each other.
/// Parameters take `#[op]`'s attributes. A `Scalar` is TH's `real`, and a `Wide` its `accreal`.
#[proc_macro_attribute]
pub fn th(_: proc_macro::TokenStream, item: proc_macro::TokenStream) -> proc_macro::TokenStream {
    let function = syn::parse_macro_input!(item as Function);
    [function.definition(), function.typed(), function.op(), function.prefixed()]
        .into_iter()
        .collect::<TokenStream>()
        .into()
}

struct Function {
    docs: Vec<Attribute>,
    name: Ident,
    params: Vec<Param>,
    /// The type within `Result`.
    result: TokenStream,
    body: TokenStream,
}

struct Param {
    attrs: Vec<Attribute>,
    name: Ident,
    ty: TokenStream,
}

impl Parse for Function {
    fn parse(input: ParseStream) -> syn::Result<Function> {
        let docs = input.call(Attribute::parse_outer)?;
        let (_, signature): (Visibility, Signature) = (input.parse()?, input.parse()?);
        let params = signature.inputs.iter().map(|arg| match arg {
            FnArg::Typed(arg) => Ok(Param {
                attrs: arg.attrs.clone(),
                name: syn::parse2(arg.pat.to_token_stream())?,
                ty: arg.ty.to_token_stream(),
            }),
            FnArg::Receiver(_) => Err(syn::Error::new_spanned(arg, "a TH function has no `self`")),
        });
        // The output's tokens are `-`, `>`, `Result`, `<`, the type and `>`.
        let output: Vec<_> = signature.output.to_token_stream().into_iter().collect();
        let [_, _, _, _, result @ .., _] = &output[..] else {
            return Err(syn::Error::new_spanned(&signature, "a TH function returns a `Result`"));
        };
        let (params, result) = (params.collect::<syn::Result<_>>()?, result.iter().cloned().collect());
        Ok(Function { docs, name: signature.ident, params, result, body: input.parse()? })
    }
}

fn spelled(ty: &TokenStream) -> String {
    ty.to_string().replace(' ', "")
}

/// `#[op]` reads types by name, so it cannot see through the alias.
fn without_alias(ty: &TokenStream) -> TokenStream {
    if spelled(ty) == "Wide" { quote!(::opforge::Scalar) } else { ty.clone() }
}

impl Param {
    /// The type that callers pass, and the expression that makes the definition's type of it.
    fn widened(&self) -> (TokenStream, TokenStream) {
        let Param { name, ty, .. } = self;
        match spelled(ty).as_str() {
            "Scalar" | "Wide" => (quote!(impl Into<::opforge::Scalar>), quote!(#name.into())),
            "Option<&Tensor>" => {
                (quote!(impl ::opforge::OptionalTensor), quote!(::opforge::OptionalTensor::tensor(&#name)))
            }
            _ => (ty.clone(), quote!(#name)),
        }
    }
}

impl Function {
    fn op_name(&self) -> String {
        format!("th::{}", self.name.unraw())
    }

    fn definition_name(&self) -> Ident {
        format_ident!("defined_{}", self.name.unraw())
    }

    fn definition(&self) -> TokenStream {
        let (name, Function { result, body, .. }) = (self.definition_name(), self);
        let params = self.params.iter().map(|Param { name, ty, .. }| quote!(#name: #ty));
        quote! {
            #[inline(never)]
            pub(crate) fn #name(#(#params),*) -> Result<#result> #body
        }
    }

    /// It skips the registry, whose few nanoseconds would be most of an element's cost.
    fn typed(&self) -> TokenStream {
        let (Function { docs, name, result, .. }, op_name) = (self, self.op_name());
        let (names, definition) = (self.params.iter().map(|param| &param.name), self.definition_name());
        let (types, passed): (Vec<_>, Vec<_>) = self.params.iter().map(Param::widened).unzip();
        quote! {
            #(#docs)*
            #[inline]
            pub fn #name(#(#names: #types),*) -> ::opforge::Result<#result> {
                let mut outcome = #definition(#(#passed),*);
                if let Err(error) = &mut outcome {
                    crate::label(error, #op_name);
                }
                outcome
            }
        }
    }

    /// By name, a function returns what it wrote, as ATen's do. The command line could not show it otherwise.
    fn op(&self) -> TokenStream {
        let (op_name, definition) = (self.op_name(), self.definition_name());
        // Wrapper names are shared with ATen's, which has an `add_tts` too.
        let kernel = format_ident!("th_{}", self.name.unraw());
        let names = self.params.iter().map(|param| &param.name);
        let params = self.params.iter().map(|Param { attrs, name, ty }| {
            let ty = without_alias(ty);
            quote!(#(#attrs)* #name: #ty)
        });
        let is_written = |param: &&Param| param.attrs.iter().any(|attr| attr.path().is_ident("in_place"));
        let written: Vec<_> = self.params.iter().filter(is_written).collect();
        let call = quote!(#definition(#(#names),*));
        let (result, body) = match written[..] {
            [] if spelled(&self.result) == "Tensor" => (self.result.clone(), call),
            [] => {
                // A number has no gradient to lose, but the registry would refuse to let a kernel look.
                let tensors = self.params.iter().filter(|param| spelled(&param.ty) == "&Tensor");
                let tensors = tensors.map(|param| &param.name);
                let body =
                    quote!(if #(#tensors.requires_grad())||* { ::opforge::no_grad(|| #call) } else { #call });
                (without_alias(&self.result), body)
            }
            [Param { name, ty, .. }] if spelled(ty) == "&[Tensor]" => {
                (quote!(Vec<Tensor>), quote!(#call?; Ok(#name.to_vec())))
            }
            [Param { name, .. }] => (quote!(Tensor), quote!(#call?; Ok(#name.clone()))),
            [Param { name: first, .. }, Param { name: second, .. }, ..] => {
                (quote!((Tensor, Tensor)), quote!(#call?; Ok((#first.clone(), #second.clone()))))
            }
        };
        quote! {
            const _: () = {
                #[::opforge::op(#op_name)]
                fn #kernel(#(#params),*) -> ::opforge::Result<#result> { #body }
            };
        }
    }

    /// The prefix gives numbers their types, and constructors their dtype and device.
    fn prefixed(&self) -> TokenStream {
        let Function { docs, name, .. } = self;
        let (mut params, mut checks, mut passed) = (Vec::new(), Vec::new(), Vec::new());
        for param in &self.params {
            let (name, keyword, kind) = (&param.name, param.name.to_string(), spelled(&param.ty));
            let ty = match kind.as_str() {
                "DType" | "Device" => {
                    passed.push(if kind == "DType" { quote!(T::DTYPE) } else { quote!(Self::DEVICE) });
                    continue;
                }
                "Scalar" => quote!(T),
                "Wide" => quote!(T::Wide),
                _ => param.widened().0,
            };
            if kind.contains("Tensor") {
                let tensors = param.widened().1;
                checks.push(quote!(Self::check(#keyword, ::opforge::ToArg::to_arg(&#tensors))?;));
            }
            params.push(quote!(#name: #ty));
            passed.push(quote!(#name));
        }
        let (result, narrowed) = match spelled(&self.result).as_str() {
            "Scalar" => (quote!(T), quote!(.map(crate::Real::from_scalar))),
            "Wide" => (quote!(T::Wide), quote!(.map(crate::Real::from_scalar))),
            _ => (self.result.clone(), quote!()),
        };
        quote! {
            impl<T: crate::Real, const CUDA: bool> crate::Prefix<T, CUDA> {
                #(#docs)*
                #[inline]
                pub fn #name(#(#params),*) -> ::opforge::Result<#result> {
                    #(#checks)*
                    #name(#(#passed),*) #narrowed
                }
            }
        }
    }
}
