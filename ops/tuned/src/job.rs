//! Opens a kernel's tensors, and gives it somewhere to write.

use opforge::kernel::{Inputs, Open, Outputs, View};
use opforge::{Element, Result, Tensor};

/// Where a result goes.
#[derive(Clone, Copy)]
pub enum Target<'a> {
    New,
    /// Over the first input.
    InPlace,
    Out(&'a Tensor),
}

/// Elements per thread below which a second thread costs more than it saves.
pub const GRAIN: usize = 1 << 14;

/// The tensor that an in-place or out form writes.
pub struct Destination<'a>(Option<(&'a Tensor, Outputs<'a>)>);

/// Runs `body` on open tensors. In place, the first tensor is the destination and not among the inputs.
#[inline(always)]
pub fn open<R>(
    tensors: &[&Tensor],
    target: Target,
    body: impl FnOnce(Inputs, Destination) -> Result<Option<R>>,
) -> Result<Option<R>> {
    let (outputs, inputs) = match &target {
        Target::New => (&[][..], tensors),
        Target::InPlace => tensors.split_at(1),
        Target::Out(out) => (std::slice::from_ref(out), tensors),
    };
    let mut open = Open::new(inputs, outputs)?;
    let (inputs, written) = open.split();
    body(inputs, Destination(outputs.first().map(|&tensor| (tensor, written))))
}

/// The elements of a tensor that is not empty, and has exactly the strides of a new one.
///
/// The strides of a dimension of size 1 are free, and libtorch's results inherit odd ones.
#[inline(always)]
pub fn dense<T: Element>(view: View<'_>) -> Option<&[T]> {
    let mut expected = 1i64;
    let is_regular = view
        .shape()
        .iter()
        .zip(view.strides())
        .rev()
        .all(|(&size, &stride)| stride == std::mem::replace(&mut expected, stride.wrapping_mul(size)));
    view.elements().filter(|elements| is_regular && !elements.is_empty() && !view.is_number())
}

#[inline(always)]
pub fn same_shape(a: &[i64], b: &[i64]) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a == b)
}

/// Whether `dim` is the last dimension.
pub fn is_last(dim: i64, shape: &[i64]) -> bool {
    !shape.is_empty() && (dim == -1 || dim == shape.len() as i64 - 1)
}

impl Destination<'_> {
    #[inline(always)]
    pub fn view(&self) -> Option<View<'_>> {
        self.0.as_ref().map(|(_, outputs)| outputs.get(0))
    }

    /// Lets `fill` write the result, unless an out tensor would need resizing or casting, or overlaps an input.
    /// `fill` declines by returning false.
    #[inline(always)]
    pub fn write<O: Element>(
        self,
        shape: &[i64],
        fill: impl FnOnce(&mut [O]) -> Result<bool>,
    ) -> Result<Option<Tensor>> {
        let Some((tensor, outputs)) = self.0 else {
            let mut is_done = false;
            let tensor = Tensor::build(shape, |elements| fill(elements).map(|done| is_done = done))?;
            return Ok(is_done.then_some(tensor));
        };
        require!(same_shape(outputs.get(0).shape(), shape) && dense::<O>(outputs.get(0)).is_some());
        // libtorch has its own words for why a tensor cannot be written.
        let elements = or_decline!(outputs.into_span_mut(0).ok().flatten());
        Ok(fill(elements)?.then(|| tensor.clone()))
    }
}
