//! Making tensors, resizing them, and pointing them at a storage. A negative stride is worked out from the sizes.

use crate::geometry::{self, Geometry, first};
use opforge::{DType, Device, Result, Storage, Tensor, ensure};
use opforge_ops as ops;
use opforge_th_macros::th;

/// An empty vector, to be resized as a result.
#[th]
pub fn new(
    #[default(DType::Float32)] dtype: DType,
    #[default(Device::Cpu)] device: Device,
) -> Result<Tensor> {
    Tensor::empty([0], (dtype, device))
}

/// A tensor whose elements are unspecified.
#[th]
pub fn newWithSize(
    size: &[i64],
    stride: Option<&[i64]>,
    #[default(DType::Float32)] dtype: DType,
    #[default(Device::Cpu)] device: Device,
) -> Result<Tensor> {
    match stride {
        None => Tensor::empty(size, (dtype, device)),
        Some(stride) => ops::empty_strided_llo(size, &Geometry::new(size, stride)?.strides, (dtype, device)),
    }
}

/// A tensor over part of a storage, whose bytes it reads as `dtype`. It must lie within the storage.
#[th]
pub fn newWithStorage(
    storage: &Storage,
    offset: i64,
    size: &[i64],
    stride: Option<&[i64]>,
    dtype: DType,
    #[default(Device::Cpu)] device: Device,
) -> Result<Tensor> {
    let tensor = defined_new(dtype, device)?;
    defined_setStorage(&tensor, storage, offset, size, stride)?;
    Ok(tensor)
}

/// Points the tensor at part of a storage. It must lie within the storage, which never grows for it.
#[th]
pub fn setStorage(
    #[in_place] tensor: &Tensor,
    storage: &Storage,
    offset: i64,
    size: &[i64],
    stride: Option<&[i64]>,
) -> Result<()> {
    let Geometry { strides, span } = Geometry::new(size, stride.unwrap_or_default())?;
    let length = (storage.nbytes()? / tensor.dtype().size()) as i64;
    ensure!(
        offset >= 0 && span <= length - offset,
        Index,
        "the sizes {size:?} and the strides {strides:?} at offset {offset} are out of bounds for a storage of \
        {length} elements"
    );
    ops::set__tSlll(tensor, storage, offset, size, &strides).map(drop)
}

/// As `setStorage`, with the first `rank` sizes and strides.
#[th]
pub fn setStorageNd(
    #[in_place] tensor: &Tensor,
    storage: &Storage,
    offset: i64,
    rank: i64,
    size: &[i64],
    stride: Option<&[i64]>,
) -> Result<()> {
    let stride = stride.map(|stride| first(stride, rank)).transpose()?;
    defined_setStorage(tensor, storage, offset, first(size, rank)?, stride)
}

/// Changes the shape, and grows the storage if it must. The storage's contents and the offset stay as they are.
#[th]
pub fn resize(#[in_place] tensor: &Tensor, size: &[i64], stride: Option<&[i64]>) -> Result<()> {
    geometry::resize(tensor, size, stride.unwrap_or_default())
}

/// As `resize`, with the first `rank` sizes and strides.
#[th]
pub fn resizeNd(#[in_place] tensor: &Tensor, rank: i64, size: &[i64], stride: Option<&[i64]>) -> Result<()> {
    defined_resize(tensor, first(size, rank)?, stride.map(|stride| first(stride, rank)).transpose()?)
}

/// As `resize`, to the source's shape.
#[th]
pub fn resizeAs(#[in_place] tensor: &Tensor, source: &Tensor) -> Result<()> {
    geometry::resize(tensor, &source.shape(), &[])
}

macro_rules! by_rank {
    ($($resize:ident: $($size:ident)*,)*) => {$(
        /// As `resize`, with each size as an argument.
        #[th]
        pub fn $resize(#[in_place] tensor: &Tensor, $($size: i64),*) -> Result<()> {
            geometry::resize(tensor, &[$($size),*], &[])
        }
    )*};
    ($($with_size:ident $with_storage:ident $set_storage:ident: $($size:ident $stride:ident),*;)*) => {$(
        /// As `newWithSize`, with each size as an argument.
        #[th]
        pub fn $with_size(
            $($size: i64,)*
            #[default(DType::Float32)] dtype: DType,
            #[default(Device::Cpu)] device: Device,
        ) -> Result<Tensor> {
            Tensor::empty([$($size),*], (dtype, device))
        }

        /// As `newWithStorage`, with each size and stride as an argument.
        #[th]
        pub fn $with_storage(
            storage: &Storage,
            offset: i64,
            $($size: i64, $stride: i64,)*
            dtype: DType,
            #[default(Device::Cpu)] device: Device,
        ) -> Result<Tensor> {
            defined_newWithStorage(storage, offset, &[$($size),*], Some(&[$($stride),*]), dtype, device)
        }

        /// As `setStorage`, with each size and stride as an argument.
        #[th]
        pub fn $set_storage(
            #[in_place] tensor: &Tensor,
            storage: &Storage,
            offset: i64,
            $($size: i64, $stride: i64,)*
        ) -> Result<()> {
            defined_setStorage(tensor, storage, offset, &[$($size),*], Some(&[$($stride),*]))
        }
    )*};
}

by_rank! {
    resize1d: size0,
    resize2d: size0 size1,
    resize3d: size0 size1 size2,
    resize4d: size0 size1 size2 size3,
    resize5d: size0 size1 size2 size3 size4,
}

by_rank! {
    newWithSize1d newWithStorage1d setStorage1d: size0 stride0;
    newWithSize2d newWithStorage2d setStorage2d: size0 stride0, size1 stride1;
    newWithSize3d newWithStorage3d setStorage3d: size0 stride0, size1 stride1, size2 stride2;
    newWithSize4d newWithStorage4d setStorage4d: size0 stride0, size1 stride1, size2 stride2, size3 stride3;
}
