//! Traits that let one parameter take the several spellings of its value.

use crate::{Arg, Scalar, Tensor};

/// `Tensor` or `&Tensor`, so that a list may hold either.
pub trait AsTensor: Sized {
    /// The tensor.
    fn as_tensor(&self) -> &Tensor;

    #[doc(hidden)]
    fn list(items: &[Self]) -> Arg<'_>;
}

impl AsTensor for Tensor {
    #[inline]
    fn as_tensor(&self) -> &Tensor {
        self
    }

    #[inline]
    fn list(items: &[Tensor]) -> Arg<'_> {
        Arg::Tensors(items)
    }
}

impl AsTensor for &Tensor {
    #[inline]
    fn as_tensor(&self) -> &Tensor {
        self
    }

    #[inline]
    fn list(items: &[Self]) -> Arg<'_> {
        Arg::TensorRefs(items)
    }
}

/// `&tensor`, `Some(&tensor)` or `None`.
pub trait OptionalTensor {
    /// The tensor, if there is one.
    fn tensor(&self) -> Option<&Tensor>;
}

impl OptionalTensor for &Tensor {
    #[inline]
    fn tensor(&self) -> Option<&Tensor> {
        Some(self)
    }
}

impl OptionalTensor for Option<&Tensor> {
    #[inline]
    fn tensor(&self) -> Option<&Tensor> {
        *self
    }
}

/// Any number, or `None`.
pub trait OptionalScalar {
    #[doc(hidden)]
    fn into_arg(self) -> Arg<'static>;
}

impl<T: Into<Scalar>> OptionalScalar for T {
    #[inline]
    fn into_arg(self) -> Arg<'static> {
        Scalar::into_arg(self.into())
    }
}

impl OptionalScalar for Option<Scalar> {
    #[inline]
    fn into_arg(self) -> Arg<'static> {
        self.map_or(Arg::None, Scalar::into_arg)
    }
}

/// A shape or a list of dimensions: `[2, 3]`, a slice, a `Vec`, or one number.
pub trait Ints {
    /// The numbers.
    fn ints(&self) -> &[i64];
}

impl Ints for i64 {
    #[inline]
    fn ints(&self) -> &[i64] {
        std::slice::from_ref(self)
    }
}

macro_rules! int_lists {
    ($([$($generics:tt)*] $list:ty,)*) => {$(
        impl<$($generics)*> Ints for $list {
            #[inline]
            fn ints(&self) -> &[i64] {
                self
            }
        }
    )*};
}

int_lists! {
    [] [i64],
    [] Vec<i64>,
    [const N: usize] [i64; N],
}

impl<T: Ints + ?Sized> Ints for &T {
    #[inline]
    fn ints(&self) -> &[i64] {
        (**self).ints()
    }
}

/// [`Ints`], or `None`.
pub trait OptionalInts {
    /// The numbers, if there are any.
    fn optional_ints(&self) -> Option<&[i64]>;
}

impl<T: Ints> OptionalInts for T {
    #[inline]
    fn optional_ints(&self) -> Option<&[i64]> {
        Some(self.ints())
    }
}

impl OptionalInts for Option<&[i64]> {
    #[inline]
    fn optional_ints(&self) -> Option<&[i64]> {
        *self
    }
}

/// A tensor or a number.
pub trait Operand {
    /// The tensor, or else the number.
    fn tensor_or_number(&self) -> Result<&Tensor, Scalar>;
}

impl<T: Into<Scalar> + Copy> Operand for T {
    #[inline]
    fn tensor_or_number(&self) -> Result<&Tensor, Scalar> {
        Err((*self).into())
    }
}

macro_rules! tensor_operands {
    ($($tensor:ty),*) => {$(
        impl Operand for $tensor {
            #[inline]
            fn tensor_or_number(&self) -> Result<&Tensor, Scalar> {
                Ok(self)
            }
        }
    )*};
}

tensor_operands!(Tensor, &Tensor, &&Tensor);
