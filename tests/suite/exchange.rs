//! Sharing memory with `Vec`, `ndarray` and DLPack.

use crate::common::assert_error;
use opforge::ErrorKind::Borrowed;
use opforge::prelude::*;

#[test]
fn a_vec_is_adopted_and_can_still_grow() -> Result<()> {
    let data = vec![1f32, 2., 3., 4.];
    let address = data.as_ptr();
    let x = Tensor::from_vec(data, [2, 2])?;
    assert_eq!(x.as_slice::<f32>()?.as_ptr(), address);
    assert_eq!(x.resize_([1000])?.i(..4)?.to_vec::<f32>()?, [1., 2., 3., 4.]);
    Ok(())
}

#[test]
fn a_borrowed_tensor_cannot_be_written_through_any_alias() -> Result<()> {
    let x = Tensor::arange(4., ())?;
    let (view, other) = (x.i(2..)?, Tensor::ones([4], ())?);
    let slice = x.as_slice::<f32>()?;
    let attempts = [
        call!("resize_", &view, [100_000]),
        call!("add_", x.clone(), 1),
        call!("neg", &other, out = &x),
        call!("set_", &other, x.storage()?, 0, [100_000]),
        call!("_foreach_zero_", [&other, &view]),
        call!("batch_norm", other.expand([2, 4])?, None, None, &x, &other, true, 0.1, 1e-5, false),
    ];
    attempts.into_iter().for_each(|attempt| assert_error(attempt, Borrowed, &["as_slice"]));
    assert_eq!((x.sum()?.item::<f32>()?, other.add_(&x)?.sum()?.item::<f32>()?), (6., 10.));
    drop((x, view.clone()));
    assert_eq!(*slice, [0., 1., 2., 3.]);
    drop(slice);
    view.resize_([100_000]).map(drop)
}

#[test]
fn backward_does_not_write_under_a_slice() -> Result<()> {
    let x = Tensor::ones([2], ())?.set_requires_grad(true)?;
    x.exp()?.log()?.sum()?.backward()?;
    let slice = x.grad()?.unwrap().view([2, 1])?.as_slice::<f32>()?;
    x.sum()?.backward()?;
    assert_eq!((&*slice, &*x.grad()?.unwrap().to_vec::<f32>()?), (&[1., 1.][..], &[2., 2.][..]));
    Ok(())
}

#[test]
#[allow(unsafe_code)]
fn dlpack_shares_memory_and_frees_it() -> Result<()> {
    let x = Tensor::arange(6, ())?.view([2, 3])?.t()?;
    let raw = x.to_dlpack()?.into_raw();
    // The start of a `DLTensor`: data, device type and index, rank, then dtype code, bits and lanes.
    // SAFETY: the export is live, and begins with those fields.
    let head = unsafe { raw.cast::<[u32; 6]>().read() };
    assert_eq!(head[2..], [1, 0, 2, u32::from_le_bytes([0, 64, 1, 0])]);
    // SAFETY: the export is ours, and nothing resizes or races with it.
    let imported = unsafe { Tensor::from_dlpack(opforge::DlPack::from_raw(raw)) }?;
    x.add_(10)?;
    drop(x);
    assert_eq!((imported.strides(), imported.to_vec::<i64>()?), (vec![1, 3], vec![10, 13, 11, 14, 12, 15]));
    Ok(())
}

#[test]
#[cfg(feature = "ndarray")]
fn ndarray_shares_memory_whatever_the_strides() -> Result<()> {
    use ndarray::{Array, s};
    let array = Array::from_iter(0..12i64)
        .into_shape_with_order((3, 4))
        .unwrap()
        .slice_move(s![1.., ..;2])
        .reversed_axes();
    let (address, expected) = (array.as_ptr(), array.clone().into_dyn());
    let x = Tensor::from_array(array)?;
    assert_eq!(x.to_vec::<i64>()?, [4, 8, 6, 10]);
    let borrow = x.as_array::<i64>()?;
    assert_eq!((borrow.view()?.as_ptr(), borrow.view()?), (address, expected.view()));
    assert_error(x.zero_(), Borrowed, &[]);
    let reversed = Tensor::from_array(Array::from_iter(0..3i64).slice_move(s![..;-1]))?;
    assert_eq!(reversed.expand([2, 3])?.to_array::<i64>()?, ndarray::array![[2, 1, 0], [2, 1, 0]].into_dyn());
    assert_eq!(Tensor::from_array(Array::<f32, _>::zeros((0, 2)))?.to_array::<f32>()?.shape(), [0, 2]);
    Ok(())
}
