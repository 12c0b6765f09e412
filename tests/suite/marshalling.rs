//! Every type that ATen's ops take and return, in a call that succeeds and in one that throws. `make memcheck` runs
//! this under valgrind.

use opforge::prelude::*;
use opforge::schema::Param;
use opforge::{ErrorKind, ToArg};
use std::collections::BTreeSet;

struct Case {
    op: &'static str,
    /// One for each parameter.
    args: Vec<Value>,
    /// A place, and a value for it that has the right type and is refused.
    spoiler: (usize, Value),
}

macro_rules! cases {
    ($($op:literal ($($arg:expr),*) $place:literal = $bad:expr;)*) => {
        vec![$(Case { op: $op, args: vec![$($arg.to_arg().to_value()),*], spoiler: ($place, $bad.to_arg().to_value()) }),*]
    };
}

fn cases() -> Result<Vec<Case>> {
    let fresh = || Tensor::full([2, 2], 0.5, ());
    let longs = |values: &[i64]| Tensor::from_slice(values, [values.len() as i64]);
    let (x, pair, triple, none) = (fresh()?, Tensor::ones([2], ())?, Tensor::ones([3], ())?, Value::None);
    let (quantized, sparse) = (x.quantize_per_tensor(0.5, 2, DType::QUInt8)?, x.to_sparse()?);
    let (image, column) = (x.view([1, 2, 2])?, pair.view([2, 1])?);
    let (index, outside) = (longs(&[1])?, longs(&[9])?);
    Ok(cases! {
        "add.out" (x, x, 2.5, fresh()?) 1 = triple;
        "cat.default" ([&x, &x], 0) 1 = 9;
        "stack.default" ([&x, &x], 0) 1 = 9;
        "index.Tensor" (x, [None, Some(&index)]) 1 = [Some(&outside)];
        "index_put_.default" (fresh()?, [Some(&index)], pair, false) 2 = triple;
        "layer_norm.default" (x, [2], pair, none, 1e-5, true) 2 = triple;
        "slice.Tensor" (x, 0, 1, none, 1) 4 = 0;
        "permute.default" (x, [1, 0]) 1 = [0, 0];
        "argmax.default" (x, 0, false) 1 = 9;
        "std.correction" (x, [0], 1, false) 1 = [9];
        "logit.default" (x, 0.1) 0 = sparse;
        "div.Tensor_mode" (x, x, "floor") 2 = "up";
        "gelu.default" (x, "tanh") 1 = "no";
        "fft_fftn.default" (x, [2], [0], "ortho") 3 = "no";
        "upsample_nearest1d.vec" (image, none, [2.]) 2 = [2., 2.];
        "_foreach_add_.ScalarList" ([fresh()?], [1]) 1 = [1, 2];
        "native_layer_norm_backward.default" (x, x, [2], column, column, pair, pair, [true, false, true]) 5 = triple;
        "ones_like.default" (x, DType::Int8, Layout::Strided, Device::Cpu, false, MemoryFormat::Contiguous)
            5 = MemoryFormat::ChannelsLast;
        "to.device" (x, Device::Cpu, DType::Float64, false, false, none) 5 = MemoryFormat::ChannelsLast;
        "contiguous.default" (x.t()?, MemoryFormat::Contiguous) 1 = MemoryFormat::ChannelsLast;
        "_validate_sparse_compressed_tensor_args.default" (longs(&[0, 2])?, longs(&[0, 1])?, pair, [1, 2], Layout::SparseCsr)
            4 = Layout::Strided;
        "bernoulli.default" (x, Generator::new(1)?) 0 = x.neg()?;
        "set_.source_Storage_storage_offset" (fresh()?, pair.storage()?, 0, [2], [1]) 4 = [1, 1];
        // This one is refused while the arguments are being placed, after two handles.
        "set_.source_Storage_storage_offset" (fresh()?, pair.storage()?, 0, [2], [1]) 2 = i64::MIN;
        "q_zero_point.default" (quantized) 0 = x;
        "q_scale.default" (quantized) 0 = x;
        "qscheme.default" (quantized) 0 = x;
        "sym_size.int" (x, 0) 1 = 9;
        "equal.default" (x, x) 0 = sparse;
        "item.default" (index) 0 = x;
        "promote_types.default" (DType::Int8, DType::UInt8) 1 = DType::QInt8;
        "chunk.default" (x, 2, 0) 1 = 0;
        "sort.default" (x, 0, false) 1 = 9;
        "sort.values" (x, 0, false, fresh()?, x.to(DType::Int64)?) 4 = fresh()?;
        "histogramdd.default" (x, [2, 2], none, none, false) 1 = [2];
        "_choose_qparams_per_tensor.default" (x, false) 0 = Tensor::ones([0], ())?;
        "_batch_norm_impl_index.default" (x, pair, pair, pair, pair, false, 0.1, 1e-5, false) 1 = triple;
        "quantized::cat.default" ([&quantized, &quantized], 0, 0.5, 1) 1 = 9;
    })
}

/// The type without a list's length, marked if it is written.
fn kind(param: &Param) -> String {
    param.ty.to_string().replace(|c: char| c.is_ascii_digit(), "") + if param.written { "!" } else { "" }
}

#[test]
fn every_type_passes_in_a_call_that_succeeds_and_in_one_that_fails() -> Result<()> {
    // These have their own tests in `types`: no op takes a stream on the CPU, or fails to give a `SymBool`.
    let mut covered = BTreeSet::from(["takes Stream", "gives SymBool"].map(String::from));
    for Case { op: name, mut args, spoiler: (place, bad) } in cases()? {
        let op = opforge::find(name)?;
        let schema = op.overloads().next().unwrap().schema();
        let given = schema.params.iter().zip(&args).filter(|(_, arg)| !arg.is_none());
        covered.extend(given.map(|(param, _)| format!("takes {}", kind(param))));
        covered.extend(schema.results.iter().map(|result| format!("gives {}", kind(result))));

        // Printing reads every part of the result.
        let printed = op.call(&args)?.to_string();
        assert_eq!(printed == "None", schema.results.is_empty(), "{name}: {printed}");
        args[place] = bad;
        assert_ne!(op.call(&args).expect_err(name).kind(), ErrorKind::Arguments, "{name}");
    }
    let mut missing = BTreeSet::new();
    // The declarations spell the types without libtorch's help, which would take minutes under valgrind.
    for declared in inventory::iter::<opforge::__private::Declared> {
        if declared.0.location.file().contains("generated") {
            let schema: opforge::schema::Schema = format!("f{}", declared.0.signature).parse().unwrap();
            missing.extend(schema.params.iter().map(|param| format!("takes {}", kind(param))));
            // A result that is declared optional is a tensor that may be undefined, as in `native_layer_norm_backward`.
            missing.extend(
                schema.results.iter().map(|result| format!("gives {}", kind(result).replace('?', ""))),
            );
        }
    }
    missing.retain(|each| !covered.contains(each));
    Ok(assert_eq!(missing, BTreeSet::new()))
}
