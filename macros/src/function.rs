//! The function under `#[op]`, parsed and validated.

use crate::attribute::Attribute;
use crate::param::{Param, Role};
use crate::result::Results;
use opforge_schema::{Type, wrapper_name};
use proc_macro2::TokenStream;
use syn::ext::IdentExt;
use syn::parse::{ParseStream, Parser};
use syn::{Error, Ident, Result, Signature, Token, Visibility};

pub struct Function {
    pub attribute: Attribute,
    pub attrs: Vec<syn::Attribute>,
    pub visibility: Visibility,
    /// The signature without our parameter attributes.
    pub signature: Signature,
    /// The body, braces included, which makes the function a kernel.
    pub body: Option<TokenStream>,
    pub params: Vec<Param>,
    pub results: Results,
}

impl Function {
    pub fn parse(attribute: Attribute, item: TokenStream) -> Result<Function> {
        let parser = |input: ParseStream| {
            let (attrs, visibility) = (input.call(syn::Attribute::parse_outer)?, input.parse()?);
            let mut signature: Signature = input.parse()?;
            let body =
                if input.parse::<Option<Token![;]>>()?.is_some() { None } else { Some(input.parse()?) };
            let params = signature.inputs.iter_mut().map(Param::parse).collect::<Result<_>>()?;
            let results = Results::parse(&signature.output, attribute.kernel.overrides.is_some())?;
            Ok(Function { attribute, attrs, visibility, signature, body, params, results })
        };
        let function = parser.parse2(item)?;
        function.check_shape()?;
        function.check_kernel_settings()?;
        function.check_order()?;
        function.check_letters()?;
        Ok(function)
    }

    pub fn is_unsafe(&self) -> bool {
        matches!(self.signature.safety, syn::Safety::Unsafe(_))
    }

    fn check_shape(&self) -> Result<()> {
        if let Some(token) = self.signature.asyncness {
            return Err(Error::new(token.span, "an op cannot be async"));
        }
        let allowed = usize::from(self.attribute.kernel.dtypes.is_some() && self.element().is_some());
        match self.signature.generics.params.iter().nth(allowed) {
            Some(generic) => Err(Error::new_spanned(
                generic,
                "an op is generic only over the one element type of `dtypes = [...]`",
            )),
            None => Ok(()),
        }
    }

    /// The type parameter that stands for each of `dtypes`.
    pub fn element(&self) -> Option<&Ident> {
        self.signature.generics.type_params().next().map(|param| &param.ident)
    }

    fn check_kernel_settings(&self) -> Result<()> {
        let settings = &self.attribute.kernel;
        if let (Some(key), None) = (&settings.first, &self.body) {
            return Err(Error::new(key.span(), format!("`{key}` is for a function with a body")));
        }
        if let (Some(priority), None) = (&settings.priority, &settings.overrides) {
            return Err(Error::new_spanned(priority, "`priority` orders overrides: add `overrides`"));
        }
        match (&settings.backward, self.params.iter().find(|param| param.role != Role::Input)) {
            (Some(_), Some(written)) => Err(Error::new(
                written.name.span(),
                "a kernel with a `backward` cannot write to its arguments",
            )),
            _ => Ok(()),
        }
    }

    fn check_order(&self) -> Result<()> {
        for pair in self.params.windows(2) {
            if let (Some(default), None) = (&pair[0].default, &pair[1].default) {
                let message =
                    format!("only trailing parameters take a default, and `{}` has none", pair[1].name);
                return Err(Error::new_spanned(default, message));
            }
            if pair[1].role == Role::Output && pair[0].role != Role::Output {
                return Err(Error::new(pair[1].name.span(), "#[out] parameters come first"));
            }
        }
        Ok(())
    }

    fn check_letters(&self) -> Result<()> {
        let letters = self.letters(self.params.len());
        if let Some(sig) = self.attribute.sig.as_ref().filter(|sig| sig.value() != letters) {
            let given = sig.value();
            let reason = match self.params.iter().zip(given.chars()).find(|(p, c)| p.letter() != *c) {
                Some((param, found)) => format!("`{}` is `{}`, not `{found}`", param.name, param.letter()),
                None => format!("it has {} letters for {} parameters", given.chars().count(), letters.len()),
            };
            let message = format!("`sig` disagrees with the parameters, which spell \"{letters}\": {reason}");
            return Err(Error::new(sig.span(), message));
        }
        let Some(suffixed) = &self.attribute.suffixed else { return Ok(()) };
        let is_wrapper = |letters: &str| self.arities().any(|arity| self.letters(arity) == letters);
        if self.attribute.overload.is_none() || !suffixed.value().split(' ').all(is_wrapper) {
            let message = "`suffixed` needs an overload, and lists the letters of this op's wrappers";
            return Err(Error::new(suffixed.span(), message));
        }
        Ok(())
    }

    /// The parameter counts that have a wrapper.
    pub fn arities(&self) -> std::ops::RangeInclusive<usize> {
        self.params.iter().take_while(|param| param.default.is_none()).count()..=self.params.len()
    }

    fn letters(&self, arity: usize) -> String {
        self.params[..arity].iter().map(Param::letter).collect()
    }

    pub fn wrapper_name(&self, arity: usize) -> String {
        let letters = self.letters(arity);
        let suffixed = self.attribute.suffixed.iter().any(|all| all.value().split(' ').any(|s| s == letters));
        let overload = self.attribute.overload.as_deref().filter(|_| suffixed);
        wrapper_name(&self.signature.ident.unraw().to_string(), &letters, overload)
    }

    /// A name for generated code, which errors attribute to the function.
    pub fn ident(&self, name: &str) -> Ident {
        Ident::new(name, self.signature.ident.span())
    }

    /// The signature in schema syntax, in Rust's order and without defaults.
    pub fn signature_text(&self) -> String {
        let aliases = ('a'..='z').cycle();
        let params: Vec<_> = self.params.iter().zip(aliases).map(|(p, alias)| p.schema_text(alias)).collect();
        let results: Vec<_> = self.results.types.iter().map(Type::to_string).collect();
        format!("({}) -> ({})", params.join(", "), results.join(", "))
    }
}
