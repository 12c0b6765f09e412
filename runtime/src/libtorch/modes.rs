//! libtorch's thread-local modes. Each guard restores the mode when dropped, also in a panic.

use super::cxx::{StdString, c_text};
use super::symbol::{pointer, read, symbol, word};
use super::values::{device_word, dtype_code};
use crate::{DType, Device, Result, error};
use once_cell::sync::OnceCell;
use std::cell::Cell;
use std::marker::PhantomData;

/// Keeps a guard on the thread whose mode it set.
type ThisThread = PhantomData<*const ()>;

#[inline]
pub fn is_grad_enabled() -> Result<bool> {
    // SAFETY: it takes nothing, and returns a bool.
    Ok(unsafe { symbol!(c"_ZN3c108GradMode10is_enabledEv").call(&[]) }? as u8 != 0)
}

fn set_grad_enabled(enabled: bool) -> Result<()> {
    // SAFETY: it takes a bool.
    unsafe { symbol!(c"_ZN3c108GradMode11set_enabledEb").call(&[enabled.into()]) }.map(drop)
}

pub fn is_inference_enabled() -> Result<bool> {
    // SAFETY: it takes nothing, and returns a bool.
    Ok(unsafe { symbol!(c"_ZN3c1013InferenceMode10is_enabledEv").call(&[]) }? as u8 != 0)
}

pub struct GradMode(bool, ThisThread);

impl GradMode {
    pub fn set(enabled: bool) -> Result<GradMode> {
        let before = is_grad_enabled()?;
        set_grad_enabled(enabled)?;
        Ok(GradMode(before, PhantomData))
    }
}

impl Drop for GradMode {
    fn drop(&mut self) {
        let _ = set_grad_enabled(self.0);
    }
}

/// `c10::InferenceMode`, whose constructor is inline and so has no symbol.
pub struct InferenceMode {
    flags: *mut u8,
    flags_before: u8,
    keys_before: [bool; 4],
    keys: [u64; 4],
}

// The low bits of `AutogradState`: grad mode, inference mode, forward grad mode, multithreading.
const MODE_BITS: u8 = 0b1111;
const GRAD_BIT: u8 = 0b0001;
const INFERENCE_BIT: u8 = 0b0010;

struct InferenceLayout {
    flags_at: usize,
    /// `ADInplaceOrView`, which inference removes from the included keys, then the three that it excludes.
    keys: [u64; 4],
}

fn autograd_state() -> Result<u64> {
    // SAFETY: it takes nothing, and returns a reference.
    unsafe { symbol!(c"_ZN3c1013AutogradState13get_tls_stateEv").call(&[]) }
}

impl InferenceLayout {
    fn get() -> Result<&'static InferenceLayout> {
        static LAYOUT: OnceCell<InferenceLayout> = OnceCell::new();
        LAYOUT.get_or_try_init(InferenceLayout::learn)
    }

    fn learn() -> Result<InferenceLayout> {
        let state = autograd_state()?;
        // SAFETY: the scan below stops at the flags, which are the state's last member.
        let byte_with = |enabled, at| GradMode::set(enabled).map(|_mode| unsafe { read::<u8>(state, at) });
        let is_flags =
            |&at: &usize| byte_with(true, at).ok() == byte_with(false, at).ok().map(|off| off ^ GRAD_BIT);
        let flags_at = (0..=64).step_by(8).find(is_flags).ok_or_else(unknown_modes)?;
        let [view, other, nested] =
            ["ADInplaceOrView", "AutogradOther", "AutogradNestedTensor"].map(dispatch_key);
        // `AutogradFunctionality`, which has no name to look up, lies between these two.
        let (other, nested) = (other?, nested?);
        if nested == other + 2 {
            Ok(InferenceLayout { flags_at, keys: [view?, other, other + 1, nested] })
        } else {
            Err(unknown_modes())
        }
    }
}

fn unknown_modes() -> crate::Error {
    error!(Load, "its autograd modes have an unknown layout")
}

fn dispatch_key(name: &str) -> Result<u64> {
    let parse = symbol!(c"_ZN3c1016parseDispatchKeyERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE");
    // SAFETY: it takes a string, and returns a 16-bit key.
    Ok((unsafe { parse.call(&[word(&StdString::borrowing(&c_text(name)?))]) }? as u16).into())
}

impl InferenceMode {
    pub fn set(enabled: bool) -> Result<InferenceMode> {
        let &InferenceLayout { flags_at, keys } = InferenceLayout::get()?;
        let flags = pointer::<u8>(autograd_state()? + flags_at as u64);
        let keys_before = swap_keys(keys, [!enabled, enabled, enabled, enabled].map(Some))?;
        let bits = if enabled { INFERENCE_BIT } else { MODE_BITS & !INFERENCE_BIT };
        // SAFETY: the byte is this thread's, and was found by toggling its first bit.
        let flags_before = unsafe { flags.replace(flags.read() & !MODE_BITS | bits) };
        let mode = InferenceMode { flags, flags_before, keys_before, keys };
        if is_inference_enabled()? == enabled { Ok(mode) } else { Err(unknown_modes()) }
    }
}

impl Drop for InferenceMode {
    fn drop(&mut self) {
        // SAFETY: the raw pointer has kept the guard on the thread that owns the byte.
        unsafe { self.flags.write(self.flags_before) };
        let _ = swap_keys(self.keys, self.keys_before.map(Some));
    }
}

/// Makes ops skip their autograd kernels, as `AutoDispatchBelowAutograd` does.
pub struct BelowAutograd([u64; 4], [bool; 4], ThisThread);

impl BelowAutograd {
    pub fn enter() -> Result<BelowAutograd> {
        let keys = InferenceLayout::get()?.keys;
        Ok(BelowAutograd(keys, swap_keys(keys, [None, Some(true), Some(true), Some(true)])?, PhantomData))
    }
}

impl Drop for BelowAutograd {
    fn drop(&mut self) {
        let _ = swap_keys(self.0, self.1.map(Some));
    }
}

/// The address of this thread's `PODLocalDispatchKeySet`, or 0 if this release hides it.
#[inline(always)]
fn thread_keys() -> u64 {
    thread_local! {
        static ADDRESS: Cell<u64> = const { Cell::new(0) };
    }
    if ADDRESS.get() == 0 {
        // For a thread-local, the loader gives the calling thread's copy.
        ADDRESS.set(super::symbol::find(c"_ZN3c104impl26raw_local_dispatch_key_setE").unwrap_or(0) as u64);
    }
    ADDRESS.get()
}

/// The thread's keys in inference mode. They are stored as differences from the usual ones, which are zeros.
fn inference_keys() -> Result<[u64; 2]> {
    // SAFETY: the address is of this thread's two words.
    let keys_in = |mode| InferenceMode::set(mode).map(|_mode| unsafe { read::<[u64; 2]>(thread_keys(), 0) });
    let (usual, inference) = (keys_in(false)?, keys_in(true)?);
    let differences = [usual[0] ^ inference[0], usual[1] ^ inference[1]];
    // One included key and three excluded ones.
    if differences.map(u64::count_ones) == [1, 3] { Ok(differences) } else { Err(unknown_modes()) }
}

/// Whether nothing on this thread wants to see ops go by: no autocast, dispatch mode, transform, tracer or profiler.
///
/// An override that replaces an op should decline unless this holds. It is false on a release where the
/// load-time check cannot confirm it.
#[inline(always)]
pub fn is_plain_context() -> bool {
    static INFERENCE: OnceCell<Option<[u64; 2]>> = OnceCell::new();
    let address = thread_keys();
    if address == 0 {
        return false;
    }
    let Some(inference) = INFERENCE.get_or_init(|| inference_keys().ok()) else { return false };
    // SAFETY: the address is of this thread's two words. `hasCallbacks` takes nothing, and returns a bool.
    unsafe {
        let keys = read::<[u64; 2]>(address, 0);
        (keys == [0, 0] || keys == *inference)
            && symbol!(c"_ZN2at12hasCallbacksEv").call(&[]).is_ok_and(|any| any as u8 == 0)
    }
}

/// Sets whether the first key is included and whether the others are excluded. Returns what held before.
fn swap_keys(keys: [u64; 4], wanted: [Option<bool>; 4]) -> Result<[bool; 4]> {
    let included = (
        symbol!(c"_ZN3c104impl28tls_is_dispatch_key_includedENS_11DispatchKeyE"),
        symbol!(c"_ZN3c104impl29tls_set_dispatch_key_includedENS_11DispatchKeyEb"),
    );
    let excluded = (
        symbol!(c"_ZN3c104impl28tls_is_dispatch_key_excludedENS_11DispatchKeyE"),
        symbol!(c"_ZN3c104impl29tls_set_dispatch_key_excludedENS_11DispatchKeyEb"),
    );
    let mut before = [false; 4];
    for (index, (get, set)) in [included, excluded, excluded, excluded].into_iter().enumerate() {
        // SAFETY: these take a key that libtorch gave us, and a bool.
        unsafe {
            before[index] = get.call(&[keys[index]])? as u8 != 0;
            set.call(&[keys[index], wanted[index].unwrap_or(before[index]).into()])?;
        }
    }
    Ok(before)
}

pub struct Autocast {
    device_type: u64,
    before: (bool, u64),
    _thread: ThisThread,
}

impl Autocast {
    /// Casts to `dtype` on this kind of device, or stops casting.
    pub fn set(device: Device, dtype: Option<DType>) -> Result<Autocast> {
        let device_type = device_word(device)? & 0xff;
        // SAFETY: these take a device type, and refuse one that has no autocast.
        let before = unsafe {
            let enabled =
                symbol!(c"_ZN2at8autocast19is_autocast_enabledEN3c1010DeviceTypeE").call(&[device_type])?;
            let dtype =
                symbol!(c"_ZN2at8autocast18get_autocast_dtypeEN3c1010DeviceTypeE").call(&[device_type])?;
            (enabled as u8 != 0, dtype & 0xff)
        };
        let scope = Autocast { device_type, before, _thread: PhantomData };
        scope.apply((dtype.is_some(), dtype.map_or(Ok(before.1), dtype_code)?))?;
        Ok(scope)
    }

    fn apply(&self, (enabled, dtype): (bool, u64)) -> Result<()> {
        let set_dtype = symbol!(c"_ZN2at8autocast18set_autocast_dtypeEN3c1010DeviceTypeENS1_10ScalarTypeE");
        let set_enabled = symbol!(c"_ZN2at8autocast20set_autocast_enabledEN3c1010DeviceTypeEb");
        // SAFETY: these follow the prototypes.
        unsafe {
            set_dtype.call(&[self.device_type, dtype])?;
            set_enabled.call(&[self.device_type, enabled.into()])?;
            // The cached casts of weights are for the old dtype, and go stale once an optimiser steps.
            symbol!(c"_ZN2at8autocast11clear_cacheEv").call(&[]).map(drop)
        }
    }
}

impl Drop for Autocast {
    fn drop(&mut self) {
        let _ = self.apply(self.before);
    }
}
