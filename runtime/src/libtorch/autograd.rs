//! libtorch's autograd engine.

use super::cxx::StdVector;
use super::results::take_tensors;
use super::symbol::{class_name, out, pointer, read, symbol, word};
use super::tensor_impl::{self, Fields};
use super::{modes, node};
use crate::access::{self, Claimed};
use crate::{Result, Tensor};

pub fn requires_grad(fields: Fields) -> bool {
    let method = symbol!(c"_ZNK3c1010TensorImpl13requires_gradEv");
    // SAFETY: it is a method of the `TensorImpl`, and returns a bool.
    unsafe { method.call(&[fields.tensor().handle().address()]) }.is_ok_and(|answer| answer as u8 != 0)
}

/// Whether the tensor carries a forward-mode gradient. libtorch has one level of those.
pub fn has_tangent(fields: Fields) -> bool {
    let (method, tensor) = (symbol!(c"_ZNK3c1010TensorImpl8_fw_gradEmRKN2at10TensorBaseE"), fields.tensor());
    // SAFETY: it is a method of the `TensorImpl`, and returns a `const Tensor&`.
    let tangent =
        unsafe { method.call(&[tensor.handle().address(), 0, word(tensor)]).map(|at| read::<u64>(at, 0)) };
    tangent.is_ok_and(|tangent| tangent != tensor_impl::undefined())
}

/// Whether an op on the tensor would now be recorded, in either mode.
#[inline(always)]
pub fn needs_grad(fields: Fields) -> bool {
    #[inline(never)]
    fn ask(fields: Fields) -> bool {
        requires_grad(fields) && modes::is_grad_enabled().unwrap_or(true) || has_tangent(fields)
    }
    tensor_impl::may_have_autograd(fields.tensor()) && ask(fields)
}

/// The class of the node that made the tensor, such as `AddBackward0`.
pub fn grad_fn_name(claimed: &Claimed) -> Result<Option<String>> {
    let node = node::grad_fn(claimed.tensor())?;
    // SAFETY: the tensor keeps its node alive, and the word before a vtable is the `type_info`.
    Ok((node != 0).then(|| unsafe { class_name(read(read::<u64>(node, 0) - 8, 0)) }))
}

/// Runs `use_slot` on the address of the tensor's `grad`, while no backward pass or other thread can reach it.
fn with_grad_slot<R>(tensor: &Tensor, use_slot: impl FnOnce(u64) -> R) -> Result<R> {
    let _claim = access::claim(true, |claim| claim(access::Claim::Header(tensor)))?;
    // SAFETY: it is a method of the `TensorImpl`, and returns a `Tensor&`.
    unsafe { symbol!(c"_ZN3c1010TensorImpl12mutable_gradEv").call(&[tensor.handle().address()]) }
        .map(use_slot)
}

pub fn grad(tensor: &Tensor) -> Result<Option<Tensor>> {
    // SAFETY: the slot holds a `Tensor`.
    let gradient = with_grad_slot(tensor, |slot| unsafe { tensor_impl::share(slot) })?;
    Ok(gradient.inspect(access::note_gradient))
}

pub fn clear_grad(tensor: &Tensor) -> Result<()> {
    // SAFETY: the slot holds a `Tensor`, whose reference we take in exchange for an undefined one.
    with_grad_slot(tensor, |slot| unsafe {
        tensor_impl::adopt(pointer::<u64>(slot).replace(tensor_impl::undefined()))
    })
    .map(drop)
}

/// The arguments that `backward` and `grad` share.
pub struct Pass<'a> {
    pub outputs: &'a [Tensor],
    pub output_grads: &'a [Tensor],
    pub inputs: &'a [Tensor],
    pub retain_graph: bool,
    pub create_graph: bool,
}

impl Pass<'_> {
    fn words(&self) -> ([[u64; 3]; 3], u64, u64) {
        let lists = [self.outputs, self.output_grads, self.inputs].map(StdVector::view);
        (lists, 1 << 8 | u64::from(self.retain_graph), self.create_graph.into())
    }

    /// Adds to the `grad` of the inputs, or of every leaf if there are none.
    pub fn accumulate(&self) -> Result<()> {
        let ([outputs, grads, inputs], retain, create) = &self.words();
        let backward =
            symbol!(c"_ZN5torch8autograd8backwardERKSt6vectorIN2at6TensorESaIS3_EES7_St8optionalIbEbS7_");
        let _pass = access::backward_pass()?;
        // SAFETY: this follows the prototype, and the vectors are only read.
        unsafe { backward.call(&[word(outputs), word(grads), *retain, *create, word(inputs)]) }.map(drop)
    }

    /// The gradient of each input, if the outputs depend on it.
    pub fn gradients(&self) -> Result<Vec<Option<Tensor>>> {
        let (([outputs, grads, inputs], retain, create), mut results) = (&self.words(), StdVector::empty());
        let grad = symbol!(c"_ZN5torch8autograd4gradERKSt6vectorIN2at6TensorESaIS3_EES7_S7_St8optionalIbEbb");
        let _pass = access::backward_pass()?;
        // SAFETY: this follows the prototype, which returns a vector of tensors.
        unsafe {
            grad.call(&[out(&mut results), word(outputs), word(inputs), word(grads), *retain, *create, 1])?;
            Ok(take_tensors(results))
        }
    }
}
