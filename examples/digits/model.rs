//! A two-layer perceptron and its optimiser.

use opforge::prelude::*;

const LEARNING_RATE: f64 = 3e-3;
const BETAS: (f64, f64) = (0.9, 0.999);
const EPSILON: f64 = 1e-8;

pub struct Model {
    /// Each layer's weight, then its bias.
    parameters: Vec<Tensor>,
    /// Adam's running means of the gradients, and of their squares.
    means: Vec<Tensor>,
    squares: Vec<Tensor>,
    steps: i32,
}

impl Model {
    pub fn new(widths: [i64; 3]) -> Result<Model> {
        let mut parameters = Vec::new();
        for [inputs, outputs] in widths.array_windows().copied() {
            let weight = (Tensor::randn([outputs, inputs], ())? * (2.0 / inputs as f64).sqrt())?;
            parameters.extend([
                weight.set_requires_grad(true)?,
                Tensor::zeros([outputs], ())?.set_requires_grad(true)?,
            ]);
        }
        let zeros = || parameters.iter().map(Tensor::zeros_like).collect::<Result<Vec<_>>>();
        Ok(Model { means: zeros()?, squares: zeros()?, parameters, steps: 0 })
    }

    /// The log-probability of each digit.
    pub fn forward(&self, images: &Tensor) -> Result<Tensor> {
        let layer =
            |x: &Tensor, at: usize| x.linear_with(&self.parameters[at], |o| o.bias(&self.parameters[at + 1]));
        layer(&layer(images, 0)?.relu()?, 2)?.log_softmax(1)
    }

    /// Takes one Adam step on a batch, and returns its loss.
    pub fn train(&mut self, images: &Tensor, digits: &Tensor) -> Result<f32> {
        let loss = self.forward(images)?.nll_loss(digits)?;
        let gradients = opforge::autograd::grad(&loss, &self.parameters)?;
        self.steps += 1;
        let (mean_scale, square_scale) = (1.0 - BETAS.0.powi(self.steps), 1.0 - BETAS.1.powi(self.steps));
        no_grad(|| {
            call!("_foreach_lerp_", self.means, gradients, 1.0 - BETAS.0)?;
            call!("_foreach_mul_", self.squares, BETAS.1)?;
            call!("_foreach_addcmul_", self.squares, gradients, gradients, 1.0 - BETAS.1)?;
            let spreads = call!("_foreach_sqrt", self.squares)?;
            call!("_foreach_add_", spreads, EPSILON * square_scale.sqrt())?;
            let step_size = LEARNING_RATE * square_scale.sqrt() / mean_scale;
            call!("_foreach_addcdiv_", self.parameters, self.means, spreads, -step_size)
        })?;
        loss.item()
    }
}
