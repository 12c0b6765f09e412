//! The inputs that would crash libtorch, which opforge refuses or mends.

use crate::common::{assert_error, run_python};
use opforge::ErrorKind;
use opforge::prelude::*;
use std::path::Path;

fn longs(values: &[i64]) -> Tensor {
    Tensor::from_slice(values, [values.len() as i64]).unwrap()
}

#[test]
fn a_failed_resize_leaves_no_size_past_the_storage() -> Result<()> {
    let (x, huge) = (Tensor::arange(6, ())?.view([2, 3])?.t()?, 1i64 << 50);
    for failure in [x.resize_([huge]).err(), call!("set_", &x, x.storage()?, 0, [huge], [1]).err()] {
        assert_eq!(failure.map(|error| error.kind()), Some(ErrorKind::OutOfMemory));
        assert_eq!(x.to_vec::<i64>()?, [0, 3, 1, 4, 2, 5]);
    }
    assert!(call!("ones", [huge], out = &x).is_err());
    Ok(assert_eq!(x.shape(), [0]))
}

#[test]
fn only_the_least_integer_over_minus_one_is_refused() -> Result<()> {
    let divide = |a: &Tensor, b: Value| call!("div", a, b, rounding_mode = "trunc")?.into_tensor();
    let (least, narrow) = (longs(&[i64::MIN, 7]), longs(&[i32::MIN.into(), 7]));
    let trapping = [
        (&least, Value::from(-1)),
        (&least, longs(&[2, -1]).view([2, 1])?.into()),
        (&least.flip([0])?, longs(&[1, -1]).to(DType::Int8)?.into()),
        (&narrow.to(DType::Int32)?, u32::MAX.into()),
    ];
    for (dividend, divisor) in trapping {
        assert_error(divide(dividend, divisor), ErrorKind::Value, &["least integer"]);
    }
    assert_eq!(divide(&least, longs(&[2, -1]).into())?.to_vec::<i64>()?, [-(1 << 62), -7]);
    assert_eq!(divide(&narrow, (-1).into())?.to_vec::<i64>()?, [1 << 31, -7]);
    for name in ["floor_divide", "remainder", "fmod"] {
        // Later releases guard these themselves. A trap would end the process.
        call!(name, &least, -1).map(drop).or_else(|error| {
            if crate::common::is_at_least(11) || error.kind() != ErrorKind::Value {
                Err(error)
            } else {
                Ok(())
            }
        })?;
    }
    Ok(())
}

#[test]
fn a_median_along_an_expanded_dimension_is_that_of_a_copy() -> Result<()> {
    let expanded = Tensor::from_slice(&[4i32, 9], [2, 1])?.expand([2, 4])?;
    Ok(assert_eq!(expanded.median_dim(1)?.0.to_vec::<i32>()?, [4, 9]))
}

#[test]
fn ctc_labels_are_checked_and_their_padding_is_not() -> Result<()> {
    let script = "import torch\n\
        scores, labels = torch.arange(30.).view(5, 2, 3).sin().log_softmax(2), torch.tensor([[1, 2], [2, -100]])\n\
        print(torch.ctc_loss(scores, labels, [5, 5], [2, 1], 0, 1).item())";
    let expected: f32 = run_python(script, Path::new(".")).trim().parse().unwrap();
    let scores = Tensor::arange(30., ())?.view([5, 2, 3])?.sin()?.log_softmax(2)?;
    let padded = longs(&[1, 2, 2, -100]).view([2, 2])?;
    for lengths in [Value::from([2, 1]), longs(&[2, 1]).into()] {
        let steps = if let Value::Tensor(_) = lengths { longs(&[5, 5]).into() } else { Value::from([5, 5]) };
        let loss = |labels: &Tensor| call!("ctc_loss", &scores, labels, &steps, &lengths);
        assert!((loss(&padded)?.into_tensor()?.item::<f32>()? - expected).abs() < 1e-5);
        for bad in [padded.flip([0])?, longs(&[1, 2, 3]), longs(&[-1, 2, 2])] {
            assert_error(loss(&bad), ErrorKind::Value, &["each a class"]);
        }
    }
    Ok(())
}

#[test]
fn a_sparse_tensors_indices_cannot_be_changed() -> Result<()> {
    let (places, rows, values) = (longs(&[0, 2]), longs(&[0, 2]), Tensor::ones([2], ())?);
    let coo = call!("sparse_coo_tensor", places.view([1, 2])?, &values, [3])?.into_tensor()?;
    let csr = call!("sparse_csr_tensor", &rows, &places, &values, [1, 3], layout = Layout::SparseCsr)?
        .into_tensor()?;
    for given in [&places, &rows] {
        given.fill_(1i64 << 40)?;
    }
    values.mul_(5)?.set_()?;
    for (sparse, accessor) in [(&coo, "_indices"), (&csr, "crow_indices"), (&csr, "col_indices")] {
        let indices = call!(accessor, sparse)?.into_tensor()?.flatten()?;
        assert_error(indices.i(1..)?.fill_(1i64 << 40), ErrorKind::Borrowed, &["indices"]);
        assert_error(indices.with_slice_mut(|all: &mut [i64]| all[1] = 9), ErrorKind::Borrowed, &["indices"]);
        assert_eq!(sparse.to_dense()?.to_vec::<f32>()?, [5., 0., 5.]);
    }
    Ok(())
}

#[test]
fn a_sparse_gradient_has_indices_of_its_own() -> Result<()> {
    let weight = Tensor::ones([3, 1], ())?.set_requires_grad(true)?;
    let lookups: [fn(&Tensor, &Tensor) -> _; 3] = [
        |weight, at| call!("embedding", weight, at, sparse = true),
        |weight, at| {
            Ok(call!("embedding_bag", weight, at, [0], sparse = true)?.into_tensors()?[0].clone().into())
        },
        |weight, at| call!("gather", weight, 0, at.view([1, 1])?, sparse_grad = true),
    ];
    for lookup in lookups {
        let at = longs(&[2]);
        let gradients =
            opforge::autograd::grad(&lookup(&weight, &at)?.into_tensor()?.square()?.sum()?, &[&weight])?;
        at.fill_(1i64 << 40)?;
        assert_eq!(gradients[0].to_dense()?.to_vec::<f32>()?, [0., 0., 2.]);
    }
    Ok(())
}

#[test]
fn a_fractional_step_for_integers_does_not_trap() {
    match call!("arange", 0, 2, 0.5, dtype = DType::Int64) {
        Ok(result) => assert_eq!(result.into_tensor().unwrap().to_vec::<i64>().unwrap(), [0; 4]),
        Err(error) => assert!(!crate::common::is_at_least(14) && error.message().contains("step"), "{error}"),
    }
}

#[test]
fn an_lstms_shapes_are_checked_in_every_arrangement() -> Result<()> {
    let (inputs, width, batch) = (2, 3, 4);
    for (outputs, has_biases, ways) in [(3, true, 1), (2, false, 2)] {
        let mut shapes = Vec::new();
        for inputs in [inputs, outputs * ways].into_iter().flat_map(|each| vec![each; ways as usize]) {
            shapes.extend([vec![4 * width, inputs], vec![4 * width, outputs]]);
            shapes.extend(vec![vec![4 * width]; if has_biases { 2 } else { 0 }]);
            shapes.extend((outputs != width).then(|| vec![outputs, width]));
        }
        let zeros = |shapes: &[Vec<i64>]| {
            shapes.iter().map(|shape| Tensor::zeros(shape, ())).collect::<Result<Vec<_>>>()
        };
        let state = zeros(&[vec![2 * ways, batch, outputs], vec![2 * ways, batch, width]])?;
        let lstm = |shape: [i64; 3], weights: &[Vec<i64>]| {
            call!(
                "lstm.input",
                Tensor::zeros(shape, ())?,
                &state,
                zeros(weights)?,
                has_biases,
                2,
                0.,
                false,
                ways == 2,
                true
            )
        };
        assert_eq!(lstm([batch, 5, inputs], &shapes)?.into_tensors()?[0].shape(), [batch, 5, outputs * ways]);
        for refused in [
            lstm([batch, 5, 9], &shapes),
            lstm([9, 5, inputs], &shapes),
            lstm([batch, 5, inputs], &shapes[1..]),
        ] {
            assert_error(refused, ErrorKind::Value, &["nn.LSTM"]);
        }
    }
    Ok(())
}
