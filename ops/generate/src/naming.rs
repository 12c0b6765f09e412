//! Settles which overload owns a wrapper name that several spell.

use crate::declaration::Declaration;
use std::collections::BTreeMap;

/// The one that needs no defaults keeps the name, then the unnamed overload, then the first by alphabet.
pub fn settle_shared_names(declarations: &mut [Declaration]) {
    let mut claims = BTreeMap::<String, Vec<_>>::new();
    for (index, declaration) in declarations.iter().enumerate() {
        for arity in declaration.arities() {
            let rank = (arity < declaration.params.len(), declaration.schema.overload.to_lowercase());
            claims.entry(declaration.plain_name(arity)).or_default().push((rank, index, arity));
        }
    }
    for mut claimants in claims.into_values() {
        claimants.sort();
        claimants
            .iter()
            .skip(1)
            .for_each(|&(_, index, arity)| _ = declarations[index].suffixed.insert(arity));
    }
}
