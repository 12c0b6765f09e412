//! The storages that Rust has borrowed, those that stay read-only, and those that a backward pass may write.

use crate::libtorch::{Handle, WeakHandle};
use foldhash::fast::FixedState;
use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

type ByAddress<T> = Mutex<HashMap<u64, T, FixedState>>;

/// The borrows, and one more from the first frozen storage on.
static BORROW_COUNT: AtomicUsize = AtomicUsize::new(0);
static BORROWED: ByAddress<usize> = Mutex::new(HashMap::with_hasher(FixedState::with_seed(0)));
/// The storages of gradients that have been handed out.
pub static GRADIENTS: Marked = Marked::new();
static FROZEN: Marked = Marked::new();

/// Storages that bear a mark for as long as they live. A weak handle keeps an address from being reused.
pub struct Marked(ByAddress<WeakHandle>);

impl Marked {
    const fn new() -> Marked {
        Marked(Mutex::new(HashMap::with_hasher(FixedState::with_seed(0))))
    }

    pub fn add(&self, storage: &Handle) {
        let mut marked = self.0.lock();
        if marked.len() == marked.capacity() {
            marked.retain(|_, each| each.is_alive());
            let live = marked.len();
            marked.reserve(live);
        }
        marked.entry(storage.address()).or_insert_with(|| storage.downgrade());
    }

    fn has(&self, storage: u64) -> bool {
        self.0.lock().contains_key(&storage)
    }
}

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
    let borrowed = BORROWED.lock();
    if storage == 0 { !borrowed.is_empty() } else { borrowed.contains_key(&storage) }
}

/// As [`covers`], for gradients.
pub fn is_gradient(storage: u64) -> bool {
    storage == 0 || GRADIENTS.has(storage)
}

pub fn freeze(storage: &Handle) {
    static FIRST: std::sync::Once = std::sync::Once::new();
    FIRST.call_once(|| _ = BORROW_COUNT.fetch_add(1, SeqCst));
    FROZEN.add(storage);
}

pub fn is_frozen(storage: u64) -> bool {
    FROZEN.has(storage)
}
