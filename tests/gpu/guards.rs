//! What is refused before cuBLAS sees it.

use crate::common::assert_error;
use crate::support::{assert_close, device, gpu, random};
use opforge::ErrorKind::{NotImplemented, Type, Value};
use opforge::cuda::blas::Operation::{C, N, T};
use opforge::cuda::blas::{self, Algorithm, Compute, DataType, Diagonal, Fill, Side};
use opforge::cuda::{self, matrix};
use opforge::prelude::*;
use opforge::{Arg, Complex};

fn floats(length: i64) -> Tensor {
    random(&[length], DType::Float32)
}

#[test]
fn each_bad_argument_is_named() -> Result<()> {
    let (a, b, c) = (floats(8), floats(12), floats(6));
    let versions = || [&a, &c].map(|tensor| tensor.version().unwrap());
    let [of_a, of_c] = versions();
    let with = |index: usize, bad: opforge::Value| {
        let mut args = Vec::from(["N", "N"].map(opforge::Value::from));
        args.extend([2, 3, 4, 1].map(opforge::Value::from));
        args.extend([(&a).into(), 2.into(), (&b).into(), 4.into(), 0.into(), (&c).into(), 2.into()]);
        args[index] = bad;
        opforge::call("cublas::sgemm", &args)
    };
    assert_error(with(0, "X".into()), Value, &["cublas::sgemm", "`transa`", "N, T, C"]);
    assert_error(with(2, (-1).into()), Value, &["`m` is -1"]);
    assert_error(with(3, (1i64 << 31).into()), Value, &["`n`", "32 bits"]);
    assert_error(with(5, Complex::new(0.0, 1.0).into()), Type, &["`alpha`", "must be real"]);
    assert_error(with(6, floats(7).into()), Value, &["`a` needs 8 elements, but spans 7"]);
    assert_error(with(6, floats(99).narrow(0, 0, 7)?.into()), Value, &["`a` needs 8"]);
    assert_error(with(6, floats(1).expand([8])?.into()), Value, &["`a` needs 8 elements, but spans 1"]);
    assert_error(with(6, a.to(DType::Float64)?.into()), Type, &["`a` is float64, but must be float32"]);
    assert_error(with(6, call!("_neg_view", &a)?), Value, &["`a` is a lazy view"]);
    assert_error(with(6, call!("to_sparse", &a)?), Type, &["`a` must be a strided tensor"]);
    assert_error(with(6, floats(8).set_requires_grad(true)?.into()), NotImplemented, &["needs a gradient"]);
    assert_error(with(7, 1.into()), Value, &["`lda` is 1, but `a` needs at least 2"]);
    assert_error(with(7, i32::MAX.into()), Value, &["`a` needs 6442450943 elements"]);
    assert_error(with(8, b.to(Device::Meta)?.into()), Value, &["`b` is on meta"]);
    assert_error(with(11, b.narrow(0, 6, 6)?.into()), Value, &["`c` is written, and overlaps `b`"]);
    assert_eq!(versions(), [of_a, of_c], "a refused call writes nothing");
    with(0, "n".into())?;
    Ok(assert_eq!(versions(), [of_a, of_c + 1]))
}

#[test]
fn batches_are_checked() -> Result<()> {
    let (a, c) = (floats(4), floats(12));
    let strided = |stride_a, stride_c, ldc| {
        blas::sgemm_strided_batched(N, N, 2, 2, 2, 1, &a, 2, stride_a, &a, 2, 0, 0, &c, ldc, stride_c, 3)
    };
    strided(0, 4, 2)?;
    strided(0, 2, 6)?;
    assert_error(strided(0, 3, 2), Value, &["the matrices of `c` overlap"]);
    assert_error(strided(-1, 4, 2), Value, &["`stride_a` is -1"]);
    assert_error(strided(i64::MAX, 4, 2), Value, &["`a` needs 18446744073709551618 elements"]);

    let listed =
        |c: &[&Tensor], count| blas::sgemm_batched(N, N, 2, 2, 2, 1, [&a; 3], 2, [&a; 3], 2, 0, c, 2, count);
    let [first, second, third, between] = [0, 4, 8, 6].map(|start| c.narrow(0, start, 4).unwrap());
    listed(&[&third, &first, &second], 3)?;
    assert_error(listed(&[&first, &second, &between], 3), Value, &["`c` is written, and overlaps `c`"]);
    assert_error(listed(&[&first, &a, &third], 3), Value, &["`c` is written, and overlaps"]);
    assert_error(listed(&[&first, &second], 3), Value, &["`c` lists 2 tensors, but the batch has 3"]);

    let (stack, info) = (c.view([3, 4])?, Tensor::zeros(3, (DType::Int32, device()))?);
    assert_error(
        blas::sgetrf_batched(2, &stack, 2, None, &info, 2),
        Value,
        &["`a` is [3, 4], but the batch has 2"],
    );
    assert_error(blas::sgetrf_batched(2, &stack, 3, None, &info, 3), Value, &["`a` needs 5 elements"]);
    assert_error(blas::sgetrf_batched(2, &stack, 2, Some(&info), &info, 3), Value, &["`pivots` needs 6"]);
    for bad in [0, 3] {
        let pivots = Tensor::from_slice(&[1, bad], 2)?.to(device())?;
        let solved = blas::sgetrs_batched(N, 2, 1, [&a], 2, Some(&pivots), [&c], 2, 1);
        assert_error(solved, Value, &["`pivots`", "from 1 to 2"]);
    }
    blas::sgetrf_batched(2, Vec::<Tensor>::new(), 2, None, &info, 0)
}

#[test]
fn overlap_is_allowed_only_where_blas_allows_it() -> Result<()> {
    let (x, y) = (floats(8), floats(8));
    let expected = (&x + &y)?;
    blas::sgeam(N, N, 2, 4, 1, &x, 2, 1, &y, 2, &x, 2)?;
    assert_close(&x, &expected);
    assert_error(blas::sgeam(T, N, 2, 2, 1, &x, 2, 1, &y, 2, &x, 2), Value, &["overlaps `a`"]);
    assert_error(blas::sgeam(N, N, 2, 2, 1, &x, 3, 1, &y, 2, &x, 2), Value, &["overlaps `a`"]);
    let trmm = |a, b, c| blas::strmm(Side::Left, Fill::Lower, N, Diagonal::Unit, 2, 2, 1, a, 2, b, 2, c, 2);
    trmm(&x, &y, &y)?;
    assert_error(trmm(&x, &y, &x), Value, &["overlaps `a`"]);

    let whole = random(&[4, 8], DType::Float32);
    let [left, middle, right] = [0, 3, 4].map(|start| whole.narrow(1, start, 4).unwrap());
    matrix::gemm_into(&right, &left, &left, 1, 0)?;
    assert_close(&right, &left.matmul(&left)?);
    Ok(assert_error(matrix::gemm_into(&middle, &left, &left, 1, 0), Value, &["overlaps"]))
}

#[test]
fn particular_rules_are_checked() -> Result<()> {
    use DataType::{F16, F32, I8, I32};
    let (z, x) = (random(&[4], DType::Complex64), floats(4));
    assert_error(blas::csyrk(Fill::Lower, C, 1, 1, 1, &z, 1, 0, &z, 1), Value, &["`trans` must be N or T"]);
    assert_error(blas::cherk(Fill::Lower, T, 1, 1, 1, &z, 1, 0, &z, 1), Value, &["`trans` must be N or C"]);
    assert_error(blas::ctrttp(Fill::Lower, 1, &z.conj()?, 1, &z), Value, &["`a` is a lazy view"]);
    assert_error(blas::smatinv_batched(33, [&x], 33, [&x], 33, &x, 1), Value, &["at most 32"]);
    assert_error(blas::sgels_batched(N, 1, 2, 1, [&x], 1, [&x], 1, None, 1), NotImplemented, &["`m`"]);
    assert_error(blas::nrm2_ex(4, &x, F32, 0, F32, F32), Value, &["`incx`"]);
    assert_error(blas::dot_ex(4, &x, F32, 1, &x, F32, 1, F16, F32), Type, &["`result_type`"]);
    assert_error(blas::axpy_ex(4, 1, F32, &x, F32, 1, &x, F32, 0, F32), Value, &["`incy` cannot be 0"]);
    assert_eq!(blas::nrm2_ex(0, &x, F32, 1, F32, F32)?, Scalar::Float(0.0));

    let (bytes, sums) =
        (Tensor::ones(9, (DType::Int8, device()))?, Tensor::zeros(1, (DType::Int32, device()))?);
    let integer = |a: &Tensor, lda, compute| {
        blas::gemm_ex(
            T,
            N,
            1,
            1,
            4,
            1,
            a,
            I8,
            lda,
            &bytes,
            I8,
            4,
            0,
            &sums,
            I32,
            1,
            compute,
            Algorithm::Default,
        )
    };
    assert_error(
        integer(&bytes.narrow(0, 1, 8)?, 4, Compute::I32),
        Value,
        &["`a` must be aligned to 4 bytes"],
    );
    assert_error(integer(&bytes, 5, Compute::I32), Value, &["multiples of 4"]);
    assert_error(integer(&bytes, 4, Compute::F32), Type, &["`compute_type`", "[I8, I32]"]);
    Ok(assert_error(blas::routines()[0].call(&[Arg::Int(1)]), opforge::ErrorKind::Arguments, &["is missing"]))
}

#[test]
#[allow(unsafe_code, reason = "it asks the stand-in")]
fn tf32_is_off_unless_asked_for() -> Result<()> {
    // TF32 keeps 10 bits of this number's 12.
    let a = Tensor::full([256, 256], 1.0 + 1.0 / 4096.0, (DType::Float32, device()))?;
    if device() != Device::Cpu {
        let identity = Tensor::eye(256, a.options())?;
        let is_exact = || matrix::gemm(&a, &identity)?.equal(&a);
        let has_tf32 = cuda::properties(device())?.capability.0 >= 8;
        return Ok(assert_eq!(
            [is_exact()?, cuda::with_tf32(is_exact)?, is_exact()?],
            [true, !has_tf32, true]
        ));
    }
    let library = opforge::native::SharedLibrary::resident(cuda::cublas()?.path()).unwrap();
    let address = library.address(c"opforge_stand_in_last_math_mode").unwrap();
    // SAFETY: this is its prototype.
    let last_mode = unsafe { std::mem::transmute::<usize, extern "C" fn() -> i32>(address) };
    let mode = || matrix::nrm2(&floats(1)).map(|_| last_mode());
    Ok(assert_eq!([mode()?, cuda::with_tf32(mode)?, mode()?], [16, 19, 16]))
}

#[test]
fn threads_share_the_handle() {
    let a = random(&[4, 4], DType::Float64);
    let expected = a.matmul(&a).unwrap();
    let work = || (0..50).for_each(|_| assert_close(&matrix::gemm(&a, &a).unwrap(), &expected));
    std::thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(work))));
}

#[test]
fn host_memory_is_refused() -> Result<()> {
    let Some(_) = gpu() else { return Ok(()) };
    let (host, device) = (Tensor::ones([2, 2], ())?, random(&[2, 2], DType::Float32));
    assert_error(matrix::gemm(&host, &host), Value, &["is on cpu"]);
    Ok(assert_error(matrix::gemm(&host, &device), Value, &["is on cpu"]))
}
