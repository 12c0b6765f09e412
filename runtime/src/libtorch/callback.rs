//! Rust functions that C++ calls. An error or a panic becomes a `c10::Error`, thrown once Rust has returned.

use super::convention::{self, Registers, Target};
use super::symbol::{symbol, word};
use crate::Result;
use crate::error::catch_panic;
use std::cell::Cell;
use std::ffi::CString;

pub trait Callback {
    /// # Safety
    /// The registers must hold the arguments of the C++ function that this stands for.
    unsafe fn run(registers: &Registers) -> Result<()>;
}

/// The function to give to C++. It returns its first argument, as a function that returns a class must.
pub fn address<C: Callback>() -> u64 {
    convention::entry::<Throwing<C>>()
}

struct Throwing<C>(C);

impl<C: Callback> Target for Throwing<C> {
    unsafe extern "C" fn body(registers: &mut Registers) -> usize {
        thread_local! {
            /// Outlives this frame, until libtorch has copied it.
            static MESSAGE: Cell<Option<CString>> = const { Cell::new(None) };
        }
        // SAFETY: C++ calls this as the function that `C` stands for.
        let Err(error) = catch_panic(|| unsafe { C::run(registers) }) else { return 0 };
        let message = CString::new(error.to_string().replace('\0', " ")).unwrap_or_default();
        let text = word(message.as_ptr());
        let text =
            MESSAGE.try_with(|kept| kept.set(Some(message))).map_or(word(c"a Rust kernel failed"), |()| text);
        // `aoti_torch_check(false, function, file, line, message)`
        *registers = [0, word(c"opforge"), word(c"opforge"), 0, text, 0];
        symbol!(c"aoti_torch_check").address().unwrap_or_else(|_| std::process::abort())
    }
}
