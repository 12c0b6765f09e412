//! Keeps safe code from writing, resizing or rebinding a tensor that something else is using.
//!
//! Every call into libtorch first [`claim`]s what it reads and writes. `docs/safety.md` states the rules.
//!
//! - The [`gate`] knows which threads are inside a call. While only one thread uses opforge, that is all.
//! - With several, a claim also takes reader-writer [`stripes`], chosen by the address of each storage.
//! - [`borrows`] lists the storages whose elements Rust has borrowed. Writing to one fails, so nothing ever
//!   waits for the user's code.

mod borrows;
pub mod gate;
mod stripes;

pub use borrows::Borrow;
pub use gate::{BackwardPass, as_worker, backward_pass, prepare_workers, run_alone, within_backward};

use crate::libtorch::tensor_impl::{Fields, storage_address};
use crate::libtorch::warnings;
use crate::{Result, Storage, Tensor, ensure};
use gate::{Entry, Seat};

/// One thing that a call uses.
#[derive(Clone, Copy)]
pub enum Claim<'a> {
    Read(&'a Tensor),
    Write(&'a Tensor),
    /// Changes the tensor's autograd state, but neither its shape nor its elements.
    Header(&'a Tensor),
    /// A storage, and whether it is written.
    Storage(&'a Storage, bool),
}

impl Claim<'_> {
    /// The storage's address, or 0 for a tensor that has none.
    fn storage(self) -> u64 {
        match self {
            Claim::Read(tensor) | Claim::Write(tensor) | Claim::Header(tensor) => storage_address(tensor),
            Claim::Storage(storage, _) => storage.handle().address(),
        }
    }

    fn writes_elements(self) -> bool {
        matches!(self, Claim::Write(_) | Claim::Storage(_, true))
    }
}

/// Lists a call's claims to a visitor. It runs only when they matter, and may run several times.
type Claims<'a> = &'a dyn Fn(&mut dyn FnMut(Claim));

/// Holds a call's claims until it is dropped. Guards end in reverse order, since only a brief one can nest.
pub struct Guard {
    /// `None` if an enclosing guard has the seat.
    seat: Option<&'static Seat>,
    has_locks: bool,
}

impl Drop for Guard {
    #[inline]
    fn drop(&mut self) {
        if self.has_locks {
            stripes::unlock_latest();
        }
        if let Some(seat) = self.seat {
            seat.leave();
            warnings::flush();
        }
    }
}

/// Waits until the call may run. `writes` says whether any claim is more than a read.
#[inline(always)]
pub fn claim(writes: bool, claims: impl Fn(&mut dyn FnMut(Claim))) -> Result<Guard> {
    let seat = gate::seat();
    match seat.enter() {
        Entry::Solo if !(writes && borrows::any()) => Ok(Guard { seat: Some(seat), has_locks: false }),
        entry => claim_in_company(seat, entry, writes, &claims),
    }
}

#[inline(never)]
fn claim_in_company(seat: &'static Seat, entry: Entry, writes: bool, claims: Claims) -> Result<Guard> {
    ensure!(entry != Entry::Nested, Borrowed, "{}", gate::NESTED);
    let mut guard = Guard { seat: Some(seat), has_locks: false };
    if entry == Entry::Blocked {
        seat.wait_to_enter(|| writes || any(claims, |claim| borrows::is_gradient(claim.storage())));
    }
    if entry != Entry::Solo {
        stripes::lock(writes, claims);
        guard.has_locks = true;
    }
    if writes && borrows::any() {
        let writes_to =
            |test: fn(u64) -> bool| any(claims, |claim| claim.writes_elements() && test(claim.storage()));
        ensure!(
            !writes_to(borrows::is_frozen),
            Borrowed,
            "a sparse tensor's indices cannot be written: change a `deep_clone` of them, and make a new tensor"
        );
        let advice = "drop the result of `as_slice` first";
        ensure!(
            !writes_to(borrows::covers),
            Borrowed,
            "the tensor cannot be written while its elements are borrowed: {advice}"
        );
    }
    Ok(guard)
}

fn any(claims: Claims, test: impl Fn(Claim) -> bool) -> bool {
    let mut found = false;
    claims(&mut |claim| found = found || test(claim));
    found
}

/// Records that a backward pass may write to the tensor.
pub fn note_gradient(tensor: &Tensor) {
    Fields::from(&Claimed::metadata(tensor)).storage().inspect(|storage| borrows::GRADIENTS.add(storage));
}

/// Makes every write to the tensor's storage an error from now on.
pub fn freeze(tensor: &Tensor) {
    Fields::from(&Claimed::metadata(tensor)).storage().inspect(borrows::freeze);
}

/// `set_` and `set_data` may move a gradient into any of their storages, which the caller has claimed.
pub fn spread_gradient(claims: Claims) {
    if any(claims, |claim| borrows::is_gradient(claim.storage())) {
        claims(&mut |claim| match claim {
            Claim::Storage(storage, _) => borrows::GRADIENTS.add(storage.handle()),
            Claim::Read(tensor) | Claim::Write(tensor) | Claim::Header(tensor) => note_gradient(tensor),
        });
    }
}

/// A tensor that no other thread can change.
pub struct Claimed<'a> {
    tensor: &'a Tensor,
    _guard: Guard,
}

impl<'a> Claimed<'a> {
    /// Claims the elements and the metadata.
    #[inline]
    pub fn new(tensor: &'a Tensor) -> Result<Claimed<'a>> {
        Ok(Claimed { tensor, _guard: claim(false, |claim| claim(Claim::Read(tensor)))? })
    }

    /// Claims the metadata alone, which also works inside another claim.
    #[inline]
    pub fn metadata(tensor: &'a Tensor) -> Claimed<'a> {
        let seat = gate::seat();
        let entry = seat.enter();
        if entry == Entry::Blocked {
            seat.wait_to_enter(|| borrows::is_gradient(storage_address(tensor)));
        }
        let has_locks = entry != Entry::Solo && stripes::lock_metadata(tensor);
        Claimed { tensor, _guard: Guard { seat: (entry != Entry::Nested).then_some(seat), has_locks } }
    }

    #[inline]
    pub fn tensor(&self) -> &'a Tensor {
        self.tensor
    }
}
