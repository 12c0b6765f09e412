//! Factorisations and solvers, for batches of small matrices.

use crate::blas::Operation;
use opforge::{ensure, op};

/// The order of the largest matrix that matinv inverts.
pub const MATINV_LIMIT: i64 = 32;

/// Overwrites each `A` with its LU factors. Pivots count from 1, and `None` turns pivoting off.
/// An `info` of `k > 0` says that the matrix's `k`th pivot is zero.
#[op("cublas::[sdcz]getrfBatched", lib = "cublas", unsafe)]
pub fn getrf(n: i32, a: *const *mut T, lda: i32, pivots: Option<*mut i32>, info: *mut i32, batch_count: i32) {
    [a.matrix([n, n], lda).each_of(batch_count), pivots.pivots(n, batch_count), info.dense(batch_count.value)]
}

/// Overwrites each `B` with the `X` of `op(A) X = B`, from getrf's factors. Checking pivots waits for the device.
#[op("cublas::[sdcz]getrsBatched", lib = "cublas", unsafe)]
#[rustfmt::skip]
pub fn getrs(
    trans: Operation, n: i32, nrhs: i32, a: *const *const T, lda: i32, pivots: Option<*const i32>,
    b: *const *mut T, ldb: i32, info: &mut i32, batch_count: i32,
) {
    let [a, b] = [a.matrix([n, n], lda), b.matrix([n, nrhs], ldb)].map(|matrix| matrix.each_of(batch_count));
    [a, pivots.pivots(n, batch_count), b]
}

/// Writes each inverse to `C`, from getrf's factors. Checking pivots waits for the device.
#[op("cublas::[sdcz]getriBatched", lib = "cublas", unsafe)]
#[rustfmt::skip]
pub fn getri(
    n: i32, a: *const *const T, lda: i32, pivots: Option<*const i32>,
    c: *const *mut T, ldc: i32, info: *mut i32, batch_count: i32,
) {
    let [a, c] = [a.matrix([n, n], lda), c.matrix([n, n], ldc)].map(|matrix| matrix.each_of(batch_count));
    [a, pivots.pivots(n, batch_count), c, info.dense(batch_count.value)]
}

/// Inverts each `A`, of at most 32 rows. A positive `info` says that the matrix is singular.
#[op("cublas::[sdcz]matinvBatched", lib = "cublas", unsafe)]
#[rustfmt::skip]
pub fn matinv(
    n: i32, a: *const *const T, lda: i32, a_inv: *const *mut T, lda_inv: i32, info: *mut i32, batch_count: i32,
) {
    ensure!(n.value <= MATINV_LIMIT, Value, "`n` is {}, but matinv takes at most {MATINV_LIMIT}", n.value);
    let [a, a_inv] = [a.matrix([n, n], lda), a_inv.matrix([n, n], lda_inv)].map(|each| each.each_of(batch_count));
    [a, a_inv, info.dense(batch_count.value)]
}

/// Overwrites each `A` with `R` and the Householder vectors of `Q`, whose scales go to `tau`.
#[op("cublas::[sdcz]geqrfBatched", lib = "cublas", unsafe)]
pub fn geqrf(
    m: i32,
    n: i32,
    a: *const *mut T,
    lda: i32,
    tau: *const *mut T,
    info: &mut i32,
    batch_count: i32,
) {
    [a.matrix([m, n], lda), tau.dense(m.value.min(n.value).max(1))].map(|each| each.each_of(batch_count))
}

/// Overwrites the first `n` rows of each `C` with the `X` that brings `A X` nearest to it, and `A` with its factors.
/// A positive `dev_info` says that the matrix lacks full rank.
#[op("cublas::[sdcz]gelsBatched", lib = "cublas", unsafe)]
#[rustfmt::skip]
pub fn gels(
    trans: Operation, m: i32, n: i32, nrhs: i32, a: *const *mut T, lda: i32, c: *const *mut T, ldc: i32,
    info: &mut i32, dev_info: Option<*mut i32>, batch_count: i32,
) {
    ensure!(trans.is(Operation::N), NotImplemented, "`trans` must be N");
    ensure!(m.value >= n.value, NotImplemented, "`m` is {}, but must be at least `n`, {}", m.value, n.value);
    let [a, c] = [a.matrix([m, n], lda), c.matrix([m, nrhs], ldc)].map(|matrix| matrix.each_of(batch_count));
    [a, c, dev_info.dense(batch_count.value)]
}
