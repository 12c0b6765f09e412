//! What a libtorch op does to its arguments, which decides what it must claim.

use crate::access::{self, BackwardPass, Claim, Guard};
use crate::libtorch::geometry::{self, Geometry};
use crate::{Arg, Result};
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
    /// Changes its first argument's shape, and keeps the elements.
    Resize,
    /// Comes back into this runtime, which claims for itself.
    Reentrant,
}

/// What a special call keeps while it runs.
enum Held {
    Former(Geometry),
    Pass { _pass: BackwardPass },
}

impl Effects {
    pub fn none() -> Effects {
        Effects { uses: Box::default(), writes: false, special: Some(Special::Reentrant) }
    }

    pub fn of(schema: &Schema) -> Effects {
        let special = match schema.name.as_str() {
            "aten::_backward" => Some(Special::Backward),
            "aten::set_" | "aten::set_data" | "aten::set" => Some(Special::Rebind),
            "aten::resize_" | "aten::resize_as_" => Some(Special::Resize),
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

    /// Runs `call` with the arguments claimed.
    #[inline(always)]
    pub fn guard<T>(&self, args: &[Arg], call: impl FnOnce() -> Result<T>) -> Result<T> {
        // Apart, so that the usual call neither builds nor drops what the special ones hold.
        let (guard, held) = match self.special {
            None => (Some(access::claim(self.writes, |visit| self.claims(args, visit))?), None),
            Some(special) => self.claim_specially(special, args)?,
        };
        call().inspect_err(|_| self.mend(args, guard.as_ref(), held.as_deref()))
    }

    #[cold]
    fn claim_specially(&self, special: Special, args: &[Arg]) -> Result<(Option<Guard>, Option<Box<Held>>)> {
        Ok(match special {
            Special::Reentrant => (None, None),
            Special::Backward => (None, Some(Box::new(Held::Pass { _pass: access::backward_pass()? }))),
            Special::Rebind | Special::Resize => {
                let guard = access::claim(true, |visit| self.claims(args, visit))?;
                if special == Special::Rebind {
                    access::spread_gradient(&|visit| self.claims(args, visit));
                }
                let former = if let [Arg::Tensor(first), ..] = args { Geometry::of(first) } else { None };
                (Some(guard), former.map(Held::Former).map(Box::new))
            }
        })
    }

    #[cold]
    fn mend(&self, args: &[Arg], guard: Option<&Guard>, held: Option<&Held>) {
        let Some(guard) = guard else { return };
        let mut former = if let Some(Held::Former(geometry)) = held { Some(geometry) } else { None };
        self.claims(args, &mut |claim| {
            if let Claim::Write(tensor) = claim {
                geometry::mend(tensor, former.take(), guard);
            }
        });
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
