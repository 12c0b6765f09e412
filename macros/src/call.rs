//! `call!`: turns expressions into borrowed arguments.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::spanned::Spanned;
use syn::{Error, Expr, ExprLit, Ident, Lit, Result, Token};

pub struct Call {
    name: Expr,
    args: Vec<Expr>,
    keywords: Vec<(String, Expr)>,
}

impl Parse for Call {
    fn parse(input: ParseStream) -> Result<Call> {
        let mut call = Call { name: input.parse()?, args: Vec::new(), keywords: Vec::new() };
        while !input.is_empty() {
            input.parse::<Token![,]>()?;
            if input.is_empty() {
                break;
            }
            if input.peek(Ident::peek_any) && input.peek2(Token![=]) && !input.peek2(Token![==]) {
                let keyword = input.call(Ident::parse_any)?;
                let name = keyword.unraw().to_string();
                if call.keywords.iter().any(|(earlier, _)| *earlier == name) {
                    return Err(Error::new(keyword.span(), format!("`{name}` is given twice")));
                }
                input.parse::<Token![=]>()?;
                call.keywords.push((name, input.parse()?));
            } else if call.keywords.is_empty() {
                call.args.push(input.parse()?);
            } else {
                return Err(input.error("positional arguments come before keywords"));
            }
        }
        Ok(call)
    }
}

impl Call {
    pub fn expand(&self, function: TokenStream) -> TokenStream {
        let name = &self.name;
        let args = self.args.iter().map(borrowed);
        let keywords = self.keywords.iter().map(|(keyword, value)| {
            let value = borrowed(value);
            quote!((#keyword, #value))
        });
        quote!(::opforge::#function(
            ::core::convert::AsRef::<str>::as_ref(&(#name)),
            &[#(#args),*],
            &[#(#keywords),*],
        ))
    }
}

fn borrowed(value: &Expr) -> TokenStream {
    match value {
        // These three would otherwise have no type, or `i32`.
        Expr::Path(path) if path.path.is_ident("None") => quote!(::opforge::Arg::None),
        Expr::Array(array) if array.elems.is_empty() => quote!(::opforge::Arg::List(&[])),
        Expr::Lit(ExprLit { lit: Lit::Int(int), .. }) if int.suffix().is_empty() => {
            quote!(::opforge::Arg::Int(#int))
        }
        _ => {
            let reference = quote!(&(#value));
            quote_spanned!(value.span()=> ::opforge::ToArg::to_arg(#reference))
        }
    }
}
