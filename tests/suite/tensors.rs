//! Tensors to and from Rust data, and the inputs that other bindings got wrong.

use crate::common::assert_error;
use crate::common::recording::{DEFAULT_GENERATOR, Recording};
use opforge::ErrorKind::{self, Type};
use opforge::prelude::*;
use opforge::{Complex, Element, bf16, f16};

#[test]
fn every_element_type_makes_the_tensor_that_torch_makes() {
    let recording = Recording::by("record_tensors.py");
    let check =
        |name: &str| recording.calls().find(|call| call.op() == name).unwrap().decode("result").into_tensor();
    fn round_trip<T: Element + std::fmt::Debug>(values: [T; 2], torch: impl Fn(&str) -> Result<Tensor>) {
        let (ours, theirs) = (Tensor::from_slice(&values, [2]).unwrap(), torch(T::DTYPE.name()).unwrap());
        assert_eq!(
            (ours.dtype(), &*ours.as_bytes().unwrap()),
            (theirs.dtype(), &*theirs.as_bytes().unwrap())
        );
        assert_eq!(theirs.to_vec::<T>().unwrap(), values);
        assert_eq!(*Tensor::from_vec(values.to_vec(), [2]).unwrap().as_slice::<T>().unwrap(), values);
        assert_eq!(theirs.i(1).unwrap().item::<T>().unwrap(), values[1]);
    }
    macro_rules! numbers {
        ($($element:ty),*) => {$(round_trip([1u8, 3].map(|n| n as $element), check);)*};
    }
    numbers!(i8, i16, i32, i64, u16, u32, u64, f32, f64);
    round_trip([1u8, 3], check);
    round_trip([true, true], check);
    round_trip([1., 3.].map(f16::from_f32), check);
    round_trip([1., 3.].map(bf16::from_f32), check);
    round_trip([1., 3.].map(Complex::<f32>::from), check);
    round_trip([1., 3.].map(Complex::<f64>::from), check);
}

#[test]
fn printing_matches_torch() {
    let recording = Recording::by("record_tensors.py");
    let mut count = 0;
    for call in recording.calls().filter(|call| call.op() == "print") {
        let (ours, theirs) =
            (call.arguments().positional[0].to_string(), call.decode("result").extract::<String>().unwrap());
        assert!(ours == theirs, "ours:\n{ours}\ntorch's:\n{theirs}");
        count += 1;
    }
    assert!(count > 100);
}

#[test]
fn printing_shows_gradients_and_what_has_no_elements() -> Result<()> {
    let x = Tensor::ones([2], ())?.set_requires_grad(true)?;
    assert_eq!(x.to_string(), "tensor([1., 1.], requires_grad=True)");
    assert_eq!(format!("{:.1}", (&x * &x)?.exp()?), "tensor([2.7, 2.7], grad_fn=<ExpBackward0>)");
    assert_eq!(Tensor::empty([2, 3], Device::Meta)?.to_string(), "tensor(..., device='meta', size=(2, 3))");
    assert!(x.detach()?.to_sparse()?.to_string().contains("layout=torch.sparse_coo"));
    Ok(())
}

#[test]
fn sizes_are_checked() -> Result<()> {
    assert_error(
        Tensor::from_bytes(&[0; 4], [1000, 1000], DType::Float32),
        ErrorKind::Value,
        &["4000000 bytes"],
    );
    assert_error(Tensor::from_slice(&[1f32], [-1]), ErrorKind::Value, &["negative"]);
    assert_error(Tensor::from_vec(vec![0u8; 0], [1 << 32, 1 << 32]), ErrorKind::Value, &["too large"]);
    let x = Tensor::arange(3, ())?;
    assert_error(x.copy_to_slice(&mut [0i64; 2]), ErrorKind::Value, &["room for 2"]);
    assert_error(x.to_vec::<i32>(), Type, &["int64, not int32"]);
    assert_error(x.item::<i64>(), ErrorKind::Value, &["[3]"]);
    assert_error(x.i(5), ErrorKind::Index, &["5"]);
    assert_error(x.narrow(0, i64::MIN, 1), ErrorKind::Value, &["-2^62"]);
    assert_eq!(Tensor::from_vec(Vec::<f32>::new(), [0, 3])?.to_vec::<f32>()?.len(), 0);
    Ok(())
}

#[test]
fn views_read_out_as_their_values() -> Result<()> {
    let columns = Tensor::arange(12, ())?.view([3, 4])?.i((.., 1..3))?;
    assert_eq!((columns.shape(), columns.strides(), columns.storage_offset()), (vec![3, 2], vec![4, 1], 1));
    assert_eq!(columns.to_vec::<i64>()?, [1, 2, 5, 6, 9, 10]);
    assert_eq!(*columns.as_slice::<i64>()?, [1, 2, 5, 6, 9, 10]);
    let conjugate = Tensor::from_scalar(Complex::new(1f32, 2.))?.conj()?;
    assert_eq!(conjugate.item::<Complex<f32>>()?, Complex::new(1., -2.));
    assert_eq!(conjugate.imag()?.item::<f32>()?, -2.);
    assert_eq!(call!("_efficientzerotensor", [2])?.into_tensor()?.to_vec::<f32>()?, [0., 0.]);
    assert_eq!(
        *Tensor::from_slice(&[0u8, 2], [2])?.view_dtype(DType::Bool)?.as_slice::<bool>()?,
        [false, true]
    );
    assert_eq!(Tensor::ones([1, 2, 1, 2, 1, 2, 3], ())?.strides(), [24, 12, 12, 6, 6, 3, 1]);
    Ok(())
}

#[test]
fn tensors_with_no_flat_elements_say_so() -> Result<()> {
    let dense = Tensor::eye(2, ())?;
    let (meta, coo, csr) = (dense.to(Device::Meta)?, dense.to_sparse()?, dense.to_sparse_csr()?);
    assert_eq!(
        (meta.device(), coo.layout(), csr.layout()),
        (Device::Meta, Layout::SparseCoo, Layout::SparseCsr)
    );
    assert_eq!(dense.to_sparse_bsc([1, 1])?.layout(), Layout::SparseBsc);
    assert_error(meta.to_vec::<f32>(), Type, &["meta"]);
    assert_error(coo.as_slice::<f32>(), Type, &["to_dense"]);
    assert_error(csr.to_vec::<f32>(), Type, &["to_dense"]);
    let nested =
        call!("_nested_tensor_from_tensor_list", [dense.i(0)?, dense.i((0, 1..))?])?.into_tensor()?;
    assert_eq!(nested.shape(), [-1, -1]);
    assert_error(nested.to_vec::<f32>(), Type, &["nested"]);
    assert!(nested.to_string().starts_with("tensor(..."));
    Ok(())
}

#[test]
fn arguments_that_other_bindings_drop_or_mangle() -> Result<()> {
    let image = Tensor::arange(4., ())?.view([1, 1, 2, 2])?;
    assert_eq!(image.upsample_bilinear2d_vec(None, false, Some(&[2., 2.]))?.shape(), [1, 1, 4, 4]);
    assert_eq!(call!("max_pool2d", &image, 2)?.into_tensor()?.item::<f32>()?, 3.);
    assert_eq!(image.max_pool2d(2)?.item::<f32>()?, 3.);
    assert_error(
        Tensor::ones([1], ())?.expand([3])?.add_(1),
        ErrorKind::Runtime,
        &["single memory location"],
    );

    let (x, stat) = (Tensor::ones([2, 3], ())?, Tensor::ones([2, 1], ())?);
    let mask = [true, false, false];
    let (input, weight, bias) =
        opforge::ops::native_layer_norm_backward_ttltttta(&x, &x, &[3], &stat, &stat, None, None, mask)?;
    assert!(input.is_some() && weight.is_none() && bias.is_none());
    let by_name = call!("native_layer_norm_backward", &x, &x, [3], &stat, &stat, None, None, mask)?;
    assert!(by_name.to_string().ends_with("None, None]"));
    assert_error(
        call!("native_layer_norm_backward", &x, &x, [3], &stat, &stat, None, None, [true]),
        ErrorKind::Arguments,
        &["3 bools"],
    );
    Ok(())
}

#[test]
fn seeds_give_torchs_numbers() -> Result<()> {
    let recording = Recording::by("record_tensors.py");
    let expected =
        recording.calls().find(|call| call.op() == "seeded").unwrap().decode("result").into_tensor()?;
    let generator = Generator::new(1)?;
    generator.manual_seed(42)?;
    for generator in [generator, Generator::new(42)?] {
        assert!(Tensor::randn_generator([5], Some(&generator))?.equal(&expected)?);
    }
    let _turn = DEFAULT_GENERATOR.lock().unwrap();
    opforge::manual_seed(42)?;
    assert!(Tensor::randn([5], ())?.equal(&expected)?);
    Ok(())
}
