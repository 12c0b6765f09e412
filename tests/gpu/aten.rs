//! ATen's ops on CUDA tensors, against the same ops on the CPU and in Python.

use crate::common::{self, assert_error, recording::Recording};
use crate::support::{assert_close, gpu, tensor};
use opforge::prelude::*;
use opforge::{ErrorKind, cuda};

#[test]
fn ops_match_the_cpu() -> Result<()> {
    let Some(gpu) = gpu() else { return Ok(()) };
    let x = Tensor::randn([8, 8], DType::Float64)?;
    let on_gpu = x.to(gpu)?;
    assert_eq!(on_gpu.device(), gpu);
    for name in
        ["exp", "relu", "gelu", "sum", "max", "tril", "inverse", "linalg_svdvals", "fft_fft", "argsort"]
    {
        assert_close(&tensor!(name, &on_gpu), &tensor!(name, &x));
    }
    for name in ["add", "mul", "matmul", "maximum", "mse_loss", "linalg_solve"] {
        assert_close(&tensor!(name, &on_gpu, &on_gpu), &tensor!(name, &x, &x));
    }
    let image = |x: &Tensor| x.view([2, 2, 4, 4]);
    assert_close(
        &tensor!("conv2d", image(&on_gpu)?, image(&on_gpu)?),
        &tensor!("conv2d", image(&x)?, image(&x)?),
    );
    Ok(assert_error(&on_gpu + &x, ErrorKind::Runtime, &["same device"]))
}

#[test]
fn opinfo_samples_match_torch() -> Result<()> {
    let Some(_) = gpu() else { return Ok(()) };
    let folder = tempfile::tempdir()?;
    std::fs::write(folder.path().join("recording.py"), include_str!("../python/recording.py"))?;
    let script = include_str!("../python/record_opinfo.py");
    common::stdout(common::python().args(["-c", script, ".", "cuda"]).current_dir(&folder));
    Ok(common::opinfo::assert_matches_torch(&Recording::read(folder.path())))
}

#[test]
fn gradients_match_the_cpu() -> Result<()> {
    let Some(gpu) = gpu() else { return Ok(()) };
    let x = Tensor::randn([8, 8], DType::Float64)?;
    let [ours, theirs] = [gpu, Device::Cpu].map(|device| {
        let x = x.to(device)?.detach()?.set_requires_grad(true)?;
        opforge::autograd::grad(&x.matmul(&x)?.tanh()?.sum()?, &[&x])
    });
    Ok(assert_close(&ours?[0], &theirs?[0]))
}

#[test]
fn devices_describe_themselves_and_free_their_cache() -> Result<()> {
    let Some(gpu) = gpu() else { return Ok(()) };
    let block = Tensor::zeros(1 << 30, (DType::UInt8, gpu))?;
    let full = cuda::properties(gpu)?;
    assert!(!full.name.is_empty() && full.capability.0 >= 5 && full.multiprocessors > 0, "{full:?}");
    drop(block);
    cuda::synchronize(gpu)?;
    cuda::empty_cache()?;
    assert!(cuda::properties(gpu)?.free_memory > full.free_memory + (1 << 29));
    Ok(assert_error(cuda::properties(Device::Cuda(99)), ErrorKind::Value, &["there is no cuda:99"]))
}
