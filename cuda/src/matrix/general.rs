//! Products, sums and scalings of general matrices.

use super::vector::Vector;
use super::view::{Matrix, Order, common_batch};
use crate::blas::call::is_conjugated;
use crate::blas::{self, Algorithm, Compute, DataType, Operation, Side};
use opforge::{DType, Result, Scalar, Tensor, ensure, op};

/// The product `a b`, of any floating-point or complex dtype. Leading dimensions are a batch, and broadcast.
///
/// Halves are summed in single precision.
pub fn gemm(a: &Tensor, b: &Tensor) -> Result<Tensor> {
    gemm_op_tt(a, b)
}

#[op("cublas::gemm", backward = backward)]
fn gemm_op(a: &Tensor, b: &Tensor) -> Result<Tensor> {
    product(None, a, b, 1.into(), 0.into())?.finish()
}

/// Autograd sums over a broadcast batch.
fn backward(grad: &Tensor, a: &Tensor, b: &Tensor) -> Result<(Option<Tensor>, Option<Tensor>)> {
    let of_a = a.requires_grad().then(|| gemm(grad, &aten!("mH", b)?));
    let of_b = b.requires_grad().then(|| gemm(&aten!("mH", a)?, grad));
    Ok((of_a.transpose()?, of_b.transpose()?))
}

/// `c = alpha a b + beta c`. If `beta` is 0, `c` is not read.
pub fn gemm_into(
    c: &Tensor,
    a: &Tensor,
    b: &Tensor,
    alpha: impl Into<Scalar>,
    beta: impl Into<Scalar>,
) -> Result<()> {
    product(Some(c), a, b, alpha.into(), beta.into())?.store_in(c)
}

fn product<'a>(
    into: Option<&'a Tensor>,
    a: &Tensor,
    b: &Tensor,
    alpha: Scalar,
    beta: Scalar,
) -> Result<Matrix<'a>> {
    let (batch, dtype) = (common_batch(a, b)?, a.dtype());
    ensure!(b.dtype() == dtype, Type, "`a` is {dtype}, but `b` is {}", b.dtype());
    ensure!(dtype.is_floating_point() || dtype.is_complex(), Type, "a product cannot be of {dtype}");
    if let Some(c) = into.filter(|c| c.dim() != 2 || !batch.is_empty()) {
        let shape = c.shape();
        let has_batch = shape.len() == batch.len() + 2 && shape.starts_with(&batch);
        ensure!(has_batch, Value, "`c` is {shape:?}, but the batch is {batch:?}");
    }
    let into = into.map(|c| Matrix::new("c", c, &batch)).transpose()?;
    let order = into.as_ref().map_or(Order::Rows, |c| c.order);
    let (a, b) = (factor("a", a, &batch, order)?, factor("b", b, &batch, order)?);
    let (rows, k, cols) = (a.0.rows, a.0.cols, b.0.cols);
    b.0.require("b", [k, cols])?;
    let c = into.map_or_else(|| a.0.fresh(rows, cols, order), Ok)?;
    c.require("c", [rows, cols])?;

    let ([m, n], [(a, transa), (b, transb)]) = (order.arrange(rows, cols), order.arrange(&a, &b));
    let (x, y, z, own) = (&*a.tensor, &*b.tensor, &*c.tensor, DataType::of(dtype)?);
    let is_half = matches!(dtype, DType::Float16 | DType::BFloat16);
    let (compute, algorithm, count) = (Compute::F32, Algorithm::Default, c.count());
    #[rustfmt::skip]
    match (is_half, batch.is_empty()) {
        (false, true) => family!(SGEMM DGEMM CGEMM ZGEMM).pick(x)?
            .call(args![transa, transb, m, n, k, alpha, x, a.ld, y, b.ld, beta, z, c.ld]),
        (false, false) => family!(SGEMM_STRIDED_BATCHED DGEMM_STRIDED_BATCHED CGEMM_STRIDED_BATCHED ZGEMM_STRIDED_BATCHED)
            .pick(x)?
            .call(args![transa, transb, m, n, k, alpha, x, a.ld, a.stride, y, b.ld, b.stride, beta, z, c.ld, c.stride, count]),
        (true, true) => blas::gemm_ex(
            *transa, *transb, m, n, k, alpha, x, own, a.ld, y, own, b.ld, beta, z, own, c.ld, compute, algorithm,
        ).map(|()| beta),
        (true, false) => blas::gemm_strided_batched_ex(
            *transa, *transb, m, n, k, alpha, x, own, a.ld, a.stride, y, own, b.ld, b.stride,
            beta, z, own, c.ld, c.stride, count, compute, algorithm,
        ).map(|()| beta),
    }?;
    Ok(c)
}

/// BLAS can apply a lazy conjugate only together with a transpose.
fn factor<'a>(
    name: &str,
    tensor: &'a Tensor,
    batch: &[i64],
    order: Order,
) -> Result<(Matrix<'a>, Operation)> {
    if is_conjugated(tensor)? {
        let stored = aten!("conj", tensor)?;
        let matrix = Matrix::new(name, &stored, batch)?;
        if matrix.order != order {
            let Matrix { tensor, batch, rows, cols, order, ld, stride } = matrix;
            let tensor = std::borrow::Cow::Owned(tensor.into_owned());
            return Ok((Matrix { tensor, batch, rows, cols, order, ld, stride }, Operation::C));
        }
    }
    let matrix = Matrix::new(name, tensor, batch)?;
    let operation = matrix.operation(order);
    Ok((matrix, operation))
}

/// `alpha a + beta b`, in the order of `a`.
pub fn geam(a: &Tensor, b: &Tensor, alpha: impl Into<Scalar>, beta: impl Into<Scalar>) -> Result<Tensor> {
    let (a, b) = (Matrix::single("a", a)?, Matrix::single("b", b)?);
    b.require("b", [a.rows, a.cols])?;
    let (c, [m, n], transb) = (a.like()?, a.order.arrange(a.rows, a.cols), b.operation(a.order));
    let (alpha, beta, routine) =
        (alpha.into(), beta.into(), family!(SGEAM DGEAM CGEAM ZGEAM).pick(&a.tensor)?);
    routine.call(args![
        Operation::N,
        transb,
        m,
        n,
        alpha,
        *a.tensor,
        a.ld,
        beta,
        *b.tensor,
        b.ld,
        *c.tensor,
        c.ld
    ])?;
    c.finish()
}

/// `diag(x) a` or `a diag(x)`.
pub fn dgmm(x: &Tensor, side: Side, a: &Tensor) -> Result<Tensor> {
    let (a, x) = (Matrix::single("a", a)?, Vector::new("x", x)?);
    x.require("x", if side == Side::Left { a.rows } else { a.cols })?;
    let (c, [m, n]) = (a.like()?, a.order.arrange(a.rows, a.cols));
    let routine = family!(SDGMM DDGMM CDGMM ZDGMM).pick(&a.tensor)?;
    routine.call(args![a.order.side(side), m, n, *a.tensor, a.ld, *x.tensor, x.inc, *c.tensor, c.ld])?;
    c.finish()
}
