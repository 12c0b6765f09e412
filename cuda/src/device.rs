//! Questions about GPUs, and their memory.

use opforge::native::cuda::{self as native, DeviceScope};
use opforge::{Device, Result, ensure, error};

/// What a GPU is, and how full.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Properties {
    /// Such as `NVIDIA H100 80GB HBM3`.
    pub name: String,
    /// The compute capability, major and minor.
    pub capability: (i32, i32),
    /// The number of streaming multiprocessors.
    pub multiprocessors: i32,
    /// All its memory, in bytes.
    pub total_memory: usize,
    /// The bytes that no process holds. libtorch's cache counts as held.
    pub free_memory: usize,
}

/// How many GPUs libtorch can use. The error says what is missing: the driver, a CUDA build of torch, or a GPU.
pub fn device_count() -> Result<usize> {
    let count = opforge::native::cuda_device_count()?;
    ensure!(count > 0, Load, "the NVIDIA driver reports no usable GPU");
    Ok(count)
}

/// Whether `Device::Cuda(0)` works.
pub fn is_available() -> bool {
    device_count().is_ok()
}

/// The index of a GPU that exists.
pub(crate) fn index_of(device: Device) -> Result<u8> {
    let Device::Cuda(index) = device else { return Err(error!(Value, "{device} is not a CUDA device")) };
    let count = device_count()?;
    ensure!(usize::from(index) < count, Value, "there is no {device}: the GPUs number {count}");
    Ok(index)
}

/// Describes a GPU.
pub fn properties(device: Device) -> Result<Properties> {
    // From `cudaDeviceAttr`.
    let [multiprocessors, major, minor] = [16, 75, 76];
    let index = index_of(device)?;
    let _scope = DeviceScope::enter(index)?;
    let (free_memory, total_memory) = native::memory()?;
    Ok(Properties {
        name: native::device_name(index)?,
        capability: (native::attribute(index, major)?, native::attribute(index, minor)?),
        multiprocessors: native::attribute(index, multiprocessors)?,
        total_memory,
        free_memory,
    })
}

/// Waits until every stream of a GPU has done its work.
pub fn synchronize(device: Device) -> Result<()> {
    let _scope = DeviceScope::enter(index_of(device)?)?;
    native::synchronize()
}

/// Gives the memory that libtorch has cached, and no tensor uses, back to the driver.
pub fn empty_cache() -> Result<()> {
    device_count()?;
    native::empty_cache()
}
