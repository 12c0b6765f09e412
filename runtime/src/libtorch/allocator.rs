//! mimalloc as libtorch's CPU allocator. It reuses large blocks, where glibc faults in fresh pages for each.

use super::convention::{self, Registers, Target};
use super::os::{self, mi_any_heap_contains, mi_free, mi_malloc_aligned};
use super::symbol::{call, out, pointer, read, symbol, virtual_function, word};
use crate::Result;
use once_cell::sync::OnceCell;
use std::ffi::c_void;

const ALLOCATE: usize = 2;
const IS_SIMPLE_DATA_PTR: usize = 3;
const RAW_DELETER: usize = 4;
/// More than any release has. Those that we do not replace keep the default's behaviour.
const SLOTS: usize = 12;
/// The words before a vtable's first slot.
const VTABLE_HEADER: usize = 2;
pub const ALIGNMENT: usize = 64;
const CPU_DEVICE: u64 = 0xff00;

struct Original {
    object: u64,
    allocate: usize,
    deleter: unsafe extern "C" fn(*mut c_void),
    /// mimalloc would promise more than the machine has, and the kernel would kill the process later.
    largest: usize,
}

static ORIGINAL: OnceCell<Original> = OnceCell::new();

#[inline(always)]
pub fn is_installed() -> bool {
    ORIGINAL.get().is_some()
}

#[inline(always)]
pub fn is_our_deleter(deleter: u64) -> bool {
    deleter == mi_free as *const () as u64
}

/// Swaps the allocator, unless libtorch's is not the kind that we know.
pub fn install() -> Result<bool> {
    // SAFETY: a slot is called only once its neighbour is confirmed by name, and the new allocator, which is
    // never freed, has the default's vtable with two functions replaced by ones of the same type.
    unsafe {
        let object = symbol!(c"_ZN3c1015GetCPUAllocatorEv").call(&[])?;
        let is_simple = symbol!(c"_ZNK3c109Allocator18is_simple_data_ptrERKNS_7DataPtrE").address().ok();
        if is_simple != Some(virtual_function(object, IS_SIMPLE_DATA_PTR)) {
            return Ok(false);
        }
        let (allocate, mut sample) = (virtual_function(object, ALLOCATE), [0u64; 4]);
        let deleter = call(virtual_function(object, RAW_DELETER), &[object])?;
        call(allocate, &[out(&mut sample), object, 1])?;
        if sample[1..3] != [deleter, sample[0]] || sample[3] as u16 != CPU_DEVICE as u16 {
            return Ok(false);
        }
        let deleter = std::mem::transmute::<usize, unsafe extern "C" fn(*mut c_void)>(deleter as usize);
        deleter(pointer(sample[0]));
        ORIGINAL.get_or_init(|| Original { object, allocate, deleter, largest: os::physical_memory() });

        let header = read::<u64>(object, 0) - 8 * VTABLE_HEADER as u64;
        let vtable =
            &mut Box::leak(Box::new(read::<[u64; VTABLE_HEADER + SLOTS]>(header, 0)))[VTABLE_HEADER..];
        vtable[ALLOCATE] = convention::entry::<Allocate>();
        vtable[RAW_DELETER] = raw_deleter as *const () as u64;
        let allocator = Box::leak(Box::new(word(vtable)));
        symbol!(c"_ZN3c1015SetCPUAllocatorEPNS_9AllocatorEh").call(&[word(allocator), 1])?;
    }
    Ok(true)
}

/// `DataPtr allocate(size_t)`. What mimalloc does not serve goes to the default, which throws if it must.
struct Allocate;

impl Target for Allocate {
    unsafe extern "C" fn body(registers: &mut Registers) -> usize {
        let Some(original) = ORIGINAL.get() else { std::process::abort() };
        let [result, _, bytes, ..] = *registers;
        if (1..=original.largest).contains(&(bytes as usize)) {
            // SAFETY: mimalloc takes any size.
            let data =
                word(unsafe { mi_malloc_aligned((bytes as usize).next_multiple_of(ALIGNMENT), ALIGNMENT) });
            if data != 0 {
                // SAFETY: `result` is the caller's room for a `DataPtr`.
                unsafe {
                    pointer::<[u64; 4]>(result).write([data, mi_free as *const () as u64, data, CPU_DEVICE])
                };
                return 0;
            }
        }
        registers[1] = original.object;
        original.allocate
    }
}

/// oneDNN keeps bare pointers, and frees them through this.
extern "C" fn raw_deleter() -> unsafe extern "C" fn(*mut c_void) {
    unsafe extern "C" fn free_either(data: *mut c_void) {
        // SAFETY: each block goes back to the allocator that made it.
        unsafe {
            match ORIGINAL.get() {
                Some(original) if !mi_any_heap_contains(data) => (original.deleter)(data),
                _ => mi_free(data),
            }
        }
    }
    free_either
}
