//! Replays PyTorch's own OpInfo samples by name, and checks every declaration against the loaded libtorch.

mod common;

use common::recording::Recording;
use opforge::prelude::*;
use opforge::{ErrorKind, Origin};
use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

#[test]
fn opinfo_samples_match_torch() {
    let recording = Recording::by("record_opinfo.py");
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

#[test]
fn every_declaration_agrees_with_libtorch_or_is_absent_from_it() {
    let (mut agree, mut absent, mut changed) = (0, 0, Vec::new());
    for declared in inventory::iter::<opforge::__private::Declared> {
        if !declared.0.location.file().contains("generated") {
            continue;
        }
        let wrapper = declared.0.wrappers.split('/').next().unwrap();
        match opforge::find(wrapper) {
            Ok(op) => {
                assert!(
                    op.overloads().all(|overload| matches!(overload.origin(), Origin::Symbol(_))),
                    "{wrapper}"
                );
                agree += 1;
            }
            Err(error) if error.kind() == ErrorKind::UnknownOp => absent += 1,
            Err(error) => {
                assert_eq!(error.kind(), ErrorKind::Declaration, "{error}");
                changed.push(wrapper);
            }
        }
    }
    println!(
        "{agree} declarations agree, {absent} are absent, and {} have changed: {changed:?}",
        changed.len()
    );
    assert_eq!(agree + absent + changed.len(), 3119);
    let (most_absent, most_changed) = if common::is_at_least(16) { (0, 0) } else { (100, 10) };
    assert!(absent <= most_absent && changed.len() <= most_changed);
}

#[test]
fn every_exported_symbol_is_reached() {
    let listing = common::stdout(Command::new("nm").arg("-D").arg(opforge::library().unwrap().path()));
    let exported =
        listing.split_whitespace().filter(|word| word.starts_with("_ZN2at4_ops") && word.contains("4callE"));
    // Named dimensions, which later releases dropped, go through the boxed call.
    let exported: BTreeSet<_> = exported.filter(|symbol| !symbol.contains("7Dimname")).collect();
    let overloads =
        opforge::list().unwrap().into_iter().flat_map(|name| opforge::find(&name).unwrap().overloads());
    let symbol = |origin| if let Origin::Symbol(symbol) = origin { Some(symbol) } else { None };
    let reached: BTreeSet<_> = overloads.filter_map(|overload| symbol(overload.origin())).collect();
    assert!(exported.len() > 2900);
    assert_eq!(exported.difference(&reached).collect::<Vec<_>>(), [] as [&&str; 0]);
}
