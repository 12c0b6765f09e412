//! A sort that leaves ties in the order that libtorch's unstable sort does, but with no branch on an element.
//!
//! libtorch calls `std::sort`: quicksort round a median of three, down to runs of 16, which a stable sort finishes.
//! Its partition swaps the nth item from the left that is not below the pivot with the nth from the right that is
//! not above it. Listing those places first, and swapping after, gives the same permutation.

use crate::job::GRAIN;
use crate::sorting::Entry;
use opforge::Result;
use opforge::kernel::parallel_map;

const RUN: usize = 16;
const BLOCK: usize = 64;

/// Returns false where `std::sort` would give up on quicksort, which takes a contrived input.
pub fn sort<E: Entry>(entries: &mut [E]) -> Result<bool> {
    let mut depth = 2 * entries.len().max(1).ilog2();
    if entries.len() <= GRAIN {
        return Ok(sort_serially(entries, depth));
    }
    // The parts are uneven, so each thread needs several.
    let mut parts = vec![entries];
    for _ in 0..(8 * opforge::num_threads()?).ilog2().min(depth / 2) {
        let split = parallel_map(parts, |part| {
            let cut = if part.len() > RUN { partition(part) } else { 0 };
            part.split_at_mut(cut).into()
        });
        parts = split?.into_iter().flat_map(|halves: [&mut [E]; 2]| halves).collect();
        depth -= 1;
    }
    parts.sort_by_key(|part| std::cmp::Reverse(part.len()));
    Ok(!parallel_map(parts, |part| sort_serially(part, depth))?.contains(&false))
}

fn sort_serially<E: Entry>(mut entries: &mut [E], mut depth: u32) -> bool {
    while entries.len() > RUN {
        let Some(deeper) = depth.checked_sub(1) else { return false };
        let cut = partition(entries);
        let high;
        (entries, high) = entries.split_at_mut(cut);
        depth = deeper;
        if !sort_serially(high, depth) {
            return false;
        }
    }
    sort_run(entries);
    true
}

vectorised! {
    /// Stable: each item goes to the count of those that belong before it.
    fn sort_run<E: Entry>(run: &mut [E]) {
        let Some(&first) = run.first() else { return };
        let (mut items, mut keys, mut places) = ([first; RUN], [0u64; RUN], [0u64; RUN]);
        for ((item, key), &entry) in items.iter_mut().zip(&mut keys).zip(&*run) {
            (*item, *key) = (entry, entry.key());
        }
        for other in 0..run.len().min(RUN) {
            for own in 0..RUN {
                places[own] += u64::from((keys[other] < keys[own]) | (keys[other] == keys[own]) & (other < own));
            }
        }
        (0..run.len().min(RUN)).for_each(|own| run[places[own] as usize] = items[own]);
    }
}

/// The offsets of the items that pass `test`, and their count.
#[inline(always)]
fn list<'a, E: Entry + 'a>(
    items: impl Iterator<Item = &'a E>,
    offsets: &mut [u8; 256],
    test: impl Fn(u64) -> bool,
) -> usize {
    let mut count = 0u8;
    for (offset, item) in items.enumerate() {
        offsets[usize::from(count)] = offset as u8;
        count = count.wrapping_add(test(item.key()).into());
    }
    count.into()
}

/// Returns where the high part starts.
fn partition<E: Entry>(entries: &mut [E]) -> usize {
    let [a, b, c] = [1, entries.len() / 2, entries.len() - 1];
    let is_less = |x: usize, y: usize| entries[x].key() < entries[y].key();
    let (ab, bc, ac) = (is_less(a, b), is_less(b, c), is_less(a, c));
    entries.swap(0, [[[b, c], [a, a]], [[a, b], [c, b]]][usize::from(ab)][usize::from(ac)][usize::from(bc)]);
    let pivot = entries[0].key();

    let (mut left, mut right) = (1, entries.len());
    let (mut lefts, mut rights, mut left_pending, mut right_pending) = ([0; 256], [0; 256], 0..0, 0..0);
    while right - left >= 2 * BLOCK {
        if left_pending.is_empty() {
            left_pending = 0..list(entries[left..left + BLOCK].iter(), &mut lefts, |key| key >= pivot);
        }
        if right_pending.is_empty() {
            right_pending =
                0..list(entries[right - BLOCK..right].iter().rev(), &mut rights, |key| key <= pivot);
        }
        let pairs = left_pending.len().min(right_pending.len());
        for (&from_left, &from_right) in
            lefts[left_pending.clone()].iter().zip(&rights[right_pending.clone()])
        {
            entries.swap(left + usize::from(from_left), right - 1 - usize::from(from_right));
        }
        (left_pending.start, right_pending.start) = (left_pending.start + pairs, right_pending.start + pairs);
        left += if left_pending.is_empty() { BLOCK } else { 0 };
        right -= if right_pending.is_empty() { BLOCK } else { 0 };
    }
    // What a half-done block has settled is left out of the rest, which is listed whole from both ends.
    left += left_pending.next().map_or(0, |next| usize::from(lefts[next]));
    right -= right_pending.next().map_or(0, |next| usize::from(rights[next]));
    let rest = &mut entries[left..right];
    let (high_count, low_count) = (
        list(rest.iter(), &mut lefts, |key| key >= pivot),
        list(rest.iter().rev(), &mut rights, |key| key <= pivot),
    );
    let mut cut = rest.len();
    for (index, from_left) in lefts[..high_count].iter().map(|&offset| usize::from(offset)).enumerate() {
        let from_right =
            rights[..low_count].get(index).map_or(0, |&offset| rest.len() - 1 - usize::from(offset));
        if from_left >= from_right {
            return left + cut.min(from_left);
        }
        rest.swap(from_left, from_right);
        cut = from_right;
    }
    left + cut
}
