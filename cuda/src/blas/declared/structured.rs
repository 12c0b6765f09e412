//! Routines for symmetric, Hermitian and triangular matrices.

use crate::blas::{Given, Operand, Operation};
use opforge::{Result, ensure, op};

/// `C = alpha A B + beta C` or `C = alpha B A + beta C`, from one triangle of a symmetric or Hermitian `A`.
#[op("cublas::[sdcz]symm_v2 [cz]hemm_v2", lib = "cublas", unsafe)]
#[rustfmt::skip]
pub fn symm(
    side: Side, uplo: Fill, m: i32, n: i32,
    alpha: &T, a: *const T, lda: i32, b: *const T, ldb: i32, beta: &T, c: *mut T, ldc: i32,
) {
    [a.matrix([side.beside(m, n); 2], lda), b.matrix([m, n], ldb), c.matrix([m, n], ldc)]
}

/// The stored shape of a rank-k update's factor. The manual defines the update for `N` and one other operation.
pub(super) fn factor(trans: Given, other: Operation, n: Given, k: Given) -> Result<[Given; 2]> {
    ensure!(trans.is(Operation::N) || trans.is(other), Value, "`trans` must be N or {other:?}");
    Ok(trans.of(n, k))
}

/// One triangle of `C = alpha op(A) op(A)ᵀ + beta C`.
#[op("cublas::[sdcz]syrk_v2", lib = "cublas", unsafe)]
#[rustfmt::skip]
pub fn syrk(
    uplo: Fill, trans: Operation, n: i32, k: i32, alpha: &T, a: *const T, lda: i32, beta: &T, c: *mut T, ldc: i32,
) {
    [a.matrix(factor(trans, Operation::T, n, k)?, lda), c.matrix([n, n], ldc)]
}

/// One triangle of `C = alpha op(A) op(A)ᴴ + beta C`, with `alpha` and `beta` real.
#[op("cublas::[cz]herk_v2", lib = "cublas", unsafe)]
#[rustfmt::skip]
pub fn herk(
    uplo: Fill, trans: Operation, n: i32, k: i32, alpha: &R, a: *const T, lda: i32, beta: &R, c: *mut T, ldc: i32,
) {
    [a.matrix(factor(trans, Operation::C, n, k)?, lda), c.matrix([n, n], ldc)]
}

/// One triangle of `C = alpha op(A) op(B)ᵀ + beta C`. syr2k also adds the product's transpose.
#[op("cublas::[sdcz]syr2k_v2 [sdcz]syrkx", lib = "cublas", unsafe)]
#[rustfmt::skip]
pub fn syr2k(
    uplo: Fill, trans: Operation, n: i32, k: i32,
    alpha: &T, a: *const T, lda: i32, b: *const T, ldb: i32, beta: &T, c: *mut T, ldc: i32,
) {
    let shape = factor(trans, Operation::T, n, k)?;
    [a.matrix(shape, lda), b.matrix(shape, ldb), c.matrix([n, n], ldc)]
}

/// One triangle of `C = alpha op(A) op(B)ᴴ + beta C`, with `beta` real. her2k also adds the product's adjoint.
#[op("cublas::[cz]her2k_v2 [cz]herkx", lib = "cublas", unsafe)]
#[rustfmt::skip]
pub fn her2k(
    uplo: Fill, trans: Operation, n: i32, k: i32,
    alpha: &T, a: *const T, lda: i32, b: *const T, ldb: i32, beta: &R, c: *mut T, ldc: i32,
) {
    let shape = factor(trans, Operation::C, n, k)?;
    [a.matrix(shape, lda), b.matrix(shape, ldb), c.matrix([n, n], ldc)]
}

/// `C = alpha op(A) B` or `C = alpha B op(A)`, for a triangular `A`. `C` may be `B`.
#[op("cublas::[sdcz]trmm_v2", lib = "cublas", unsafe)]
#[rustfmt::skip]
pub fn trmm(
    side: Side, uplo: Fill, trans: Operation, diag: Diagonal, m: i32, n: i32,
    alpha: &T, a: *const T, lda: i32, b: *const T, ldb: i32, c: *mut T, ldc: i32,
) {
    [a.matrix([side.beside(m, n); 2], lda), b.matrix([m, n], ldb), c.matrix([m, n], ldc).in_place_of(b, true)]
}

/// Overwrites `B` with the `X` of `op(A) X = alpha B` or `X op(A) = alpha B`, for a triangular `A`.
#[op("cublas::[sdcz]trsm_v2", lib = "cublas", unsafe)]
#[rustfmt::skip]
pub fn trsm(
    side: Side, uplo: Fill, trans: Operation, diag: Diagonal, m: i32, n: i32,
    alpha: &T, a: *const T, lda: i32, b: *mut T, ldb: i32,
) {
    [a.matrix([side.beside(m, n); 2], lda), b.matrix([m, n], ldb)]
}

/// Overwrites each `B` of a batch with the `X` of `op(A) X = alpha B` or `X op(A) = alpha B`.
#[op("cublas::[sdcz]trsmBatched", lib = "cublas", unsafe)]
#[rustfmt::skip]
pub fn trsm_batched(
    side: Side, uplo: Fill, trans: Operation, diag: Diagonal, m: i32, n: i32,
    alpha: &T, a: *const *const T, lda: i32, b: *const *mut T, ldb: i32, batch_count: i32,
) {
    [a.matrix([side.beside(m, n); 2], lda), b.matrix([m, n], ldb)].map(|matrix| matrix.each_of(batch_count))
}

fn packed(ap: Given, n: Given) -> Operand {
    ap.dense(n.value * (n.value + 1) / 2)
}

/// Unpacks a triangle that is stored column by column. The other triangle of `A` is left as it is.
#[op("cublas::[sdcz]tpttr", lib = "cublas", unsafe)]
pub fn tpttr(uplo: Fill, n: i32, ap: *const T, a: *mut T, lda: i32) {
    [packed(ap, n), a.matrix([n, n], lda)]
}

/// Packs a triangle, column by column.
#[op("cublas::[sdcz]trttp", lib = "cublas", unsafe)]
pub fn trttp(uplo: Fill, n: i32, a: *const T, lda: i32, ap: *mut T) {
    [a.matrix([n, n], lda), packed(ap, n)]
}
