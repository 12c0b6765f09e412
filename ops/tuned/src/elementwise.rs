//! Runs a [`Formula`] over tensors of one shape: into a new tensor, in place, into `out`, or summed.

use crate::formula::{Body, Formula, Loop, Typed};
use crate::job::{self, Destination, GRAIN, Target, dense, same_shape};
use crate::reductions::{pairwise, sum_of};
use opforge::kernel::{Inputs, View, parallel_chunks, parallel_map};
use opforge::{Element, Result, Scalar, Tensor};
use smallvec::SmallVec;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Elements at a time, where an operand goes through a buffer. Three such buffers stay in the first cache.
const BLOCK: usize = 1024;

type Buffer<T> = SmallVec<T, BLOCK>;

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Map,
    Sum,
    Mean,
    /// As `Map` at any size, for a list whose every call has passed `Check`.
    Listed,
    /// Only says whether the call would be taken, by returning the first tensor.
    Check,
}

/// The operands are the tensors, then `number`. The last tensor may be 0-d.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub formula: &'static Formula,
    pub tensors: &'a [&'a Tensor],
    pub number: Option<Scalar>,
    pub constants: &'a [Scalar],
    pub mode: Mode,
}

#[inline(always)]
pub fn map(
    formula: &'static Formula,
    tensors: &[&Tensor],
    constants: &[Scalar],
    target: Target,
) -> Result<Option<Tensor>> {
    Call { formula, tensors, number: None, constants, mode: Mode::Map }.run(target)
}

#[inline(always)]
pub fn map_number(
    formula: &'static Formula,
    tensor: &Tensor,
    number: Scalar,
    constants: &[Scalar],
    target: Target,
) -> Result<Option<Tensor>> {
    Call { formula, tensors: &[tensor], number: Some(number), constants, mode: Mode::Map }.run(target)
}

#[derive(Clone, Copy)]
enum Operand<'a, T> {
    Elements(&'a [T]),
    Repeated(T),
    /// What the destination holds now.
    Own,
}

struct Work<'a, T> {
    operands: [Operand<'a, T>; 3],
    constants: [T; 3],
}

impl Call<'_> {
    #[inline(never)]
    pub fn run(&self, target: Target) -> Result<Option<Tensor>> {
        let is_in_place = matches!(target, Target::InPlace);
        job::open(self.tensors, target, |inputs, destination| {
            let first = destination.view().filter(|_| is_in_place).unwrap_or_else(|| inputs.get(0));
            require!(first.numel() <= self.formula.limit || self.mode != Mode::Map);
            dispatch!(first.dtype(), numbers, T => self.run_typed::<T>(inputs, destination, is_in_place))
        })
    }

    #[inline(never)]
    fn run_typed<T: Typed>(
        &self,
        inputs: Inputs,
        destination: Destination,
        is_in_place: bool,
    ) -> Result<Option<Tensor>> {
        let own = destination.view().filter(|_| is_in_place);
        let mut work = Work { operands: [Operand::Own; 3], constants: [T::default(); 3] };
        or_decline!(self.gather(inputs, own, &mut work));
        let own_shape;
        let shape = match own {
            Some(own) => {
                own_shape = SmallVec::<i64, 6>::from(own.shape());
                &own_shape
            }
            None => inputs.get(0).shape(),
        };
        match (T::body(self.formula), self.mode) {
            (Body::Absent, _) => Ok(None),
            (Body::Number(body), Mode::Check) => {
                let is_writable = |own: View| {
                    !own.is_inference()
                        && (0..self.tensors.len() - 1).all(|index| !inputs.get(index).overlaps(own))
                };
                require!(
                    own.is_none_or(is_writable) && !(self.formula.refuses && work.refuses(body, own, shape))
                );
                Ok(Some(self.tensors[0].clone()))
            }
            (Body::Number(body), Mode::Sum | Mode::Mean) => {
                let length = inputs.get(0).numel();
                let total =
                    work.sum(body, length)? / if self.mode == Mode::Mean { length as f64 } else { 1.0 };
                // Past the type's range, the order of the additions would show.
                let total =
                    or_decline!(opforge::num_traits::cast::<f64, T>(total).filter(|_| total.abs() < 1e30));
                destination.write(&[], |out| Ok((out.fill(total), true).1))
            }
            (Body::Number(body), _) => {
                // In place there is no going back, so a refusal must come first.
                require!(
                    !(is_in_place
                        && self.formula.refuses
                        && self.mode == Mode::Map
                        && work.refuses(body, own, shape))
                );
                destination.write(shape, |out| work.map(out, |out, start| work.map_part(body, out, start)))
            }
            (Body::Truth(body), _) => destination
                .write(shape, |out| work.map(out, |out, start| work.map_blocks(body, out, start, |_, _| ()))),
        }
    }

    #[inline(always)]
    fn gather<'a, T: Typed>(
        &self,
        inputs: Inputs<'a>,
        own: Option<View>,
        work: &mut Work<'a, T>,
    ) -> Option<()> {
        let (skipped, count) = (usize::from(own.is_some()), self.tensors.len());
        let shape =
            own.map_or_else(|| Some(inputs.get(0).shape()), |own| dense::<T>(own).map(|_| own.shape()))?;
        for (index, operand) in work.operands.iter_mut().enumerate().take(count).skip(skipped) {
            let view = inputs.get(index - skipped);
            *operand = match dense::<T>(view)? {
                elements if same_shape(view.shape(), shape) => Operand::Elements(elements),
                &[single] if view.shape().is_empty() && index == count - 1 && self.number.is_none() => {
                    Operand::Repeated(single)
                }
                _ => return None,
            };
        }
        let first = work.operands[0];
        work.operands.iter_mut().skip(count).for_each(|unused| *unused = first);
        if let Some(number) = self.number {
            work.operands[count] = Operand::Repeated(T::from_scalar(number)?);
        }
        let is_unit = |scale: &Scalar| scale.to_f64().is_some_and(|scale| scale.abs() == 1.0);
        if self.formula.scales_second && matches!(work.operands[1], Operand::Repeated(_)) && T::IS_FLOAT {
            self.constants.iter().all(is_unit).then_some(())?;
        }
        work.constants
            .iter_mut()
            .zip(self.constants)
            .try_for_each(|(slot, &given)| T::from_scalar(given).map(|value| *slot = value))
    }
}

impl<T: Typed> Work<'_, T> {
    #[inline(always)]
    fn map<O: Element>(&self, out: &mut [O], part: impl Fn(&mut [O], usize) -> bool + Sync) -> Result<bool> {
        if out.len() <= GRAIN {
            return Ok(!part(out, 0));
        }
        let is_refused = AtomicBool::new(false);
        parallel_chunks(out, GRAIN, |start, out| _ = is_refused.fetch_or(part(out, start), Relaxed))?;
        Ok(!is_refused.into_inner())
    }

    fn map_part(&self, body: Loop<T, T>, out: &mut [T], start: usize) -> bool {
        self.map_blocks(body, out, start, |own, block| own.extend_from_slice_copy(block))
    }

    /// Writes the elements from `start` on. `copy_own` saves a block of the destination before it is overwritten.
    #[inline(always)]
    fn map_blocks<O>(
        &self,
        body: Loop<T, O>,
        out: &mut [O],
        start: usize,
        copy_own: impl Fn(&mut Buffer<T>, &[O]),
    ) -> bool {
        if let [Operand::Elements(a), Operand::Elements(b), Operand::Elements(c)] = self.operands {
            return body(out, [&a[start..], &b[start..], &c[start..]], &self.constants);
        }
        let (mut own, mut repeated, mut is_refused) = (Buffer::new(), Buffer::new(), false);
        for operand in self.operands {
            if let Operand::Repeated(value) = operand {
                repeated.extend_from_slice_copy(&[value; 64]);
                while repeated.len() < out.len().min(BLOCK) {
                    repeated.extend_from_slice_copy(&[value; 64]);
                }
            }
        }
        for (index, block) in out.chunks_mut(BLOCK).enumerate() {
            if matches!(self.operands[0], Operand::Own) {
                own.clear();
                copy_own(&mut own, block);
            }
            let slice = |at: usize| match self.operands[at] {
                Operand::Elements(elements) => &elements[start + index * BLOCK..],
                Operand::Repeated(_) => &repeated[..],
                Operand::Own => &own[..],
            };
            is_refused |= body(block, [slice(0), slice(1), slice(2)], &self.constants);
        }
        is_refused
    }

    /// Evaluates a range into a buffer, a block at a time.
    fn visit(&self, body: Loop<T, T>, range: std::ops::Range<usize>, mut see: impl FnMut(&[T], bool)) {
        let mut buffer: Buffer<T> = std::iter::repeat_n(T::default(), range.len().min(BLOCK)).collect();
        for start in range.clone().step_by(BLOCK) {
            let block = &mut buffer[..BLOCK.min(range.end - start)];
            let is_refused = self.map_part(body, block, start);
            see(block, is_refused);
        }
    }

    /// A dry run, for the formulas that refuse some inputs.
    #[cold]
    fn refuses(&self, body: Loop<T, T>, own: Option<View>, shape: &[i64]) -> bool {
        let own = own.and_then(dense::<T>).map(Operand::Elements);
        let operands = self
            .operands
            .map(|operand| if matches!(operand, Operand::Own) { own.unwrap_or(operand) } else { operand });
        let (work, mut is_refused) = (Work { operands, constants: self.constants }, false);
        work.visit(body, 0..shape.iter().product::<i64>() as usize, |_, refused| is_refused |= refused);
        is_refused
    }

    /// The parts are fixed, so the sum does not depend on the number of threads.
    fn sum(&self, body: Loop<T, T>, length: usize) -> Result<f64> {
        let part = |start: usize| {
            let mut total = 0.0;
            self.visit(body, start..length.min(start + GRAIN), |block, is_refused| {
                total += if is_refused { f64::NAN } else { sum_of(block) }
            });
            total
        };
        if length <= GRAIN {
            Ok(part(0))
        } else {
            Ok(pairwise(&parallel_map((0..length).step_by(GRAIN).collect(), part)?))
        }
    }
}
