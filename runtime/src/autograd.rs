//! Gradients, and the scopes that turn them off.

use crate::access::Claimed;
use crate::libtorch::autograd::{self, Pass};
use crate::libtorch::modes::{self, GradMode, InferenceMode};
use crate::{AsTensor, Result, Tensor, aten, ensure, error, library};

pub use crate::gradcheck::{gradcheck, gradgradcheck};

/// Runs `body` without recording gradients on this thread.
pub fn no_grad<T>(body: impl FnOnce() -> Result<T>) -> Result<T> {
    with_grad_mode(false, body)
}

/// Runs `body` recording gradients, even inside [`no_grad`].
pub fn enable_grad<T>(body: impl FnOnce() -> Result<T>) -> Result<T> {
    with_grad_mode(true, body)
}

fn with_grad_mode<T>(enabled: bool, body: impl FnOnce() -> Result<T>) -> Result<T> {
    library()?;
    let _mode = GradMode::set(enabled)?;
    body()
}

/// Runs `body` with no autograd bookkeeping at all. It is faster than [`no_grad`], but the tensors that it makes
/// can never take part in a gradient.
pub fn inference_mode<T>(body: impl FnOnce() -> Result<T>) -> Result<T> {
    library()?;
    let _mode = InferenceMode::set(true)?;
    body()
}

/// Whether this thread records gradients.
pub fn is_grad_enabled() -> Result<bool> {
    library().and_then(|_| modes::is_grad_enabled())
}

/// Whether this thread is inside [`inference_mode`].
pub fn is_inference_mode() -> Result<bool> {
    library().and_then(|_| modes::is_inference_enabled())
}

/// The gradient of `output`, which has one element, with respect to each input. No `grad` changes.
pub fn grad(output: &Tensor, inputs: &[impl AsTensor]) -> Result<Vec<Tensor>> {
    Backward::new(&[output]).grad(inputs)
}

/// A backward pass with every option.
#[derive(Clone, Debug)]
#[must_use]
pub struct Backward {
    outputs: Vec<Tensor>,
    output_grads: Vec<Tensor>,
    retain_graph: bool,
    create_graph: bool,
}

fn owned(tensors: &[impl AsTensor]) -> Vec<Tensor> {
    tensors.iter().map(|tensor| tensor.as_tensor().clone()).collect()
}

impl Backward {
    /// A pass from these outputs.
    pub fn new(outputs: &[impl AsTensor]) -> Backward {
        Backward {
            outputs: owned(outputs),
            output_grads: Vec::new(),
            retain_graph: false,
            create_graph: false,
        }
    }

    /// The gradient of each output. Without these, every output must have one element.
    pub fn output_grads(self, grads: &[impl AsTensor]) -> Backward {
        Backward { output_grads: owned(grads), ..self }
    }

    /// Keeps the graph for another pass.
    pub fn retain_graph(self) -> Backward {
        Backward { retain_graph: true, ..self }
    }

    /// Records the pass itself, for higher derivatives. This keeps the graph too.
    pub fn create_graph(self) -> Backward {
        Backward { create_graph: true, ..self.retain_graph() }
    }

    /// Adds to the [`grad`](Tensor::grad) of every leaf that needs one.
    pub fn run(mut self) -> Result<()> {
        // A leaf may keep a view of these as its gradient, and a later pass would add to that in place.
        self.output_grads = self.output_grads.iter().map(aten::clone_t).collect::<Result<_>>()?;
        self.pass(&[])?.accumulate()
    }

    /// The gradient with respect to each input. It is an error if the outputs do not depend on one.
    pub fn grad(self, inputs: &[impl AsTensor]) -> Result<Vec<Tensor>> {
        let unused =
            |index| error!(Value, "the outputs do not depend on input {index}: `optional_grad` allows that");
        let gradients = self.optional_grad(inputs)?.into_iter().enumerate();
        gradients.map(|(index, gradient)| gradient.ok_or_else(|| unused(index))).collect()
    }

    /// As [`grad`](Backward::grad), with `None` for the inputs that the outputs do not depend on.
    pub fn optional_grad(self, inputs: &[impl AsTensor]) -> Result<Vec<Option<Tensor>>> {
        ensure!(!inputs.is_empty(), Value, "a gradient needs at least one input");
        self.pass(&owned(inputs))?.gradients()
    }

    fn pass<'a>(&'a self, inputs: &'a [Tensor]) -> Result<Pass<'a>> {
        let Backward { outputs, output_grads, retain_graph, create_graph } = self;
        ensure!(!outputs.is_empty(), Value, "a backward pass needs at least one output");
        Ok(Pass { outputs, output_grads, inputs, retain_graph: *retain_graph, create_graph: *create_graph })
    }
}

impl Tensor {
    /// Whether ops on this tensor are recorded for a backward pass.
    pub fn requires_grad(&self) -> bool {
        autograd::requires_grad((&Claimed::metadata(self)).into())
    }

    /// Sets [`requires_grad`](Tensor::requires_grad) on a leaf, and returns another handle to it.
    pub fn set_requires_grad(&self, requires_grad: bool) -> Result<Tensor> {
        ensure!(
            requires_grad || self.grad_fn_name()?.is_none(),
            Runtime,
            "only a leaf can stop requiring a gradient: `detach` gives one"
        );
        aten::requires_grad__tb(self, requires_grad)
    }

    /// Adds the gradient of this one-element tensor to every leaf that needs one. [`Backward`] has the options.
    pub fn backward(&self) -> Result<()> {
        Backward::new(&[self]).run()
    }

    /// The gradient that backward passes have accumulated, if any has.
    pub fn grad(&self) -> Result<Option<Tensor>> {
        autograd::grad(self)
    }

    /// Forgets the gradient, as PyTorch's optimisers do between steps.
    pub fn zero_grad(&self) -> Result<()> {
        autograd::clear_grad(self)
    }

    /// The name of the node that made this tensor, such as `AddBackward0`. A leaf has none.
    pub fn grad_fn_name(&self) -> Result<Option<String>> {
        autograd::grad_fn_name(&Claimed::metadata(self))
    }
}
