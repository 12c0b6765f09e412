//! The everyday ways to make a tensor. `options` is a `DType`, a `Device`, a pair of them, or `()`.

use crate::{AsTensor, Ints, Result, Scalar, Tensor, TensorOptions, aten};

macro_rules! by_shape {
    ($($(#[$doc:meta])* $name:ident => $op:ident,)*) => {$(
        $(#[$doc])*
        ///
        /// `options` is a `DType`, a `Device`, a pair of them, or `()` for float32 on the CPU.
        pub fn $name(shape: impl Ints, options: impl Into<TensorOptions>) -> Result<Tensor> {
            aten::$op(shape.ints(), options)
        }
    )*};
}

impl Tensor {
    by_shape! {
        /// A tensor whose elements are unspecified.
        empty => empty_lo,
        /// A tensor of zeros.
        zeros => zeros_lo,
        /// A tensor of ones.
        ones => ones_lo,
        /// Uniform random numbers from 0 up to 1.
        rand => rand_lo,
        /// Standard normal random numbers.
        randn => randn_lo,
    }

    /// A tensor filled with one number.
    pub fn full(
        shape: impl Ints,
        value: impl Into<Scalar>,
        options: impl Into<TensorOptions>,
    ) -> Result<Tensor> {
        aten::full_lso(shape.ints(), value, options)
    }

    /// Uniform random integers in a range.
    pub fn randint(
        range: std::ops::Range<i64>,
        shape: impl Ints,
        options: impl Into<TensorOptions>,
    ) -> Result<Tensor> {
        aten::randint_lllo(range.start, range.end, shape.ints(), options)
    }

    /// The integers below `count`, in random order.
    pub fn randperm(count: i64, options: impl Into<TensorOptions>) -> Result<Tensor> {
        aten::randperm_lo(count, options)
    }

    /// 0, 1, 2 and so on, below `end`.
    pub fn arange(end: impl Into<Scalar>, options: impl Into<TensorOptions>) -> Result<Tensor> {
        Tensor::arange_step(0, end, 1, options)
    }

    /// `start`, `start + step` and so on, short of `end`.
    pub fn arange_step(
        start: impl Into<Scalar>,
        end: impl Into<Scalar>,
        step: impl Into<Scalar>,
        options: impl Into<TensorOptions>,
    ) -> Result<Tensor> {
        aten::arange_ssso(start, end, step, options)
    }

    /// `count` evenly spaced numbers from `start` to `end`, both included.
    pub fn linspace(
        start: impl Into<Scalar>,
        end: impl Into<Scalar>,
        count: i64,
        options: impl Into<TensorOptions>,
    ) -> Result<Tensor> {
        aten::linspace_sslo(start, end, count, options)
    }

    /// The identity matrix.
    pub fn eye(size: i64, options: impl Into<TensorOptions>) -> Result<Tensor> {
        aten::eye_lo(size, options)
    }

    /// Joins tensors along a dimension that they have.
    pub fn cat(tensors: &[impl AsTensor], dim: i64) -> Result<Tensor> {
        aten::cat_ll(tensors, dim)
    }

    /// Joins tensors along a new dimension.
    pub fn stack(tensors: &[impl AsTensor], dim: i64) -> Result<Tensor> {
        aten::stack_ll(tensors, dim)
    }
}
