//! libtorch's process-wide state: generators, threads and the device count.

use super::symbol::{out, read, symbol};
use super::{Handle, library};
use crate::{Generator, Result, access, error};

pub fn new_generator(seed: u64) -> Result<Generator> {
    let mut generator = 0;
    // SAFETY: it takes a seed, and returns a `Generator` that we own.
    let handle = unsafe {
        symbol!(c"_ZN2at6detail18createCPUGeneratorEm").call(&[out(&mut generator), seed])?;
        Handle::adopt(generator)
    };
    handle.map(Generator::from_handle).ok_or_else(|| error!(Runtime, "libtorch made no generator"))
}

/// Seeds a CPU generator, or with `None` the default generator of every device.
pub fn seed(generator: Option<&Generator>, seed: u64) -> Result<()> {
    let has_cuda = library()?.cuda().is_ok();
    // Ops lock the generator's mutex, which has no symbol. Running alone serves as well.
    let _alone = access::run_alone()?;
    // SAFETY: these follow the prototypes, and both generators are `CPUGeneratorImpl`s.
    unsafe {
        let target = match generator {
            Some(generator) => generator.handle().address(),
            None => read(symbol!(c"_ZN2at6detail22getDefaultCPUGeneratorEv").call(&[])?, 0),
        };
        let is_cpu = read::<u64>(target, 0) == symbol!(c"_ZTVN2at16CPUGeneratorImplE").address()? as u64 + 16;
        crate::ensure!(is_cpu, NotImplemented, "only a CPU generator can be seeded");
        symbol!(c"_ZN2at16CPUGeneratorImpl16set_current_seedEm").call(&[target, seed])?;
        if generator.is_none() && has_cuda {
            symbol!(c"_ZN5torch4cuda15manual_seed_allEm").call(&[seed])?;
        }
    }
    Ok(())
}

pub fn num_threads() -> Result<usize> {
    // SAFETY: it takes nothing, and returns an int.
    Ok(unsafe { symbol!(c"_ZN2at15get_num_threadsEv").call(&[]) }? as u32 as usize)
}

pub fn set_num_threads(count: u16) -> Result<()> {
    library()?;
    // Running ops have sized buffers by the old count.
    let _alone = access::run_alone()?;
    // SAFETY: it takes an int.
    unsafe { symbol!(c"_ZN2at15set_num_threadsEi").call(&[count.into()]) }.map(drop)
}

/// How many GPUs libtorch sees, or what keeps it from looking.
pub fn cuda_device_count() -> Result<usize> {
    library()?.cuda()?;
    // SAFETY: it takes nothing, and returns a count whose type has narrowed to a byte over the releases.
    Ok(unsafe { symbol!(c"_ZN5torch4cuda12device_countEv").call(&[]) }? as u8 as usize)
}
