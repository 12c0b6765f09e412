//! Activations and their backward ops.
//!
//! libtorch's vector and scalar code for a backward take different branches on a NaN, so those refuse one.

use crate::arithmetic::{CLAMP, MUL, is_ordered};
use crate::elementwise::map;
use crate::formula::{ANY, Body, CACHED, Formula, SMALL, Typed, formulas};
use crate::job::{self, Target, dense, same_shape};
use crate::math::Math;
use opforge::{Result, Scalar, Tensor};
use smallvec::SmallVec;

formulas! {
    ELU, ANY, Number: |[x], [alpha, scale, input_scale]|
        if x < 0.0 { (x * input_scale).fast_exp_m1() * (alpha * scale) } else { x * scale };
    ELU_BACKWARD, ANY, Number: |[grad, x], [alpha, scale, input_scale]|
        if x <= 0.0 { grad * input_scale * (alpha * scale) * (x * input_scale).fast_exp() } else { grad * scale },
        unless: x.is_nan();
    ELU_BACKWARD_FROM_RESULT, CACHED, Number: |[grad, y], [alpha, scale, input_scale]|
        if y <= 0.0 { grad * input_scale * (y + alpha * scale) } else { grad * scale }, unless: y.is_nan();
    HARDSIGMOID, SMALL, Number: |[x], []| (x + 3.0).bounded(0.0, 6.0) / 6.0;
    HARDSIGMOID_BACKWARD, SMALL, Number: |[grad, x], []| if x.abs() < 3.0 { grad * (1.0 / 6.0) } else { 0.0 }, unless: x.is_nan();
    HARDSWISH, SMALL, Number: |[x], []| x * (x + 3.0).bounded(0.0, 6.0) / 6.0;
    // Releases disagree about the two corners.
    HARDSWISH_BACKWARD, SMALL, Number: |[grad, x], []| if x < -3.0 { 0.0 } else if x < 3.0 { grad * (x / 3.0 + 0.5) } else { grad },
        unless: x.is_nan() | (x.abs() == 3.0);
    HARDTANH_BACKWARD, SMALL, Number: |[grad, x], [low, high]| if (x > low) & (x < high) { grad } else { 0.0 }, unless: x.is_nan();
    LEAKY_RELU, SMALL, Number: |[x], [slope]| if x > 0.0 { x } else { x * slope };
    LEAKY_RELU_BACKWARD, SMALL, Number: |[grad, x], [slope]| if x > 0.0 { grad } else { grad * slope };
    THRESHOLD_BACKWARD, SMALL, Number: |[grad, x], [threshold]| if x <= threshold { 0.0 } else { grad };
    LOG_SIGMOID, ANY, Number: |[x], []| x.bounded(T::NEG_INFINITY, 0.0) - (-x.abs()).fast_exp().fast_ln_1p();
    LOG_SIGMOID_BUFFER, ANY, Number: |[x], []| (-x.abs()).fast_exp();
    LOG_SIGMOID_BACKWARD, CACHED, Number: |[grad, x, buffer], []|
        grad * if x < 0.0 { 1.0 - buffer / (1.0 + buffer) } else { buffer / (1.0 + buffer) };
    SOFTPLUS, ANY, Number: |[x], [beta, threshold]| if x * beta > threshold { x } else { (x * beta).fast_exp().fast_ln_1p() / beta };
    SOFTPLUS_BACKWARD, CACHED, Number: |[grad, x], [beta, threshold]| {
        let z = (x * beta).fast_exp();
        if x * beta > threshold { grad } else { grad * z / (z + 1.0) }
    };
    GATE, CACHED, Number: |[value, gate], []| value * (1.0 / (1.0 + (-gate).fast_exp()));
    GATE_BACKWARD, CACHED, Number: |[grad, gate, value], []| {
        let open = 1.0 / (1.0 + (-gate).fast_exp());
        (1.0 - open) * open * value * grad
    };
}

fn is_positive(number: Scalar) -> bool {
    number.to_f64().is_some_and(|value| value > 0.0)
}

fn middle(low: Scalar, high: Scalar) -> Option<Scalar> {
    is_ordered(low, high).then(|| Some(((low.to_f64()? + high.to_f64()?) / 2.0).into()))?
}

forms! {
    ["elu", in_place "elu_", out "elu.out"] (x [alpha: Scalar, scale: Scalar, input_scale: Scalar]) |to| {
        // Releases differ on which branch takes a zero, which shows only with such a constant.
        require!([alpha, scale, input_scale].iter().all(|each| each.to_f64().is_some_and(f64::is_finite)));
        map(&ELU, &[x], &[alpha, scale, input_scale], to)
    };
    ["elu_backward", out "elu_backward.grad_input"] (grad [alpha: Scalar, scale: Scalar, input_scale: Scalar, is_result: bool, x: &Tensor]) |to| {
        require!(!is_result || is_positive(alpha));
        map(if is_result { &ELU_BACKWARD_FROM_RESULT } else { &ELU_BACKWARD }, &[grad, x], &[alpha, scale, input_scale], to)
    };
    ["hardsigmoid", in_place "hardsigmoid_", out "hardsigmoid.out"] (x []) |to| map(&HARDSIGMOID, &[x], &[], to);
    ["hardsigmoid_backward", out "hardsigmoid_backward.grad_input"] (grad [x: &Tensor]) |to| map(&HARDSIGMOID_BACKWARD, &[grad, x], &[], to);
    ["hardswish", in_place "hardswish_", out "hardswish.out"] (x []) |to| map(&HARDSWISH, &[x], &[], to);
    ["hardswish_backward"] (grad [x: &Tensor]) |to| map(&HARDSWISH_BACKWARD, &[grad, x], &[], to);
    ["hardtanh", in_place "hardtanh_", out "hardtanh.out"] (x [low: Scalar, high: Scalar])
        |to| if is_ordered(low, high) { map(&CLAMP, &[x], &[low, high], to) } else { Ok(None) };
    ["hardtanh_backward", out "hardtanh_backward.grad_input"] (grad [x: &Tensor, low: Scalar, high: Scalar])
        |to| if is_ordered(low, high) { map(&HARDTANH_BACKWARD, &[grad, x], &[low, high], to) } else { Ok(None) };
    ["leaky_relu", in_place "leaky_relu_", out "leaky_relu.out"] (x [slope: Scalar]) |to| map(&LEAKY_RELU, &[x], &[slope], to);
    ["leaky_relu_backward", out "leaky_relu_backward.grad_input"] (grad [x: &Tensor, slope: Scalar, is_result: bool])
        |to| if !is_result || is_positive(slope) { map(&LEAKY_RELU_BACKWARD, &[grad, x], &[slope], to) } else { Ok(None) };
    ["threshold_backward", out "threshold_backward.grad_input"] (grad [x: &Tensor, threshold: Scalar]) |to| map(&THRESHOLD_BACKWARD, &[grad, x], &[threshold], to);
    ["log_sigmoid", out "log_sigmoid.out"] (x []) |to| map(&LOG_SIGMOID, &[x], &[], to);
    ["log_sigmoid_backward", out "log_sigmoid_backward.grad_input"] (grad [x: &Tensor, buffer: &Tensor]) |to| map(&LOG_SIGMOID_BACKWARD, &[grad, x, buffer], &[], to);
    ["softplus", out "softplus.out"] (x [beta: Scalar, threshold: Scalar]) |to| map(&SOFTPLUS, &[x], &[beta, threshold], to);
    ["softplus_backward", out "softplus_backward.grad_input"] (grad [x: &Tensor, beta: Scalar, threshold: Scalar]) |to| map(&SOFTPLUS_BACKWARD, &[grad, x], &[beta, threshold], to);
    ["glu", out "glu.out"] (x [dim: i64]) |to| dispatch!(x.dtype(), floats, T => glu::<T>(x, None, dim, to));
    ["glu_backward", out "glu_backward.grad_input"] (grad [x: &Tensor, dim: i64]) |to| dispatch!(x.dtype(), floats, T => glu::<T>(x, Some(grad), dim, to));
    ["rrelu_with_noise_backward"] (grad [x: &Tensor, noise: &Tensor, low: Scalar, high: Scalar, training: bool, is_result: bool]) |to| {
        let slope = or_decline!(middle(low, high).filter(|&slope| !is_result || is_positive(slope)));
        let is_spread = high.to_f64().zip(low.to_f64()).is_some_and(|(high, low)| high - low > 1e-3);
        match training {
            true if is_spread => map(&MUL, &[noise, grad], &[], to),
            true => Ok(None),
            false => map(&LEAKY_RELU_BACKWARD, &[grad, x], &[slope], to),
        }
    };
}

overrides! {
    "log_sigmoid_forward" (x: &Tensor) -> (Tensor, Tensor)
        => Ok(map(&LOG_SIGMOID, &[x], &[], Target::New)?.zip(map(&LOG_SIGMOID_BUFFER, &[x], &[], Target::New)?));
}

/// The gated linear unit or, given `grad`, its backward. Each slab of `x` is its values, then as many gates.
fn glu<T: Typed>(x: &Tensor, grad: Option<&Tensor>, dim: i64, target: Target) -> Result<Option<Tensor>> {
    let run = |formula: &Formula, out: &mut [T], operands: [&[T]; 3]| {
        if let Body::Number(body) = T::body(formula) {
            body(out, operands, &[T::default(); 3]);
        }
    };
    job::open(&[x, grad.unwrap_or(x)], target, |inputs, destination| {
        let (shape, elements) = (inputs.get(0).shape(), or_decline!(dense::<T>(inputs.get(0))));
        let dim = or_decline!(usize::try_from(if dim < 0 { dim + shape.len() as i64 } else { dim }).ok());
        require!(shape.get(dim).is_some_and(|size| size % 2 == 0));
        let mut halved = SmallVec::<i64, 6>::from(shape);
        halved[dim] /= 2;
        let half = halved[dim..].iter().product::<i64>() as usize;
        // With short runs, the loop's own set-up would dominate.
        require!(elements.len() <= if half >= 8 { GATE.limit } else { 256 });
        let slabs = elements.chunks(2 * half).map(|slab| slab.split_at(half));
        if grad.is_none() {
            return destination.write(&halved, |out| {
                out.chunks_mut(half)
                    .zip(slabs)
                    .for_each(|(out, (values, gates))| run(&GATE, out, [values, gates, gates]));
                Ok(true)
            });
        }
        let grads =
            or_decline!(dense::<T>(inputs.get(1)).filter(|_| same_shape(inputs.get(1).shape(), &halved)));
        destination.write(shape, |out| {
            for ((out, (values, gates)), grads) in out.chunks_mut(2 * half).zip(slabs).zip(grads.chunks(half))
            {
                run(&GATE, &mut out[..half], [grads, gates, gates]);
                run(&GATE_BACKWARD, &mut out[half..], [grads, gates, values]);
            }
            Ok(true)
        })
    })
}
