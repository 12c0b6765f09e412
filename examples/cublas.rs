//! Fits many small linear models at once on a GPU, with cuBLAS and ATen on the same tensors.

use opforge::cuda::matrix::{self, Fill};
use opforge::cuda::{self, blas};
use opforge::prelude::*;

const MODELS: i64 = 1000;
const SAMPLES: i64 = 64;
const FEATURES: i64 = 8;

fn main() -> Result<()> {
    let gpu = Device::Cuda(0);
    println!("Running on {}", cuda::properties(gpu)?.name);
    let options = (DType::Float32, gpu);

    let x = Tensor::randn([MODELS, SAMPLES, FEATURES], options)?;
    let weights = Tensor::randn([MODELS, FEATURES, 1], options)?;
    let y = (matrix::gemm(&x, &weights)? + (Tensor::randn([MODELS, SAMPLES, 1], options)? * 0.01)?)?;
    let fitted = matrix::least_squares(&x, &y)?;
    println!("The worst weight is off by {:.4}", (fitted - weights)?.abs()?.max()?.item::<f32>()?);

    // One triangle of the first model's XᵀX. The transposed view is not copied.
    let first = x.select(0, 0)?;
    let gram = matrix::syrk(&first.t()?, Fill::Lower)?;

    // The same in BLAS's own terms, which read a row-major matrix as its transpose.
    let other = gram.zeros_like()?.contiguous()?;
    blas::ssyrk(
        Fill::Upper,
        blas::Operation::N,
        FEATURES,
        SAMPLES,
        1,
        &first,
        FEATURES,
        0,
        &other,
        FEATURES,
    )?;
    println!("The two levels differ by {:.6}", (gram - other)?.abs()?.max()?.item::<f32>()?);
    Ok(())
}
