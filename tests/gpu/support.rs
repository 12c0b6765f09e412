//! What the suite's modules share. On a GPU nothing reads the checkout, so the binary can be copied anywhere.

use crate::stand_in;
use opforge::cuda;
use opforge::prelude::*;
use std::io::Write;
use std::sync::LazyLock;

/// The GPU, if there is one. Otherwise it says that the test is skipped, or fails it under `OPFORGE_REQUIRE_GPU`.
#[allow(clippy::explicit_write, reason = "the harness would hide `eprintln!`")]
pub fn gpu() -> Option<Device> {
    if device() == Device::Cpu {
        let test = std::thread::current().name().unwrap_or_default().to_owned();
        writeln!(std::io::stderr(), "skipped, as there is no GPU: {test}").unwrap();
    }
    Some(device()).filter(|&device| device != Device::Cpu)
}

/// Where cuBLAS's tensors go: the GPU, or else the CPU, with the stand-in loaded.
pub fn device() -> Device {
    static DEVICE: LazyLock<Device> = LazyLock::new(|| match cuda::device_count() {
        Ok(_) => Device::Cuda(0),
        Err(missing) => {
            assert!(std::env::var_os("OPFORGE_REQUIRE_GPU").is_none(), "{missing}");
            assert!(cuda::load_cublas(stand_in::build()).unwrap().is_stand_in());
            Device::Cpu
        }
    });
    *DEVICE
}

pub fn random(shape: &[i64], dtype: DType) -> Tensor {
    Tensor::randn(shape, (dtype, device())).unwrap()
}

/// Where the first element is, for a raw routine.
pub fn address<T>(tensor: &Tensor) -> *mut T {
    opforge::kernel::Open::new(&[tensor], &[]).unwrap().input(0).data_ptr().unwrap().0.cast()
}

/// The elements in double precision, on the CPU.
pub fn wide(tensor: &Tensor) -> Result<Tensor> {
    tensor.detach()?.to(Device::Cpu)?.to(DType::Complex128)
}

/// The error allowed, as a share of the largest element.
pub fn tolerance(dtype: DType) -> f64 {
    match dtype {
        DType::BFloat16 => 2e-2,
        DType::Float16 => 4e-3,
        DType::Float32 | DType::Complex64 => 1e-4,
        _ => 1e-11,
    }
}

/// Compares to the precision of `ours`.
#[track_caller]
pub fn assert_close(ours: &Tensor, expected: &Tensor) {
    assert_eq!(ours.shape(), expected.shape());
    let sizes = |tensor: Result<Tensor>| tensor.and_then(|tensor| tensor.abs()?.to_vec::<f64>()).unwrap();
    let allowed = tolerance(ours.dtype()) * sizes(wide(expected)).into_iter().fold(1.0, f64::max);
    let errors = sizes(wide(ours).unwrap() - wide(expected).unwrap());
    assert!(errors.iter().all(|&error| error <= allowed), "{ours}\nis not\n{expected}");
}

/// Calls an op that returns one tensor.
macro_rules! tensor {
    ($($call:tt)*) => {
        opforge::call!($($call)*).and_then(opforge::Value::into_tensor).unwrap()
    };
}
pub(crate) use tensor;
