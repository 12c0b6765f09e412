//! Gradients, and the scopes that change how ops run.

use crate::common::assert_error;
use opforge::ErrorKind::{self, Runtime};
use opforge::autograd::{self, Backward};
use opforge::prelude::*;

fn leaf(values: &[f32]) -> Tensor {
    Tensor::from_slice(values, values.len() as i64).unwrap().set_requires_grad(true).unwrap()
}

#[test]
fn backward_accumulates_until_cleared() -> Result<()> {
    let x = leaf(&[1., 2.]);
    assert!(x.requires_grad() && x.grad()?.is_none());
    let loss = x.pow(3)?.sum()?;
    Backward::new(&[&loss]).retain_graph().run()?;
    loss.backward()?;
    assert_eq!(x.grad()?.unwrap().to_vec::<f32>()?, [6., 24.]);
    assert_error(loss.backward(), Runtime, &["second time"]);
    assert_error(x.exp()?.backward(), Runtime, &["scalar outputs"]);
    assert_error(loss.set_requires_grad(false), Runtime, &["only a leaf"]);
    x.zero_grad()?;
    assert!(x.grad()?.is_none());
    Ok(())
}

#[test]
fn grad_gives_higher_derivatives_and_leaves_leaves_alone() -> Result<()> {
    let (x, unused) = (leaf(&[1., 2.]), leaf(&[0.]));
    let weights = Tensor::from_slice(&[1f32, 10.], [2])?;
    let first = Backward::new(&[x.pow(3)?]).output_grads(&[weights]).create_graph().grad(&[&x])?.remove(0);
    assert_eq!(first.to_vec::<f32>()?, [3., 120.]);
    assert_eq!(autograd::grad(&first.sum()?, &[&x])?[0].to_vec::<f32>()?, [6., 120.]);
    assert!(x.grad()?.is_none());
    assert_error(autograd::grad(&x.sum()?, &[&x, &unused]), ErrorKind::Value, &["input 1"]);
    assert!(Backward::new(&[x.sum()?]).optional_grad(&[unused])?[0].is_none());
    Ok(())
}

#[test]
fn scopes_nest_and_end_even_in_a_panic() -> Result<()> {
    let x = leaf(&[1.]);
    let records = || Ok(x.exp()?.requires_grad());
    assert_eq!(
        [no_grad(records)?, no_grad(|| opforge::enable_grad(records))?, inference_mode(records)?],
        [false, true, false]
    );
    assert!(std::panic::catch_unwind(|| inference_mode(|| no_grad::<()>(|| panic!("inside")))).is_err());
    assert!(autograd::is_grad_enabled()? && !autograd::is_inference_mode()? && records()?);
    Ok(())
}

#[test]
fn inference_tensors_stay_out_of_autograd() -> Result<()> {
    let made = inference_mode(|| Tensor::from_slice(&[1f32], [1])?.add_(1))?;
    assert!(made.is_inference()? && made.item::<f32>()? == 2.);
    assert_error(made.add_(1), Runtime, &["nference tensor"]);
    assert_error(&made * leaf(&[1.]), Runtime, &["cannot be saved for backward"]);
    Ok(())
}

#[test]
fn autocast_lowers_matmuls_and_sees_updated_weights() -> Result<()> {
    let w = leaf(&[1., 2.]).view([1, 2])?.detach()?.set_requires_grad(true)?;
    let product = || w.mm(&Tensor::ones([2, 1], ())?);
    let lowered = || opforge::autocast(Device::Cpu, DType::BFloat16, product);
    assert_eq!(lowered()?.item::<opforge::bf16>()?.to_f32(), 3.);
    no_grad(|| w.add_(1))?;
    assert_eq!(lowered()?.item::<opforge::bf16>()?.to_f32(), 5.);
    let suspended =
        opforge::autocast(Device::Cpu, DType::BFloat16, || opforge::autocast(Device::Cpu, None, product))?;
    assert_eq!((suspended.dtype(), product()?.dtype()), (DType::Float32, DType::Float32));
    Ok(())
}

#[test]
fn warnings_reach_the_log_crate() -> Result<()> {
    static SEEN: std::sync::Mutex<Vec<String>> = std::sync::Mutex::new(Vec::new());
    struct Collector;
    impl log::Log for Collector {
        fn enabled(&self, _: &log::Metadata) -> bool {
            true
        }
        fn log(&self, record: &log::Record) {
            // A logger may itself call ops.
            let one = Tensor::ones([], ()).unwrap();
            SEEN.lock().unwrap().push(format!("{one} {} {}", record.target(), record.args()));
        }
        fn flush(&self) {}
    }
    log::set_logger(&Collector).unwrap();
    log::set_max_level(log::LevelFilter::Warn);
    call!("neg", Tensor::ones([17], ())?, out = Tensor::ones([19], ())?)?;
    let is_ours = |line: &String| line.starts_with("tensor(1.) libtorch An output") && line.contains("[19]");
    assert!(SEEN.lock().unwrap().iter().any(is_ours));
    Ok(())
}
