//! libtorch's boxed call, for ops that export no symbol: `quantized::`, and other libraries'.

use super::cxx::StdVector;
use super::dispatcher::{self, LiveOp};
use super::ivalue::{IValue, LIST};
use super::memory;
use super::symbol::{call, out, read, symbol};
use crate::{Arg, DType, Result, Value, ensure, error};
use once_cell::sync::OnceCell;
use opforge_schema::Schema;

// Within a `torch::jit::Operator`, after the dispatcher's handle.
const FUNCTION: usize = 16;
const INVOKER: usize = 40;

static BOOL_TAG: OnceCell<u32> = OnceCell::new();

/// A `torch::jit::Operator`, which lives for good.
pub struct BoxedOp(u64);

impl BoxedOp {
    pub fn new(name: &str, overload: &str, live: LiveOp) -> Result<BoxedOp> {
        let mut operator = [0u64; 2];
        let find = symbol!(c"_ZN5torch3jit15findOperatorForERKN3c1012OperatorNameE");
        // SAFETY: it returns a `shared_ptr`, which is left counted. The operator's first word is only compared.
        let is_known = unsafe {
            dispatcher::with_name(name, overload, |name| find.call(&[out(&mut operator), name]))?;
            operator[0] != 0 && LiveOp(read(operator[0], 0)) == live
        };
        ensure!(is_known, NotImplemented, "this libtorch has neither a symbol nor a boxed form of {name}");
        Ok(BoxedOp(operator[0]))
    }

    /// Calls the op, whose schema this is. The caller holds a claim on the arguments.
    pub fn call(&self, schema: &Schema, args: &[Arg]) -> Result<Value> {
        ensure!(
            args.len() == schema.params.len(),
            Arguments,
            "the op takes {} arguments",
            schema.params.len()
        );
        bool_tag()?;
        let stack = args.iter().zip(&schema.params).map(|(arg, param)| IValue::new(*arg, &param.ty));
        // SAFETY: the stack has one value per parameter.
        let mut stack = unsafe { self.run(StdVector::try_from_iter(stack)?) }?;
        let results = stack
            .as_mut_slice()
            .iter()
            .zip(&schema.results)
            .map(|(value, result)| value.to_value(&result.ty));
        let mut results = results.collect::<Result<Vec<_>>>()?;
        Ok(if results.len() > 1 { Value::List(results) } else { results.pop().unwrap_or_default() })
    }

    /// # Safety
    /// The stack must have one value per parameter. Kernels check the values' tags themselves.
    unsafe fn run(&self, mut stack: StdVector<IValue>) -> Result<StdVector<IValue>> {
        // SAFETY: this is how `std::function` calls its target. The stack stays ours, also after an error.
        unsafe { call(read(self.0, INVOKER), &[self.0 + FUNCTION as u64, out(&mut stack)]) }?;
        Ok(stack)
    }
}

/// The tag of a bool in this release, learnt from ops that return a bool and a list.
pub fn bool_tag() -> Result<u32> {
    // The list can be freed only once its tag is known, so the results outlive the learning.
    let mut results = Vec::new();
    let mut result_tag = |name, inputs: usize| {
        let unknown = || error!(NotImplemented, "this libtorch has no {name}");
        let op = BoxedOp::new(name, "", dispatcher::find(name, "")?.ok_or_else(unknown)?)?;
        let tensor = memory::empty(&[0, 0], DType::Float32)?;
        // SAFETY: each op below takes that many tensors and nothing else.
        let stack =
            unsafe { op.run(StdVector::try_from_iter((0..inputs).map(|_| Ok(IValue::tensor(&tensor))))?) }?;
        results.push_mut(stack).as_mut_slice().first().map(|result| result.tag).ok_or_else(unknown)
    };
    let learn = || {
        let (bool, list) = (result_tag("aten::is_same_size", 2)?, result_tag("aten::nonzero_numpy", 1)?);
        ensure!(list == bool + LIST, NotImplemented, "this libtorch's boxed values have an unknown layout");
        Ok(bool)
    };
    BOOL_TAG.get_or_try_init(learn).copied()
}

/// As `bool_tag`. Until it is learnt, no later tag counts as known.
pub fn known_bool_tag() -> u32 {
    BOOL_TAG.get().copied().unwrap_or(u32::MAX)
}
