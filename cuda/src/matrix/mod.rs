//! cuBLAS on tensors as matrices. Sizes are inferred, and the dtype picks the routine.
//!
//! Row-major, column-major and sliced views are used where they are, wherever BLAS can express them. Results are
//! new tensors, in whichever order spares a copy. [`gemm`], [`solve`] and [`inverse`] have gradients. The rest
//! refuse a tensor that needs one.

/// A family's routines, for [`Family::pick`](view::Family::pick).
macro_rules! family {
    ($($dtype:ident $routine:ident),+) => {
        const { $crate::matrix::view::Family(&[$((opforge::DType::$dtype, &$crate::blas::declared::$routine)),+]) }
    };
    ($single:ident $double:ident $complex:ident $double_complex:ident) => {
        family!(Float32 $single, Float64 $double, Complex64 $complex, Complex128 $double_complex)
    };
}

/// A routine's arguments.
macro_rules! args {
    ($($arg:expr),* $(,)?) => {
        &[$(opforge::ToArg::to_arg(&$arg)),*]
    };
}

mod factor;
mod general;
mod rank;
mod triangular;
mod vector;
mod view;

pub use crate::blas::{Diagonal, Fill, Side};
pub use factor::{Lu, geqrf, inverse, least_squares, lu, qr, solve};
pub use general::{dgmm, geam, gemm, gemm_into};
pub use rank::{her2k, herk, herk_into, herkx, syr2k, syrk, syrk_into, syrkx};
pub use triangular::{Triangle, hemm, pack, symm, trmm, trsm, unpack};
pub use vector::{axpy, dot, dotc, nrm2, scal};
