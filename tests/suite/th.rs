//! The TH API where the recording cannot speak: names, types, storage bounds, randomness and bad input.

use crate::common::assert_error;
use opforge::ErrorKind::{Borrowed, Index, NotImplemented, Type, UnknownOp, Value as BadValue};
use opforge::prelude::*;
use opforge::th::{self, THByteTensor, THCudaCharTensor, THDoubleTensor, THFloatTensor, THHalfTensor};
use opforge::th::{THIntTensor, THLongTensor};
use opforge::{bf16, f16};

/// Tested below, and not by the recording.
const UNRECORDED: [&str; 9] =
    ["rand", "randn", "randperm", "data", "desc", "retain", "free", "setFlag", "clearFlag"];

fn vector<T: opforge::Element>(elements: &[T]) -> Tensor {
    Tensor::from_slice(elements, elements.len() as i64).unwrap()
}

#[test]
fn every_name_has_its_prototype_and_a_test() -> Result<()> {
    let (listed, recorded) = (opforge::all_names()?, crate::th_oracle::recorded_functions());
    let guide = include_str!("../../docs/th.md");
    let rows: Vec<_> = include_str!("../data/th.tsv").lines().skip(1).collect();
    assert_eq!(rows.len(), 244);
    for row in rows {
        let [name, params, _] = row.split('\t').collect::<Vec<_>>()[..] else { panic!("{row}") };
        let function = name.split_once('_').unwrap().1;
        let schema = opforge::find(name)?.overloads().next().unwrap().schema();
        assert_eq!(schema.name, format!("th::{function}"));
        let theirs = params.split(", ").filter(|ty| !["", "THCState*"].contains(ty)).map(|ty| match ty {
            "THLongStorage*" | "int64*" => "int[]",
            "THGenerator*" => "Generator",
            _ if ty.ends_with("Tensor**") => "Tensor[]",
            _ if ty.ends_with("Tensor*") => "Tensor",
            _ if ty.ends_with("Storage*") => "Storage",
            _ => "number",
        });
        let ours = schema.params.iter().filter(|param| !["dtype", "device"].contains(&param.name.as_str()));
        let ours = ours.map(|param| match param.ty.required().to_string() {
            ty if ["int", "bool", "Scalar"].contains(&ty.as_str()) => "number".to_owned(),
            ty => ty,
        });
        assert_eq!(ours.collect::<Vec<_>>(), theirs.collect::<Vec<_>>(), "{name}");
        assert!(listed.iter().any(|each| each == name), "{name} is not listed");
        assert!(recorded.iter().any(|each| each == function) || UNRECORDED.contains(&function), "{name}");
        assert!(guide.contains(&format!("`{function}`")), "docs/th.md lacks {function}");
    }
    assert_error(opforge::find("THFloatTensor_nothing"), UnknownOp, &["THFloatTensor_nothing"]);
    Ok(())
}

#[test]
fn c_names_check_dtype_and_device() -> Result<()> {
    let (doubles, bytes) = (vector(&[1.0, 2.0]), vector(&[1u8, 0]));
    assert_error(THFloatTensor::fill(&doubles, 1.0), Type, &["float32", "`tensor` is float64"]);
    assert_error(call!("THFloatTensor_fill", &doubles, 1), Type, &["float32", "`tensor` is float64"]);
    assert_error(THCudaCharTensor::maskedFill(&vector(&[1i8, 2]), &bytes, 0), Type, &["on cuda", "on cpu"]);
    assert_error(call!("THCudaCharTensor_maskedFillByte", vector(&[1i8, 2]), &bytes, 0), Type, &["on cuda"]);
    assert_error(call!("THDoubleTensor_new", DType::Int8), Type, &["float64", "int8"]);
    assert_error(THDoubleTensor::catArray(&doubles, std::slice::from_ref(&bytes), 1, 0), Type, &["`inputs`"]);
    assert_error(th::cmul(&doubles, &doubles, &bytes), Type, &["th::cmul", "float64", "uint8"]);
    assert_error(th::ltValue(&doubles, &doubles, 1), Type, &["uint8"]);
    assert_error(th::maskedFill(&doubles, &vector(&[true, false]), 1), Type, &["mask must be uint8"]);
    assert_error(th::indexFill(&doubles, 0, &vector(&[0i32]), 1), Type, &["index must be int64"]);
    assert_eq!(call!("THShortTensor_newWithSize1d", 3)?.into_tensor()?.dtype(), DType::Int16);
    assert_eq!(doubles.to_vec::<f64>()?, [1.0, 2.0]);
    Ok(())
}

#[test]
fn typed_calls_take_and_return_the_prefixes_numbers() -> Result<()> {
    let bytes = THByteTensor::newWithSize2d(2, 2)?;
    THByteTensor::fill(&bytes, 200)?;
    THByteTensor::set2d(&bytes, 1, 0, 7)?;
    assert_eq!((THByteTensor::get2d(&bytes, 1, 0)?, THByteTensor::sumall(&bytes)?), (7u8, 607i64));
    assert_eq!(THByteTensor::data(&bytes)?, bytes.as_slice::<u8>()?.as_ptr().addr() as i64);
    assert_eq!(THByteTensor::desc(&bytes)?, "torch.ByteTensor of size 2x2");
    let returned = call!("th::add", &bytes, &bytes, 100)?.into_tensor()?;
    assert!(returned.is_same(&bytes) && bytes.to_vec::<u8>()? == [44, 44, 107, 44]);
    assert_error(th::fill(&bytes, f64::NAN), BadValue, &["no value as uint8"]);
    Ok(())
}

#[test]
fn dtypes_and_devices_that_th_lacked_are_served() -> Result<()> {
    let halves = vector(&[2.5, -0.5, 0.49976, 1025.0].map(f16::from_f32));
    THHalfTensor::round(&halves, &halves)?;
    assert_eq!(halves.to_vec::<f16>()?, [3.0, -1.0, 0.0, 1025.0].map(f16::from_f32));
    let brains = vector(&[2.5, 0.498, 129.0].map(bf16::from_f32));
    th::round(&brains, &brains)?;
    th::set1d(&brains, 1, 5)?;
    th::lshift(&brains, &brains, 1)?;
    assert_eq!((th::get1d(&brains, 1)?, th::sumall(&brains)?), (Scalar::Float(10.0), Scalar::Float(274.0)));
    let (meta, result) = (Tensor::empty([2, 3], Device::Meta)?, th::new(DType::Float32, Device::Meta)?);
    th::sum(&result, &meta, 0, true)?;
    assert_eq!(result.shape(), [1, 3]);
    Ok(())
}

#[test]
fn a_storage_is_shared_and_never_grows_for_a_view() -> Result<()> {
    let storage = vector(&[0.0, 1.0, 2.0, 3.0, 4.0, 5.0]).storage()?;
    let (rows, tail) = (
        THDoubleTensor::newWithStorage2d(&storage, 0, 2, 3, 3, 1)?,
        THDoubleTensor::newWithStorage1d(&storage, 3, 3, 1)?,
    );
    th::set1d(&tail, 1, 9)?;
    assert_eq!(THDoubleTensor::get2d(&rows, 1, 1)?, 9.0);
    th::select(&rows, None, 0, 1)?;
    assert!(th::isSetTo(&rows, &tail)? && th::storage(&rows)?.is_same(&storage));

    for (offset, size, stride) in [(4, 3, 1), (0, 3, 3), (-1, 1, 1), (7, 0, 1), (i64::MAX, 1, 1)] {
        assert_error(th::setStorage1d(&tail, &storage, offset, size, stride), Index, &["out of bounds", "6"]);
    }
    assert_error(th::setStorage1d(&tail, &storage, 0, 3, i64::MAX), BadValue, &["too large"]);
    assert_error(th::setStorage(&tail, &storage, 0, &[1 << 40; 2], Some(&[0, 0])), BadValue, &["too large"]);
    assert_error(th::setStorage(&tail, &storage, 0, &[2, 2], Some(&[1])), BadValue, &["1 strides"]);
    assert_error(th::setStorageNd(&tail, &storage, 0, 3, &[2], None), BadValue, &["count is 3"]);
    assert_eq!((storage.nbytes()?, tail.to_vec::<f64>()?), (48, vec![3.0, 9.0, 5.0]));

    th::resize1d(&tail, 5)?;
    assert_eq!((storage.nbytes()?, rows.to_vec::<f64>()?), (64, vec![3.0, 9.0, 5.0]));
    Ok(())
}

#[test]
fn a_failed_resize_leaves_the_tensor_as_it_was() -> Result<()> {
    let tensor = vector(&[1.0f32, 2.0]);
    for size in [1 << 58, i64::MAX, -1] {
        assert!(th::resize1d(&tensor, size).is_err() && th::zeros(&tensor, &[size]).is_err());
    }
    assert!(th::diag(&tensor, &vector(&[1.0f32]), i64::MIN).is_err());
    assert!(th::range(&tensor, 0, 1e18, 1).is_err() && th::range(&tensor, 0, f64::INFINITY, 1).is_err());
    let borrowed = tensor.as_slice::<f32>()?;
    assert_error(th::resize1d(&tensor, 100), Borrowed, &[]);
    assert_error(th::set1d(&tensor, 0, 5), Borrowed, &[]);
    assert_eq!((tensor.shape(), &*borrowed), (vec![2], &[1.0, 2.0][..]));
    Ok(())
}

#[test]
fn the_least_integer_over_minus_one_wraps() -> Result<()> {
    let (dividends, divisors, result) =
        (vector(&[i32::MIN, 7, 7]), vector(&[-1, -1, -2]), THIntTensor::new()?);
    th::cdiv(&result, &dividends, &divisors)?;
    assert_eq!(result.to_vec::<i32>()?, [i32::MIN, -7, -3]);
    th::cremainder(&result, &dividends, &divisors)?;
    assert_eq!(result.to_vec::<i32>()?, [0, 0, -1]);
    let longs = vector(&[i64::MIN]);
    THLongTensor::fmod(&longs, &longs, -1)?;
    assert_eq!(longs.to_vec::<i64>()?, [0]);
    Ok(())
}

#[test]
fn a_result_may_be_an_input_whose_shape_it_loses() -> Result<()> {
    let fresh = || Tensor::from_slice(&[1i64, 5, 3, 4, 2, 6], [2, 3]);
    let [sums, greatest, joined, product] = [fresh()?, fresh()?, fresh()?, fresh()?];
    th::sum(&sums, &sums, 0, false)?;
    assert_eq!(sums.to_vec::<i64>()?, [5, 7, 9]);
    th::max(&greatest, &sums, &greatest, 1, false)?;
    assert_eq!((greatest.to_vec::<i64>()?, sums.to_vec::<i64>()?), (vec![5, 6], vec![1, 2]));
    th::cat(&joined, &joined, &joined, 1)?;
    assert_eq!(joined.to_vec::<i64>()?, [1, 5, 3, 1, 5, 3, 4, 2, 6, 4, 2, 6]);
    th::addmm(&product, 1, &product, 1, &product, &Tensor::ones([3, 3], DType::Int64)?)?;
    assert_eq!(product.to_vec::<i64>()?, [10, 14, 12, 16, 14, 18]);
    assert_error(th::sort(&sums, &sums, &greatest, 0, false), BadValue, &["a tensor each"]);
    Ok(())
}

#[test]
fn match_agrees_across_its_blocks() -> Result<()> {
    let (points, result) = (Tensor::arange(700, DType::Int64)?, THLongTensor::new()?);
    th::r#match(&result, &points, &points, 2)?;
    let expected = (0..700i64).flat_map(|i| (0..700).map(move |j| 2 * (i - j) * (i - j)));
    assert!(result.to_vec::<i64>()?.into_iter().eq(expected));
    Ok(())
}

#[test]
fn random_functions_follow_their_generator() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let expected = crate::common::run_python(
        "import torch\n\
         for draw in torch.rand, torch.randn, torch.randperm:\n    \
         print(draw(6, generator=torch.Generator().manual_seed(7), dtype=torch.float64).tolist())",
        folder.path(),
    );
    let expected: Vec<Vec<f64>> = expected.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let [uniform, normal, order] = [(); 3].map(|()| THDoubleTensor::new().unwrap());
    th::rand(&uniform, Some(&Generator::new(7)?), &[2, 3])?;
    th::randn(&normal, Some(&Generator::new(7)?), &[6])?;
    th::randperm(&order, Some(&Generator::new(7)?), 6)?;
    assert_eq!(uniform.shape(), [2, 3]);
    assert_eq!(expected, [uniform.to_vec::<f64>()?, normal.to_vec()?, order.to_vec()?]);
    Ok(())
}

#[test]
fn a_parameter_can_be_read_but_not_written() -> Result<()> {
    let parameter = vector(&[1.0, 2.0]);
    parameter.set_requires_grad(true)?;
    assert_eq!(call!("THDoubleTensor_get1d", &parameter, 1)?.extract::<f64>()?, 2.0);
    assert_eq!(call!("th::sumall", &parameter)?.extract::<f64>()?, 3.0);
    assert!(call!("th::newNarrow", &parameter, 0, 0, 1)?.into_tensor()?.requires_grad());
    assert!(th::set1d(&parameter, 0, 5).is_err() && th::fill(&parameter, 5).is_err());
    no_grad(|| call!("th::mul", &parameter, &parameter, 2))?;
    assert_eq!(THDoubleTensor::get1d(&parameter, 1)?, 4.0);
    Ok(())
}

#[test]
fn reference_counting_says_what_replaced_it() {
    let tensor = vector(&[1.0]);
    assert_error(call!("THDoubleTensor_retain", &tensor), NotImplemented, &["ownership", "`Clone`"]);
    assert_error(th::free(&tensor), NotImplemented, &["ownership", "`Drop`"]);
    assert_error(th::setFlag(&tensor, 1), NotImplemented, &["reference counting"]);
    assert_error(call!("THDoubleTensor_clearFlag", &tensor, 1), NotImplemented, &["reference counting"]);
}
