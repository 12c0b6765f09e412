//! Rank-k updates, which calculate one triangle of a product, in half the arithmetic.

use super::view::{Family, Matrix, Order};
use crate::blas::{Fill, Operation};
use opforge::{Arg, Result, Scalar, Tensor};

const SYRK: Family = family!(SSYRK DSYRK CSYRK ZSYRK);
const HERK: Family = family!(Complex64 CHERK, Complex128 ZHERK);

/// The tensor to add to, with `alpha` and `beta`.
type Target<'a> = (&'a Tensor, Scalar, Scalar);

/// One triangle of `a aᵀ`, with zeros in the other.
pub fn syrk(a: &Tensor, fill: Fill) -> Result<Tensor> {
    update(SYRK, Operation::T, a, None, fill, None)?.finish()
}

/// One triangle of `a aᴴ`, with zeros in the other.
pub fn herk(a: &Tensor, fill: Fill) -> Result<Tensor> {
    update(HERK, Operation::C, a, None, fill, None)?.finish()
}

/// One triangle of `c = alpha a aᵀ + beta c`. The other is left as it is.
pub fn syrk_into(
    c: &Tensor,
    a: &Tensor,
    fill: Fill,
    alpha: impl Into<Scalar>,
    beta: impl Into<Scalar>,
) -> Result<()> {
    update(SYRK, Operation::T, a, None, fill, Some((c, alpha.into(), beta.into())))?.store_in(c)
}

/// One triangle of `c = alpha a aᴴ + beta c`. The other is left as it is.
pub fn herk_into(c: &Tensor, a: &Tensor, fill: Fill, alpha: f64, beta: f64) -> Result<()> {
    update(HERK, Operation::C, a, None, fill, Some((c, alpha.into(), beta.into())))?.store_in(c)
}

/// One triangle of `a bᵀ + b aᵀ`, with zeros in the other.
pub fn syr2k(a: &Tensor, b: &Tensor, fill: Fill) -> Result<Tensor> {
    update(family!(SSYR2K DSYR2K CSYR2K ZSYR2K), Operation::T, a, Some(b), fill, None)?.finish()
}

/// One triangle of `a bᴴ + b aᴴ`, with zeros in the other.
pub fn her2k(a: &Tensor, b: &Tensor, fill: Fill) -> Result<Tensor> {
    update(family!(Complex64 CHER2K, Complex128 ZHER2K), Operation::C, a, Some(b), fill, None)?.finish()
}

/// One triangle of `a bᵀ`, which must be symmetric, with zeros in the other.
pub fn syrkx(a: &Tensor, b: &Tensor, fill: Fill) -> Result<Tensor> {
    update(family!(SSYRKX DSYRKX CSYRKX ZSYRKX), Operation::T, a, Some(b), fill, None)?.finish()
}

/// One triangle of `a bᴴ`, which must be Hermitian, with zeros in the other.
pub fn herkx(a: &Tensor, b: &Tensor, fill: Fill) -> Result<Tensor> {
    update(family!(Complex64 CHERKX, Complex128 ZHERKX), Operation::C, a, Some(b), fill, None)?.finish()
}

fn update<'a>(
    family: Family,
    flip: Operation,
    a: &Tensor,
    b: Option<&Tensor>,
    fill: Fill,
    target: Option<Target<'a>>,
) -> Result<Matrix<'a>> {
    let (routine, a) = (family.pick(a)?, Matrix::single("a", a)?);
    let (n, k) = (a.rows, a.cols);
    let (c, alpha, beta) = match target {
        Some((c, alpha, beta)) => (Matrix::single("c", c)?, alpha, beta),
        None => (a.fresh(n, n, a.order)?.zeroed()?, 1.into(), 0.into()),
    };
    c.require("c", [n, n])?;
    // In the other order, a Hermitian product would come out conjugated.
    let a = if flip == Operation::C { a.in_order(c.order)? } else { a };
    let b = b.map(|b| Matrix::single("b", b)?.in_order(a.order)).transpose()?;
    b.iter().try_for_each(|b| b.require("b", [n, k]))?;

    let (fill, trans) = (c.order.fill(fill), if a.order == Order::Columns { Operation::N } else { flip });
    let mut all = Vec::from([fill.into(), trans.into(), n, k].map(Arg::Int));
    all.push(alpha.into_arg());
    let factors = c.order.arrange(Some(&a), b.as_ref()).into_iter().flatten();
    all.extend(factors.flat_map(|factor| [Arg::Tensor(&factor.tensor), Arg::Int(factor.ld)]));
    all.extend([beta.into_arg(), Arg::Tensor(&c.tensor), Arg::Int(c.ld)]);
    routine.call(&all)?;
    Ok(c)
}
