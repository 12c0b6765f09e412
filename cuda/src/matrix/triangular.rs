//! Routines that read one triangle of a square matrix.

use super::vector::Vector;
use super::view::{Family, Matrix, Order, common_batch};
use crate::blas::{Diagonal, Fill, Side};
use opforge::{Result, Tensor, ensure};

/// A triangle of a square tensor. The elements outside it are not read.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Triangle<'a> {
    pub tensor: &'a Tensor,
    pub fill: Fill,
    pub diagonal: Diagonal,
}

impl<'a> Triangle<'a> {
    /// The diagonal and what is below it.
    pub fn lower(tensor: &'a Tensor) -> Triangle<'a> {
        Triangle { tensor, fill: Fill::Lower, diagonal: Diagonal::NonUnit }
    }

    /// The diagonal and what is above it.
    pub fn upper(tensor: &'a Tensor) -> Triangle<'a> {
        Triangle { fill: Fill::Upper, ..Triangle::lower(tensor) }
    }

    /// With ones in place of the diagonal.
    pub fn unit(self) -> Triangle<'a> {
        Triangle { diagonal: Diagonal::Unit, ..self }
    }
}

/// Checks that `a` can stand on this side of `b`, and gives BLAS's side, triangle and sizes for a result like `b`.
fn beside(a: &Matrix, fill: Fill, side: Side, b: &Matrix) -> Result<(Side, Fill, [i64; 2])> {
    a.require("a", [if side == Side::Left { b.rows } else { b.cols }; 2])?;
    Ok((b.order.side(side), a.order.fill(fill), b.order.arrange(b.rows, b.cols)))
}

/// `a b` or `b a`, where one triangle gives the symmetric `a`.
pub fn symm(a: &Tensor, fill: Fill, side: Side, b: &Tensor) -> Result<Tensor> {
    mirrored(family!(SSYMM DSYMM CSYMM ZSYMM), Matrix::single("a", a)?, fill, side, Matrix::single("b", b)?)
}

/// `a b` or `b a`, where one triangle gives the Hermitian `a`.
pub fn hemm(a: &Tensor, fill: Fill, side: Side, b: &Tensor) -> Result<Tensor> {
    let b = Matrix::single("b", b)?;
    // In the other order, it would be read conjugated.
    mirrored(
        family!(Complex64 CHEMM, Complex128 ZHEMM),
        Matrix::single("a", a)?.in_order(b.order)?,
        fill,
        side,
        b,
    )
}

fn mirrored(family: Family, a: Matrix, fill: Fill, side: Side, b: Matrix) -> Result<Tensor> {
    let ((side, fill, [m, n]), c) = (beside(&a, fill, side, &b)?, b.like()?);
    family
        .pick(&a.tensor)?
        .call(args![side, fill, m, n, 1, *a.tensor, a.ld, *b.tensor, b.ld, 0, *c.tensor, c.ld])?;
    c.finish()
}

/// `a b` or `b a`, in half the arithmetic of a full product.
pub fn trmm(a: Triangle, side: Side, b: &Tensor) -> Result<Tensor> {
    let Triangle { tensor, fill, diagonal } = a;
    let (routine, a, b) = (
        family!(STRMM DTRMM CTRMM ZTRMM).pick(tensor)?,
        Matrix::single("a", tensor)?,
        Matrix::single("b", b)?,
    );
    let ((side, fill, [m, n]), c, trans) = (beside(&a, fill, side, &b)?, b.like()?, a.operation(b.order));
    routine.call(args![
        side, fill, trans, diagonal, m, n, 1, *a.tensor, a.ld, *b.tensor, b.ld, *c.tensor, c.ld
    ])?;
    c.finish()
}

/// The `x` of `a x = b` or `x a = b`. Batches broadcast. As in BLAS, a zero on the diagonal gives infinities.
pub fn trsm(a: Triangle, side: Side, b: &Tensor) -> Result<Tensor> {
    let Triangle { tensor, fill, diagonal } = a;
    let batch = common_batch(tensor, b)?;
    let (a, b) = (Matrix::new("a", tensor, &batch)?, Matrix::new("b", b, &batch)?);
    let ((side, fill, [m, n]), x, trans) =
        (beside(&a, fill, side, &b)?, b.copy(b.order)?, a.operation(b.order));
    let count = a.count();
    let all = args![side, fill, trans, diagonal, m, n, 1, *a.tensor, a.ld, *x.tensor, x.ld, count];
    if batch.is_empty() {
        family!(STRSM DTRSM CTRSM ZTRSM).pick(tensor)?.call(&all[..all.len() - 1])?;
    } else {
        family!(STRSM_BATCHED DTRSM_BATCHED CTRSM_BATCHED ZTRSM_BATCHED).pick(tensor)?.call(all)?;
    }
    x.finish()
}

/// One triangle of `a`, column by column.
pub fn pack(a: &Tensor, fill: Fill) -> Result<Tensor> {
    let (routine, a) = (family!(STRTTP DTRTTP CTRTTP ZTRTTP).pick(a)?, Matrix::single("a", a)?);
    a.require("a", [a.rows; 2])?;
    let a = a.in_order(Order::Columns)?;
    let packed = Tensor::empty(a.rows * (a.rows + 1) / 2, a.options())?;
    routine.call(args![fill, a.rows, *a.tensor, a.ld, packed])?;
    Ok(packed)
}

/// The matrix whose triangle [`pack`] gave, with zeros in the other.
pub fn unpack(packed: &Tensor, fill: Fill) -> Result<Tensor> {
    let (routine, vector) =
        (family!(STPTTR DTPTTR CTPTTR ZTPTTR).pick(packed)?, Vector::new("packed", packed)?);
    let (length, n) = (vector.length, (2 * vector.length as u64).isqrt());
    ensure!(n * (n + 1) / 2 == length as u64, Value, "no triangle has {length} elements");
    let (n, packed) = (n as i64, aten!("contiguous", *vector.tensor)?);
    let transposed = Tensor::zeros([n, n], packed.options())?;
    routine.call(args![fill, n, packed, transposed, n.max(1)])?;
    aten!("t", transposed)
}
