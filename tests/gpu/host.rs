//! What the host does with CUDA tensors: reads, prints, saves and shares them.

use crate::common::{self, assert_error};
use crate::support::gpu;
use opforge::prelude::*;
use opforge::{ErrorKind, io};

#[test]
fn elements_are_copied_out_and_back() -> Result<()> {
    let Some(gpu) = gpu() else { return Ok(()) };
    let x = Tensor::arange(4, gpu)?.view([2, 2])?.t()?;
    assert_eq!((x.to_vec::<i64>()?, x.sum()?.item::<i64>()?), (vec![0, 2, 1, 3], 6));
    x.with_slice_mut(|elements: &mut [i64]| elements[1] = 9)?;
    assert_eq!((x.device(), &*x.as_slice::<i64>()?), (gpu, &[0, 9, 1, 3][..]));
    Ok(())
}

#[test]
fn a_seeded_tensor_prints_as_in_python() -> Result<()> {
    let Some(gpu) = gpu() else { return Ok(()) };
    let source = "import torch; torch.manual_seed(3); print(torch.randn(2, 3, device='cuda'), end='')";
    let theirs = common::stdout(common::python().args(["-c", source]));
    opforge::manual_seed(3)?;
    Ok(assert_eq!(Tensor::randn([2, 3], gpu)?.to_string(), theirs))
}

#[test]
fn files_take_cuda_tensors() -> Result<()> {
    let Some(gpu) = gpu() else { return Ok(()) };
    let (folder, x) = (tempfile::tempdir()?, Tensor::arange(4, gpu)?.view([2, 2])?.t()?);
    let (npy, safetensors) = (folder.path().join("x.npy"), folder.path().join("x.safetensors"));
    io::write_npy(&npy, &x)?;
    io::write_safetensors(&safetensors, [("x", &x)])?;
    assert_eq!(io::read_npy(npy)?.to_vec::<i64>()?, [0, 2, 1, 3]);
    Ok(assert_eq!(io::read_safetensor(safetensors, "x")?.to_vec::<i64>()?, [0, 2, 1, 3]))
}

#[test]
#[allow(unsafe_code, reason = "an import is unsafe")]
fn dlpack_shares_device_memory() -> Result<()> {
    let Some(gpu) = gpu() else { return Ok(()) };
    let x = Tensor::arange(3, gpu)?;
    // SAFETY: the export is ours, and nothing resizes or races with it.
    let imported = unsafe { Tensor::from_dlpack(x.to_dlpack()?) }?;
    x.add_(10)?;
    drop(x);
    Ok(assert_eq!((imported.device(), imported.to_vec::<i64>()?), (gpu, vec![10, 11, 12])))
}

#[test]
fn running_out_of_device_memory_is_an_error() -> Result<()> {
    let Some(gpu) = gpu() else { return Ok(()) };
    let x = Tensor::ones(2, gpu)?;
    assert_error(Tensor::empty(1i64 << 42, gpu), ErrorKind::OutOfMemory, &["CUDA out of memory"]);
    assert_error(x.resize_([1 << 42]), ErrorKind::OutOfMemory, &["CUDA out of memory"]);
    Ok(assert_eq!((&x + &x)?.to_vec::<f32>()?, [2., 2.]))
}

#[test]
fn autocast_is_for_one_kind_of_device() -> Result<()> {
    let Some(gpu) = gpu() else { return Ok(()) };
    let dtype = |device| Tensor::ones([2, 2], device).and_then(|x| x.matmul(&x)).map(|y| y.dtype());
    let inside = opforge::autocast(gpu, DType::Float16, || Ok([dtype(gpu)?, dtype(Device::Cpu)?]))?;
    Ok(assert_eq!((inside, dtype(gpu)?), ([DType::Float16, DType::Float32], DType::Float32)))
}
