//! Ops that are written in Rust.

use super::declaration::Declaration;
use crate::{
    Arg, DType, Device, Generator, Layout, MemoryFormat, Result, Scalar, Storage, Stream, Tensor,
    TensorOptions, Value, error,
};
use opforge_schema::{Param, Schema};

/// Takes one argument of the exact type per parameter, in the schema's order. `None` declines the call.
pub type Body = &'static (dyn for<'a> Fn(&'a [Arg<'a>]) -> Result<Option<Value>> + Sync);

/// What `#[op]` registers for a function with a body: one of these for each of its dtypes.
pub struct Kernel {
    pub declaration: &'static Declaration,
    pub run: Body,
    /// What the first tensor must be, if anything.
    pub device: Option<&'static str>,
    pub dtype: Option<DType>,
    /// Set for an override.
    pub priority: Option<i32>,
    /// Takes the gradient of each tensor result before the arguments.
    pub backward: Option<Body>,
    /// Serves meta tensors in place of `run`.
    pub shape: Option<Body>,
}

inventory::collect!(Kernel);

pub fn all() -> impl Iterator<Item = &'static Kernel> {
    inventory::iter::<Kernel>.into_iter()
}

/// The kernels that are declared for one overload, in an order that does not depend on the linker.
pub fn named(name: &str, overload: &str) -> impl Iterator<Item = &'static Kernel> + use<> {
    let mut kernels: Vec<_> = all().filter(|kernel| kernel.full_name() == (name, overload)).collect();
    kernels.sort_by_key(|kernel| kernel.declaration.location);
    kernels.into_iter()
}

impl Kernel {
    pub const fn new(declaration: &'static Declaration, run: Body) -> Kernel {
        Kernel { declaration, run, device: None, dtype: None, priority: None, backward: None, shape: None }
    }

    pub(crate) fn full_name(&self) -> (&'static str, &'static str) {
        (self.declaration.name, self.declaration.overload.unwrap_or_default())
    }

    /// The schema as PyTorch would write it: with defaults, and with outputs last, as keywords.
    pub(crate) fn schema(&self) -> Result<Schema> {
        let Declaration { defaults, outputs, .. } = *self.declaration;
        let declared = self.declaration.declared_schema()?;
        let required = declared.params.len() - defaults.len();
        let text = |(index, (param, alias)): (usize, (&Param, char))| {
            let ty = param.ty.to_string();
            let ty = if param.written { ty.replacen("Tensor", &format!("Tensor({alias}!)"), 1) } else { ty };
            let default = index.checked_sub(required).map(|index| format!("={}", defaults[index].literal()));
            format!("{ty} {}{}", param.name, default.unwrap_or_default())
        };
        let mut params: Vec<_> =
            declared.params.iter().zip(('a'..='z').cycle()).enumerate().map(text).collect();
        if outputs > 0 {
            params.push("*".to_owned());
            params.rotate_left(outputs);
        }
        let results: Vec<_> = declared.results.iter().map(|result| result.ty.to_string()).collect();
        let results = if results.len() == 1 { results.concat() } else { format!("({})", results.join(", ")) };
        let (name, overload) = self.full_name();
        let text = format!("{}({}) -> {results}", super::table::join(name, overload), params.join(", "));
        text.parse().map_err(|error| error!(Declaration, "{error}"))
    }
}

/// Hands a kernel its arguments in Rust's order, which has the outputs first.
pub struct KernelArgs<'a>(std::iter::Chain<std::slice::Iter<'a, Arg<'a>>, std::slice::Iter<'a, Arg<'a>>>);

impl<'a> KernelArgs<'a> {
    #[inline]
    pub fn new(args: &'a [Arg<'a>], outputs: usize) -> KernelArgs<'a> {
        let (inputs, outputs) = args.split_at(args.len() - outputs);
        KernelArgs(outputs.iter().chain(inputs))
    }

    #[inline]
    pub fn take<T: FromArg<'a>>(&mut self) -> Result<T> {
        let arg = self.0.next().copied().unwrap_or(Arg::Default);
        T::from_arg(arg).ok_or_else(|| error!(Arguments, "the kernel cannot take {}", arg.describe()))
    }

    pub fn options(&mut self) -> Result<TensorOptions> {
        Ok(TensorOptions {
            dtype: self.take()?,
            layout: self.take()?,
            device: self.take()?,
            pin_memory: self.take()?,
        })
    }
}

/// A type that a kernel can take.
pub trait FromArg<'a>: Sized {
    fn from_arg(arg: Arg<'a>) -> Option<Self>;
}

macro_rules! from_variants {
    ($($target:ty => $variant:ident,)*) => {$(
        impl<'a> FromArg<'a> for $target {
            #[inline]
            fn from_arg(arg: Arg<'a>) -> Option<Self> {
                if let Arg::$variant(inner) = arg { Some(inner) } else { None }
            }
        }
    )*};
}

from_variants! {
    &'a Tensor => Tensor,
    bool => Bool,
    i64 => Int,
    &'a str => Str,
    DType => DType,
    Device => Device,
    Layout => Layout,
    MemoryFormat => MemoryFormat,
    Stream => Stream,
    &'a Generator => Generator,
    &'a Storage => Storage,
    &'a [i64] => Ints,
    &'a [f64] => Floats,
    &'a [bool] => Bools,
    &'a [Scalar] => Scalars,
    &'a [Tensor] => Tensors,
}

impl FromArg<'_> for Scalar {
    #[inline]
    fn from_arg(arg: Arg) -> Option<Scalar> {
        arg.scalar()
    }
}

impl FromArg<'_> for f64 {
    #[inline]
    fn from_arg(arg: Arg) -> Option<f64> {
        arg.scalar()?.to_f64()
    }
}

impl<const N: usize> FromArg<'_> for [bool; N] {
    fn from_arg(arg: Arg) -> Option<[bool; N]> {
        <&[bool]>::from_arg(arg)?.try_into().ok()
    }
}

impl<'a, T: FromArg<'a>> FromArg<'a> for Option<T> {
    #[inline]
    fn from_arg(arg: Arg<'a>) -> Option<Option<T>> {
        if matches!(arg, Arg::None) { Some(None) } else { T::from_arg(arg).map(Some) }
    }
}

impl<'a, T: FromArg<'a>> FromArg<'a> for Vec<T> {
    fn from_arg(arg: Arg<'a>) -> Option<Vec<T>> {
        arg.items()?.map(T::from_arg).collect()
    }
}
