//! Memory grows with the graph, and a run holds only what it still needs. The `models` benchmark has the times.

use crate::written::{self, Archive, node, tensor};
use opforge::{Result, Tensor};
use serde_json::json;
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::process::Command;

thread_local!(static ALLOCATED: Cell<usize> = const { Cell::new(0) });

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: the system's allocator does the work.
#[allow(unsafe_code)]
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATED.set(ALLOCATED.get() + layout.size());
        // SAFETY: the caller's obligations are the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(memory, layout) }
    }
}

/// Repeats `x` so many times, negates that `length` times, and sums it.
fn chain(repeats: i64, length: usize) -> Vec<u8> {
    let input = |index| ("self", tensor(&format!("t{index}")));
    let first = node(
        "aten.repeat.default",
        &[("self", tensor("x")), ("repeats", json!({"as_ints": [repeats]}))],
        "t0",
    );
    let rest = (0..length).map(|index| node("aten.neg.default", &[input(index)], &format!("t{}", index + 1)));
    Archive::of(
        [first].into_iter().chain(rest).chain([node("aten.sum.default", &[input(length)], "y")]).collect(),
    )
    .bytes()
}

#[test]
fn ten_times_the_nodes_allocate_about_ten_times_as_much() -> Result<()> {
    let x = Tensor::ones([2], ())?;
    let allocated = |length| -> Result<usize> {
        let (bytes, before) = (chain(1, length), ALLOCATED.get());
        assert_eq!(written::load(&bytes)?.run(&[&x])?.into_tensor()?.item::<f32>()?, 2.0);
        Ok(ALLOCATED.get() - before)
    };
    let (_first_use, usual, large) = (allocated(2)?, allocated(2_000)?, allocated(20_000)?);
    assert!(large < 14 * usual, "{usual} bytes, and then {large}");
    Ok(())
}

#[test]
fn intermediates_are_freed_after_their_last_use() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let peak_megabytes = |length| -> Result<usize> {
        let path = folder.path().join(format!("{length}.pt2"));
        std::fs::write(&path, chain(2 << 20, length))?;
        let script = "import resource as r, subprocess, sys\n\
                      subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)\n\
                      print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss >> 10)";
        let mut command = Command::new("python3");
        command.args(["-c", script, env!("CARGO_BIN_EXE_opforge"), "run"]).arg(path).arg("[1.0, 2.0]");
        Ok(crate::common::stdout(&mut command).trim().parse().unwrap())
    };
    // Keeping them all would take 16 MB each.
    let (short, long) = (peak_megabytes(2)?, peak_megabytes(62)?);
    assert!(long < short + 200, "{short} MB, and then {long}");
    Ok(())
}
