//! A direct call to `at::_ops::NAME::call`, worked out once from the live schema.

use super::convention::{Placement, Slot};
use super::cpp_type::{CppType, STYLES};
use super::marshal::{Call, OBJECT_WORDS};
use super::results::{ResultWords, Results};
use super::symbol::{self, out};
use super::{exception, mangle};
use crate::value::Reply;
use crate::{Arg, Result, Value, ensure};
use opforge_schema::Schema;

/// Where one argument goes.
pub struct Step {
    pub ty: CppType,
    pub first: Slot,
    pub second: Slot,
    /// The index of the words for its object, if it is passed by pointer.
    pub object: u8,
}

pub struct Plan {
    function: usize,
    steps: Box<[Step]>,
    stack_words: usize,
    results: Results,
    symbol: String,
}

impl Plan {
    /// The plan, if libtorch exports a symbol whose mangled types are exactly those that we would pass.
    pub fn new(schema: &Schema) -> Option<Plan> {
        let base = schema.name.strip_prefix("aten::")?;
        let name =
            if schema.overload.is_empty() { base.to_owned() } else { format!("{base}_{}", schema.overload) };
        let results = Results::of(&schema.results)?;
        let (types, symbol, function) = STYLES.into_iter().find_map(|style| {
            let types: Vec<_> =
                schema.params.iter().map(|param| CppType::of(param, style)).collect::<Option<_>>()?;
            let symbol = mangle::op_symbol(&name, &types.iter().map(|ty| ty.name()).collect::<Vec<_>>());
            let function = symbol::find(&symbol)?;
            Some((types, symbol.to_string_lossy().into_owned(), function))
        })?;
        let (mut placement, mut object_words) = (Placement::default(), 0);
        if results.use_pointer() {
            placement.integers(1);
        }
        let steps = types.into_iter().map(|ty| {
            let ((first, second), object) = (ty.place(&mut placement), object_words as u8);
            object_words += ty.object_words().next_multiple_of(2); // a `Scalar` is 16-aligned
            Step { ty, first, second, object }
        });
        let (steps, stack_words) = (steps.collect(), placement.stack_words()?);
        (object_words <= OBJECT_WORDS).then_some(Plan { function, steps, stack_words, results, symbol })
    }

    pub fn symbol(&self) -> &str {
        &self.symbol
    }

    /// Calls the op. The caller holds a claim on the arguments.
    #[inline(always)]
    pub fn call(&self, args: &[Arg], other: &mut Value) -> Result<Reply> {
        ensure!(args.len() == self.steps.len(), Arguments, "the op takes {} arguments", self.steps.len());
        let (mut call, mut words) = (Call::new(), ResultWords::new());
        // If the result comes back in a register, the first argument overwrites this.
        call.frame.set(0, out(&mut words));
        for (step, arg) in self.steps.iter().zip(args) {
            call.put(step, arg)?;
        }
        // SAFETY: the symbol's name spells the types that were put in the frame, which borrows from `args`
        // and `call`. The result types are those of the live schema, from which the C++ was generated.
        unsafe {
            let returned = call.frame.call(self.function, self.stack_words).map_err(exception::catch)?;
            self.results.take(&returned, &words, &mut call, other)
        }
    }
}
