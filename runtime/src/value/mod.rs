//! Arguments and results whose type is known only at run time.
//!
//! [`Value`] owns what it holds. [`Arg`] borrows it, so that a call touches no reference count.

mod arg;
mod flexible;
mod from_value;
mod into_value;
mod reply;

pub use arg::Arg;
pub(crate) use arg::{Kind, Kinds};
pub use flexible::{AsTensor, Ints, Operand, OptionalInts, OptionalScalar, OptionalTensor};
pub use from_value::FromValue;
pub use into_value::ToArg;
pub(crate) use reply::Reply;

use crate::libtorch::Object;
use crate::{
    DType, Device, Generator, Layout, MemoryFormat, QScheme, Result, Scalar, Storage, Stream, Tensor,
    TensorOptions,
};
use num_complex::Complex64;
use opforge_schema::Type;
use std::fmt;

/// An argument or a result of a call by name.
///
/// No result is `None`, several are a `List`, and an undefined tensor is `None` too.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Value {
    #[default]
    None,
    Tensor(Tensor),
    Bool(bool),
    Int(i64),
    /// An integer above `i64::MAX`.
    UInt(u64),
    Float(f64),
    Complex(Complex64),
    Str(String),
    DType(DType),
    Device(Device),
    Layout(Layout),
    MemoryFormat(MemoryFormat),
    QScheme(QScheme),
    Stream(Stream),
    /// Stands for the four arguments dtype, layout, device and pin_memory.
    Options(TensorOptions),
    Generator(Generator),
    Storage(Storage),
    Object(Object),
    Ints(Vec<i64>),
    Floats(Vec<f64>),
    Bools(Vec<bool>),
    Scalars(Vec<Scalar>),
    Tensors(Vec<Tensor>),
    /// A list or a tuple of anything.
    List(Vec<Value>),
}

impl Value {
    /// The tensor that this is, or an error saying what it is instead.
    #[inline]
    pub fn into_tensor(self) -> Result<Tensor> {
        self.extract()
    }

    /// The tensors of a list or a tuple.
    pub fn into_tensors(self) -> Result<Vec<Tensor>> {
        self.extract()
    }

    /// The value as a Rust type: `value.extract::<(Tensor, Option<Tensor>)>()`.
    #[inline]
    pub fn extract<T: FromValue>(self) -> Result<T> {
        T::from_value(self)
    }

    /// The kind of list that parameters of type `item[]` take as it is.
    pub(crate) fn packed(items: Vec<Value>, item: &Type) -> Result<Value> {
        let list = Value::List(items);
        match item {
            Type::Int | Type::SymInt => list.extract().map(Value::Ints),
            Type::Float => list.extract().map(Value::Floats),
            Type::Bool => list.extract().map(Value::Bools),
            Type::Scalar => list.extract().map(Value::Scalars),
            Type::Tensor => list.extract().map(Value::Tensors),
            _ => Ok(list),
        }
    }

    /// Whether this is `None`.
    pub fn is_none(&self) -> bool {
        matches!(self, Value::None)
    }

    /// Borrows the value as an argument.
    #[inline]
    pub fn as_arg(&self) -> Arg<'_> {
        match self {
            Value::None => Arg::None,
            Value::Tensor(tensor) => Arg::Tensor(tensor),
            Value::Bool(value) => Arg::Bool(*value),
            Value::Int(value) => Arg::Int(*value),
            Value::UInt(value) => Arg::UInt(*value),
            Value::Float(value) => Arg::Float(*value),
            Value::Complex(value) => Arg::Complex(*value),
            Value::Str(text) => Arg::Str(text),
            Value::DType(dtype) => Arg::DType(*dtype),
            Value::Device(device) => Arg::Device(*device),
            Value::Layout(layout) => Arg::Layout(*layout),
            Value::MemoryFormat(format) => Arg::MemoryFormat(*format),
            Value::QScheme(scheme) => Arg::QScheme(*scheme),
            Value::Stream(stream) => Arg::Stream(*stream),
            Value::Options(options) => Arg::Options(*options),
            Value::Generator(generator) => Arg::Generator(generator),
            Value::Storage(storage) => Arg::Storage(storage),
            Value::Object(object) => Arg::Object(object),
            Value::Ints(items) => Arg::Ints(items),
            Value::Floats(items) => Arg::Floats(items),
            Value::Bools(items) => Arg::Bools(items),
            Value::Scalars(items) => Arg::Scalars(items),
            Value::Tensors(items) => Arg::Tensors(items),
            Value::List(items) => Arg::List(items),
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_arg().fmt(f)
    }
}
