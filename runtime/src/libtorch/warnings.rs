//! Sends libtorch's warnings to the `log` crate, under the target `libtorch`.

use super::cxx::StdString;
use super::symbol::{pointer, symbol, word};
use once_cell::sync::Lazy;
use std::cell::{Cell, RefCell};

thread_local! {
    static HAS_PENDING: Cell<bool> = const { Cell::new(false) };
    /// A logger may panic or call ops, so it is not run from inside libtorch.
    static PENDING: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
}

/// Installs our `c10::WarningHandler`, which libtorch keeps per thread. Another program's process keeps its own.
pub fn capture_on_this_thread() {
    extern "C" fn destructor() {}
    static VTABLE: Lazy<[u64; 3]> =
        Lazy::new(|| [destructor as *const (), destructor as *const (), process as *const ()].map(word));
    static HANDLER: Lazy<u64> = Lazy::new(|| word(&*VTABLE));
    if super::library().is_ok_and(super::Library::is_host) {
        let set_handler = symbol!(c"_ZN3c1012WarningUtils19set_warning_handlerEPNS_14WarningHandlerE");
        // SAFETY: the handler is static, and has the vtable of a `WarningHandler`.
        let _ = unsafe { set_handler.call(&[word(&*HANDLER)]) };
    }
}

unsafe extern "C" fn process(_handler: u64, warning: u64) {
    // SAFETY: `Warning::msg` returns a reference to a string.
    let message = unsafe {
        symbol!(c"_ZNK3c107Warning3msgB5cxx11Ev")
            .call(&[warning])
            .map(|text| (*pointer::<StdString>(text)).text())
    };
    let _ = PENDING.try_with(|pending| pending.borrow_mut().extend(message));
    HAS_PENDING.set(true);
}

/// Logs the warnings of the op that has just returned.
#[inline]
pub fn flush() {
    #[cold]
    fn log_pending() {
        HAS_PENDING.set(false);
        for message in PENDING.try_with(RefCell::take).unwrap_or_default() {
            log::warn!(target: "libtorch", "{message}");
        }
    }
    if HAS_PENDING.get() {
        log_pending();
    }
}
