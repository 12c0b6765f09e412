//! Products, sums and scalings of general matrices.

use crate::blas::Operation;
use crate::blas::context::allows_tf32;
use opforge::op;

/// `C = alpha op(A) op(B) + beta C`. The 3m forms use three real products for four, and round differently.
#[op("cublas::[sdcz]gemm_v2 hgemm [cz]gemm3m", lib = "cublas", unsafe)]
#[rustfmt::skip]
pub fn gemm(
    transa: Operation, transb: Operation, m: i32, n: i32, k: i32,
    alpha: &T, a: *const T, lda: i32, b: *const T, ldb: i32, beta: &T, c: *mut T, ldc: i32,
) {
    [a.matrix(transa.of(m, k), lda), b.matrix(transb.of(k, n), ldb), c.matrix([m, n], ldc)]
}

/// `C = alpha op(A) op(B) + beta C`, for each matrix of a batch.
#[op("cublas::[sdcz]gemmBatched", lib = "cublas", unsafe)]
#[rustfmt::skip]
pub fn gemm_batched(
    transa: Operation, transb: Operation, m: i32, n: i32, k: i32,
    alpha: &T, a: *const *const T, lda: i32, b: *const *const T, ldb: i32,
    beta: &T, c: *const *mut T, ldc: i32, batch_count: i32,
) {
    // cuBLAS cannot see these addresses, and its TF32 kernels assume this of them.
    let alignment = if allows_tf32() && k.value % 4 == 0 { 16 } else { 1 };
    [a.matrix(transa.of(m, k), lda), b.matrix(transb.of(k, n), ldb), c.matrix([m, n], ldc)]
        .map(|matrix| matrix.each_of(batch_count).aligned(alignment))
}

/// `C = alpha op(A) op(B) + beta C`, for evenly spaced matrices. A stride of 0 repeats an input.
#[op("cublas::[sdczh]gemmStridedBatched cgemm3mStridedBatched", lib = "cublas", unsafe)]
#[rustfmt::skip]
pub fn gemm_strided_batched(
    transa: Operation, transb: Operation, m: i32, n: i32, k: i32,
    alpha: &T, a: *const T, lda: i32, stride_a: i64, b: *const T, ldb: i32, stride_b: i64,
    beta: &T, c: *mut T, ldc: i32, stride_c: i64, batch_count: i32,
) {
    [
        a.matrix(transa.of(m, k), lda).strided(stride_a, batch_count),
        b.matrix(transb.of(k, n), ldb).strided(stride_b, batch_count),
        c.matrix([m, n], ldc).strided(stride_c, batch_count),
    ]
}

/// `C = alpha op(A) + beta op(B)`. `C` may be an input that is not transposed.
#[op("cublas::[sdcz]geam", lib = "cublas", unsafe)]
#[rustfmt::skip]
pub fn geam(
    transa: Operation, transb: Operation, m: i32, n: i32,
    alpha: &T, a: *const T, lda: i32, beta: &T, b: *const T, ldb: i32, c: *mut T, ldc: i32,
) {
    let c = c.matrix([m, n], ldc).in_place_of(a, transa.is(Operation::N)).in_place_of(b, transb.is(Operation::N));
    [a.matrix(transa.of(m, n), lda), b.matrix(transb.of(m, n), ldb), c]
}

/// `C = diag(x) A` or `C = A diag(x)`. `C` may be `A`.
#[op("cublas::[sdcz]dgmm", lib = "cublas", unsafe)]
pub fn dgmm(mode: Side, m: i32, n: i32, a: *const T, lda: i32, x: *const T, incx: i32, c: *mut T, ldc: i32) {
    [a.matrix([m, n], lda), x.vector(mode.beside(m, n), incx), c.matrix([m, n], ldc).in_place_of(a, true)]
}
