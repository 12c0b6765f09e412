//! Matrix routines whose element types are parameters.

use super::structured::factor;
use crate::blas::DataType::{self, BF16, C32, C64, CI8, F16, F32, F64, I8, I32};
use crate::blas::{Compute, Given, Operation};
use opforge::{Result, ensure, error, op};

/// The types of the inputs and of the output that single precision takes.
const REAL: &[[DataType; 2]] = &[[F16, F16], [BF16, BF16], [I8, F32], [F16, F32], [BF16, F32], [F32, F32]];
const COMPLEX: &[[DataType; 2]] = &[[CI8, C32], [C32, C32]];

fn check_types(allowed: &[[DataType; 2]], types: [Given; 3]) -> Result<()> {
    let [a, b, c] = types.map(Given::data_type);
    ensure!(a == b, Type, "`a_type` is {a:?}, but `b_type` is {b:?}");
    ensure!(
        allowed.contains(&[a, c]),
        Type,
        "`a_type` and `c_type` are {:?}, but must be one of {allowed:?}",
        [a, c]
    );
    Ok(())
}

/// The type of `alpha` and `beta`, which follows the arithmetic and not `C`, and the alignment of the inputs.
fn arithmetic(compute: Given, types: [Given; 3], leading: [Given; 2]) -> Result<(DataType, usize)> {
    let is_complex = types[2].data_type().dtype().is_complex();
    let (allowed, scalar): (&[_], _) = match Compute::from_code(compute.value) {
        Some(Compute::F16 | Compute::F16Pedantic) => (&[[F16, F16]], F16),
        Some(Compute::I32 | Compute::I32Pedantic) => (&[[I8, I32]], I32),
        Some(Compute::F32 | Compute::F32Pedantic) => {
            if is_complex {
                (COMPLEX, C32)
            } else {
                (REAL, F32)
            }
        }
        Some(Compute::F64 | Compute::F64Pedantic) => {
            (&[[F64, F64], [C64, C64]], if is_complex { C64 } else { F64 })
        }
        Some(_) => (&[[F32, F32], [C32, C32]], if is_complex { C32 } else { F32 }),
        None => return Err(error!(Value, "`compute_type` is not a compute type")),
    };
    check_types(allowed, types).map_err(|error| error.context("for this `compute_type`"))?;
    let alignment = if scalar == I32 { 4 } else { 1 };
    ensure!(
        leading.iter().all(|ld| ld.value % alignment == 0),
        Value,
        "`lda` and `ldb` must be multiples of 4"
    );
    Ok((scalar, alignment as usize))
}

/// `C = alpha op(A) op(B) + beta C` in single precision, on narrower real inputs.
#[op("cublas::sgemmEx", lib = "cublas", unsafe)]
#[rustfmt::skip]
pub fn sgemm_ex(
    transa: Operation, transb: Operation, m: i32, n: i32, k: i32, alpha: &T,
    a: *const c_void, a_type: DataType, lda: i32, b: *const c_void, b_type: DataType, ldb: i32,
    beta: &T, c: *mut c_void, c_type: DataType, ldc: i32,
) {
    check_types(REAL, [a_type, b_type, c_type])?;
    let [a, b] = [a.matrix(transa.of(m, k), lda), b.matrix(transb.of(k, n), ldb)];
    [a.typed(a_type), b.typed(b_type), c.matrix([m, n], ldc).typed(c_type)]
}

/// `C = alpha op(A) op(B) + beta C` in single precision, on narrower complex inputs.
#[op("cublas::cgemmEx", lib = "cublas", unsafe)]
#[rustfmt::skip]
pub fn cgemm_ex(
    transa: Operation, transb: Operation, m: i32, n: i32, k: i32, alpha: &T,
    a: *const c_void, a_type: DataType, lda: i32, b: *const c_void, b_type: DataType, ldb: i32,
    beta: &T, c: *mut c_void, c_type: DataType, ldc: i32,
) {
    check_types(COMPLEX, [a_type, b_type, c_type])?;
    let [a, b] = [a.matrix(transa.of(m, k), lda), b.matrix(transb.of(k, n), ldb)];
    [a.typed(a_type), b.typed(b_type), c.matrix([m, n], ldc).typed(c_type)]
}

/// `C = alpha op(A) op(B) + beta C`, with a choice of types, arithmetic and algorithm.
#[op("cublas::gemmEx", lib = "cublas", unsafe)]
#[rustfmt::skip]
pub fn gemm_ex(
    transa: Operation, transb: Operation, m: i32, n: i32, k: i32, alpha: &c_void,
    a: *const c_void, a_type: DataType, lda: i32, b: *const c_void, b_type: DataType, ldb: i32,
    beta: &c_void, c: *mut c_void, c_type: DataType, ldc: i32, compute_type: Compute, algo: Algorithm,
) {
    let (scalar, alignment) = arithmetic(compute_type, [a_type, b_type, c_type], [lda, ldb])?;
    let [a, b] = [a.matrix(transa.of(m, k), lda), b.matrix(transb.of(k, n), ldb)]
        .map(|input| input.typed(a_type).aligned(alignment));
    [a, b, c.matrix([m, n], ldc).typed(c_type), alpha.number(scalar), beta.number(scalar)]
}

/// As [`gemm_ex`], for evenly spaced matrices. It is the one batched product that sums halves in single precision.
#[op("cublas::gemmStridedBatchedEx", lib = "cublas", unsafe)]
#[rustfmt::skip]
pub fn gemm_strided_batched_ex(
    transa: Operation, transb: Operation, m: i32, n: i32, k: i32, alpha: &c_void,
    a: *const c_void, a_type: DataType, lda: i32, stride_a: i64,
    b: *const c_void, b_type: DataType, ldb: i32, stride_b: i64,
    beta: &c_void, c: *mut c_void, c_type: DataType, ldc: i32, stride_c: i64,
    batch_count: i32, compute_type: Compute, algo: Algorithm,
) {
    let (scalar, alignment) = arithmetic(compute_type, [a_type, b_type, c_type], [lda, ldb])?;
    [
        a.matrix(transa.of(m, k), lda).typed(a_type).aligned(alignment).strided(stride_a, batch_count),
        b.matrix(transb.of(k, n), ldb).typed(b_type).aligned(alignment).strided(stride_b, batch_count),
        c.matrix([m, n], ldc).typed(c_type).strided(stride_c, batch_count),
        alpha.number(scalar),
        beta.number(scalar),
    ]
}

/// One triangle of `C = alpha op(A) op(A)ᵀ + beta C`, on a narrower complex input.
#[op("cublas::csyrkEx csyrk3mEx", lib = "cublas", unsafe)]
#[rustfmt::skip]
pub fn syrk_ex(
    uplo: Fill, trans: Operation, n: i32, k: i32, alpha: &T, a: *const c_void, a_type: DataType, lda: i32,
    beta: &T, c: *mut c_void, c_type: DataType, ldc: i32,
) {
    check_types(COMPLEX, [a_type, a_type, c_type])?;
    [a.matrix(factor(trans, Operation::T, n, k)?, lda).typed(a_type), c.matrix([n, n], ldc).typed(c_type)]
}

/// One triangle of `C = alpha op(A) op(A)ᴴ + beta C`, on a narrower complex input, with `alpha` and `beta` real.
#[op("cublas::cherkEx cherk3mEx", lib = "cublas", unsafe)]
#[rustfmt::skip]
pub fn herk_ex(
    uplo: Fill, trans: Operation, n: i32, k: i32, alpha: &R, a: *const c_void, a_type: DataType, lda: i32,
    beta: &R, c: *mut c_void, c_type: DataType, ldc: i32,
) {
    check_types(COMPLEX, [a_type, a_type, c_type])?;
    [a.matrix(factor(trans, Operation::C, n, k)?, lda).typed(a_type), c.matrix([n, n], ldc).typed(c_type)]
}
