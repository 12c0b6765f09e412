//! Reads a `c10::TensorImpl` in place. The one offset that moves between releases is found at load time.

use super::symbol::{out, pointer, read, symbol, word};
use super::{Handle, memory, modes, values};
use crate::access::Claimed;
use crate::{DType, Device, Result, Tensor, ensure};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU32, AtomicU64, AtomicUsize};

/// It is followed by the autograd state, the extra state and the version counter.
pub const STORAGE: usize = 16;
const AUTOGRAD_META: usize = 24;
const VERSION_COUNTER: usize = 40;
/// Within a version counter, after its vtable and counts.
pub const VERSION: usize = 16;
// Within a `StorageImpl`.
pub const STORAGE_DATA: usize = 16;
pub const STORAGE_BYTES: usize = 48;

/// Sizes and strides up to this rank are stored inline.
pub const INLINE_RANK: usize = 5;
/// Contiguous and dense, then open to changes of shape.
pub const FRESH_FLAGS: [u8; 2] = [0x41, 0x01];
const CONTIGUOUS: u8 = 1;
const WRAPPED_NUMBER: u8 = 1 << 7;

static FIELDS_AT: AtomicUsize = AtomicUsize::new(0);
static UNDEFINED: AtomicU64 = AtomicU64::new(0);
static DTYPE_COUNT: AtomicU8 = AtomicU8::new(u8::MAX);
/// The dispatch keys of an ordinary CPU tensor, and of an inference one.
static PLAIN_KEYS: [AtomicU64; 2] = [const { AtomicU64::new(0) }; 2];

/// The members from `sizes_and_strides_` to the end.
#[repr(C)]
pub struct Tail {
    pub rank: usize,
    /// Five sizes and five strides, or a pointer to all the sizes followed by the strides.
    pub shape: [i64; 2 * INLINE_RANK],
    pub storage_offset: i64,
    pub numel: i64,
    pub dtype: u16,
    device: [u8; 2],
    has_device: bool,
    pub flags: [u8; 3],
    pub keys: u64,
}

pub fn set_fields_offset(offset: usize) {
    FIELDS_AT.store(offset, Relaxed);
}

pub fn learn_constants() -> Result<()> {
    let undefined = symbol!(c"_ZN3c1019UndefinedTensorImpl10_singletonE").address()? as u64;
    UNDEFINED.store(undefined, Relaxed);
    // SAFETY: the singleton is a `TensorImpl`. Its dtype, `Undefined`, follows the last real one.
    DTYPE_COUNT.store(unsafe { (*tail(undefined)).dtype } as u8, Relaxed);
    for (inference, keys) in [false, true].into_iter().zip(&PLAIN_KEYS) {
        let _mode = modes::InferenceMode::set(inference)?;
        // SAFETY: no other thread has this tensor.
        keys.store(unsafe { Fields::of(&memory::empty(&[0], DType::Float32)?).tail.keys }, Relaxed);
    }
    Ok(())
}

#[inline]
pub fn tail(tensor_impl: u64) -> *mut Tail {
    pointer(tensor_impl + FIELDS_AT.load(Relaxed) as u64)
}

/// For the keys of a plain tensor, whether it is an inference one.
#[inline(always)]
pub fn plain_kind(keys: u64) -> Option<bool> {
    if keys == PLAIN_KEYS[0].load(Relaxed) {
        Some(false)
    } else {
        (keys == PLAIN_KEYS[1].load(Relaxed)).then_some(true)
    }
}

/// Whether the loaded release has this dtype. libtorch indexes tables with the code, unchecked.
#[inline]
pub fn knows_dtype(dtype: DType) -> bool {
    (dtype as u8) < DTYPE_COUNT.load(Relaxed)
}

/// The pointer of an undefined tensor, which is not counted.
#[inline]
pub fn undefined() -> u64 {
    UNDEFINED.load(Relaxed)
}

/// Takes over the reference in a C++ `Tensor`. An undefined one is `None`.
///
/// # Safety
/// `address` must be the word of a `Tensor` that the caller owns.
#[inline]
pub unsafe fn adopt(address: u64) -> Option<Tensor> {
    // SAFETY: the caller's obligation.
    unsafe { counted(address) }.map(Tensor::from_handle)
}

/// Takes over a reference of any kind, unless it is null or the undefined tensor, which libtorch uses as null.
///
/// # Safety
/// The caller must own the reference.
#[inline]
pub unsafe fn counted(address: u64) -> Option<Handle> {
    // SAFETY: the caller's obligation.
    if address == undefined() { None } else { unsafe { Handle::adopt(address) } }
}

/// Shares the tensor behind a `Tensor&`.
///
/// # Safety
/// `reference` must point to a live `Tensor`.
#[inline]
pub unsafe fn share(reference: u64) -> Option<Tensor> {
    // SAFETY: the caller's obligation. The borrowed reference is not released.
    unsafe { (*std::mem::ManuallyDrop::new(adopt(read(reference, 0)))).clone() }
}

/// The address of the tensor's storage, or 0 if it has none. Without a claim it may be stale, so it is only a key.
#[inline]
pub fn storage_address(tensor: &Tensor) -> u64 {
    pointer_member(tensor, STORAGE)
}

/// False for a tensor that has never had to do with autograd, and is no view.
#[inline]
pub fn may_have_autograd(tensor: &Tensor) -> bool {
    pointer_member(tensor, AUTOGRAD_META) != 0
}

#[inline]
fn pointer_member(tensor: &Tensor, offset: usize) -> u64 {
    // SAFETY: the word is aligned and live, and an atomic load may race with libtorch's store.
    unsafe { AtomicU64::from_ptr(pointer(tensor.handle().address() + offset as u64)) }.load(Relaxed)
}

/// A tensor's members, which hold still while it is claimed.
#[derive(Clone, Copy)]
pub struct Fields<'a> {
    tensor: &'a Tensor,
    tail: &'a Tail,
}

impl<'a> From<&'a Claimed<'_>> for Fields<'a> {
    #[inline]
    fn from(claimed: &'a Claimed<'_>) -> Fields<'a> {
        // SAFETY: the claim keeps writers away.
        unsafe { Fields::of(claimed.tensor()) }
    }
}

/// Whether the autograd members are where we take them to be, in a fresh tensor that is not for inference.
pub fn has_known_autograd_members(fresh: &Tensor) -> Result<bool> {
    let counter = pointer_member(fresh, VERSION_COUNTER);
    let version = symbol!(c"_ZN2at4_ops8_version4callERKNS_6TensorE");
    // SAFETY: no other thread has the tensor, whose word at that offset is null or a pointer in any layout that
    // has passed the checks so far. `_version` takes a tensor and returns a number.
    Ok(unsafe {
        !may_have_autograd(fresh)
            && counter != 0
            && read::<u64>(counter, 8) == super::handle::SOLE_OWNER
            && Fields::of(fresh).bump_version()
            && version.call(&[word(fresh)])? == 1
    })
}

impl<'a> Fields<'a> {
    /// # Safety
    /// Nothing may change the tensor's shape or storage while the result lives.
    #[inline]
    pub unsafe fn of(tensor: &'a Tensor) -> Fields<'a> {
        // SAFETY: the self-check confirmed the layout, and the caller keeps it still.
        Fields { tensor, tail: unsafe { &*tail(tensor.handle().address()) } }
    }

    #[inline]
    pub fn sizes(self) -> &'a [i64] {
        self.shape_part(0)
    }

    #[inline]
    pub fn strides(self) -> &'a [i64] {
        self.shape_part(1)
    }

    #[inline]
    fn shape_part(self, part: usize) -> &'a [i64] {
        let Tail { rank, ref shape, .. } = *self.tail;
        if rank <= INLINE_RANK {
            return &shape[part * INLINE_RANK..][..rank];
        }
        // SAFETY: past the inline rank, the first word points to `2 * rank` numbers.
        unsafe { std::slice::from_raw_parts(pointer::<i64>(shape[0] as u64).add(part * rank), rank) }
    }

    #[inline]
    pub fn storage_offset(self) -> i64 {
        self.tail.storage_offset
    }

    #[inline]
    pub fn numel(self) -> i64 {
        self.tail.numel
    }

    #[inline]
    pub fn dtype(self) -> DType {
        DType::from_code(self.tail.dtype.into()).unwrap_or(DType::Unknown)
    }

    #[inline(always)]
    pub fn element_size(self) -> usize {
        const SIZES: [u8; 128] = {
            let (mut sizes, mut code) = ([1; _], 0);
            while code < sizes.len() {
                if let Some(dtype) = DType::from_code(code as i64) {
                    sizes[code] = dtype.size() as u8;
                }
                code += 1;
            }
            sizes
        };
        SIZES[usize::from(self.tail.dtype) % SIZES.len()].into()
    }

    #[inline(always)]
    pub fn has_dtype(self, dtype: DType) -> bool {
        self.tail.dtype == dtype as u16
    }

    #[inline]
    pub fn tensor(self) -> &'a Tensor {
        self.tensor
    }

    #[inline]
    pub fn is_number(self) -> bool {
        self.tail.flags[0] & WRAPPED_NUMBER != 0
    }

    /// The count of writes, which the tensor shares with its views. An inference tensor has none.
    #[inline]
    pub fn version(self) -> Option<&'a AtomicU32> {
        let counter = pointer_member(self.tensor, VERSION_COUNTER);
        // SAFETY: the self-check confirmed the layout, and the tensor keeps its counter alive.
        (counter != 0).then(|| unsafe { AtomicU32::from_ptr(pointer(counter + VERSION as u64)) })
    }

    /// Counts a write, if the tensor counts them.
    #[inline]
    pub fn bump_version(self) -> bool {
        self.version().map(|version| version.fetch_add(1, Relaxed)).is_some()
    }

    #[inline]
    pub fn device(self) -> Device {
        if self.tail.has_device {
            values::device_from(u16::from_le_bytes(self.tail.device).into())
        } else {
            Device::Cpu
        }
    }

    #[inline]
    pub fn is_contiguous(self) -> bool {
        self.tail.flags[0] & CONTIGUOUS != 0
    }

    /// Whether the sizes are not the stored ones: a nested tensor's are ragged.
    #[inline]
    pub fn has_custom_sizes(self) -> bool {
        self.tail.flags[1] >> 2 & 3 == 2
    }

    #[inline]
    pub fn is_strided(self) -> bool {
        storage_address(self.tensor) != 0 && !self.has_custom_sizes()
    }

    /// The rank, where the sizes are custom.
    pub fn custom_rank(self) -> usize {
        let mut rank = 0usize;
        // SAFETY: this follows the C prototype.
        let _ = unsafe { symbol!(c"aoti_torch_get_dim").call(&[word(self.tensor), out(&mut rank)]) };
        rank
    }

    /// Whether the elements are simply those in memory: strided, on the CPU, and with no lazy conjugate,
    /// negation, quantization or Python subclass.
    #[inline]
    pub fn is_plain(self) -> bool {
        plain_kind(self.tail.keys).is_some()
    }

    /// The address and the byte length of the storage's memory.
    #[inline]
    pub fn storage_extent(self) -> Option<(u64, usize)> {
        let storage = Some(storage_address(self.tensor)).filter(|&storage| storage != 0)?;
        // SAFETY: the self-check confirmed the layout, and the tensor keeps its storage alive.
        Some(unsafe { (read(storage, STORAGE_DATA), read(storage, STORAGE_BYTES)) })
    }

    pub fn storage(self) -> Option<Handle> {
        // SAFETY: the tensor keeps its storage alive.
        unsafe { Handle::share(storage_address(self.tensor)) }
    }
}

/// Marks a fresh 0-d tensor as standing for a number, which changes how it promotes. No symbol does this.
pub fn mark_as_number(tensor: &mut Tensor) -> Result<()> {
    ensure!(tensor.handle().is_sole_owner(), Runtime, "only a fresh tensor can stand for a number");
    // SAFETY: we hold the only reference, and the byte is changed only if it reads as the headers say.
    let flags = unsafe { &mut (*tail(tensor.handle().address())).flags[0] };
    ensure!(
        *flags == FRESH_FLAGS[0],
        NotImplemented,
        "this libtorch cannot take a number in place of a tensor"
    );
    *flags |= WRAPPED_NUMBER;
    Ok(())
}
