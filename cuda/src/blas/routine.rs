//! A routine as data: what `#[op(…, lib = "cublas")]` expands to.

#![allow(unsafe_code, reason = "it calls into libcublas")]

use super::call::{self, Pivots};
use super::handle::{self, MOST_PARAMS};
use super::{Choices, DataType, Given, Operands, RawHandle};
use once_cell::sync::OnceCell;
use opforge::kernel::Alias;
use opforge::{Arg, Result, Scalar, Value, error};
use std::ffi::CString;

/// Says what memory a call's pointers must have, from its numbers.
type Rules = fn(&[Given], &mut Operands) -> Result<()>;

/// One C function of libcublas.
#[derive(Debug)]
pub struct Routine {
    name: &'static str,
    symbol: &'static str,
    params: &'static [Param],
    pub(super) rules: Rules,
    address: OnceCell<usize>,
}

/// A parameter of a C function.
#[derive(Debug)]
pub struct Param {
    /// Its keyword in a call by name.
    pub name: &'static str,
    /// Its type.
    pub kind: Kind,
}

/// The type of a parameter. An element type of `None` is `void`.
#[derive(Clone, Copy, Debug)]
pub enum Kind {
    /// `int`.
    Int,
    /// `long long`.
    Long,
    /// An enum.
    Choice(&'static Choices),
    /// A pointer to a number in host memory.
    Scalar(Option<DataType>),
    /// A pointer to a status in host memory. Checked calls leave it out, and turn it into an error.
    Info,
    /// A pointer to a result in host memory. Checked calls leave it out, and return the number.
    Result,
    /// A pointer to device memory or, if `array`, to pointers there.
    #[allow(missing_docs)]
    Buffer { element: Option<DataType>, written: bool, array: bool, optional: bool },
}

#[doc(hidden)]
pub struct Listed(pub &'static Routine);

inventory::collect!(Listed);

/// Every declared routine, sorted by name.
pub fn routines() -> Vec<&'static Routine> {
    let mut all: Vec<_> = inventory::iter::<Listed>.into_iter().map(|listed| listed.0).collect();
    all.sort_by_key(|routine| routine.name);
    all
}

opforge::spellings!(by_symbol, || routines().iter().map(|routine| routine.symbol.to_owned()).collect());

fn by_symbol(symbol: &str) -> Option<Alias> {
    let found = inventory::iter::<Listed>.into_iter().find(|listed| listed.0.symbol == symbol)?;
    Some(Alias { defaults: Vec::new(), op: found.0.name.to_owned(), check: None })
}

impl Routine {
    /// # Safety
    /// `params` must be the symbol's prototype, and `rules` must cover all the memory that it touches.
    #[doc(hidden)]
    pub const unsafe fn new(
        name: &'static str,
        symbol: &'static str,
        params: &'static [Param],
        rules: Rules,
    ) -> Routine {
        assert!(params.len() <= MOST_PARAMS, "a routine has at most 22 parameters after its handle");
        Routine { name, symbol, params, rules, address: OnceCell::new() }
    }

    /// Its name in the registry, such as `cublas::sgemm`.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Its name in C, such as `cublasSgemm_v2`.
    pub fn symbol(&self) -> &'static str {
        self.symbol
    }

    /// The C parameters that follow the handle.
    pub fn params(&self) -> &'static [Param] {
        self.params
    }

    /// Checks the arguments, and calls it. The number is the routine's result, or 0 if it has none.
    pub fn call(&self, args: &[Arg]) -> Result<Scalar> {
        self.call_with(args, Pivots::Unchecked)
    }

    pub(crate) fn call_with(&self, args: &[Arg], pivots: Pivots) -> Result<Scalar> {
        let result = call::checked(self, args, pivots).map_err(|error| error.context(self.name))?;
        Ok(result.unwrap_or(Scalar::Int(0)))
    }

    /// The registry's kernel.
    #[doc(hidden)]
    pub fn serve(&self, args: &[Arg]) -> Result<Option<Value>> {
        let number = call::checked(self, args, Pivots::Unchecked)?;
        let passed = self.params.iter().filter(|param| !matches!(param.kind, Kind::Info | Kind::Result));
        let written =
            passed.zip(args).filter(|(param, _)| matches!(param.kind, Kind::Buffer { written: true, .. }));
        let mut results: Vec<_> =
            written.map(|(_, arg)| arg.to_value()).chain(number.map(Value::from)).collect();
        Ok(if results.len() == 1 { results.pop() } else { Some(Value::List(results)) })
    }

    /// Calls it with one word for each of its [`params`](Routine::params).
    ///
    /// # Safety
    /// The handle and the words must meet the cuBLAS manual's conditions until the stream has done the work.
    pub unsafe fn call_raw(&self, handle: RawHandle, words: &[u64]) -> Result<()> {
        let resolve = || {
            let symbol = CString::new(self.symbol).map_err(|error| error!(Declaration, "{error}"))?;
            crate::cublas()?.address(&symbol)
        };
        let address = *self.address.get_or_try_init(resolve)?;
        // SAFETY: the caller's obligation.
        handle::check(self.symbol, unsafe { handle::invoke(address, handle, words) })
    }
}
