//! The dtype, layout and device of a new tensor.

use crate::{Arg, DType, Device, Layout};

/// What a factory makes. A field left as `None` takes the op's own default.
///
/// Wrappers also take a [`DType`], a [`Device`], a pair of them, or `()` in its place.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct TensorOptions {
    pub dtype: Option<DType>,
    pub layout: Option<Layout>,
    pub device: Option<Device>,
    pub pin_memory: Option<bool>,
}

macro_rules! field_args {
    ($($function:ident: $field:ident $variant:ident,)*) => {$(
        #[doc(hidden)]
        #[inline]
        pub const fn $function(self) -> Arg<'static> {
            if let Some(value) = self.$field { Arg::$variant(value) } else { Arg::Default }
        }
    )*};
}

impl TensorOptions {
    /// Every field left to the op.
    pub const DEFAULT: TensorOptions =
        TensorOptions { dtype: None, layout: None, device: None, pin_memory: None };

    field_args! {
        dtype_arg: dtype DType,
        layout_arg: layout Layout,
        device_arg: device Device,
        pin_memory_arg: pin_memory Bool,
    }

    pub(crate) fn args(self) -> [Arg<'static>; 4] {
        [self.dtype_arg(), self.layout_arg(), self.device_arg(), self.pin_memory_arg()]
    }
}

impl From<()> for TensorOptions {
    #[inline]
    fn from((): ()) -> TensorOptions {
        TensorOptions::DEFAULT
    }
}

impl From<DType> for TensorOptions {
    #[inline]
    fn from(dtype: DType) -> TensorOptions {
        TensorOptions { dtype: Some(dtype), ..TensorOptions::DEFAULT }
    }
}

impl From<Device> for TensorOptions {
    #[inline]
    fn from(device: Device) -> TensorOptions {
        TensorOptions { device: Some(device), ..TensorOptions::DEFAULT }
    }
}

impl From<(DType, Device)> for TensorOptions {
    #[inline]
    fn from((dtype, device): (DType, Device)) -> TensorOptions {
        TensorOptions { device: Some(device), ..dtype.into() }
    }
}
