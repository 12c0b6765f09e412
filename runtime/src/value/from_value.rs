//! From [`Value`] to Rust types.

use crate::libtorch::Object;
use crate::{
    DType, Device, Error, Generator, Layout, MemoryFormat, QScheme, Result, Scalar, Storage, Tensor, Value,
    error,
};

/// A type that an op's result can be read as.
pub trait FromValue: Sized {
    /// Takes the value, or says what it is instead.
    fn from_value(value: Value) -> Result<Self>;

    #[doc(hidden)]
    fn vec_from_value(value: Value) -> Result<Vec<Self>> {
        into_items(value)?.into_iter().map(Self::from_value).collect()
    }
}

#[cold]
fn mismatch(expected: &str, found: Value) -> Error {
    error!(Type, "expected {expected}, but the value is {}", found.as_arg().describe())
}

fn into_items(value: Value) -> Result<Vec<Value>> {
    if let Value::List(items) = value {
        return Ok(items);
    }
    let items = value.as_arg().items().map(|items| items.map(|item| item.to_value()).collect());
    items.ok_or_else(|| mismatch("a list", value))
}

macro_rules! from_variants {
    ($($target:ty: $noun:literal $variant:ident $($list:ident)?,)*) => {$(
        impl FromValue for $target {
            #[inline]
            fn from_value(value: Value) -> Result<$target> {
                match value {
                    Value::$variant(inner) => Ok(inner),
                    other => Err(mismatch($noun, other)),
                }
            }

            $(fn vec_from_value(value: Value) -> Result<Vec<$target>> {
                match value {
                    Value::$list(items) => Ok(items),
                    other => into_items(other)?.into_iter().map(Self::from_value).collect(),
                }
            })?
        }
    )*};
}

from_variants! {
    Tensor: "a tensor" Tensor Tensors,
    i64: "an integer" Int Ints,
    f64: "a float" Float Floats,
    bool: "a bool" Bool Bools,
    String: "a string" Str,
    DType: "a dtype" DType,
    Device: "a device" Device,
    Layout: "a layout" Layout,
    MemoryFormat: "a memory format" MemoryFormat,
    QScheme: "a quantization scheme" QScheme,
    Generator: "a generator" Generator,
    Storage: "a storage" Storage,
    Object: "an object" Object,
}

impl FromValue for Value {
    #[inline]
    fn from_value(value: Value) -> Result<Value> {
        Ok(value)
    }
}

impl FromValue for () {
    #[inline]
    fn from_value(value: Value) -> Result<()> {
        if value.is_none() { Ok(()) } else { Err(mismatch("no result", value)) }
    }
}

impl FromValue for Scalar {
    #[inline]
    fn from_value(value: Value) -> Result<Scalar> {
        value.as_arg().scalar().ok_or_else(|| mismatch("a number", value))
    }
}

impl<T: FromValue> FromValue for Option<T> {
    #[inline]
    fn from_value(value: Value) -> Result<Option<T>> {
        if value.is_none() { Ok(None) } else { T::from_value(value).map(Some) }
    }
}

impl<T: FromValue> FromValue for Vec<T> {
    fn from_value(value: Value) -> Result<Vec<T>> {
        T::vec_from_value(value)
    }
}

impl<T: FromValue, const N: usize> FromValue for [T; N] {
    fn from_value(value: Value) -> Result<[T; N]> {
        let items = T::vec_from_value(value)?;
        items
            .try_into()
            .map_err(|items: Vec<T>| error!(Type, "expected {N} values, but there are {}", items.len()))
    }
}

macro_rules! tuples {
    ($last:ident) => {};
    ($first:ident $($rest:ident)+) => {
        tuples!(@one $first $($rest)+);
        tuples!($($rest)+);
    };
    (@one $($item:ident)+) => {
        #[allow(non_snake_case)]
        impl<$($item: FromValue),+> FromValue for ($($item,)+) {
            fn from_value(value: Value) -> Result<Self> {
                let [$($item),+] = <[Value; _]>::from_value(value)?;
                Ok(($($item::from_value($item)?,)+))
            }
        }

        #[allow(non_snake_case)]
        impl<$($item: Into<Value>),+> From<($($item,)+)> for Value {
            fn from(($($item,)+): ($($item,)+)) -> Value {
                Value::List(vec![$($item.into()),+])
            }
        }
    };
}

tuples!(A B C D E F G H I J K L);
