//! libtorch's thread-local modes. Each guard restores the mode when dropped, also in a panic.

use super::cxx::{StdString, c_text};
use super::symbol::{pointer, read, symbol, word};
use super::values::{device_word, dtype_code};
use crate::{DType, Device, Result, error};
use once_cell::sync::OnceCell;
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
    fn learn() -> Result<InferenceLayout> {
        let state = autograd_state()?;
        // SAFETY: the scan below stops at the flags, which are the state's last member.
        let byte_with = |enabled, at| GradMode::set(enabled).map(|_mode| unsafe { read::<u8>(state, at) });
        let is_flags =
            |&at: &usize| byte_with(true, at).ok() == byte_with(false, at).ok().map(|off| off ^ GRAD_BIT);
        let flags_at = (0..=64).step_by(8).find(is_flags).ok_or_else(unknown_modes)?;
        let [a, b, c, d] =
            ["ADInplaceOrView", "AutogradCPU", "AutogradOther", "AutogradNestedTensor"].map(dispatch_key);
        Ok(InferenceLayout { flags_at, keys: [a?, b?, c?, d?] })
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
        static LAYOUT: OnceCell<InferenceLayout> = OnceCell::new();
        let &InferenceLayout { flags_at, keys } = LAYOUT.get_or_try_init(InferenceLayout::learn)?;
        let flags = pointer::<u8>(autograd_state()? + flags_at as u64);
        let keys_before = swap_keys(keys, [!enabled, enabled, enabled, enabled])?;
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
        let _ = swap_keys(self.keys, self.keys_before);
    }
}

/// Sets whether the first key is included and whether the others are excluded. Returns what held before.
fn swap_keys(keys: [u64; 4], wanted: [bool; 4]) -> Result<[bool; 4]> {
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
            set.call(&[keys[index], wanted[index].into()])?;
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
