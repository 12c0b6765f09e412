//! `example::rms_norm`: one pass over each row, where libtorch makes several and allocates for each.

use opforge::Element;
use opforge::kernel::parallel_chunks;
use opforge::num_traits::{Float, NumCast};
use opforge::prelude::*;

opforge::export_plugin!(rms_norm);

/// Scales each row of `input` to a root mean square of 1, and then each column by `weight`.
#[op("example::rms_norm", device = "cpu", dtypes = [f32, f64], backward = backward, shape = shape)]
pub fn rms_norm<T: Element + Float>(input: &Tensor, weight: &Tensor, eps: f64) -> Result<Tensor> {
    let width = input.size(-1)?;
    ensure!(weight.shape() == [width], Value, "the weight's shape is {:?}, not [{width}]", weight.shape());
    let (width, values, weights) = (width.max(1) as usize, input.as_slice::<T>()?, weight.as_slice::<T>()?);
    Tensor::build(input.shape(), |output: &mut [T]| {
        let rows_per_thread = 16_384usize.div_ceil(width);
        parallel_chunks(output, rows_per_thread * width, |start, part| {
            for (row, output) in values[start..].chunks(width).zip(part.chunks_mut(width)) {
                let mean_square = sum_of_squares(row) / width as f64;
                let scale = <T as NumCast>::from((mean_square + eps).sqrt().recip()).unwrap_or(T::nan());
                output
                    .iter_mut()
                    .zip(row)
                    .zip(&*weights)
                    .for_each(|((output, &x), &w)| *output = x * scale * w);
            }
        })
    })
}

/// Sums in independent lanes, which the compiler vectorises, and in blocks, which keeps long rows accurate.
fn sum_of_squares<T: Float>(row: &[T]) -> f64 {
    let of_block = |block: &[T]| {
        let ((groups, rest), mut lanes) = (block.as_chunks::<16>(), [T::zero(); 16]);
        groups.iter().for_each(|group| (0..16).for_each(|at| lanes[at] = lanes[at] + group[at] * group[at]));
        lanes.into_iter().chain(rest.iter().map(|&x| x * x)).filter_map(|sum| sum.to_f64()).sum::<f64>()
    };
    row.chunks(4096).map(of_block).sum()
}

/// Made of ops, so it differentiates again and `torch.compile` can trace it. Autograd sums the weight's gradient
/// over the rows.
fn backward(grad: &Tensor, input: &Tensor, weight: &Tensor, eps: f64) -> Result<(Tensor, Tensor)> {
    let row_mean = |x: Tensor| x.mean_dim_with(-1, |o| o.keepdim(true));
    let scale = (row_mean(input.square()?)? + eps)?.rsqrt()?;
    let (normed, weighted) = ((input * &scale)?, (grad * weight)?);
    let along = (&normed * row_mean((&weighted * &normed)?)?)?;
    Ok((((weighted - along)? * scale)?, (grad * normed)?))
}

/// It reads no size, since `torch.compile`'s may be symbolic.
fn shape(input: &Tensor, _weight: &Tensor, _eps: f64) -> Result<Tensor> {
    input.empty_like_with(|o| o.memory_format(MemoryFormat::Contiguous))
}
