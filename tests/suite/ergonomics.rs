//! Methods, operators, factories and indexing, each beside the Python that it mirrors.

#[path = "../../examples/transformer/block.rs"]
mod block;

use crate::common::recording::Recording;
use crate::common::{self, assert_error};
use opforge::prelude::*;
use opforge::{ErrorKind, io};

#[test]
fn expressions_match_python() {
    let recording = Recording::by("record_tensors.py");
    let check = |python: &str, rust: &dyn Fn(&Tensor, &Tensor) -> Result<Value>| {
        let call = recording
            .calls()
            .find(|call| call.op() == python)
            .unwrap_or_else(|| panic!("{python} is not recorded"));
        let outcome = call.check(|args| {
            let [x, i] = Value::from(args.positional.clone()).extract()?;
            rust(&x, &i)
        });
        outcome.unwrap_or_else(|how| panic!("{python}: {how}"));
    };
    macro_rules! same {
        (|$x:ident, $i:ident| $($python:literal => $rust:expr,)*) => {$(
            #[allow(unused_variables)]
            check($python, &|$x, $i| $rust.map(Value::from));
        )*};
    }
    // On torch 2.7, Python applies a slice after a mask to the wrong dimension.
    if common::is_at_least(11) {
        same! { |x, i| "x[x[:, :, 0] > 3, 1:]" => x.i((x.i((.., .., 0))?.gt(3)?, 1..)), }
    }
    same! { |x, i|
        "x[1]" => x.i(1),
        "x[-1, 2]" => x.i((-1, 2)),
        "x[:, 1:]" => x.i((.., 1..)),
        "x[..., :-1]" => x.i((Ellipsis, ..-1)),
        "x[0, ::2]" => x.i((0, Step(.., 2))),
        "x[None, :, None, 1]" => x.i((NewAxis, .., NewAxis, 1)),
        "x[:, 1:3, ...]" => x.i((.., 1..=2, Ellipsis)),
        "x[:]" => x.i(..),
        "x[-2**62:]" => x.i(i64::MIN..),
        "x[:, -2:]" => x.i((.., -2..=-1)),
        "x[[1, 0]]" => x.i([1, 0]),
        "x[:, i]" => x.i((.., i)),
        "x[i, :, i]" => x.i((i, .., i)),
        "x[1, :, i]" => x.i((1, .., i)),
        "x[x > 20]" => x.i(x.gt(20)?),
        "x[..., i[:, None]]" => x.i((Ellipsis, i.i((.., NewAxis))?)),
        "x[i[0]]" => x.i(i.i(0)?),
        "x[x.sum() > 0]" => x.i(x.sum()?.gt(0)?),
        "x[2]" => x.i(2),
        "x[0, 0, 0, 0]" => x.i((0, 0, 0, 0)),
        "x[:, [3]]" => x.i((.., [3])),
        "x[0] = 7" => x.assign(0, 7),
        "x[:, 1:] = x[:, :1] * 1" => x.assign((.., 1..), (x.i((.., ..1))? * 1)?),
        "x[x > 20] = -1" => x.assign(x.gt(20)?, -1),
        "x[i, :, i] = x[0, :, 0] * 2" => x.assign((i, .., i), (x.i((0, .., 0))? * 2)?),
        "x[0, 0] = x[1:, 2:, :] * 1" => x.assign((0, 0), (x.i((1.., 2.., ..))? * 1)?),
        "x + x" => x + x,
        "x - 1" => x - 1,
        "1 - x" => 1 - x,
        "x * 0.5" => x * 0.5,
        "2 / (x + 1)" => 2 / (x + 1)?,
        "x / 2" => x / 2,
        "-x % 5" => (-x)? % 5,
        "7 % (x + 1)" => 7 % (x + 1)?,
        "x & 6" => x & 6,
        "~x" => !x,
        "(x > 3) | (x < 2)" => x.gt(3)? | x.lt(2)?,
        "x ^ x[0]" => x ^ x.i(0)?,
        "x << 2" => x << 2,
        "x.int() + 2.5" => call!("add.Tensor", x.to(DType::Int32)?, 2.5),
        "(x / 1000).half() * 1e5" => call!("mul.Tensor", (x / 1000)?.to(DType::Float16)?, 1e5),
        "1e5 * (x / 1000).half()" => 1e5 * (x / 1000)?.to(DType::Float16)?,
        "0.5 * x" => 0.5 * x,
        "2**40 + x.float()" => (1i64 << 40) + x.to(DType::Float32)?,
        "x.pow(2)" => x.pow(2),
        "x.clamp(max=3)" => x.clamp_with(|o| o.max(3)),
        "x.masked_fill(x > 5, -1)" => x.masked_fill(&x.gt(5)?, -1),
        "x.sum(1)" => x.sum_dim(1),
        "x.float().mean([0, 2], keepdim=True)" => x.to(DType::Float32)?.mean_dim_with([0, 2], |o| o.keepdim(true)),
        "torch.cat([x, x], 1)" => Tensor::cat(&[x, x], 1),
        "torch.where(x > 5, x, -x)" => x.gt(5)?.where_self(x, &(-x)?),
        "torch.einsum(\"abc,abd->cd\", x, x)" => Tensor::einsum("abc,abd->cd", &[x, x]),
        "torch.linspace(0, 1, 3)" => Tensor::linspace(0, 1, 3, ()),
        "torch.arange(1, 2, 0.25)" => Tensor::arange_step(1, 2, 0.25, ()),
        "torch.full([2], 7)" => Tensor::full([2], 7, ()),
        "torch.eye(2)" => Tensor::eye(2, ()),
    }
}

#[test]
fn factories_keep_each_ops_own_default_dtype() -> Result<()> {
    let _turn = common::recording::DEFAULT_GENERATOR.lock().unwrap();
    assert_eq!(Tensor::randint(0..5, [2], Device::Cpu)?.dtype(), DType::Int64);
    assert_eq!(Tensor::zeros(2, (DType::Bool, Device::Meta))?.options(), (DType::Bool, Device::Meta).into());
    assert_error(Tensor::ones([2], ())?.dims::<2>(), ErrorKind::Value, &["expected 2 dimensions"]);
    Ok(())
}

#[test]
fn the_transformer_block_matches_pythons() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let script = r#"
import runpy, sys, torch, safetensors.torch
shapes = dict(x=[2, 5, 8], qkv=[24, 8], out=[8, 8], up=[32, 8], down=[8, 32], norm1=[8], norm2=[8])
w = {name: torch.randn(shape) for name, shape in shapes.items()}
w["y"] = runpy.run_path(sys.argv[1])["block"](w["x"], w, 2)
safetensors.torch.save_file(w, sys.argv[2])"#;
    let file = folder.path().join("block.safetensors");
    common::stdout(
        common::python()
            .args(["-c", script])
            .arg(common::root().join("examples/transformer/block.py"))
            .arg(&file),
    );
    let w = io::read_safetensors(file)?;
    common::compare::compare(&block::block(&w["x"], &w, 2)?.into(), &w["y"].clone().into(), true).unwrap();
    Ok(())
}
