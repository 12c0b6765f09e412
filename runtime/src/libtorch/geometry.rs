//! Mends a tensor after a failed resize. libtorch sets the sizes first and allocates second, so a failure leaves
//! them past the end of the storage.

use super::memory;
use super::symbol::{out, symbol, word};
use super::tensor_impl::Fields;
use crate::access::{Claimed, Guard};
use crate::{Device, Tensor};

pub struct Geometry {
    sizes: Vec<i64>,
    strides: Vec<i64>,
    offset: i64,
}

impl Geometry {
    pub fn of(tensor: &Tensor) -> Option<Geometry> {
        let claimed = Claimed::metadata(tensor);
        let fields = Some(Fields::from(&claimed)).filter(|fields| fields.is_strided())?;
        Some(Geometry {
            sizes: fields.sizes().into(),
            strides: fields.strides().into(),
            offset: fields.storage_offset(),
        })
    }

    /// # Safety
    /// The caller must have claimed the tensor for writing.
    unsafe fn apply(&self, tensor: &Tensor) {
        let set = symbol!(
            c"_ZN3c1010TensorImpl21set_sizes_and_stridesENS_8ArrayRefINS_6SymIntEEES3_St8optionalIS2_E"
        );
        let (sizes, strides, rank, mut offset) =
            (word(&*self.sizes), word(&*self.strides), self.sizes.len() as u64, [self.offset, 1]);
        // SAFETY: a `SymInt` that is not negative is a plain integer, and its optional is passed by address. This
        // throws only for a tensor whose shape cannot change, which needs no mending.
        let _ =
            unsafe { set.call(&[tensor.handle().address(), sizes, rank, strides, rank, out(&mut offset)]) };
    }
}

fn overruns(tensor: &Tensor) -> bool {
    let claimed = Claimed::metadata(tensor);
    let fields = Fields::from(&claimed);
    let Some((data, capacity)) = fields.storage_extent().filter(|_| fields.is_strided()) else {
        return false;
    };
    // Meta tensors, lazy zeros and wrappers have no memory to overrun.
    let has_memory = data != 0 || fields.is_plain() || matches!(fields.device(), Device::Cuda(_));
    has_memory && memory::byte_range(fields).is_none_or(|range| range.end > capacity)
}

/// Gives a tensor that overruns its storage its former shape, or else no elements. `_writing` is the failed call's.
pub fn mend(tensor: &Tensor, former: Option<&Geometry>, _writing: &Guard) {
    let empty = Geometry { sizes: vec![0], strides: vec![1], offset: 0 };
    for geometry in former.into_iter().chain([&empty]).take_while(|_| overruns(tensor)) {
        // SAFETY: the caller holds the claim, and the loop ends on a geometry that fits.
        unsafe { geometry.apply(tensor) };
    }
}
