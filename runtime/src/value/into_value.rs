//! From Rust types to [`Arg`] and [`Value`].

use crate::libtorch::Object;
use crate::{
    Arg, DType, Device, Generator, Layout, MemoryFormat, QScheme, Scalar, Storage, Stream, Tensor,
    TensorOptions, Value,
};
use half::{bf16, f16};
use num_complex::Complex;

/// What `call!` accepts as an argument.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be an op's argument",
    note = "pass a tensor, a number, a string, a dtype, a device, a `Value`, or a list of i64, f64, bool or tensors"
)]
pub trait ToArg {
    /// Borrows the value.
    fn to_arg(&self) -> Arg<'_>;
}

macro_rules! conversions {
    ($($($source:ty),* => |$value:ident| $arg:expr, $owned:expr;)*) => {$($(
        impl ToArg for $source {
            #[inline]
            fn to_arg(&self) -> Arg<'_> {
                let $value = self;
                $arg
            }
        }

        impl From<$source> for Value {
            #[inline]
            fn from($value: $source) -> Value {
                $owned
            }
        }
    )*)*};
}

conversions! {
    bool, i8, i16, i32, i64, isize, u8, u16, u32, u64, usize, f16, bf16, f32, f64, Complex<f32>, Complex<f64> =>
        |number| Scalar::from(*number).into_arg(), Scalar::from(number).into();
    Scalar => |number| number.into_arg(), number.into_arg().to_value();
    () => |_unit| Arg::None, Value::None;
    Tensor => |tensor| Arg::Tensor(tensor), Value::Tensor(tensor);
    String => |text| Arg::Str(text), Value::Str(text);
    DType => |dtype| Arg::DType(*dtype), Value::DType(dtype);
    Device => |device| Arg::Device(*device), Value::Device(device);
    Layout => |layout| Arg::Layout(*layout), Value::Layout(layout);
    MemoryFormat => |format| Arg::MemoryFormat(*format), Value::MemoryFormat(format);
    QScheme => |scheme| Arg::QScheme(*scheme), Value::QScheme(scheme);
    Stream => |stream| Arg::Stream(*stream), Value::Stream(stream);
    TensorOptions => |options| Arg::Options(*options), Value::Options(options);
    Generator => |generator| Arg::Generator(generator), Value::Generator(generator);
    Storage => |storage| Arg::Storage(storage), Value::Storage(storage);
    Object => |object| Arg::Object(object), Value::Object(object);
}

impl ToArg for str {
    #[inline]
    fn to_arg(&self) -> Arg<'_> {
        Arg::Str(self)
    }
}

impl ToArg for Value {
    #[inline]
    fn to_arg(&self) -> Arg<'_> {
        self.as_arg()
    }
}

impl ToArg for Arg<'_> {
    #[inline]
    fn to_arg(&self) -> Arg<'_> {
        *self
    }
}

impl<T: ToArg + ?Sized> ToArg for &T {
    #[inline]
    fn to_arg(&self) -> Arg<'_> {
        (**self).to_arg()
    }
}

impl<T: ToArg> ToArg for Option<T> {
    #[inline]
    fn to_arg(&self) -> Arg<'_> {
        self.as_ref().map_or(Arg::None, T::to_arg)
    }
}

macro_rules! borrowed_lists {
    ($($item:ty => $variant:ident,)*) => {$(
        borrowed_lists!(@one [] [$item], $variant);
        borrowed_lists!(@one [] Vec<$item>, $variant);
        borrowed_lists!(@one [const N: usize] [$item; N], $variant);
    )*};
    (@one [$($generics:tt)*] $list:ty, $variant:ident) => {
        impl<$($generics)*> ToArg for $list {
            #[inline]
            fn to_arg(&self) -> Arg<'_> {
                Arg::$variant(self)
            }
        }
    };
}

borrowed_lists! {
    i64 => Ints,
    f64 => Floats,
    bool => Bools,
    Scalar => Scalars,
    Tensor => Tensors,
    &Tensor => TensorRefs,
    Option<&Tensor> => OptionalTensors,
    Value => List,
}

macro_rules! owned_lists {
    ($($item:ty => |$items:ident| $value:expr,)*) => {$(
        impl From<Vec<$item>> for Value {
            fn from($items: Vec<$item>) -> Value {
                $value
            }
        }

        impl<const N: usize> From<[$item; N]> for Value {
            fn from(items: [$item; N]) -> Value {
                Vec::from(items).into()
            }
        }
    )*};
}

owned_lists! {
    i64 => |items| Value::Ints(items),
    f64 => |items| Value::Floats(items),
    bool => |items| Value::Bools(items),
    Scalar => |items| Value::Scalars(items),
    Tensor => |items| Value::Tensors(items),
    Value => |items| Value::List(items),
    String => |items| Value::List(items.into_iter().map(Value::Str).collect()),
    Option<Tensor> => |items| Value::List(items.into_iter().map(Value::from).collect()),
}

impl<T: ToArg + ?Sized> From<&T> for Value {
    fn from(borrowed: &T) -> Value {
        borrowed.to_arg().to_value()
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    #[inline]
    fn from(optional: Option<T>) -> Value {
        optional.map_or(Value::None, Into::into)
    }
}
