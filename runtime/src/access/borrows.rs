//! The storages that Rust has borrowed, and those that a backward pass may write.

use crate::libtorch::{Handle, WeakHandle};
use foldhash::fast::FixedState;
use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

type ByAddress<T> = Mutex<HashMap<u64, T, FixedState>>;

static BORROW_COUNT: AtomicUsize = AtomicUsize::new(0);
static BORROWED: ByAddress<usize> = Mutex::new(HashMap::with_hasher(FixedState::with_seed(0)));
/// The storages of gradients that have been handed out. A weak handle keeps an address from being reused.
static GRADIENTS: ByAddress<WeakHandle> = Mutex::new(HashMap::with_hasher(FixedState::with_seed(0)));

/// Keeps a storage alive and unwritten.
pub struct Borrow(Handle);

impl Borrow {
    /// The caller holds a claim on the storage. A gradient cannot be borrowed: nothing would stop `backward`.
    pub fn new(storage: Handle) -> Option<Borrow> {
        if is_gradient(storage.address()) {
            return None;
        }
        *BORROWED.lock().entry(storage.address()).or_default() += 1;
        BORROW_COUNT.fetch_add(1, SeqCst);
        Some(Borrow(storage))
    }
}

impl Drop for Borrow {
    fn drop(&mut self) {
        let mut borrowed = BORROWED.lock();
        if let Some(count @ 2..) = borrowed.remove(&self.0.address()) {
            borrowed.insert(self.0.address(), count - 1);
        }
        BORROW_COUNT.fetch_sub(1, SeqCst);
    }
}

#[inline(always)]
pub fn any() -> bool {
    BORROW_COUNT.load(SeqCst) != 0
}

/// Whether writing to the storage could reach borrowed elements. 0 stands for storages that we cannot see.
pub fn covers(storage: u64) -> bool {
    storage == 0 || BORROWED.lock().contains_key(&storage)
}

/// As [`covers`], for gradients.
pub fn is_gradient(storage: u64) -> bool {
    storage == 0 || GRADIENTS.lock().contains_key(&storage)
}

/// Records that a backward pass may write to the storage.
pub fn note_gradient(storage: &Handle) {
    let mut gradients = GRADIENTS.lock();
    if gradients.len() == gradients.capacity() {
        gradients.retain(|_, gradient| gradient.is_alive());
        let live = gradients.len();
        gradients.reserve(live);
    }
    gradients.entry(storage.address()).or_insert_with(|| storage.downgrade());
}
