//! Lays arguments out as C++ expects them.

use super::convention::Frame;
use super::cpp_type::{CppType, Small};
use super::plan::Step;
use super::symbol::{read, word};
use super::values::{CppScalar, device_word, dtype_code, symint};
use super::{Handle, ivalue, tensor_impl};
use crate::{Arg, Error, Result, ensure, error};
use smallvec::SmallVec;
use std::mem::MaybeUninit;

pub const OBJECT_WORDS: usize = 128;

/// The arguments of one call. The frame points into this, so it must not move once it is filled.
pub struct Call {
    pub frame: Frame,
    objects: Objects,
    /// Most calls own one handle at most, so the rest are out of line and cost one test to drop.
    handle: Option<Passed>,
    rare: Option<Box<Rare>>,
}

#[derive(Default)]
struct Rare {
    handles: SmallVec<Passed, 4>,
    scalar_lists: Vec<Vec<CppScalar>>,
}

/// Room past the last object keeps any write in bounds.
#[repr(align(16))]
struct Objects([MaybeUninit<u64>; u8::MAX as usize + 7]);

/// The address of a handle that the callee may change: it moves from a by-value parameter, and some kernels
/// assign to a `Tensor&`. So it gets a reference of its own, and we release whatever is there afterwards.
struct Passed(u64);

impl Drop for Passed {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: `put_handle` wrote it among the objects, which need no drop and so outlive this. It is now
        // null, the undefined tensor, or a counted reference.
        drop(unsafe { tensor_impl::counted(read(self.0, 0)) });
    }
}

impl Call {
    #[inline(always)]
    pub fn new() -> Call {
        let objects = Objects([const { MaybeUninit::uninit() }; _]);
        Call { frame: Frame::new(), objects, handle: None, rare: None }
    }

    #[inline(always)]
    pub fn put(&mut self, step: &Step, arg: &Arg) -> Result<()> {
        use CppType::*;
        // By far the commonest case, kept off the jump table.
        if let (Tensor, Arg::Tensor(tensor)) = (step.ty, arg) {
            self.frame.set(step.first, word(*tensor));
            return Ok(());
        }
        let wrong = || wrong_type(step.ty, arg);
        let number = || arg.scalar().ok_or_else(wrong);
        let float = || number()?.to_f64().map(f64::to_bits).ok_or_else(wrong);
        match (step.ty, arg) {
            (MutableTensor, Arg::Tensor(tensor)) => self.put_handle(step, tensor.handle().clone()),
            (OptionalTensor, Arg::Tensor(tensor)) => {
                _ = self.put_object(step, [tensor.handle().address(), 1])
            }
            (OptionalTensor | OptionalSymInt | OptionalGenerator, Arg::None) => {
                _ = self.put_object(step, [0, 0])
            }
            (Tensors, &Arg::Tensors(items)) => self.put_words(step, list(items)),
            (TensorListRef, &Arg::Tensors(items)) => {
                _ = self.put_object(step, [word(items), items.len() as u64, 0])
            }
            (OptionalTensors, _) => self.put_handle(step, ivalue::optional_tensor_list(*arg)?),
            (Int, &Arg::Int(value)) => self.put_words(step, [value as u64]),
            (OptionalInt, &Arg::Int(value)) => self.put_words(step, [value as u64, 1]),
            (OptionalInt | OptionalFloat, Arg::None) => self.put_words(step, [0, 0]),
            (SymInt, &Arg::Int(value)) => _ = self.put_object(step, [symint(value)?]),
            (OptionalSymInt, &Arg::Int(value)) => _ = self.put_object(step, [symint(value)?, 1]),
            (DeviceIndex, &Arg::Int(value)) => {
                self.put_words(step, [i8::try_from(value).map_err(|_| wrong())? as u64])
            }
            (Float, _) => self.put_words(step, [float()?]),
            (OptionalFloat, _) => self.put_words(step, [float()?, 1]),
            (OptionalSmall(_), Arg::None) => self.put_words(step, [0]),
            (Small(ty), _) => self.put_words(step, [small(ty, arg)?]),
            (OptionalSmall(ty), _) => {
                let engaged = if ty == self::Small::Device { 1 << 16 } else { 1 << 8 };
                self.put_words(step, [small(ty, arg)? | engaged]);
            }
            (Scalar, _) => _ = self.put_object(step, CppScalar::from(number()?).words()),
            (OptionalScalar, Arg::None) => _ = self.put_object(step, [0; 5]),
            (OptionalScalar, _) => {
                let [a, b, c, d] = CppScalar::from(number()?).words();
                self.put_object(step, [a, b, c, d, 1]);
            }
            (Str, &Arg::Str(text)) => self.put_words(step, [text.len() as u64, word(text)]),
            (OptionalStr, &Arg::Str(text)) => self.put_words(step, [text.len() as u64, word(text), 1]),
            (Ints, &Arg::Ints(items)) => self.put_words(step, list(items)),
            (SymInts, &Arg::Ints(items)) => self.put_words(step, list(symints(items)?)),
            (OptionalInts, &Arg::Ints(items)) => self.put_words(step, optional_list(items)),
            (OptionalSymInts, &Arg::Ints(items)) => self.put_words(step, optional_list(symints(items)?)),
            (OptionalFloats, &Arg::Floats(items)) => self.put_words(step, optional_list(items)),
            (OptionalStr | OptionalInts | OptionalSymInts | OptionalFloats, Arg::None) => {
                self.put_words(step, [0; 3])
            }
            _ => return self.put_rare(step, arg),
        }
        Ok(())
    }

    /// Takes back the handle behind a `Tensor&` result, which saves counting it up and down again.
    ///
    /// # Safety
    /// `reference` must point to a live `Tensor`.
    #[inline]
    pub unsafe fn take_tensor(&mut self, reference: u64) -> Option<crate::Tensor> {
        // SAFETY: the caller's obligation. A handle that is taken back is no longer released.
        unsafe {
            if self.handle.as_ref().is_none_or(|passed| passed.0 != reference) {
                return tensor_impl::share(reference);
            }
            std::mem::forget(self.handle.take());
            tensor_impl::adopt(read(reference, 0))
        }
    }

    #[inline(never)]
    fn put_rare(&mut self, step: &Step, arg: &Arg) -> Result<()> {
        match (step.ty, *arg) {
            (CppType::Scalars, Arg::Scalars(items)) => {
                let scalars: Vec<_> = items.iter().copied().map(CppScalar::from).collect();
                self.put_words(step, list(&scalars));
                self.rare.get_or_insert_default().scalar_lists.push(scalars);
            }
            (CppType::Bools(length), Arg::Bools(items)) => {
                ensure!(
                    items.len() == length.into(),
                    Arguments,
                    "the mask takes {length} bools, not {}",
                    items.len()
                );
                self.put_words(step, [items.iter().rfold(0, |bytes, &item| bytes << 8 | u64::from(item))]);
            }
            (CppType::OptionalGenerator, Arg::Generator(generator)) => {
                self.put_handle(step, generator.handle().clone())
            }
            (CppType::Storage, Arg::Storage(storage)) => self.put_handle(step, storage.handle().clone()),
            (CppType::Stream, Arg::Stream(stream)) => {
                self.put_words(step, [device_word(stream.device)?, stream.id as u64])
            }
            _ => return Err(wrong_type(step.ty, arg)),
        }
        Ok(())
    }

    #[inline(always)]
    fn put_words<const N: usize>(&mut self, step: &Step, words: [u64; N]) {
        let slots = [step.first, step.second, step.second.wrapping_add(1)];
        slots.into_iter().zip(words).for_each(|(slot, word)| self.frame.set(slot, word));
    }

    /// Builds an object, passes its address, and returns that.
    #[inline(always)]
    fn put_object<const N: usize>(&mut self, step: &Step, words: [u64; N]) -> u64 {
        let object = &mut self.objects.0[usize::from(step.object)..][..N];
        object.copy_from_slice(&words.map(MaybeUninit::new));
        let address = object.as_mut_ptr().expose_provenance() as u64;
        self.frame.set(step.first, address);
        address
    }

    /// Passes a handle, or an optional that holds it.
    #[inline(always)]
    fn put_handle(&mut self, step: &Step, handle: Handle) {
        let address = self.put_object(step, [handle.into_address(), 1]);
        match self.handle {
            None => self.handle = Some(Passed(address)),
            Some(_) => self.rare.get_or_insert_default().handles.push(Passed(address)),
        }
    }
}

#[inline(always)]
fn list<T>(items: &[T]) -> [u64; 2] {
    [word(items), items.len() as u64]
}

#[inline(always)]
fn optional_list<T>(items: &[T]) -> [u64; 3] {
    [word(items), items.len() as u64, 1]
}

#[inline(always)]
fn symints(items: &[i64]) -> Result<&[i64]> {
    items.iter().try_for_each(|&item| symint(item).map(drop)).map(|()| items)
}

#[inline(always)]
fn small(ty: Small, arg: &Arg) -> Result<u64> {
    match (ty, *arg) {
        (Small::Bool, Arg::Bool(value)) => Ok(value.into()),
        (Small::DType, Arg::DType(dtype)) => dtype_code(dtype),
        (Small::Layout, Arg::Layout(layout)) => Ok(layout as u64),
        (Small::MemoryFormat, Arg::MemoryFormat(format)) => Ok(format as u64),
        (Small::Device, Arg::Device(device)) => device_word(device),
        _ => Err(wrong_type(CppType::Small(ty), arg)),
    }
}

#[cold]
fn wrong_type(ty: CppType, arg: &Arg) -> Error {
    error!(Arguments, "{} cannot be passed as {ty:?}", arg.describe())
}
