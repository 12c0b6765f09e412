//! The matrix level, in every layout, against ATen on the CPU in double precision.

use crate::common::assert_error;
use crate::support::{assert_close, device, random, tensor, wide};
use opforge::ErrorKind::{LinAlg, NotImplemented, Type, Value};
use opforge::autograd::{gradcheck, gradgradcheck};
use opforge::cuda::matrix::{self, Fill, Side, Triangle};
use opforge::prelude::*;

const DTYPES: [DType; 4] = [DType::Float32, DType::Float64, DType::Complex64, DType::Complex128];

/// The same elements: row-major, column-major, as a slice of each, with no unit stride, and lazily changed.
fn layouts(x: &Tensor) -> Vec<Tensor> {
    let transposed = |change: &dyn Fn(&Tensor) -> Tensor| tensor!("mT", change(&tensor!("mT", x)));
    let packed = |x: &Tensor| tensor!("clone", x, MemoryFormat::Contiguous);
    let sliced =
        |x: &Tensor| tensor!("narrow", packed(&tensor!("cat", [x, x], -1)), -1, 0, x.size(-1).unwrap());
    let conjugated = |x: &Tensor| tensor!("conj", packed(&tensor!("conj", x)));
    let spread = tensor!("select", tensor!("stack", [x, x], -1), -1, 1);
    let negated = tensor!("_neg_view", tensor!("neg", x));
    let both = |change: &dyn Fn(&Tensor) -> Tensor| [change(x), transposed(change)];
    [both(&packed), both(&sliced), both(&conjugated), [spread, negated]].concat()
}

/// Runs `check` on each pair of layouts, with the CPU's copies of the two.
fn in_all_layouts(
    a: &Tensor,
    b: &Tensor,
    check: impl Fn([&Tensor; 2], [&Tensor; 2]) -> Result<()>,
) -> Result<()> {
    let (wide_a, wide_b, all_b) = (wide(a)?, wide(b)?, layouts(b));
    layouts(a).iter().try_for_each(|a| all_b.iter().try_for_each(|b| check([a, b], [&wide_a, &wide_b])))
}

fn half(x: &Tensor, fill: Fill) -> Tensor {
    tensor!(if fill == Fill::Lower { "tril" } else { "triu" }, x)
}

fn regular(shape: &[i64], dtype: DType) -> Result<Tensor> {
    let [.., rows, cols] = *shape else { unreachable!() };
    random(shape, dtype)
        + (tensor!("narrow", Tensor::eye(rows, (dtype, device()))?, 1, 0, cols) * (4 * rows))?
}

#[test]
fn products() -> Result<()> {
    let shapes: [[&[i64]; 2]; 7] = [
        [&[3, 4], &[4, 5]],
        [&[1, 4], &[4, 1]],
        [&[3, 0], &[0, 5]],
        [&[0, 4], &[4, 5]],
        [&[2, 3, 4], &[4, 5]],
        [&[2, 1, 3, 4], &[3, 4, 2]],
        [&[0, 3, 4], &[4, 5]],
    ];
    for dtype in DTYPES.into_iter().chain([DType::Float16, DType::BFloat16]) {
        for [a, b] in shapes {
            let (a, b) = (random(a, dtype), random(b, dtype));
            let expected = wide(&a)?.matmul(&wide(&b)?)?;
            in_all_layouts(&a, &b, |[a, b], _| Ok(assert_close(&matrix::gemm(a, b)?, &expected)))?;
            let start = random(&expected.shape(), dtype);
            for (c, a) in layouts(&start).into_iter().zip(layouts(&a).iter().rev()) {
                matrix::gemm_into(&c, a, &b, 2, -1)?;
                assert_close(&c, &((&expected * 2)? - wide(&start)?)?);
            }
        }
    }
    Ok(())
}

#[test]
fn sums_and_scalings() -> Result<()> {
    for dtype in DTYPES {
        in_all_layouts(&random(&[3, 5], dtype), &random(&[3, 5], dtype), |[a, b], [x, y]| {
            assert_close(&matrix::geam(a, b, 2, -1)?, &((x * 2)? - y)?);
            assert_close(&matrix::dgmm(&b.select(1, 0)?, Side::Left, a)?, &(x * y.narrow(1, 0, 1)?)?);
            Ok(assert_close(&matrix::dgmm(&b.select(0, 0)?, Side::Right, a)?, &(x * y.select(0, 0)?)?))
        })?;
    }
    Ok(())
}

#[test]
fn rank_updates() -> Result<()> {
    for (dtype, fill) in DTYPES.into_iter().flat_map(|dtype| [(dtype, Fill::Lower), (dtype, Fill::Upper)]) {
        let (a, start) = (random(&[4, 3], dtype), random(&[4, 4], dtype).real()?.to(dtype)?);
        let flips = ["mT", "mH"].into_iter().take(1 + usize::from(dtype.is_complex()));
        for (flip, is_plain) in flips.zip([true, false]) {
            let times = |x: &Tensor, y: &Tensor| half(&tensor!("mm", x, tensor!(flip, y)), fill);
            in_all_layouts(&a, &random(&[4, 3], dtype), |[a, b], [x, y]| {
                let ours = if is_plain { matrix::syr2k } else { matrix::her2k }(a, b, fill)?;
                Ok(assert_close(&ours, &(times(x, y) + times(y, x))?))
            })?;
            in_all_layouts(&a, &(&a * 2)?, |[a, b], [x, y]| {
                assert_close(&if is_plain { matrix::syrk } else { matrix::herk }(a, fill)?, &times(x, x));
                Ok(assert_close(
                    &if is_plain { matrix::syrkx } else { matrix::herkx }(a, b, fill)?,
                    &times(x, y),
                ))
            })?;
            for (a, c) in
                layouts(&a).into_iter().flat_map(|a| layouts(&start).into_iter().map(move |c| (a.clone(), c)))
            {
                if is_plain {
                    matrix::syrk_into(&c, &a, fill, 2, 1)
                } else {
                    matrix::herk_into(&c, &a, fill, 2.0, 1.0)
                }?;
                assert_close(&c, &((times(&wide(&a)?, &wide(&a)?) * 2)? + wide(&start)?)?);
            }
        }
    }
    Ok(())
}

#[test]
fn triangles() -> Result<()> {
    let choices = [Side::Left, Side::Right].map(|side| [(side, Fill::Lower), (side, Fill::Upper)]).concat();
    for (dtype, (side, fill)) in
        DTYPES.into_iter().flat_map(|dtype| choices.iter().map(move |&each| (dtype, each)))
    {
        let order = if side == Side::Left { 3 } else { 5 };
        let beside = |a: Tensor, b: &Tensor| if side == Side::Left { a.matmul(b) } else { b.matmul(&a) };
        let triangle = |tensor: &'_ Tensor, b: &Tensor, solve: bool| {
            let a = Triangle { fill, ..Triangle::upper(tensor) };
            if solve { matrix::trsm(a, side, b) } else { matrix::trmm(a, side, b) }
        };
        in_all_layouts(&regular(&[order; 2], dtype)?, &random(&[3, 5], dtype), |[a, b], [x, y]| {
            let t = half(x, fill);
            assert_close(&triangle(a, b, false)?, &beside(t.clone(), y)?);
            assert_close(&triangle(a, b, true)?, &beside(t.inverse()?, y)?);
            let mirrored = |flip| (&t + tensor!(flip, &t))? - tensor!("diag", tensor!("diag", &t));
            assert_close(&matrix::symm(a, fill, side, b)?, &beside(mirrored("mT")?, y)?);
            if dtype.is_complex() {
                let whole = mirrored("mH")?;
                assert_close(
                    &matrix::hemm(a, fill, side, b)?,
                    &beside(((&whole + tensor!("mH", &whole))? / 2)?, y)?,
                );
            }
            Ok(assert_close(&matrix::unpack(&matrix::pack(a, fill)?, fill)?, &t))
        })?;
        in_all_layouts(&regular(&[2, order, order], dtype)?, &random(&[3, 5], dtype), |[a, b], [x, y]| {
            Ok(assert_close(&triangle(a, b, true)?, &beside(half(x, fill).inverse()?, y)?))
        })?;
    }
    let a = Tensor::from_slice(&[9f32, 9., 2., 9.], [2, 2])?.to(device())?;
    let unit = matrix::trmm(Triangle::lower(&a).unit(), Side::Left, &Tensor::eye(2, a.options())?)?;
    Ok(assert_eq!(unit.to(Device::Cpu)?.to_vec::<f32>()?, [1., 0., 2., 1.]))
}

#[test]
fn solvers() -> Result<()> {
    for (dtype, batch) in
        DTYPES.into_iter().flat_map(|dtype| [&[][..], &[2, 3], &[0]].map(|batch| (dtype, batch)))
    {
        let shape = |rows, cols| [batch, &[rows, cols]].concat();
        let swapped = tensor!("flip", regular(&shape(4, 4), dtype)?, [-2i64]);
        in_all_layouts(&swapped, &random(&[4, 2], dtype), |[a, b], [x, y]| {
            assert_close(&matrix::solve(a, b)?, &x.inverse()?.matmul(y)?);
            Ok(assert_close(&matrix::inverse(a)?, &x.inverse()?))
        })?;
        let (ours, theirs) =
            (matrix::lu(&swapped)?, call!("linalg_lu_factor", wide(&swapped)?)?.into_tensors()?);
        assert_close(&ours.factors()?, &theirs[0]);
        assert_close(&ours.pivots()?, &theirs[1]);
        assert_close(&ours.inverse()?, &wide(&swapped)?.inverse()?);
        in_all_layouts(&regular(&shape(5, 3), dtype)?, &random(&shape(5, 2), dtype), |[a, b], [x, y]| {
            Ok(assert_close(&matrix::least_squares(a, b)?, &tensor!("linalg_pinv", x).matmul(y)?))
        })?;
        for a in [shape(5, 3), shape(3, 5)].map(|shape| random(&shape, dtype)) {
            let ((q, r), theirs) = (matrix::qr(&a)?, call!("linalg_qr", wide(&a)?)?.into_tensors()?);
            assert_close(&q.matmul(&r)?, &a);
            assert_close(&r.abs()?, &theirs[1].abs()?);
        }
    }
    let (large, many) = (regular(&[33, 33], DType::Float64)?, random(&[2, 33, 1], DType::Float64));
    assert_close(&matrix::inverse(&large)?, &wide(&large)?.inverse()?);
    Ok(assert_close(&matrix::solve(&large, &many)?, &wide(&large)?.inverse()?.matmul(&wide(&many)?)?))
}

#[test]
fn vectors() -> Result<()> {
    for dtype in DTYPES.into_iter().chain([DType::Float16, DType::BFloat16]) {
        let (x, y) = (random(&[5, 2], dtype).select(1, 1)?.conj()?, random(&[5], dtype));
        let (wide_x, wide_y) = (wide(&x)?, wide(&y)?);
        let number = |number: Result<Scalar>| Tensor::full([], number?, dtype);
        assert_close(&number(matrix::dot(&x, &y))?, &wide_x.dot(&wide_y)?);
        assert_close(&number(matrix::dotc(&x, &y))?, &wide_x.vdot(&wide_y)?);
        assert_close(&number(matrix::nrm2(&x))?, &tensor!("linalg_vector_norm", &wide_x));
        let expected = (((&wide_x * 2)? + &wide_y)? * 0.5)?;
        matrix::axpy(&y, 2, &x)?;
        matrix::scal(&y, 0.5)?;
        assert_close(&y, &expected);
    }
    Ok(())
}

#[test]
fn a_singular_matrix_is_named() -> Result<()> {
    let a = regular(&[2, 3, 4, 4], DType::Float32)?;
    a.select(0, 1)?.select(0, 2)?.select(1, 3)?.zero_()?;
    assert_error(matrix::inverse(&a), LinAlg, &["matrix [1, 2] of the batch is singular"]);
    assert_error(matrix::solve(&a, &a), LinAlg, &["matrix [1, 2] of the batch is singular", "element 3"]);
    Ok(assert_error(matrix::least_squares(&a, &a), LinAlg, &["matrix [1, 2] of the batch lacks full rank"]))
}

#[test]
fn bad_shapes_and_dtypes_are_named() -> Result<()> {
    let a = random(&[3, 4], DType::Float32);
    assert_error(matrix::gemm(&a, &a), Value, &["`b` is [3, 4], but must be [4, 4]"]);
    assert_error(matrix::gemm(&a, &a.to(DType::Float64)?), Type, &["`b` is float64"]);
    assert_error(matrix::gemm(&a.select(0, 0)?, &a), Value, &["`a` is [4], but must be a matrix"]);
    assert_error(matrix::gemm_into(&a, &a, &a.t()?, 1, 0), Value, &["`c` is [3, 4], but must be [3, 3]"]);
    assert_error(matrix::herk(&a, Fill::Lower), Type, &["complex64, complex128, not float32"]);
    assert_error(matrix::inverse(&a), Value, &["`a` is [3, 4], but must be [3, 3]"]);
    assert_error(matrix::least_squares(&a, &a), NotImplemented, &["more columns than rows"]);
    Ok(assert_error(matrix::unpack(&a.select(0, 0)?, Fill::Lower), Value, &["no triangle has 4 elements"]))
}

#[test]
fn gradients_are_right_or_refused() -> Result<()> {
    let (a, b) =
        (regular(&[3, 3], DType::Float64)?.to(Device::Cpu)?, Tensor::randn([2, 3, 2], DType::Float64)?);
    let (a, b) = (a.set_requires_grad(true)?, b.set_requires_grad(true)?);
    type Function = fn(&Tensor, &Tensor) -> Result<Tensor>;
    for function in [matrix::gemm as Function, matrix::solve, |a, b| matrix::inverse(a)?.matmul(b)] {
        let on_device = |x: &[Tensor]| function(&x[0].to(device())?, &x[1].to(device())?)?.to(Device::Cpu);
        gradcheck(on_device, &[&a, &b])?;
        gradgradcheck(on_device, &[&a, &b])?;
    }
    let z = regular(&[3, 3], DType::Complex128)?.set_requires_grad(true)?;
    let slope =
        |y: Result<Tensor>| opforge::autograd::grad(&y?.abs()?.sum()?, &[&z]).map(|mut all| all.remove(0));
    let ours = matrix::solve(&z, &matrix::gemm(&z.t()?, &matrix::inverse(&z.conj()?)?)?);
    assert_close(&slope(ours)?, &slope(z.inverse()?.matmul(&z.t()?.matmul(&z.conj()?.inverse()?)?))?);

    assert_error(matrix::syrk(&z, Fill::Lower), NotImplemented, &["`a` needs a gradient"]);
    assert_error(
        matrix::trsm(Triangle::lower(&z.detach()?), Side::Left, &z),
        NotImplemented,
        &["needs a gradient"],
    );
    assert_error(matrix::qr(&z), NotImplemented, &["needs a gradient"]);
    no_grad(|| matrix::syrk(&z, Fill::Lower)).map(drop)
}
