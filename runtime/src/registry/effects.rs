//! What a libtorch op does to its arguments, which decides what it must claim.

use crate::access::{self, Claim};
use crate::{Arg, Result, Value};
use opforge_schema::Schema;

pub struct Effects {
    uses: Box<[Use]>,
    writes: bool,
    special: Option<Special>,
}

#[derive(Clone, Copy, PartialEq)]
enum Use {
    Read,
    Write,
    /// Written unless the bool argument at this index is false.
    WriteIf(usize),
}

#[derive(Clone, Copy, PartialEq)]
enum Special {
    /// Runs the autograd engine.
    Backward,
    /// Points a tensor at another's storage, which it may grow.
    Rebind,
    /// Comes back into this runtime, which claims for itself.
    Reentrant,
}

impl Effects {
    pub fn none() -> Effects {
        Effects { uses: Box::default(), writes: false, special: Some(Special::Reentrant) }
    }

    pub fn of(schema: &Schema) -> Effects {
        let special = match schema.name.as_str() {
            "aten::_backward" => Some(Special::Backward),
            "aten::set_" | "aten::set_data" | "aten::set" => Some(Special::Rebind),
            _ => None,
        };
        let is_training = |name: &str| ["training", "train", "use_input_stats"].contains(&name);
        let training = schema.params.iter().position(|param| is_training(&param.name));
        // The normalisations update their running statistics without saying so in their schemas.
        let hides_writes =
            !["backward", "no_training", "no_update", "functional"].iter().any(|s| schema.name.contains(s));
        let uses = schema.params.iter().map(|param| match param.name.as_str() {
            _ if param.written || special == Some(Special::Rebind) => Use::Write,
            "running_mean" | "running_var" if hides_writes => training.map_or(Use::Write, Use::WriteIf),
            _ => Use::Read,
        });
        let uses: Box<[Use]> = uses.collect();
        Effects { writes: uses.iter().any(|&each| each != Use::Read), uses, special }
    }

    /// Runs `call` while holding the claims.
    #[inline(always)]
    pub fn guard(&self, args: &[Arg], call: impl FnOnce() -> Result<Value>) -> Result<Value> {
        let (_pass, _claim);
        if self.special == Some(Special::Backward) {
            _pass = access::backward_pass()?;
        } else if self.special != Some(Special::Reentrant) {
            _claim = access::claim(self.writes, |visit| self.claims(args, visit))?;
            if self.special == Some(Special::Rebind) {
                access::spread_gradient(&|visit| self.claims(args, visit));
            }
        }
        call()
    }

    fn claims(&self, args: &[Arg], visit: &mut dyn FnMut(Claim)) {
        for (arg, &each) in args.iter().zip(&self.uses) {
            let written = match each {
                Use::WriteIf(flag) => !matches!(args[flag], Arg::Bool(false)),
                plain => plain == Use::Write,
            };
            match *arg {
                Arg::Storage(storage) => visit(Claim::Storage(storage, written)),
                _ => arg.for_each_tensor(&mut |tensor| {
                    visit(if written { Claim::Write(tensor) } else { Claim::Read(tensor) })
                }),
            }
        }
    }
}
