//! [`Program`].

use crate::archive::Archive;
use crate::plan::Plan;
use crate::weights::Weights;
use crate::{Outputs, Profile, Signature};
use opforge_runtime::{Arg, Device, Keywords, Result, Tensor, ensure, library};
use smallvec::SmallVec;
use std::fmt;
use std::path::Path;

const GRAPH: &str = "models/model.json";

/// A model that `torch.export.save` wrote. Threads may share one.
///
/// It runs in the caller's modes, as an op does: `inference_mode` is fastest, and gradients reach the inputs that
/// require them.
pub struct Program {
    plan: Plan,
    /// A move to another device plans again from these.
    json: String,
    weights: Weights,
}

impl Program {
    /// Loads a `.pt2` archive onto the CPU. Plugins with the ops that it needs must be loaded first.
    ///
    /// The weights are mapped, so the file must not be overwritten or truncated while they are in use. Replacing it
    /// by renaming is fine.
    pub fn load(path: impl AsRef<Path>) -> Result<Program> {
        Program::open(path.as_ref())
            .map_err(|error| error.context(format_args!("cannot load {}", path.as_ref().display())))
    }

    fn open(path: &Path) -> Result<Program> {
        let mut archive = Archive::open(path)?;
        let is_pickled =
            archive.has("serialized_exported_program.json") || archive.has("data/weights/model.pt");
        ensure!(
            !is_pickled,
            Format,
            "its weights are pickles, which are never executed: export it with torch 2.11 or later"
        );
        ensure!(archive.has(GRAPH), Format, "it has no {GRAPH}, so torch.export.save did not write it");
        let json = archive.take_json(GRAPH)?;
        library()?;
        // Another schema version may keep its weights differently, and is the better reason to give.
        let weights = Weights::read(&mut archive)
            .map_err(|error| crate::format::parse_model(&json).err().unwrap_or(error))?;
        Ok(Program { plan: Plan::new(&json, &weights, Device::Cpu)?, json, weights })
    }

    /// Moves the weights, with their current values, and every tensor that the model makes.
    pub fn to(mut self, device: Device) -> Result<Program> {
        if device != self.device() {
            self.weights.move_to(device)?;
            self.plan = Plan::new(&self.json, &self.weights, device)?;
        }
        Ok(self)
    }

    /// Where it runs. Its inputs must be there too.
    pub fn device(&self) -> Device {
        self.plan.device
    }

    /// What it takes and returns.
    pub fn signature(&self) -> &Signature {
        &self.plan.signature
    }

    /// Runs it on tensors, by position.
    pub fn run(&self, inputs: &[&Tensor]) -> Result<Outputs> {
        self.call_with(&inputs.iter().copied().map(Arg::Tensor).collect::<SmallVec<_, 8>>(), &[])
    }

    /// Runs it on tensors, by name.
    pub fn run_named(&self, inputs: &[(&str, &Tensor)]) -> Result<Outputs> {
        let keywords = inputs.iter().map(|&(name, tensor)| (name, Arg::Tensor(tensor)));
        self.call_with(&[], &keywords.collect::<SmallVec<_, 8>>())
    }

    /// Runs it on tensors and numbers, by position and then by name.
    pub fn call_with(&self, args: &[Arg], keywords: Keywords) -> Result<Outputs> {
        self.plan.run(args, keywords, None)
    }

    /// As [`call_with`](Program::call_with), and adds each op's time to `profile`.
    pub fn profile(&self, args: &[Arg], keywords: Keywords, profile: &mut Profile) -> Result<Outputs> {
        self.plan.run(args, keywords, Some(profile))
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Program on {}\n{}", self.device(), self.signature())
    }
}
