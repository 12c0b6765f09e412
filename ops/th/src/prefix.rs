//! The C names: a prefix that fixes the dtype and the device, and then a function's own name.

use crate::Real;
use opforge::kernel::Alias;
use opforge::{Arg, DType, Device, Element, Error, Result, Tensor, error, f16};
use std::marker::PhantomData;

/// The functions under one C prefix: `THFloatTensor_cadd` is [`THFloatTensor::cadd`].
///
/// They check that tensors have the prefix's dtype and device, and take and return numbers of its type.
pub struct Prefix<T, const CUDA: bool>(PhantomData<T>);

impl<T: Real, const CUDA: bool> Prefix<T, CUDA> {
    pub(crate) const DEVICE: Device = if CUDA { Device::Cuda(0) } else { Device::Cpu };

    #[inline(always)]
    pub(crate) fn check(keyword: &str, arg: Arg) -> Result<()> {
        if has_own_type(keyword) { Ok(()) } else { Kind(T::DTYPE, Self::DEVICE).check(keyword, arg) }
    }
}

macro_rules! prefixes {
    ($($element:ty: $host:ident $cuda:ident,)*) => {
        $(
            #[doc = concat!("The functions for tensors of `", stringify!($element), "` on the CPU.")]
            pub type $host = Prefix<$element, false>;
            #[doc = concat!("The functions for tensors of `", stringify!($element), "` on a GPU.")]
            pub type $cuda = Prefix<$element, true>;
        )*

        const PREFIXES: &[(&str, Kind)] = &[$(
            (stringify!($host), Kind(<$element>::DTYPE, $host::DEVICE)),
            (stringify!($cuda), Kind(<$element>::DTYPE, $cuda::DEVICE)),
        )*];
    };
}

prefixes! {
    u8: THByteTensor THCudaByteTensor,
    i8: THCharTensor THCudaCharTensor,
    i16: THShortTensor THCudaShortTensor,
    i32: THIntTensor THCudaIntTensor,
    i64: THLongTensor THCudaLongTensor,
    f16: THHalfTensor THCudaHalfTensor,
    f32: THFloatTensor THCudaTensor,
    f64: THDoubleTensor THCudaDoubleTensor,
}

/// Masks and indices have one dtype under every prefix, which each function checks.
#[inline]
fn has_own_type(keyword: &str) -> bool {
    matches!(keyword, "mask" | "index" | "indices")
}

/// What a prefix asks of tensors. Any GPU will do for one GPU.
#[derive(Clone, Copy)]
struct Kind(DType, Device);

impl Kind {
    #[inline(always)]
    fn check(self, keyword: &str, arg: Arg) -> Result<()> {
        let of_tensor = |tensor: &Tensor| self.accept(keyword, tensor.dtype(), tensor.device());
        match arg {
            Arg::Tensor(tensor) => of_tensor(tensor),
            Arg::Tensors(tensors) => tensors.iter().try_for_each(of_tensor),
            Arg::DType(dtype) => self.accept(keyword, dtype, self.1),
            Arg::Device(device) => self.accept(keyword, self.0, device),
            _ => Ok(()),
        }
    }

    #[inline]
    fn accept(self, keyword: &str, dtype: DType, device: Device) -> Result<()> {
        let is_there = std::mem::discriminant(&device) == std::mem::discriminant(&self.1);
        if dtype == self.0 && is_there { Ok(()) } else { Err(self.refusal(keyword, dtype, device)) }
    }

    #[cold]
    fn refusal(self, keyword: &str, dtype: DType, device: Device) -> Error {
        let Kind(own, place) = self;
        error!(Type, "this C name is for {own} on {}, but `{keyword}` is {dtype} on {device}", place.kind())
    }
}

fn resolve(spelling: &str) -> Option<Alias> {
    let (prefix, function) = spelling.split_once('_')?;
    let &(_, kind) = PREFIXES.iter().find(|(name, _)| *name == prefix)?;
    let op = format!("th::{function}");
    let params = &opforge::find(&op).ok()?.overloads().next()?.schema().params;
    let keywords = params.iter().map(|param| param.name.as_str()).enumerate();
    let checked: Vec<_> = keywords.filter(|(_, keyword)| !has_own_type(keyword)).collect();
    let check =
        move |args: &[Arg]| checked.iter().try_for_each(|&(at, keyword)| kind.check(keyword, args[at]));
    let defaults = vec![("dtype", Arg::DType(kind.0)), ("device", Arg::Device(kind.1))];
    Some(Alias { op, check: Some(Box::new(check)), defaults })
}

fn list() -> Vec<String> {
    let ops = opforge::list().unwrap_or_default();
    let functions = ops.iter().filter_map(|op| op.strip_prefix("th::"));
    functions.flat_map(|name| PREFIXES.iter().map(move |(prefix, _)| format!("{prefix}_{name}"))).collect()
}

opforge::spellings!(resolve, list);
