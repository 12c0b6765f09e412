//! Losses over rows of class scores: negative log-likelihood, and the two margin losses.

use crate::formula::{SMALL, vector_loop};
use crate::job::{self, Destination, GRAIN, Target, dense};
use crate::losses::{MEAN, NONE, SUM};
use crate::number::Number;
use crate::reductions::{pairwise, sum_by};
use opforge::kernel::{Inputs, View, parallel_chunks};
use opforge::num_traits::{AsPrimitive, Float};
use opforge::{Result, Scalar, Tensor};
use smallvec::SmallVec;

trait Real: Number + Float {
    #[inline(always)]
    fn of(value: f64) -> Self {
        Self::from(value).unwrap_or(Self::nan())
    }

    #[inline(always)]
    fn wide(self) -> f64 {
        AsPrimitive::<f64>::as_(self)
    }
}

impl<T: Number + Float> Real for T {}

/// Scores of shape `[batch, classes, ..]`, with their targets and the classes' weights.
struct Batch<'a, T> {
    scores: &'a [T],
    shape: &'a [i64],
    classes: usize,
    /// The scores of one class in one sample: 1, or an image's pixels.
    plane: usize,
    targets: &'a [i64],
    target_shape: &'a [i64],
    weights: Option<&'a [T]>,
    reduction: i64,
    /// For a backward op: one gradient, or one per loss.
    grads: Option<&'a [T]>,
}

/// The tensors of a call, of which `rank` is that of the scores.
#[derive(Clone, Copy)]
struct Call<'a> {
    scores: &'a Tensor,
    targets: &'a Tensor,
    weights: Option<&'a Tensor>,
    grad: Option<&'a Tensor>,
    /// What the forward op left for the backward: the total weight, or the flags of the targets.
    saved: Option<&'a Tensor>,
    reduction: i64,
    rank: usize,
}

impl<'a> Call<'a> {
    fn new(scores: &'a Tensor, targets: &'a Tensor, weights: Option<&'a Tensor>, reduction: i64) -> Call<'a> {
        Call { scores, targets, weights, grad: None, saved: None, reduction, rank: 2 }
    }

    fn images(self) -> Call<'a> {
        Call { rank: 4, ..self }
    }

    fn backward(self, grad: &'a Tensor, saved: Option<&'a Tensor>) -> Call<'a> {
        Call { grad: Some(grad), saved, ..self }
    }

    #[inline(always)]
    fn open<T: Real, R>(
        &self,
        target: Target,
        body: impl FnOnce(Batch<T>, View, Destination) -> Result<Option<R>>,
    ) -> Result<Option<R>> {
        let [weights, grad, saved] =
            [self.weights, self.grad, self.saved].map(|each| each.unwrap_or(self.scores));
        job::open(&[self.scores, self.targets, weights, grad, saved], target, |inputs, destination| {
            body(or_decline!(self.batch(inputs)), inputs.get(4), destination)
        })
    }

    #[inline(always)]
    fn batch<'b, T: Real>(&self, inputs: Inputs<'b>) -> Option<Batch<'b, T>> {
        let (shape, target_shape) = (inputs.get(0).shape(), inputs.get(1).shape());
        (shape.len() == self.rank && (NONE..=SUM).contains(&self.reduction)).then_some(())?;
        let (scores, targets) = (dense(inputs.get(0))?, dense(inputs.get(1))?);
        let optional = |given: Option<&Tensor>, at: usize, fits: bool| match given {
            Some(_) => dense(inputs.get(at)).filter(|_| fits).map(Some),
            None => Some(None),
        };
        let grad_shape = inputs.get(3).shape();
        let per_loss = || grad_shape.iter().eq(shape[..1].iter().chain(&shape[2..]));
        let grads =
            optional(self.grad, 3, if self.reduction == NONE { per_loss() } else { grad_shape.is_empty() })?;
        let weights = optional(self.weights, 2, *inputs.get(2).shape() == shape[1..2])?;
        let (classes, plane) = (shape[1] as usize, shape[2..].iter().product::<i64>() as usize);
        Some(Batch {
            scores,
            shape,
            classes,
            plane,
            targets,
            target_shape,
            weights,
            reduction: self.reduction,
            grads,
        })
    }
}

impl<T: Real> Batch<'_, T> {
    fn rows(&self) -> usize {
        self.shape[0] as usize
    }

    /// Whether there is one target per loss, and each is a class or the ignored one.
    fn has_class_targets(&self, ignored: Option<i64>) -> bool {
        let is_valid = |&target: &i64| (target as usize) < self.classes || Some(target) == ignored;
        self.target_shape.iter().eq(self.shape[..1].iter().chain(&self.shape[2..]))
            && self.targets.iter().all(is_valid)
    }

    fn weight(&self, class: usize) -> T {
        self.weights.map_or(T::one(), |weights| weights[class])
    }

    fn grad(&self, at: usize) -> T {
        self.grads.map_or(T::one(), |grads| grads[at.min(grads.len() - 1)])
    }

    /// Writes each loss, or their sum over `divisor`.
    #[inline(always)]
    fn reduce(
        &self,
        destination: Destination,
        divisor: f64,
        loss: impl Fn(usize) -> f64 + Sync,
    ) -> Result<Option<Tensor>> {
        let (count, grain) = (self.rows() * self.plane, GRAIN.div_ceil(self.classes));
        if self.reduction == NONE {
            let shape =
                if self.plane == 1 && self.shape.len() == 2 { &self.shape[..1] } else { self.target_shape };
            let fill = |start, out: &mut [T]| (start..).zip(out).for_each(|(at, out)| *out = T::of(loss(at)));
            return destination.write(shape, |out| parallel_chunks(out, grain, fill).map(|()| true));
        }
        let mut parts: SmallVec<f64, 4> = std::iter::repeat_n(0.0, count.div_ceil(grain)).collect();
        parallel_chunks(&mut parts, 1, |first, parts| {
            (first..).zip(parts).for_each(|(part, sum)| {
                *sum = (part * grain..count.min((part + 1) * grain)).map(&loss).sum()
            });
        })?;
        let total = pairwise(&parts) / if self.reduction == MEAN { divisor } else { 1.0 };
        require!(total.abs() < 1e30);
        destination.write(&[], |out| Ok((out.fill(T::of(total)), true).1))
    }

    /// Writes the gradient of each sample's scores, which start as zeros.
    #[inline(always)]
    fn gradients(
        &self,
        destination: Destination,
        sample: impl Fn(usize, &mut [T]) + Sync,
    ) -> Result<Option<Tensor>> {
        let width = self.classes * self.plane;
        let fill = |start: usize, out: &mut [T]| {
            for (row, out) in (start / width..).zip(out.chunks_mut(width)) {
                out.fill(T::zero());
                sample(row, out);
            }
        };
        destination.write(self.shape, |out| {
            parallel_chunks(out, (4 * GRAIN).next_multiple_of(width), fill).map(|()| true)
        })
    }

    fn row(&self, row: usize) -> &[T] {
        &self.scores[row * self.classes..][..self.classes]
    }

    /// The scale of a margin loss's gradient.
    fn margin_scale(&self, row: usize) -> T {
        T::of(1.0 / (self.classes * if self.reduction == MEAN { self.rows() } else { 1 }) as f64)
            * self.grad(row)
    }
}

fn nll<T: Real>(call: Call, ignored: i64, target: Target) -> Result<Option<Tensor>> {
    call.open(target, |batch: Batch<T>, saved, destination| {
        // It reads one score per target, as libtorch does, so only the set-up can be saved.
        require!(batch.scores.len() <= SMALL && batch.has_class_targets(Some(ignored)));
        let class_at =
            |at: usize| Some(batch.targets[at]).filter(|&class| class != ignored).map(|class| class as usize);
        if batch.grads.is_none() {
            let total_weight =
                (0..batch.targets.len()).filter_map(class_at).map(|class| batch.weight(class).wide()).sum();
            return batch.reduce(destination, total_weight, |at| {
                let (row, pixel) =
                    if batch.plane == 1 { (at, 0) } else { (at / batch.plane, at % batch.plane) };
                let score = |class: usize| batch.scores[(row * batch.classes + class) * batch.plane + pixel];
                class_at(at).map_or(0.0, |class| -(score(class) * batch.weight(class)).wide())
            });
        }
        let &[total_weight] = or_decline!(dense::<T>(saved)) else { return Ok(None) };
        let divisor = if batch.reduction == MEAN { total_weight } else { T::one() };
        batch.gradients(destination, |row, out| {
            for (pixel, at) in (row * batch.plane..(row + 1) * batch.plane).enumerate() {
                if let Some(class) = class_at(at) {
                    out[class * batch.plane + pixel] = batch.weight(class) * -(batch.grad(at) / divisor);
                }
            }
        })
    })
}

fn multi_margin<T: Real>(
    call: Call,
    power: Scalar,
    margin: Scalar,
    target: Target,
) -> Result<Option<Tensor>> {
    let is_squared =
        or_decline!([Scalar::Int(1), Scalar::Int(2)].iter().position(|&each| each == power)) == 1;
    let margin = or_decline!(T::from_scalar(margin));
    call.open(target, |batch: Batch<T>, _, destination| {
        require!(
            batch.has_class_targets(None)
                && batch.weights.is_none_or(|all| all.iter().all(|each| each.is_finite()))
        );
        let parts = |row: usize| {
            (
                batch.row(row),
                batch.targets[row] as usize,
                margin - batch.row(row)[batch.targets[row] as usize],
            )
        };
        if batch.grads.is_none() {
            return batch.reduce(destination, batch.rows() as f64, |row| {
                let (scores, class, base) = parts(row);
                let hinge = |score: T| {
                    if base + score > T::zero() {
                        (base + score) * if is_squared { base + score } else { T::one() }
                    } else {
                        T::zero()
                    }
                };
                let sum = sum_by(&scores[..class], hinge) + sum_by(&scores[class + 1..], hinge);
                sum * batch.weight(class).wide() / batch.classes as f64
            });
        }
        require!(batch.grads.is_none_or(|all| all.iter().all(|each| each.is_finite())));
        batch.gradients(destination, |row, out| {
            let (scores, class, base) = parts(row);
            let scale = batch.margin_scale(row) * batch.weight(class);
            let slope = |gap: T| {
                if gap > T::zero() {
                    scale * if is_squared { gap + gap } else { T::one() }
                } else {
                    T::zero()
                }
            };
            vector_loop(out, [scores; 3], |[score, ..]| (slope(base + score), false));
            out[class] = T::zero();
            out[class] = T::of(-sum_by(out, |each| each));
        })
    })
}

/// Each row of targets lists its classes, up to a -1.
fn multilabel<T: Real>(call: Call, target: Target) -> Result<Option<Tensor>> {
    call.open(target, |batch: Batch<T>, flags, destination| {
        require!(
            batch.target_shape == batch.shape
                && batch
                    .targets
                    .iter()
                    .fold(true, |all, &class| all & (-1..batch.classes as i64).contains(&class))
        );
        let labels = |row: usize| {
            batch.targets[row * batch.classes..][..batch.classes]
                .iter()
                .map_while(|&class| usize::try_from(class).ok())
        };
        if batch.grads.is_none() {
            return batch.reduce(destination, batch.rows() as f64, |row| {
                // A label's own score must not count against any label.
                let mut others = SmallVec::<T, 256>::from(batch.row(row));
                labels(row).for_each(|label| others[label] = T::nan());
                let against = |base: T| {
                    sum_by(&others, |score| if base + score > T::zero() { base + score } else { T::zero() })
                };
                labels(row).map(|label| against(T::one() - batch.row(row)[label])).sum::<f64>()
                    / batch.classes as f64
            });
        }
        let flags = or_decline!(dense::<T>(flags).filter(|_| flags.shape() == batch.shape));
        require!(flags.iter().fold(true, |all, &flag| all & ((flag == T::zero()) | (flag == T::one()))));
        require!(batch.grads.is_none_or(|all| all.iter().all(|each| each.is_finite())));
        batch.gradients(destination, |row, out| {
            let (scores, flags) = (batch.row(row), &flags[row * batch.classes..]);
            for label in labels(row) {
                let (base, mut count) = (T::one() - scores[label], 0u32);
                for ((out, &score), &flag) in out.iter_mut().zip(scores).zip(flags) {
                    let is_violated = (flag == T::zero()) & (base + score > T::zero());
                    (*out, count) = (
                        *out + if is_violated { T::one() } else { T::zero() },
                        count + u32::from(is_violated),
                    );
                }
                out[label] = out[label] - T::of(count.into());
            }
            let scale = batch.margin_scale(row);
            out.iter_mut().for_each(|out| *out = *out * scale);
        })
    })
}

forms! {
    ["nll_loss", out "nll_loss.out"] (x [y: &Tensor, w: Option<&Tensor>, reduction: i64, ignored: i64])
        |to| dispatch!(x.dtype(), floats, T => nll::<T>(Call::new(x, y, w, reduction), ignored, to));
    ["nll_loss2d", out "nll_loss2d.out"] (x [y: &Tensor, w: Option<&Tensor>, reduction: i64, ignored: i64])
        |to| dispatch!(x.dtype(), floats, T => nll::<T>(Call::new(x, y, w, reduction).images(), ignored, to));
    ["nll_loss_nd"] (x [y: &Tensor, w: Option<&Tensor>, reduction: i64, ignored: i64])
        |to| dispatch!(x.dtype(), floats, T => nll::<T>(Call::new(x, y, w, reduction), ignored, to));
    ["nll_loss_backward", out "nll_loss_backward.grad_input"]
        (grad [x: &Tensor, y: &Tensor, w: Option<&Tensor>, reduction: i64, ignored: i64, total: &Tensor])
        |to| dispatch!(x.dtype(), floats, T => nll::<T>(Call::new(x, y, w, reduction).backward(grad, Some(total)), ignored, to));
    ["nll_loss2d_backward", out "nll_loss2d_backward.grad_input"]
        (grad [x: &Tensor, y: &Tensor, w: Option<&Tensor>, reduction: i64, ignored: i64, total: &Tensor])
        |to| dispatch!(x.dtype(), floats, T => nll::<T>(Call::new(x, y, w, reduction).images().backward(grad, Some(total)), ignored, to));
    ["multi_margin_loss", out "multi_margin_loss.out"] (x [y: &Tensor, power: Scalar, margin: Scalar, w: Option<&Tensor>, reduction: i64])
        |to| dispatch!(x.dtype(), floats, T => multi_margin::<T>(Call::new(x, y, w, reduction), power, margin, to));
    ["multi_margin_loss_backward", out "multi_margin_loss_backward.grad_input"]
        (grad [x: &Tensor, y: &Tensor, power: Scalar, margin: Scalar, w: Option<&Tensor>, reduction: i64])
        |to| dispatch!(x.dtype(), floats, T => multi_margin::<T>(Call::new(x, y, w, reduction).backward(grad, None), power, margin, to));
    ["multilabel_margin_loss", out "multilabel_margin_loss.out"] (x [y: &Tensor, reduction: i64])
        |to| dispatch!(x.dtype(), floats, T => multilabel::<T>(Call::new(x, y, None, reduction), to));
    ["multilabel_margin_loss_backward", out "multilabel_margin_loss_backward.grad_input"] (grad [x: &Tensor, y: &Tensor, reduction: i64, flags: &Tensor])
        |to| dispatch!(x.dtype(), floats, T => multilabel::<T>(Call::new(x, y, None, reduction).backward(grad, Some(flags)), to));
}
