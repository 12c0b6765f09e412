//! Checks gradients against finite differences.

use crate::autograd::Backward;
use crate::{AsTensor, DType, Generator, Result, Tensor, aten, call, enable_grad, ensure, no_grad};

const STEP: f64 = 1e-6;
const ABSOLUTE_TOLERANCE: f64 = 1e-5;
const RELATIVE_TOLERANCE: f64 = 1e-3;

/// Compares every entry of `function`'s Jacobian, as autograd gives it, with a central difference.
///
/// The inputs that require a gradient are checked, and must be float64. Keep them small: the work is quadratic.
pub fn gradcheck(function: impl Fn(&[Tensor]) -> Result<Tensor>, inputs: &[impl AsTensor]) -> Result<()> {
    let inputs: Vec<Tensor> = inputs.iter().map(|input| input.as_tensor().clone()).collect();
    let checked: Vec<_> = (0..inputs.len()).filter(|&index| inputs[index].requires_grad()).collect();
    ensure!(!checked.is_empty(), Value, "no input requires a gradient");
    for index in checked {
        let input = &inputs[index];
        ensure!(
            input.dtype() == DType::Float64,
            Type,
            "input {index} is {}, and differences need float64",
            input.dtype()
        );
        let (analytic, values) =
            (jacobian(&enable_grad(|| function(&inputs))?, input)?, input.to_vec::<f64>()?);
        for at in 0..values.len() {
            let nudged = |step: f64| {
                let (mut values, mut inputs) = (values.clone(), inputs.clone());
                values[at] += step;
                inputs[index] =
                    Tensor::from_vec(values, input.shape())?.to(input.device())?.set_requires_grad(true)?;
                enable_grad(|| function(&inputs))?.to_vec::<f64>()
            };
            for (output, (above, below)) in nudged(STEP)?.into_iter().zip(nudged(-STEP)?).enumerate() {
                let (found, numeric) = (analytic[output][at], (above - below) / (2.0 * STEP));
                ensure!(
                    (found - numeric).abs() <= ABSOLUTE_TOLERANCE + RELATIVE_TOLERANCE * numeric.abs(),
                    Value,
                    "the gradient of output element {output} by element {at} of input {index} is {found}, \
                     but differences give {numeric}"
                );
            }
        }
    }
    Ok(())
}

/// [`gradcheck`] for the second derivatives: it checks the backward pass as a function.
pub fn gradgradcheck(function: impl Fn(&[Tensor]) -> Result<Tensor>, inputs: &[impl AsTensor]) -> Result<()> {
    let mut inputs: Vec<Tensor> = inputs.iter().map(|input| input.as_tensor().clone()).collect();
    let output = no_grad(|| function(&inputs))?;
    let noise = call!("randn", output.shape(), generator = Generator::new(0)?, dtype = DType::Float64)?;
    inputs.push(noise.into_tensor()?.to(output.device())?.set_requires_grad(true)?);
    let gradients = |all: &[Tensor]| {
        let (inputs, output_grad) = all.split_at(all.len() - 1);
        let wanted: Vec<_> = inputs.iter().filter(|input| input.requires_grad()).collect();
        let found = Backward::new(&[function(inputs)?])
            .output_grads(output_grad)
            .create_graph()
            .optional_grad(&wanted)?;
        let flat = found.into_iter().flatten().map(|gradient| call!("flatten", gradient)?.into_tensor());
        aten::cat_ll(&flat.collect::<Result<Vec<_>>>()?, 0)
    };
    gradcheck(gradients, &inputs)
}

/// One row per element of `output`.
fn jacobian(output: &Tensor, input: &Tensor) -> Result<Vec<Vec<f64>>> {
    let row = |at: usize| {
        let mut selector = vec![0f64; output.numel() as usize];
        selector[at] = 1.0;
        let selector = Tensor::from_vec(selector, output.shape())?.to(output.options())?;
        let pass = Backward::new(&[output]).output_grads(&[selector]).retain_graph();
        let gradient = if output.requires_grad() { pass.optional_grad(&[input])?.remove(0) } else { None };
        gradient.map_or(Ok(vec![0.0; input.numel() as usize]), |gradient| gradient.to_vec())
    };
    (0..output.numel() as usize).map(row).collect()
}
