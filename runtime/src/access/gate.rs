//! Which threads are inside libtorch, and the calls that must keep others out.

use crate::libtorch::{os, warnings};
use crate::{Result, ensure};
use parking_lot::{Condvar, Mutex, MutexGuard};
use std::cell::Cell;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU8, compiler_fence, fence};
use std::time::Duration;

pub const NESTED: &str = "ops cannot be called inside a parallel loop, or while this thread has tensors open";

/// A thread's mark that it is inside a call. Each has a cache line to itself.
#[repr(align(128))]
pub struct Seat {
    busy: AtomicBool,
}

/// What a thread finds when it takes its seat.
#[derive(Clone, Copy, PartialEq)]
pub enum Entry {
    /// No other thread uses opforge, and a newcomer will wait for this call.
    Solo,
    /// Others may be running.
    Shared,
    /// It must first ask [`Seat::wait_to_enter`].
    Blocked,
    /// The thread is inside a call already.
    Nested,
}

/// The [`Entry`] of a thread that is not nested.
static MODE: AtomicU8 = AtomicU8::new(Entry::Solo as u8);
static STATE: Mutex<State> = Mutex::new(State { taken: Vec::new(), free: Vec::new(), passes: 0, waiting: 0 });
static CHANGED: Condvar = Condvar::new();

struct State {
    taken: Vec<&'static Seat>,
    free: Vec<&'static Seat>,
    /// The backward passes that are running.
    passes: usize,
    /// The threads that wait for those passes. New passes let them go first.
    waiting: usize,
}

thread_local! {
    static SEAT: Cell<Option<&'static Seat>> = const { Cell::new(None) };
    /// Whether this thread is running a Rust backward, for a pass that it would wait for in vain.
    static IN_BACKWARD: Cell<bool> = const { Cell::new(false) };
    static TENANCY: Tenancy = const { Tenancy };
}

/// Gives the seat back when its thread ends.
struct Tenancy;

impl Drop for Tenancy {
    fn drop(&mut self) {
        let Some(seat) = SEAT.take() else { return };
        super::stripes::leave_thread();
        let mut state = STATE.lock();
        state.taken.retain(|taken| !std::ptr::eq(*taken, seat));
        state.free.push(seat);
        state.publish();
    }
}

#[inline(always)]
pub fn seat() -> &'static Seat {
    SEAT.get().unwrap_or_else(take_seat)
}

/// Whether a thread other than this one has called an op, and has not ended.
pub fn has_other_threads() -> bool {
    STATE.try_lock().is_none_or(|state| state.taken.len() > usize::from(SEAT.get().is_some()))
}

#[cold]
fn take_seat() -> &'static Seat {
    warnings::capture_on_this_thread();
    let mut state = STATE.lock();
    if state.taken.len() == 1 {
        // The lone thread has been running without locks or fences.
        MODE.store(Entry::Blocked as u8, SeqCst);
        os::fence_every_thread();
        state.drain();
    }
    let seat = state.free.pop().unwrap_or_else(|| Box::leak(Box::new(Seat { busy: AtomicBool::new(false) })));
    state.taken.push(seat);
    state.publish();
    SEAT.set(Some(seat));
    // A thread that is already ending keeps its seat, which is only wasteful.
    let _ = TENANCY.try_with(|_| ());
    seat
}

impl Seat {
    #[inline(always)]
    pub fn enter(&self) -> Entry {
        if self.busy.load(Relaxed) {
            return Entry::Nested;
        }
        self.busy.store(true, Relaxed);
        // Either `drain` sees this seat busy, or this sees the gate blocked. That takes a fence on both sides,
        // but a lone thread leaves its own to whoever ends its solitude.
        compiler_fence(SeqCst);
        if MODE.load(Acquire) == Entry::Solo as u8 {
            return Entry::Solo;
        }
        fence(SeqCst);
        if MODE.load(SeqCst) == Entry::Blocked as u8 { Entry::Blocked } else { Entry::Shared }
    }

    #[inline(always)]
    pub fn leave(&self) {
        self.busy.store(false, Release);
    }

    /// Steps aside for whoever blocked the gate, and for backward passes too if the call conflicts with them.
    pub fn wait_to_enter(&self, conflicts_with_backward: impl FnOnce() -> bool) {
        self.leave();
        let mut state = STATE.lock();
        if state.passes > 0 && !IN_BACKWARD.get() && conflicts_with_backward() {
            await_passes(&mut state);
        }
        self.busy.store(true, Relaxed);
    }
}

impl State {
    /// Blocks the gate and waits for the calls in flight. They end without the lock that `self` is under.
    fn drain(&self) {
        MODE.store(Entry::Blocked as u8, SeqCst);
        for seat in &self.taken {
            for attempt in (0u32..).take_while(|_| seat.busy.load(SeqCst)) {
                if attempt < 200 {
                    std::thread::yield_now()
                } else {
                    std::thread::sleep(Duration::from_micros(100))
                }
            }
        }
    }

    fn publish(&self) {
        let open =
            if self.taken.len() <= 1 && os::can_fence_every_thread() { Entry::Solo } else { Entry::Shared };
        MODE.store(if self.passes > 0 { Entry::Blocked } else { open } as u8, SeqCst);
    }
}

fn await_passes(state: &mut MutexGuard<State>) {
    state.waiting += 1;
    CHANGED.wait_while(state, |state| state.passes > 0);
    state.waiting -= 1;
    CHANGED.notify_all();
}

fn lock_from_outside() -> Result<MutexGuard<'static, State>> {
    ensure!(!seat().busy.load(Acquire), Borrowed, "{NESTED}");
    Ok(STATE.lock())
}

/// While this lives, no other thread is inside libtorch.
pub struct Alone(MutexGuard<'static, State>);

pub fn run_alone() -> Result<Alone> {
    ensure!(!IN_BACKWARD.get(), Runtime, "seeds and the thread count cannot be set during a backward pass");
    let mut state = lock_from_outside()?;
    await_passes(&mut state);
    state.drain();
    Ok(Alone(state))
}

impl Drop for Alone {
    fn drop(&mut self) {
        self.0.publish();
    }
}

/// While this lives, other threads neither write to any tensor nor read a gradient.
///
/// A backward pass reads saved tensors and adds to gradients, and no argument names either.
pub struct BackwardPass(());

pub fn backward_pass() -> Result<BackwardPass> {
    let mut state = lock_from_outside()?;
    CHANGED.wait_while(&mut state, |state| state.waiting > 0 && !IN_BACKWARD.get());
    if state.passes == 0 {
        state.drain();
    }
    state.passes += 1;
    Ok(BackwardPass(()))
}

impl Drop for BackwardPass {
    fn drop(&mut self) {
        let mut state = STATE.lock();
        state.passes -= 1;
        state.publish();
        drop(state);
        CHANGED.notify_all();
        warnings::flush();
    }
}

/// Runs a Rust backward, which must not panic.
pub fn within_backward<R>(body: impl FnOnce() -> R) -> R {
    let outer = IN_BACKWARD.replace(true);
    (body(), IN_BACKWARD.set(outer)).0
}

/// Runs a share of a parallel loop, which must not panic. Ops fail in it, as they could wait for the loop's caller.
pub fn as_worker<R>(body: impl FnOnce() -> R) -> R {
    static ALWAYS_BUSY: Seat = Seat { busy: AtomicBool::new(true) };
    let own = SEAT.replace(Some(&ALWAYS_BUSY));
    (body(), SEAT.set(own)).0
}

/// Workers have no seat of their own. Their caller's tells other threads to take locks.
pub fn prepare_workers() {
    seat();
}
