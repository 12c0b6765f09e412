//! The parameter and result types that PyTorch's samples do not reach.

use crate::common::assert_error;
use opforge::prelude::*;
use opforge::{Complex, ErrorKind, QScheme, Stream, ops};

#[test]
fn results_that_are_not_tensors() -> Result<()> {
    let x = Tensor::from_slice(&[-1f32, 0., 2.], [3])?;
    assert_eq!(ops::result_type_ts(&x, Complex::new(0., 1.))?, DType::Complex64);
    assert_eq!((ops::sym_size_tl(&x, 0)?, ops::dense_dim_t(&x)?, ops::is_complex_t(&x)?), (3, 1, false));
    assert_eq!(ops::item_t(&Tensor::from_scalar(u64::MAX)?)?, Scalar::UInt(u64::MAX));
    assert_eq!(ops::_choose_qparams_per_tensor_t(&x)?, (f64::from(3f32) / 255., 85));
    let quantized = x.quantize_per_tensor(0.5, 2, DType::QUInt8)?;
    assert_eq!((quantized.q_scale()?, quantized.qscheme()?), (0.5, QScheme::PerTensorAffine));
    let (counts, edges) = x.view([3, 1])?.histogramdd([3])?;
    assert_eq!((counts.to_vec::<f32>()?, edges[0].to_vec::<f32>()?), (vec![1.; 3], vec![-1., 0., 1., 2.]));
    if crate::common::is_at_least(11) {
        assert_eq!(
            [x.clone(), x.expand([2, 3])?].map(|each| ops::sym_is_contiguous_t(&each).unwrap()),
            [true, false]
        );
    }
    Ok(())
}

#[test]
fn storages_are_shared() -> Result<()> {
    let (source, view) = (Tensor::arange(6, ())?, Tensor::empty([0], DType::Int64)?);
    ops::set__tSlll(&view, &source.storage()?, 1, &[2], &[3])?;
    source.mul_(10)?;
    drop(source);
    assert_eq!((view.to_vec::<i64>()?, view.storage()?.nbytes()?), (vec![10, 40], 48));
    Ok(())
}

#[test]
fn streams_device_indices_and_devices_reach_libtorch() -> Result<()> {
    let x = Tensor::ones([1], ())?;
    assert_error(
        x.record_stream(Stream::default_for(Device::Cpu)),
        ErrorKind::NotImplemented,
        &["record_stream"],
    );
    assert_error(ops::_cufft_get_plan_cache_size_l(300), ErrorKind::Arguments, &["300"]);
    assert_eq!(x.to_device(Device::Meta, DType::Int8)?.options(), (DType::Int8, Device::Meta).into());
    assert_error(x.to(DType::Unknown), ErrorKind::Type, &["no dtype"]);
    if !opforge::cuda::is_available() {
        assert_error(x.to(Device::Cuda(0)), ErrorKind::Load, &["cannot use cuda:0"]);
    }
    Ok(())
}
