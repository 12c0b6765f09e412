//! The names that have resolved. Reading takes no lock, and a failure is never kept.

use super::Named;
use super::route::Route;
use crate::Result;
use foldhash::fast::FixedState;
use once_cell::race::OnceBox;
use std::hash::{BuildHasher, Hasher};

/// Chains only grow, and only valid spellings enter them, so memory is bounded.
struct Link {
    named: Named,
    next: OnceBox<Link>,
}

static BUCKETS: [OnceBox<Link>; 2048] = [const { OnceBox::new() }; _];

#[inline]
fn bucket(name: &str) -> &'static OnceBox<Link> {
    let mut hasher = FixedState::with_seed(0).build_hasher();
    hasher.write(name.as_bytes());
    &BUCKETS[hasher.finish() as usize % BUCKETS.len()]
}

#[inline]
pub fn get(name: &str) -> Option<&'static Named> {
    let mut links = std::iter::successors(bucket(name).get(), |link| link.next.get());
    links.find(|link| link.named.spelling == name).map(|link| &link.named)
}

#[cold]
pub fn insert(name: &str, resolve: fn(&str) -> Result<Vec<Route>>) -> Result<&'static Named> {
    let (routes, mut cell) = (resolve(name)?, bucket(name));
    loop {
        let named = || Named { spelling: name.to_owned(), routes: routes.clone().into() };
        let link = cell.get_or_init(|| Box::new(Link { named: named(), next: OnceBox::new() }));
        if link.named.spelling == name {
            return Ok(&link.named);
        }
        cell = &link.next;
    }
}
