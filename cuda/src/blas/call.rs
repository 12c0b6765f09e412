//! The checked call, from arguments to C's words. It is written once, for every routine.

#![allow(unsafe_code, reason = "it makes the call that it has checked")]

use super::context::Context;
use super::handle::MOST_PARAMS;
use super::region::{Extent, Region, check_overlap};
use super::scalar::HostNumber;
use super::{DataType, Given, Kind, Operands, Param, Routine, batch};
use crate::Cublas;
use opforge::kernel::Open;
use opforge::{Arg, Device, Result, Scalar, Tensor, ensure, error, op};
use smallvec::SmallVec;

#[op("is_conj")]
fn is_conj(input: &Tensor) -> bool;

#[op("is_neg")]
fn is_neg(input: &Tensor) -> bool;

pub(crate) fn is_conjugated(tensor: &Tensor) -> Result<bool> {
    Ok(tensor.dtype().is_complex() && is_conj_t(tensor)?)
}

/// Whether the elements are not those in memory, but their conjugates or negatives.
pub(crate) fn is_lazy(tensor: &Tensor) -> Result<bool> {
    Ok(is_conjugated(tensor)? || is_neg_t(tensor)?)
}

/// Checking pivots waits for the device, so it is spared where only getrf can have written them.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Pivots {
    Unchecked,
    FromGetrf,
}

type Regions = SmallVec<Region, 4>;

/// The tensors of a call, each with its extent and whether it stacks several buffers.
#[derive(Default)]
struct Buffers<'a> {
    inputs: SmallVec<&'a Tensor, 4>,
    outputs: SmallVec<&'a Tensor, 4>,
    extents: SmallVec<(Extent<'a>, bool), 4>,
}

pub(super) fn checked(routine: &Routine, passed: &[Arg], pivots: Pivots) -> Result<Option<Scalar>> {
    let (params, cublas) = (routine.params(), crate::cublas()?);
    let (mut args, mut given) = ([Arg::None; MOST_PARAMS], [Given::default(); MOST_PARAMS]);
    bind(params, passed, &mut args, &mut given)?;
    let mut operands = Operands::new();
    (routine.rules)(&given, &mut operands)?;
    let buffers = Buffers::new(params, &args, &operands)?;
    let Some(device) = buffers.device(cublas)? else { return Ok(None) };
    let context = Context::current(device)?;

    // No op can run while tensors are open, so whatever depends on their addresses is made between two openings.
    let (mut helpers, mut located) = (SmallVec::<(usize, Tensor), 3>::new(), None);
    if operands.iter().any(|operand| is_array(&params[operand.index]) || operand.holds_pivots) {
        let regions = located.insert(buffers.locate(&buffers.open()?, device)?);
        for operand in &operands {
            let (index, param) = (operand.index, &params[operand.index]);
            match (param.kind, args[index]) {
                _ if is_array(param) => helpers.push((index, batch::pointer_array(regions, index, device)?)),
                (Kind::Buffer { written: false, .. }, Arg::Tensor(tensor))
                    if operand.holds_pivots && pivots == Pivots::Unchecked =>
                {
                    helpers.push((index, batch::checked_pivots(tensor, operand, param.name)?));
                }
                _ => {}
            }
        }
    }
    let mut helper_addresses = SmallVec::<(usize, usize, usize), 3>::new();
    for (index, tensor) in &helpers {
        let (data, bytes) = Open::new(&[tensor], &[])?.input(0).data_ptr().unwrap_or_default();
        helper_addresses.push((*index, data.expose_provenance(), bytes));
    }

    let open = buffers.open()?;
    let regions = buffers.locate(&open, device)?;
    ensure!(
        located.is_none_or(|before| before == regions),
        Runtime,
        "another thread moved a tensor's memory"
    );
    check_overlap(&regions, params)?;

    let (mut words, mut numbers) =
        (given.map(|given| given.value as u64), [HostNumber::default(); MOST_PARAMS]);
    let (mut info, mut result) = (None, None);
    for (index, param) in params.iter().enumerate() {
        let data_type = || {
            element_type(
                param,
                operands.iter().find(|each| each.index == index).and_then(|each| each.data_type),
            )
        };
        match param.kind {
            Kind::Scalar(_) => numbers[index] = HostNumber::new(param.name, args[index], data_type()?)?,
            Kind::Info => info = Some(index),
            Kind::Result => result = Some((index, data_type()?)),
            _ => continue,
        }
        words[index] = (&raw mut numbers[index]).expose_provenance() as u64;
    }
    (0..buffers.outputs.len()).try_for_each(|index| open.mark_written(index))?;
    if regions.iter().any(|region| region.length > 0 && (region.written || result.is_some())) {
        let addresses = regions.iter().map(|region| (region.index, region.start, region.available));
        for (index, start, bytes) in addresses.chain(helper_addresses) {
            words[index] = start as u64;
            cublas.stand_in.inspect(|declare| declare(start, bytes));
        }
        // SAFETY: the declaration's rules hold for every pointer, and `open` keeps the memory where it is.
        context.with_handle(|handle| unsafe { routine.call_raw(handle, &words[..params.len()]) })?;
    }
    let info = info.map_or(Scalar::Int(0), |index| numbers[index].get(DataType::I32));
    ensure!(info == Scalar::Int(0), Value, "cuBLAS refused an argument: `info` is {}", info.into_arg());
    Ok(result.map(|(index, data_type)| numbers[index].get(data_type)))
}

/// Puts each argument at its C parameter's place, and reads the numbers and enums.
fn bind<'a>(params: &[Param], passed: &[Arg<'a>], args: &mut [Arg<'a>], given: &mut [Given]) -> Result<()> {
    let mut passed = passed.iter();
    for (index, Param { name, kind }) in params.iter().enumerate() {
        if !matches!(kind, Kind::Info | Kind::Result) {
            args[index] = *passed.next().ok_or_else(|| error!(Arguments, "`{name}` is missing"))?;
        }
        let value = match (kind, args[index]) {
            (Kind::Int, Arg::Int(value)) => {
                ensure!(i32::try_from(value).is_ok(), Value, "`{name}` is {value}, but cuBLAS takes 32 bits");
                value
            }
            (Kind::Long, Arg::Int(value)) => value,
            (Kind::Int | Kind::Long, _) => return Err(error!(Type, "`{name}` must be an integer")),
            (Kind::Choice(choices), arg) => choices.code(name, arg)?,
            _ => 0,
        };
        given[index] = Given { index, value };
    }
    ensure!(passed.len() == 0, Arguments, "there are {} arguments too many", passed.len());
    Ok(())
}

fn is_array(param: &Param) -> bool {
    matches!(param.kind, Kind::Buffer { array: true, .. })
}

fn element_type(param: &Param, described: Option<DataType>) -> Result<DataType> {
    match param.kind {
        Kind::Scalar(Some(element)) | Kind::Buffer { element: Some(element), .. } => Ok(element),
        _ => described.ok_or_else(|| error!(Declaration, "the declaration gives `{}` no type", param.name)),
    }
}

impl<'a> Buffers<'a> {
    fn new(params: &[Param], args: &[Arg<'a>], operands: &'a Operands) -> Result<Buffers<'a>> {
        let mut buffers = Buffers::default();
        for operand in operands {
            let (param, arg) = (&params[operand.index], args[operand.index]);
            let Kind::Buffer { written, array, optional, .. } = param.kind else { continue };
            let (name, count) = (param.name, operand.count.map_or(1, |count| count.value));
            let extent = Extent::new(operand, params, element_type(param, operand.data_type)?, written)?;
            match (arg, arg.items()) {
                (Arg::Tensor(tensor), _) => buffers.push(tensor, extent, array)?,
                (Arg::None, _) if optional => {}
                (_, Some(items)) if array => {
                    let length = items.len();
                    ensure!(
                        length as i64 == count,
                        Value,
                        "`{name}` lists {length} tensors, but the batch has {count}"
                    );
                    for item in items {
                        let Arg::Tensor(tensor) = item else {
                            return Err(error!(Type, "`{name}` must list tensors"));
                        };
                        buffers.push(tensor, extent, false)?;
                    }
                }
                _ => return Err(error!(Type, "`{name}` must be a tensor")),
            }
        }
        Ok(buffers)
    }

    fn push(&mut self, tensor: &'a Tensor, extent: Extent<'a>, stacked: bool) -> Result<()> {
        ensure!(
            !is_lazy(tensor)?,
            Value,
            "`{}` is a lazy view: call `resolve_conj` or `resolve_neg` first",
            extent.name
        );
        if extent.written { &mut self.outputs } else { &mut self.inputs }.push(tensor);
        Ok(self.extents.push((extent, stacked)))
    }

    /// The first tensor's device, which the rest must share. Only the stand-in gets host memory.
    fn device(&self, cublas: &Cublas) -> Result<Option<Device>> {
        let Some((Extent { name, written, .. }, _)) = self.extents.first() else { return Ok(None) };
        match (if *written { self.outputs[0] } else { self.inputs[0] }.device(), cublas.is_stand_in()) {
            (device @ Device::Cuda(_), false) | (device @ Device::Cpu, true) => Ok(Some(device)),
            (device, true) => {
                Err(error!(Value, "`{name}` is on {device}, but the stand-in takes CPU tensors"))
            }
            (device, false) => {
                let problem = format!("`{name}` is on {device}, but cuBLAS takes CUDA tensors");
                crate::device_count().map_err(|missing| missing.context(&problem))?;
                Err(error!(Value, "{problem}"))
            }
        }
    }

    fn open(&self) -> Result<Open<'_>> {
        Open::new(&self.inputs, &self.outputs)
    }

    fn locate(&self, open: &Open, device: Device) -> Result<Regions> {
        let (mut regions, mut next) = (Regions::new(), [0, 0]);
        for (extent, stacked) in &self.extents {
            let next = &mut next[usize::from(extent.written)];
            let view = if extent.written { open.output(*next) } else { open.input(*next) };
            regions.push(extent.locate(view, device, *stacked)?);
            *next += 1;
        }
        Ok(regions)
    }
}
