//! Vector routines whose element types are parameters. The type of `x` decides all the others.

use crate::blas::{DataType, Given};
use opforge::{Result, ensure, op};

fn floating(x_type: Given) -> Result<DataType> {
    let given = x_type.data_type();
    ensure!(!matches!(given.real(), DataType::I8 | DataType::I32), Type, "`x_type` cannot be {given:?}");
    Ok(given)
}

fn require<const N: usize>(types: [(&str, Given, DataType); N]) -> Result<()> {
    types.into_iter().try_for_each(|(name, given, wanted)| {
        ensure!(
            given.is(wanted),
            Type,
            "`{name}` is {:?}, but this `x_type` needs {wanted:?}",
            given.data_type()
        );
        Ok(())
    })
}

/// BLAS would silently do nothing.
fn forwards(incx: Given) -> Result<Given> {
    ensure!(incx.value > 0, Value, "`incx` is {}, but must be positive", incx.value);
    Ok(incx)
}

/// The Euclidean norm of `x`. It waits for the device.
#[op("cublas::nrm2Ex", lib = "cublas", unsafe)]
#[rustfmt::skip]
pub fn nrm2_ex(
    n: i32, x: *const c_void, x_type: DataType, incx: i32,
    result: &mut c_void, result_type: DataType, execution_type: DataType,
) {
    let real = floating(x_type)?.real();
    require([("result_type", result_type, real), ("execution_type", execution_type, real.widened())])?;
    [x.vector(n, forwards(incx)?).typed(x_type), result.number(real)]
}

/// The sum of `x[i] y[i]`. dotc conjugates `x`. It waits for the device.
#[op("cublas::dotEx dotcEx", lib = "cublas", unsafe)]
#[rustfmt::skip]
pub fn dot_ex(
    n: i32, x: *const c_void, x_type: DataType, incx: i32, y: *const c_void, y_type: DataType, incy: i32,
    result: &mut c_void, result_type: DataType, execution_type: DataType,
) {
    let own = floating(x_type)?;
    let execution = ("execution_type", execution_type, own.widened());
    require([("y_type", y_type, own), ("result_type", result_type, own), execution])?;
    [x.vector(n, incx).typed(x_type), y.vector(n, incy).typed(y_type), result.number(own)]
}

/// `y = alpha x + y`.
#[op("cublas::axpyEx", lib = "cublas", unsafe)]
#[rustfmt::skip]
pub fn axpy_ex(
    n: i32, alpha: &c_void, alpha_type: DataType, x: *const c_void, x_type: DataType, incx: i32,
    y: *mut c_void, y_type: DataType, incy: i32, execution_type: DataType,
) {
    let (own, wide) = (floating(x_type)?, x_type.data_type().widened());
    require([("alpha_type", alpha_type, wide), ("y_type", y_type, own), ("execution_type", execution_type, wide)])?;
    [alpha.number(wide), x.vector(n, incx).typed(x_type), y.vector(n, incy).typed(y_type)]
}

/// `x = alpha x`.
#[op("cublas::scalEx", lib = "cublas", unsafe)]
#[rustfmt::skip]
pub fn scal_ex(
    n: i32, alpha: &c_void, alpha_type: DataType, x: *mut c_void, x_type: DataType, incx: i32,
    execution_type: DataType,
) {
    let wide = floating(x_type)?.widened();
    require([("alpha_type", alpha_type, wide), ("execution_type", execution_type, wide)])?;
    [alpha.number(wide), x.vector(n, forwards(incx)?).typed(x_type)]
}
