//! Torch7's TH tensor API, with TH's own meaning, on today's libtorch. The guide is `docs/th.md`.
//!
//! Each function serves every dtype and device: `th::cadd(&result, &a, 2, &b)`. Its C name also checks both:
//! `THFloatTensor::cadd(&result, &a, 2.0, &b)`. It uses only what any plugin crate can use.

#![allow(non_snake_case, clippy::too_many_arguments, reason = "the names and the parameters are TH's")]
#![allow(clippy::new_ret_no_self, clippy::should_implement_trait, reason = "so are a prefix's methods")]

// The macros name everything through `::opforge`.
extern crate opforge_runtime as opforge;

mod geometry;
mod number;
mod operands;
mod prefix;

mod arithmetic;
mod comparison;
mod element;
mod factory;
mod histogram;
mod indexing;
mod linalg;
mod masked;
mod pointwise;
mod properties;
mod reduction;
mod storage;
mod view;
mod whole;

pub use number::{Real, Wide};
pub use prefix::*;
pub use {arithmetic::*, comparison::*, element::*, factory::*, histogram::*, indexing::*, linalg::*};
pub use {masked::*, pointwise::*, properties::*, reduction::*, storage::*, view::*, whole::*};

/// Names the function in a typed call's error, as the registry does for a call by name.
#[cold]
#[inline(never)]
fn label(error: &mut opforge::Error, op: &str) {
    *error = error.clone().context(op);
}
