//! Routines on vectors, of any floating-point or complex dtype. Halves are calculated in single precision.

use super::view::resolved;
use crate::blas::{self, DataType};
use opforge::{Result, Scalar, Tensor, ensure, error};
use std::borrow::Cow;

/// A tensor of one dimension, as BLAS sees it.
pub struct Vector<'a> {
    pub tensor: Cow<'a, Tensor>,
    pub length: i64,
    pub inc: i64,
    data_type: DataType,
}

impl<'a> Vector<'a> {
    /// An input. It is copied if it is lazy, or repeats one element.
    pub fn new(name: &str, tensor: &'a Tensor) -> Result<Vector<'a>> {
        let tensor =
            if tensor.strides() == [0] { Cow::Owned(aten!("clone", tensor)?) } else { resolved(tensor)? };
        Vector::in_place(name, tensor)
    }

    fn in_place(name: &str, tensor: Cow<'a, Tensor>) -> Result<Vector<'a>> {
        let ([length], [stride]) = (&tensor.shape()[..], &tensor.strides()[..]) else {
            return Err(error!(Value, "`{name}` is {:?}, but must be a strided vector", tensor.shape()));
        };
        let (length, inc) = (*length, if *length <= 1 { 1 } else { *stride });
        Ok(Vector { data_type: DataType::of(tensor.dtype())?, tensor, length, inc })
    }

    pub fn require(&self, name: &str, length: i64) -> Result<()> {
        ensure!(
            self.length == length,
            Value,
            "`{name}` has {} elements, but must have {length}",
            self.length
        );
        Ok(())
    }
}

/// The sum of `x[i] y[i]`. It waits for the device.
pub fn dot(x: &Tensor, y: &Tensor) -> Result<Scalar> {
    inner_product(&blas::DOT_EX, x, y)
}

/// The sum of `conj(x[i]) y[i]`. It waits for the device.
pub fn dotc(x: &Tensor, y: &Tensor) -> Result<Scalar> {
    inner_product(&blas::DOTC_EX, x, y)
}

fn inner_product(routine: &blas::Routine, x: &Tensor, y: &Tensor) -> Result<Scalar> {
    let (x, y) = (Vector::new("x", x)?, Vector::new("y", y)?);
    y.require("y", x.length)?;
    let own = x.data_type;
    routine.call(args![x.length, *x.tensor, own, x.inc, *y.tensor, own, y.inc, own, own.widened()])
}

/// The Euclidean norm. It waits for the device.
pub fn nrm2(x: &Tensor) -> Result<Scalar> {
    let Vector { tensor, length, inc, data_type } = Vector::new("x", x)?;
    blas::nrm2_ex(length, &tensor, data_type, inc, data_type.real(), data_type.real().widened())
}

/// `y += alpha x`.
pub fn axpy(y: &Tensor, alpha: impl Into<Scalar>, x: &Tensor) -> Result<()> {
    let (x, y) = (Vector::new("x", x)?, Vector::in_place("y", Cow::Borrowed(y))?);
    y.require("y", x.length)?;
    let (own, wide) = (x.data_type, x.data_type.widened());
    blas::axpy_ex(x.length, alpha, wide, &x.tensor, own, x.inc, &y.tensor, own, y.inc, wide)
}

/// `x *= alpha`.
pub fn scal(x: &Tensor, alpha: impl Into<Scalar>) -> Result<()> {
    let Vector { length, inc, data_type, .. } = Vector::in_place("x", Cow::Borrowed(x))?;
    blas::scal_ex(length, alpha, data_type.widened(), x, data_type, inc, data_type.widened())
}
