//! Reader-writer locks, chosen by address. Two storages that share one only make a call wait a little.
//!
//! A reader locks its storage's stripe. A writer also locks the tensor's own, since it may swap the storage.

use super::{Claim, Claims};
use crate::Tensor;
use crate::libtorch::tensor_impl::storage_address;
use parking_lot::{RwLock, RwLockReadGuard, RwLockWriteGuard};
use smallvec::SmallVec;
use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;

const STRIPE_BITS: u32 = 10;
const STRIPE_COUNT: usize = 1 << STRIPE_BITS;

#[repr(align(64))]
struct Stripe(RwLock<()>);

static STRIPES: [Stripe; STRIPE_COUNT] = [const { Stripe(RwLock::new(())) }; _];

thread_local! {
    static HELD: [Cell<bool>; STRIPE_COUNT] = const { [const { Cell::new(false) }; _] };
    /// The locks that this thread holds, with `None` before each call's. Keeping them here keeps guards small, and
    /// having no destructor lets other thread-locals' destructors call ops.
    static LOCKS: RefCell<ManuallyDrop<Vec<Option<Lock>>>> = const { RefCell::new(ManuallyDrop::new(Vec::new())) };
}

fn stripe_of(address: u64) -> usize {
    (address.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - STRIPE_BITS)) as usize
}

fn is_held(stripe: usize) -> bool {
    HELD.with(|held| held[stripe].get())
}

/// A stripe and a mode. Sorting puts them in the one locking order, with a write ahead of a read.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Request(usize);

impl Request {
    fn new(stripe: usize, write: bool) -> Request {
        Request(stripe << 1 | usize::from(!write))
    }

    fn stripe(self) -> usize {
        self.0 >> 1
    }

    fn lock(self) -> Lock {
        let (stripe, write) = (self.stripe(), self.0 & 1 == 0);
        let lock = &STRIPES[stripe].0;
        let guard =
            if write { Mode::Write { _guard: lock.write() } } else { Mode::Read { _guard: lock.read() } };
        HELD.with(|held| held[stripe].set(true));
        Lock { stripe, _guard: guard }
    }
}

struct Lock {
    stripe: usize,
    _guard: Mode,
}

enum Mode {
    Read { _guard: RwLockReadGuard<'static, ()> },
    Write { _guard: RwLockWriteGuard<'static, ()> },
}

impl Drop for Lock {
    fn drop(&mut self) {
        HELD.with(|held| held[self.stripe].set(false));
    }
}

/// Locks what the claims need, until [`unlock_latest`].
pub fn lock(writes: bool, claims: Claims) {
    let mut lock_headers = false;
    loop {
        let (mut requests, mut storages) = (SmallVec::<Request, 8>::new(), SmallVec::<u64, 8>::new());
        claims(&mut |claim| {
            let (storage, write) =
                (claim.storage(), !matches!(claim, Claim::Read(_) | Claim::Storage(_, false)));
            storages.push(storage);
            requests.push(Request::new(stripe_of(storage), write));
            if let Some(header) = header(claim).filter(|_| write || lock_headers) {
                requests.push(Request::new(header, write));
            }
        });
        if storages.contains(&0) {
            // A sparse tensor has no storage of its own, and its parts may be any.
            requests = (0..STRIPE_COUNT).map(|stripe| Request::new(stripe, writes)).collect();
        }
        requests.sort_unstable();
        requests.dedup_by_key(|request| request.stripe());
        lock_in_order(&requests);

        // If a writer has swapped a storage or is about to finish doing so, queue behind it.
        let (mut is_stable, mut storages) = (true, storages.iter());
        claims(&mut |claim| {
            is_stable &= header(claim).is_none_or(|at| !STRIPES[at].0.is_locked_exclusive() || is_held(at));
            is_stable &= storages.next() == Some(&claim.storage());
        });
        if is_stable {
            return;
        }
        unlock_latest();
        lock_headers = true;
    }
}

/// Keeps a tensor's metadata still, whatever this thread holds already. Returns whether that took a lock.
pub fn lock_metadata(tensor: &Tensor) -> bool {
    let header = stripe_of(tensor.handle().address());
    let is_needed = !is_held(header) && !is_held(stripe_of(storage_address(tensor)));
    if is_needed {
        lock_in_order(&[Request::new(header, false)]);
    }
    is_needed
}

fn lock_in_order(requests: &[Request]) {
    LOCKS.with_borrow_mut(|locks| {
        locks.push(None);
        locks.extend(requests.iter().map(|request| Some(request.lock())));
    });
}

#[inline(never)]
pub fn unlock_latest() {
    LOCKS.with_borrow_mut(|locks| while let Some(Some(_)) = locks.pop() {});
}

/// Frees this thread's list, which is empty between calls.
pub fn leave_thread() {
    LOCKS.with_borrow_mut(|locks| locks.shrink_to_fit());
}

fn header(claim: Claim) -> Option<usize> {
    match claim {
        Claim::Read(tensor) | Claim::Write(tensor) | Claim::Header(tensor) => {
            Some(stripe_of(tensor.handle().address()))
        }
        Claim::Storage(..) => None,
    }
}
