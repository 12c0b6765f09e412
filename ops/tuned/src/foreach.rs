//! The `_foreach_` family. On the CPU, libtorch makes one full call for each tensor.

use crate::arithmetic::{ADD, ADDCDIV, ADDCMUL, DIV, LERP, MAXIMUM, MINIMUM, MUL, SUB};
use crate::elementwise::{Call, Mode};
use crate::formula::Formula;
use crate::job::Target;
use opforge::{Result, Scalar, Tensor, error};

/// A number that is the same for each tensor, or one apiece.
#[derive(Clone, Copy)]
pub enum Numbers<'a> {
    None,
    Same(Scalar),
    Each(&'a [Scalar]),
}

/// One elementwise call for each place in the lists.
#[derive(Clone, Copy)]
pub struct Lists<'a> {
    formula: &'static Formula,
    lists: &'a [&'a [Tensor]],
    operand: Numbers<'a>,
    constant: Numbers<'a>,
}

impl Numbers<'_> {
    fn at(self, index: usize) -> Option<Scalar> {
        match self {
            Numbers::None => None,
            Numbers::Same(number) => Some(number),
            Numbers::Each(numbers) => Some(numbers[index]),
        }
    }

    fn fits(self, count: usize) -> bool {
        !matches!(self, Numbers::Each(numbers) if numbers.len() != count)
    }
}

impl<'a> Lists<'a> {
    pub fn of(formula: &'static Formula, lists: &'a [&'a [Tensor]]) -> Lists<'a> {
        Lists { formula, lists, operand: Numbers::None, constant: Numbers::Same(Scalar::Int(1)) }
    }

    fn operand(self, operand: Numbers<'a>) -> Lists<'a> {
        Lists { operand, ..self }
    }

    fn constant(self, constant: Numbers<'a>) -> Lists<'a> {
        Lists { constant, ..self }
    }

    pub fn run(&self) -> Result<Option<Vec<Tensor>>> {
        let mut results = Vec::with_capacity(or_decline!(self.count()));
        for index in 0..self.lists[0].len() {
            results.push(or_decline!(self.call(index, Mode::Listed, Target::New)?));
        }
        Ok(Some(results))
    }

    /// Every call is checked before any is made, since a call that is made cannot be declined.
    pub fn run_in_place(&self) -> Result<Option<()>> {
        // A refusal depends on the elements, which an earlier call may change through a shared tensor.
        let count = or_decline!(
            self.count().filter(|&count| count == 1 || !self.formula.refuses || self.are_apart())
        );
        for index in 0..count {
            or_decline!(self.call(index, Mode::Check, Target::InPlace)?);
        }
        let changed = || error!(Runtime, "another thread changed a tensor's shape or dtype during the call");
        (0..count).try_for_each(|index| {
            self.call(index, Mode::Listed, Target::InPlace)?.map(drop).ok_or_else(changed)
        })?;
        Ok(Some(()))
    }

    fn count(&self) -> Option<usize> {
        let count = self.lists[0].len();
        let is_even = self.lists.iter().all(|list| list.len() == count)
            && self.operand.fits(count)
            && self.constant.fits(count);
        (is_even && count > 0).then_some(count)
    }

    fn are_apart(&self) -> bool {
        let all: Vec<&Tensor> = self.lists.iter().copied().flatten().collect();
        let Ok(open) = opforge::kernel::Open::new(&all, &[]) else { return false };
        let storage_end = |index| open.input(index).data_ptr().map(|(start, bytes)| start.addr() + bytes);
        let mut ends: Vec<_> = (0..all.len()).map(storage_end).collect();
        ends.sort_unstable();
        ends.array_windows().all(|[a, b]| a != b)
    }

    fn call(&self, index: usize, mode: Mode, target: Target) -> Result<Option<Tensor>> {
        let tensors: [&Tensor; 3] =
            std::array::from_fn(|list| &self.lists[list.min(self.lists.len() - 1)][index]);
        let (tensors, number, constant) =
            (&tensors[..self.lists.len()], self.operand.at(index), self.constant.at(index));
        Call { formula: self.formula, tensors, number, constants: constant.as_slice(), mode }.run(target)
    }
}

macro_rules! foreach {
    ($($new:literal $in_place:literal ($first:ident, $($params:tt)*) => $lists:expr;)*) => {$(
        overrides! {
            $new ($first: &[Tensor], $($params)*) -> Vec<Tensor> => $lists.run();
            $in_place (#[in_place] $first: &[Tensor], $($params)*) -> () => $lists.run_in_place();
        }
    )*};
}

use Numbers::{Each, Same};

foreach! {
    "_foreach_add.List" "_foreach_add_.List" (a, b: &[Tensor], alpha: Scalar) => Lists::of(&ADD, &[a, b]).constant(Same(alpha));
    "_foreach_add.Scalar" "_foreach_add_.Scalar" (a, b: Scalar) => Lists::of(&ADD, &[a]).operand(Same(b));
    "_foreach_add.ScalarList" "_foreach_add_.ScalarList" (a, b: &[Scalar]) => Lists::of(&ADD, &[a]).operand(Each(b));
    "_foreach_sub.List" "_foreach_sub_.List" (a, b: &[Tensor], alpha: Scalar) => Lists::of(&SUB, &[a, b]).constant(Same(alpha));
    "_foreach_sub.Scalar" "_foreach_sub_.Scalar" (a, b: Scalar) => Lists::of(&SUB, &[a]).operand(Same(b));
    "_foreach_sub.ScalarList" "_foreach_sub_.ScalarList" (a, b: &[Scalar]) => Lists::of(&SUB, &[a]).operand(Each(b));
    "_foreach_mul.List" "_foreach_mul_.List" (a, b: &[Tensor]) => Lists::of(&MUL, &[a, b]);
    "_foreach_mul.Scalar" "_foreach_mul_.Scalar" (a, b: Scalar) => Lists::of(&MUL, &[a]).operand(Same(b));
    "_foreach_mul.ScalarList" "_foreach_mul_.ScalarList" (a, b: &[Scalar]) => Lists::of(&MUL, &[a]).operand(Each(b));
    "_foreach_div.List" "_foreach_div_.List" (a, b: &[Tensor]) => Lists::of(&DIV, &[a, b]);
    "_foreach_div.Scalar" "_foreach_div_.Scalar" (a, b: Scalar) => Lists::of(&DIV, &[a]).operand(Same(b));
    "_foreach_div.ScalarList" "_foreach_div_.ScalarList" (a, b: &[Scalar]) => Lists::of(&DIV, &[a]).operand(Each(b));
    "_foreach_maximum.List" "_foreach_maximum_.List" (a, b: &[Tensor]) => Lists::of(&MAXIMUM, &[a, b]);
    "_foreach_minimum.List" "_foreach_minimum_.List" (a, b: &[Tensor]) => Lists::of(&MINIMUM, &[a, b]);
    "_foreach_lerp.List" "_foreach_lerp_.List" (a, b: &[Tensor], weights: &[Tensor]) => Lists::of(&LERP, &[a, b, weights]);
    "_foreach_lerp.Scalar" "_foreach_lerp_.Scalar" (a, b: &[Tensor], weight: Scalar) => Lists::of(&LERP, &[a, b]).operand(Same(weight));
    "_foreach_addcmul.Scalar" "_foreach_addcmul_.Scalar" (x, a: &[Tensor], b: &[Tensor], scale: Scalar)
        => Lists::of(&ADDCMUL, &[x, a, b]).constant(Same(scale));
    "_foreach_addcmul.ScalarList" "_foreach_addcmul_.ScalarList" (x, a: &[Tensor], b: &[Tensor], scales: &[Scalar])
        => Lists::of(&ADDCMUL, &[x, a, b]).constant(Each(scales));
    "_foreach_addcdiv.Scalar" "_foreach_addcdiv_.Scalar" (x, a: &[Tensor], b: &[Tensor], scale: Scalar)
        => Lists::of(&ADDCDIV, &[x, a, b]).constant(Same(scale));
    "_foreach_addcdiv.ScalarList" "_foreach_addcdiv_.ScalarList" (x, a: &[Tensor], b: &[Tensor], scales: &[Scalar])
        => Lists::of(&ADDCDIV, &[x, a, b]).constant(Each(scales));
}
