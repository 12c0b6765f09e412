//! `opforge doctor`.

use opforge::{Device, Result, Tensor, cuda, ensure};
use std::io::Write;
use std::process::ExitCode;

/// Succeeds if CPU ops work, whatever else is missing.
pub fn run(out: &mut impl Write) -> Result<ExitCode> {
    let mut row = |label: &str, outcome: Result<String>| {
        let text = outcome.unwrap_or_else(|error| format!("unavailable: {error}"));
        writeln!(out, "{label:10} {}", text.replace('\n', "\n           "))
    };
    row("opforge", Ok(env!("CARGO_PKG_VERSION").to_owned()))?;
    let library = opforge::library();
    let found = |torch: &opforge::Library| {
        format!("{} at {} ({})", torch.version(), torch.path().display(), torch.source())
    };
    row("libtorch", library.clone().map(found))?;
    let cpu = library.and_then(|library| {
        let allocator = if library.uses_mimalloc() { "mimalloc" } else { "libtorch's allocator" };
        let three = Tensor::from_scalar(1.5f32).and_then(|x| &x + &x)?.item::<f32>()?;
        ensure!(three == 3.0, Runtime, "1.5 + 1.5 gave {three}");
        Ok(format!("works, with {} threads and {allocator}", opforge::num_threads()?))
    });
    let works = cpu.is_ok();
    if opforge::library().is_ok() {
        row("cpu", cpu)?;
        row("cuda", cuda::device_count().and_then(describe_gpus))?;
    }
    let cublas = cuda::cublas().and_then(|cublas| {
        let note = if cublas.is_stand_in() { " (the tests' CPU stand-in)" } else { "" };
        Ok(format!("{} at {}{note}", cublas.version()?, cublas.path().display()))
    });
    let has_cublas = cublas.is_ok();
    row("libcublas", cublas)?;
    if has_cublas {
        row("cublas", cuda::blas::Handle::new().map(|_| "makes a handle".to_owned()))?;
    }
    Ok(if works { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn describe_gpus(count: usize) -> Result<String> {
    let lines = (0..count).map(|index| {
        let device = Device::Cuda(index as u8);
        let cuda::Properties { name, capability: (major, minor), total_memory, .. } =
            cuda::properties(device)?;
        Ok(format!("{device}: {name}, compute capability {major}.{minor}, {} MiB", total_memory >> 20))
    });
    Ok(lines.collect::<Result<Vec<_>>>()?.join("\n"))
}
