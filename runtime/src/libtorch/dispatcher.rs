//! The ops that libtorch's dispatcher holds, and their live schemas.

use super::cxx::{StdString, StdVector, c_text};
use super::symbol::{out, read, symbol, word};
use crate::{Result, error};
use opforge_schema::Schema;
use std::ffi::CStr;

pub const DISPATCHER: &CStr = c"_ZN3c1010Dispatcher13realSingletonEv";
pub const DUMP_STATE: &CStr = c"_ZNK3c104impl13OperatorEntry9dumpStateB5cxx11Ev";

/// An `OperatorEntry`. The libraries that define ops are never unloaded, so it lives for good.
#[derive(Clone, Copy, PartialEq)]
pub struct LiveOp(pub(super) u64);

fn dispatcher() -> Result<u64> {
    // SAFETY: it takes nothing, and returns a reference.
    unsafe { symbol!(DISPATCHER).call(&[]) }
}

/// Every op's name and overload.
pub fn names() -> Result<Vec<(String, String)>> {
    let mut names = StdVector::<[StdString; 2]>::empty();
    // SAFETY: it returns a vector of `OperatorName`, whose strings are ours to take where they are.
    unsafe {
        symbol!(c"_ZN3c1010Dispatcher13getAllOpNamesEv").call(&[out(&mut names), dispatcher()?])?;
        Ok(names.as_mut_slice().iter_mut().map(|[name, overload]| (name.take(), overload.take())).collect())
    }
}

/// Runs `use_name` on a `const OperatorName&`.
pub(super) fn with_name<R>(name: &str, overload: &str, use_name: impl FnOnce(u64) -> Result<R>) -> Result<R> {
    let texts = [c_text(name)?, c_text(overload)?];
    use_name(word(&texts.each_ref().map(StdString::borrowing)))
}

/// The op, if it has a schema.
pub fn find(name: &str, overload: &str) -> Result<Option<LiveOp>> {
    let mut handle = [0u64; 3];
    let find_schema = symbol!(c"_ZN3c1010Dispatcher10findSchemaERKNS_12OperatorNameE");
    // SAFETY: it returns an `optional<OperatorHandle>`: the entry, a list iterator and the flag.
    with_name(name, overload, |name| unsafe { find_schema.call(&[out(&mut handle), dispatcher()?, name]) })?;
    Ok((handle[2] as u8 != 0).then_some(LiveOp(handle[0])))
}

/// The overloads of `name` in the order that Python's `torch.ops` tries them, among TorchScript's built-ins.
pub fn python_order(name: &str) -> Result<Vec<LiveOp>> {
    let (name, mut operators) = (c_text(name)?, StdVector::<[u64; 2]>::empty());
    let intern =
        symbol!(c"_ZN3c106Symbol14fromQualStringERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE");
    let sorted = symbol!(c"_ZN5torch3jit24getAllSortedOperatorsForEN3c106SymbolE");
    // SAFETY: these follow the prototypes. The `shared_ptr`s are left counted, as the operators live for good,
    // and an operator's first word is only compared.
    unsafe {
        let symbol = intern.call(&[word(&StdString::borrowing(&name))])? as u32;
        sorted.call(&[out(&mut operators), symbol.into()])?;
        Ok(operators.into_vec().into_iter().map(|[operator, _]| LiveOp(read(operator, 0))).collect())
    }
}

impl LiveOp {
    pub fn schema(self) -> Result<Schema> {
        // SAFETY: it is a method of the entry, and returns a string.
        let state = unsafe { StdString::returned_by(|text| symbol!(DUMP_STATE).call(&[text, self.0])) }?;
        let text = state.lines().find_map(|line| line.strip_prefix("schema: ")).unwrap_or_default();
        text.parse().map_err(|error| error!(NotImplemented, "{error}"))
    }
}
