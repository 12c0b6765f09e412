//! Turns a C++ exception into an [`Error`].

use super::convention::{self, Clause, Thrown};
use super::symbol::{c_string, call, class_name, symbol, virtual_function};
use crate::{Error, ErrorKind, Result};

const WHAT: usize = 2;
/// `c10::Error::what_without_backtrace`. `what` would spend milliseconds naming C++ frames.
const WHAT_WITHOUT_BACKTRACE: usize = 3;

pub fn enable() -> Result<()> {
    convention::catch_with(
        symbol!(c"__gxx_personality_v0").address()?,
        symbol!(c"_ZTIN3c105ErrorE").address()?,
        symbol!(c"_ZTISt9exception").address()?,
    );
    Ok(())
}

/// Finishes a `catch` block, which frees the exception. Our callbacks stop Rust panics, so it is C++'s own.
#[cold]
#[inline(never)]
pub fn catch(thrown: Thrown) -> Error {
    // SAFETY: the exception is in flight on this thread, and its clause says which virtual functions it has.
    let described = (|| unsafe {
        let object = symbol!(c"__cxa_begin_catch").call(&[thrown.exception as u64])?;
        let class = match symbol!(c"__cxa_current_exception_type").call(&[])? {
            0 => "unknown".to_owned(),
            type_info => class_name(type_info),
        };
        let text = |slot| call(virtual_function(object, slot), &[object]).map(|text| c_string(text));
        let message = match thrown.clause() {
            Clause::TorchError => text(WHAT_WITHOUT_BACKTRACE)?,
            Clause::StdException => text(WHAT)?,
            Clause::Anything => format!("a C++ exception of type {class}"),
        };
        symbol!(c"__cxa_end_catch").call(&[])?;
        Ok(Error::new(kind(&class, &message), sentence(&message)))
    })();
    described.unwrap_or_else(|error| error)
}

fn kind(class: &str, message: &str) -> ErrorKind {
    match class {
        "IndexError" | "out_of_range" => ErrorKind::Index,
        "ValueError" | "invalid_argument" | "length_error" => ErrorKind::Value,
        "TypeError" => ErrorKind::Type,
        "NotImplementedError" => ErrorKind::NotImplemented,
        "LinAlgError" => ErrorKind::LinAlg,
        "OutOfMemoryError" | "bad_alloc" => ErrorKind::OutOfMemory,
        _ if message.contains("DefaultCPUAllocator: can't allocate memory") => ErrorKind::OutOfMemory,
        _ => ErrorKind::Runtime,
    }
}

/// Cuts the stack that a rethrown error carries, and the dispatcher's page-long list of back ends.
fn sentence(message: &str) -> &str {
    let noise = ["\nException raised from ", " This could be because the operator doesn't exist"];
    noise
        .iter()
        .fold(message, |text, marker| text.split_once(marker).map_or(text, |(before, _)| before))
        .trim()
}
