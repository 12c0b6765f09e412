//! Factorisations and solvers. They suit batches of small matrices: ATen's `linalg` ops are for large ones.
//!
//! Finding out whether a matrix is singular waits for the device.

use super::general::gemm;
use super::view::{Matrix, Order, common_batch};
use crate::blas::call::Pivots;
use crate::blas::{MATINV_LIMIT, Operation};
use opforge::{DType, Result, Tensor, ensure, error, op};

/// The LU factors of matrices that are not singular.
pub struct Lu {
    factors: Matrix<'static>,
    /// Never lent out, so they stay in range.
    pivots: Tensor,
}

fn batch<'a>(name: &str, tensor: &'a Tensor) -> Result<Matrix<'a>> {
    Matrix::new(name, tensor, &common_batch(tensor, tensor)?)
}

fn square(tensor: &Tensor) -> Result<Matrix<'_>> {
    let a = batch("a", tensor)?;
    a.require("a", [a.rows; 2]).map(|()| a)
}

/// Runs `call` with a status for each matrix, and names the first that is not 0.
fn reporting<T>(a: &Matrix, problem: &str, call: impl FnOnce(&Tensor) -> Result<T>) -> Result<()> {
    let info = Tensor::zeros(a.count(), (DType::Int32, a.tensor.device()))?;
    call(&info)?;
    let info = info.to(opforge::Device::Cpu)?.as_slice::<i32>()?;
    let Some(flat) = info.iter().position(|&status| status != 0) else { return Ok(()) };
    let (mut place, mut rest) = (a.batch.clone(), flat as i64);
    place.iter_mut().rev().for_each(|size| (*size, rest) = (rest % *size, rest / *size));
    let which =
        if place.is_empty() { "the matrix".to_owned() } else { format!("matrix {place:?} of the batch") };
    Err(error!(LinAlg, "{which} {problem}: diagonal element {} of its factor is zero", info[flat] - 1))
}

/// Factors each square matrix, with row pivoting. A singular one is an error that names its place in the batch.
pub fn lu(a: &Tensor) -> Result<Lu> {
    let routine = family!(SGETRF_BATCHED DGETRF_BATCHED CGETRF_BATCHED ZGETRF_BATCHED).pick(a)?;
    let factors = square(a)?.copy(Order::Columns)?;
    let (n, count) = (factors.rows, factors.count());
    let pivots = Tensor::empty([&factors.batch[..], &[n]].concat(), (DType::Int32, a.device()))?;
    reporting(&factors, "is singular", |info| {
        routine.call(args![n, factors.stacked()?, factors.ld, pivots, info, count])
    })?;
    Ok(Lu { factors, pivots })
}

impl Lu {
    /// `U` on and above the diagonal, and `L` below it, as a copy.
    pub fn factors(&self) -> Result<Tensor> {
        self.factors.copy(Order::Columns)?.finish()
    }

    /// The row that each row was swapped with, counting from 1 as in LAPACK, as a copy.
    pub fn pivots(&self) -> Result<Tensor> {
        aten!("clone", self.pivots)
    }

    /// The `x` of `a x = b`. Batches broadcast.
    pub fn solve(&self, b: &Tensor) -> Result<Tensor> {
        let (own, n) = (&self.factors, self.factors.rows);
        let shaped = aten!("view", *own.tensor, [&own.batch[..], &[n, n]].concat())?;
        let batch = common_batch(&shaped, b)?;
        let a = Matrix::new("a", &shaped, &batch)?.in_order(Order::Columns)?;
        let x = Matrix::new("b", b, &batch)?.copy(Order::Columns)?;
        x.require("b", [n, x.cols])?;
        let pivots = aten!("contiguous", aten!("expand", self.pivots, [&batch[..], &[n]].concat())?)?;
        let routine = family!(SGETRS_BATCHED DGETRS_BATCHED CGETRS_BATCHED ZGETRS_BATCHED).pick(&shaped)?;
        routine.call_with(
            args![Operation::N, n, x.cols, a.stacked()?, a.ld, pivots, x.stacked()?, x.ld, x.count()],
            Pivots::FromGetrf,
        )?;
        x.finish()
    }

    /// The inverse of each matrix.
    pub fn inverse(&self) -> Result<Tensor> {
        let (a, c) = (&self.factors, self.factors.like()?);
        // getrf has reported the singular ones already.
        let info = Tensor::empty(a.count(), self.pivots.options())?;
        family!(SGETRI_BATCHED DGETRI_BATCHED CGETRI_BATCHED ZGETRI_BATCHED).pick(&a.tensor)?.call_with(
            args![a.rows, a.stacked()?, a.ld, self.pivots, c.stacked()?, c.ld, info, a.count()],
            Pivots::FromGetrf,
        )?;
        c.finish()
    }
}

/// The `x` of `a x = b`. Batches broadcast. A singular matrix is an error that names its place in the batch.
pub fn solve(a: &Tensor, b: &Tensor) -> Result<Tensor> {
    solve_op_tt(a, b)
}

#[op("cublas::solve", backward = solve_backward)]
fn solve_op(a: &Tensor, b: &Tensor) -> Result<Tensor> {
    lu(a)?.solve(b)
}

fn solve_backward(grad: &Tensor, a: &Tensor, b: &Tensor) -> Result<(Option<Tensor>, Tensor)> {
    let of_b = solve(&aten!("mH", a)?, grad)?;
    let of_a = a.requires_grad().then(|| aten!("neg", gemm(&of_b, &aten!("mH", solve(a, b)?)?)?));
    Ok((of_a.transpose()?, of_b))
}

/// The inverse of each matrix, in one kernel for up to 32 rows. A singular one is an error that names its place.
pub fn inverse(a: &Tensor) -> Result<Tensor> {
    inverse_op_t(a)
}

#[op("cublas::inverse", backward = inverse_backward)]
fn inverse_op(a: &Tensor) -> Result<Tensor> {
    if a.dim() >= 2 && a.size(-1)? > MATINV_LIMIT {
        return lu(a)?.inverse();
    }
    let (routine, a) =
        (family!(SMATINV_BATCHED DMATINV_BATCHED CMATINV_BATCHED ZMATINV_BATCHED).pick(a)?, square(a)?);
    // The inverse of a transpose is the transpose of the inverse, so either order will do.
    let c = a.like()?;
    reporting(&a, "is singular", |info| {
        routine.call(args![a.rows, a.stacked()?, a.ld, c.stacked()?, c.ld, info, a.count()])
    })?;
    c.finish()
}

fn inverse_backward(grad: &Tensor, a: &Tensor) -> Result<Tensor> {
    let adjoint = aten!("mH", inverse(a)?)?;
    aten!("neg", gemm(&gemm(&adjoint, grad)?, &adjoint)?)
}

/// `R` with the Householder vectors of `Q` below it, and their scales, as `torch.geqrf` gives them.
pub fn geqrf(a: &Tensor) -> Result<(Tensor, Tensor)> {
    let routine = family!(SGEQRF_BATCHED DGEQRF_BATCHED CGEQRF_BATCHED ZGEQRF_BATCHED).pick(a)?;
    let a = batch("a", a)?.copy(Order::Columns)?;
    let scales = a.rows.min(a.cols);
    let tau = Tensor::empty([a.count(), scales.max(1)], a.options())?;
    routine.call(args![a.rows, a.cols, a.stacked()?, a.ld, tau, a.count()])?;
    let tau = aten!("reshape", aten!("narrow", tau, 1, 0, scales)?, [&a.batch[..], &[scales]].concat())?;
    Ok((a.finish()?, tau))
}

/// The reduced `Q` and `R` of each matrix. ATen multiplies `Q` out.
pub fn qr(a: &Tensor) -> Result<(Tensor, Tensor)> {
    let (factors, tau) = geqrf(a)?;
    let scales = tau.size(-1)?;
    let q = aten!("linalg_householder_product", aten!("narrow", factors, -1, 0, scales)?, tau)?;
    Ok((q, aten!("triu", aten!("narrow", factors, -2, 0, scales)?)?))
}

/// The `x` that brings `a x` nearest to `b`, where `a` has no more columns than rows. Batches broadcast.
///
/// A matrix that lacks full rank is an error that names its place in the batch.
pub fn least_squares(a: &Tensor, b: &Tensor) -> Result<Tensor> {
    let (routine, batch) =
        (family!(SGELS_BATCHED DGELS_BATCHED CGELS_BATCHED ZGELS_BATCHED).pick(a)?, common_batch(a, b)?);
    let (a, b) = (Matrix::new("a", a, &batch)?, Matrix::new("b", b, &batch)?);
    let (m, n) = (a.rows, a.cols);
    ensure!(m >= n, NotImplemented, "`a` is {:?}, but cannot have more columns than rows", [m, n]);
    b.require("b", [m, b.cols])?;
    let (a, x) = (a.copy(Order::Columns)?, b.copy(Order::Columns)?);
    reporting(&a, "lacks full rank", |info| {
        routine.call(args![
            Operation::N,
            m,
            n,
            x.cols,
            a.stacked()?,
            a.ld,
            x.stacked()?,
            x.ld,
            info,
            a.count()
        ])
    })?;
    aten!("narrow", x.finish()?, -2, 0, n)
}
