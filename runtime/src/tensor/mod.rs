//! [`Tensor`] and its metadata.

#[cfg(feature = "ndarray")]
mod array;
mod data;
mod display;
mod factories;
mod index;
mod nested;
mod number_format;
mod operators;

#[cfg(feature = "ndarray")]
pub use array::ArrayBorrow;
pub use data::Slice;
pub use index::{Ellipsis, Index, Indices, NewAxis, Step};

use crate::access::Claimed;
use crate::libtorch::tensor_impl::Fields;
use crate::libtorch::{Handle, dlpack, memory};
use crate::{DType, Device, DlPack, Layout, Result, TensorOptions, aten, error};
use std::mem::ManuallyDrop;

/// A shared handle to a tensor, as in PyTorch.
///
/// `clone` copies the handle, and `deep_clone` the elements. Handles alias, so ops that write take `&Tensor`, and
/// the runtime keeps them from racing.
#[derive(Clone)]
#[repr(transparent)]
pub struct Tensor(ManuallyDrop<Handle>);

/// The memory behind one or more tensors.
#[derive(Clone, Debug)]
pub struct Storage(Handle);

impl Tensor {
    #[inline]
    pub(crate) fn from_handle(handle: Handle) -> Tensor {
        Tensor(ManuallyDrop::new(handle))
    }

    #[inline]
    pub(crate) fn handle_mut(&mut self) -> &mut ManuallyDrop<Handle> {
        &mut self.0
    }

    #[inline]
    pub(crate) fn handle(&self) -> &Handle {
        &self.0
    }

    /// Gives the reference to C++.
    pub(crate) fn into_address(self) -> u64 {
        ManuallyDrop::new(self).0.address()
    }

    #[inline]
    fn field<T>(&self, get: impl FnOnce(Fields) -> T) -> T {
        get(Fields::from(&Claimed::metadata(self)))
    }

    /// The size of each dimension. A nested tensor's are ragged, and read as -1.
    #[inline]
    pub fn shape(&self) -> Vec<i64> {
        self.field(|fields| {
            if fields.has_custom_sizes() { vec![-1; fields.custom_rank()] } else { fields.sizes().to_vec() }
        })
    }

    /// The shape of a tensor of known rank: `let [batch, length, width] = x.dims()?;`.
    pub fn dims<const N: usize>(&self) -> Result<[i64; N]> {
        self.shape()
            .try_into()
            .map_err(|shape| error!(Value, "expected {N} dimensions, but the shape is {shape:?}"))
    }

    /// The size of one dimension. A negative one counts from the end.
    #[inline]
    pub fn size(&self, dim: i64) -> Result<i64> {
        let size = self.field(|fields| {
            let index = if dim < 0 { dim + fields.sizes().len() as i64 } else { dim };
            fields.sizes().get(usize::try_from(index).ok()?).copied().filter(|_| !fields.has_custom_sizes())
        });
        size.ok_or_else(|| {
            error!(Index, "a tensor of shape {:?} has no size at dimension {dim}", self.shape())
        })
    }

    /// The step, in elements, along each dimension. It is empty for a tensor that is not strided.
    pub fn strides(&self) -> Vec<i64> {
        self.field(|fields| if fields.is_strided() { fields.strides().to_vec() } else { Vec::new() })
    }

    /// The index in the storage of the first element.
    #[inline]
    pub fn storage_offset(&self) -> i64 {
        self.field(|fields| fields.storage_offset())
    }

    /// The number of dimensions.
    #[inline]
    pub fn dim(&self) -> usize {
        self.field(
            |fields| if fields.has_custom_sizes() { fields.custom_rank() } else { fields.sizes().len() },
        )
    }

    /// The number of elements.
    #[inline]
    pub fn numel(&self) -> i64 {
        self.field(|fields| fields.numel())
    }

    /// The type of the elements.
    #[inline]
    pub fn dtype(&self) -> DType {
        self.field(|fields| fields.dtype())
    }

    /// Where the elements are.
    #[inline]
    pub fn device(&self) -> Device {
        self.field(|fields| fields.device())
    }

    /// The dtype and the device, for making another tensor like this one.
    pub fn options(&self) -> TensorOptions {
        self.field(|fields| (fields.dtype(), fields.device()).into())
    }

    /// How the elements are stored.
    pub fn layout(&self) -> Layout {
        if self.field(|fields| fields.storage_extent().is_some()) {
            return Layout::Strided;
        }
        // The getter is inline and the stable C one is missing from early releases, so the parts tell.
        let rank_of = |part| Some(crate::call!(part, self).ok()?.into_tensor().ok()?.dim() as i64);
        let compressed = |part, plain, blocked| {
            let (outer, dense) =
                (rank_of(part)?, crate::call!("dense_dim", self).ok()?.extract::<i64>().ok()?);
            Some(if rank_of("values")? == outer + dense { plain } else { blocked })
        };
        (rank_of("_indices").map(|_| Layout::SparseCoo))
            .or_else(|| compressed("crow_indices", Layout::SparseCsr, Layout::SparseBsr))
            .or_else(|| compressed("ccol_indices", Layout::SparseCsc, Layout::SparseBsc))
            .unwrap_or(Layout::Mkldnn)
    }

    /// Whether the elements lie in row-major order with no gaps.
    #[inline]
    pub fn is_contiguous(&self) -> bool {
        self.field(|fields| fields.is_strided() && fields.is_contiguous())
    }

    /// How often the tensor or a view of it has been written. An inference tensor does not count.
    pub fn version(&self) -> Option<u32> {
        self.field(|fields| {
            fields.version().map(|version| version.load(std::sync::atomic::Ordering::Relaxed))
        })
    }

    /// Whether both are handles to one tensor. Views of one storage are different tensors.
    #[inline]
    pub fn is_same(&self, other: &Tensor) -> bool {
        self.0.address() == other.0.address()
    }

    /// The tensor with another dtype, on another device, or both. It is this one if nothing changes.
    pub fn to(&self, target: impl Into<TensorOptions>) -> Result<Tensor> {
        aten::to_to(self, target)
    }

    /// The memory behind a strided tensor.
    pub fn storage(&self) -> Result<Storage> {
        let storage = self.field(|fields| fields.storage());
        storage.map(Storage).ok_or_else(|| error!(Type, "a {} tensor has no storage", self.layout()))
    }

    /// Exports the tensor to another library, which then shares its memory.
    pub fn to_dlpack(&self) -> Result<DlPack> {
        // DLPack cannot describe a lazy conjugate or negation.
        let resolved = crate::call!("resolve_conj", crate::call!("resolve_neg", aten::detach_t(self)?)?)?;
        dlpack::export(&Claimed::new(&resolved.into_tensor()?)?)
    }
}

impl Storage {
    pub(crate) fn from_handle(handle: Handle) -> Storage {
        Storage(handle)
    }

    pub(crate) fn handle(&self) -> &Handle {
        &self.0
    }

    /// The size in bytes.
    pub fn nbytes(&self) -> Result<usize> {
        memory::storage_bytes(self)
    }

    /// Whether both are handles to the same memory.
    pub fn is_same(&self, other: &Storage) -> bool {
        self.0.address() == other.0.address()
    }
}
