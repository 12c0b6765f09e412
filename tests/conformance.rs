//! Replays PyTorch's own OpInfo samples by name, and checks every declaration against the loaded libtorch.

mod common;

use common::recording::Recording;
use opforge::{ErrorKind, Origin};
use std::collections::BTreeSet;
use std::process::Command;

#[test]
fn opinfo_samples_match_torch() {
    common::opinfo::assert_matches_torch(&Recording::by("record_opinfo.py"));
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
