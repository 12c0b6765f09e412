//! Replays PyTorch's own OpInfo samples by name.

use super::recording::Recording;
use opforge::prelude::*;
use std::collections::{BTreeMap, BTreeSet};

/// Asserts that every call of a recording by `record_opinfo.py` does what it did in Python.
pub fn assert_matches_torch(recording: &Recording) {
    let (mut overloads, mut mismatches) = (BTreeSet::new(), BTreeMap::new());
    let (mut calls, mut errors) = (0, 0);
    for call in recording.calls() {
        let bare = call.op().split('.').next().unwrap();
        let is_tuned = opforge::find(call.op()).unwrap().overloads().any(|each| !each.overrides().is_empty());
        let ways =
            [(call.op(), true, true), (bare, true, call.is("by_bare_name")), (call.op(), false, is_tuned)];
        for (name, with_kernels, _) in ways.into_iter().filter(|(.., applies)| *applies) {
            opforge::tuned::set_enabled(with_kernels);
            let replay = || Ok(call.check(|arguments| arguments.call(name)));
            let outcome = match (call.is("inference"), call.is("grad_mode")) {
                (true, _) => inference_mode(replay),
                (false, true) => replay(),
                (false, false) => no_grad(replay),
            };
            if let Err(how) = outcome.unwrap() {
                mismatches.entry(name.to_owned()).or_insert_with(|| format!("{how:.300}"));
            }
        }
        calls += 1;
        match call.line.get("error") {
            Some(_) => errors += 1,
            None => _ = overloads.insert(call.op().to_owned()),
        }
    }
    println!("{calls} calls, {errors} of them errors; {} overloads gave results", overloads.len());
    assert!(mismatches.is_empty(), "{} names mismatch: {mismatches:#?}", mismatches.len());
    assert!(
        overloads.len() >= 1400 && errors >= 500,
        "only {} overloads and {errors} errors",
        overloads.len()
    );
}
