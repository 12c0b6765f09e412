//! The names that have resolved. Reading takes no lock, and a failure is never kept.

use super::Named;
use super::route::Route;
use crate::Result;
use foldhash::fast::FixedState;
use once_cell::race::OnceBox;
use std::hash::{BuildHasher, Hasher};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Chains only grow, and only valid spellings enter them, so memory is bounded.
struct Link {
    named: Named,
    /// Set when the name may have gained an overload.
    is_stale: AtomicBool,
    next: OnceBox<Link>,
}

impl Link {
    #[inline(always)]
    fn is_for(&self, name: &str) -> bool {
        self.named.spelling == name && !self.is_stale.load(Relaxed)
    }
}

static BUCKETS: [OnceBox<Link>; 2048] = [const { OnceBox::new() }; _];

#[inline]
fn bucket(name: &str) -> &'static OnceBox<Link> {
    let mut hasher = FixedState::with_seed(0).build_hasher();
    hasher.write(name.as_bytes());
    &BUCKETS[hasher.finish() as usize % BUCKETS.len()]
}

#[inline]
pub(super) fn get(name: &str) -> Option<&'static Named> {
    let mut links = std::iter::successors(bucket(name).get(), |link| link.next.get());
    links.find(|link| link.is_for(name)).map(|link| &link.named)
}

#[cold]
pub(super) fn insert(name: &str, resolve: fn(&str) -> Result<Vec<Route>>) -> Result<&'static Named> {
    let (routes, mut cell) = (resolve(name)?, bucket(name));
    loop {
        let named = || Named { spelling: name.to_owned(), routes: routes.clone().into() };
        let link = cell.get_or_init(|| {
            Box::new(Link { named: named(), is_stale: AtomicBool::new(false), next: OnceBox::new() })
        });
        if link.is_for(name) {
            return Ok(&link.named);
        }
        cell = &link.next;
    }
}

/// Makes the spellings of these ops resolve afresh.
pub fn forget(is_changed: impl Fn(&str) -> bool) {
    let links = BUCKETS.iter().flat_map(|bucket| std::iter::successors(bucket.get(), |link| link.next.get()));
    let changed =
        links.filter(|link| link.named.routes.iter().any(|route| is_changed(&route.overload.schema().name)));
    changed.for_each(|link| link.is_stale.store(true, Relaxed));
}
