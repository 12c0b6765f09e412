//! Our picture of cuBLAS and of libtorch's CUDA library, against the real ones. None of this needs a GPU.
//!
//! It is a binary of its own because cuBLAS's logger is global, and the GPU suite may load the stand-in.

#![allow(unsafe_code, reason = "it calls the raw routines")]

mod common;
mod stand_in;

use common::assert_error;
use opforge::ErrorKind;
use opforge::cuda::blas::{self, DataType, Kind, Routine};
use opforge::cuda::{self, matrix};
use opforge::native::SharedLibrary;
use opforge::prelude::*;
use std::cell::RefCell;
use std::ffi::{CStr, c_char};
use std::fmt::Write;
use std::process::Command;
use std::ptr::{null, null_mut};

/// A user's own declaration, of a routine that opforge lacks.
#[op("cublas::sgemv_v2", lib = "cublas", unsafe)]
#[rustfmt::skip]
fn gemv(
    trans: Operation, m: i32, n: i32, alpha: &T, a: *const T, lda: i32, x: *const T, incx: i32,
    beta: &T, y: *mut T, incy: i32,
) {
    let [rows, cols] = trans.of(m, n);
    [a.matrix([m, n], lda), x.vector(cols, incx), y.vector(rows, incy)]
}

#[test]
fn all_105_are_listed_under_both_names() -> Result<()> {
    let (rows, spellings) = (include_str!("data/cublas.tsv").lines().skip(1), opforge::all_names()?);
    assert_eq!(rows.clone().count(), 105);
    for (name, symbol) in rows.map(|row| row.split_once('\t').unwrap()) {
        let name = format!("cublas::{name}");
        for spelling in [&name, symbol] {
            assert_eq!(opforge::find(spelling)?.overloads().next().unwrap().schema().name, name);
            assert!(spellings.iter().any(|each| each == spelling), "{spelling}");
        }
    }
    Ok(())
}

fn c_type(kind: Kind) -> String {
    let element = |element| match element {
        None => "void",
        Some(DataType::F16) => "__half",
        Some(DataType::F32) => "float",
        Some(DataType::F64) => "double",
        Some(DataType::C32) => "cuComplex",
        Some(DataType::C64) => "cuDoubleComplex",
        Some(DataType::I32) => "int",
        Some(other) => panic!("no routine is typed for {other:?}"),
    };
    match kind {
        Kind::Int => "int".into(),
        Kind::Long => "long long".into(),
        Kind::Choice(choices) => choices.c_type.into(),
        Kind::Scalar(scalar) => format!("const {}*", element(scalar)),
        Kind::Info => "int*".into(),
        Kind::Result => "void*".into(),
        Kind::Buffer { element: each, written, array, .. } => {
            format!(
                "{}{}*{}",
                if written { "" } else { "const " },
                element(each),
                if array { " const*" } else { "" }
            )
        }
    }
}

fn compiles(source: &str) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("check.cpp"), source).unwrap();
    common::stdout(
        stand_in::compiler(common::libtorch_folder())
            .args(["-fsyntax-only", "check.cpp"])
            .current_dir(&folder),
    );
}

#[test]
fn prototypes_and_enums_match_the_headers_in_a_cuda_build() {
    let mut source = "#include <cublas_v2.h>\n".to_owned();
    for routine in blas::routines() {
        let types: Vec<_> = routine.params().iter().map(|param| c_type(param.kind)).collect();
        let symbol = routine.symbol();
        writeln!(source, "cublasStatus_t (*our_{symbol})(cublasHandle_t, {}) = {symbol};", types.join(", "))
            .unwrap();
        for param in routine.params() {
            let Kind::Choice(choices) = param.kind else { continue };
            for (name, c_name, code) in choices.values {
                let since = if *name == "Autotune" { 1301 } else { 0 };
                let is_new_enough = format!("CUBLAS_VER_MAJOR * 100 + CUBLAS_VER_MINOR >= {since}");
                writeln!(source, "#if {is_new_enough}\nstatic_assert({c_name} == {code});\n#endif").unwrap();
            }
        }
    }
    let [single, double] = [align_of::<blas::C32>(), align_of::<blas::C64>()];
    writeln!(
        source,
        "static_assert(alignof(cuComplex) == {single} && alignof(cuDoubleComplex) == {double});"
    )
    .unwrap();
    compiles(&(source + include_str!("cuda_layouts.cpp")));
}

thread_local! {
    static LOG: RefCell<String> = const { RefCell::new(String::new()) };
}

/// The name and the value of each argument after the handle, as cuBLAS logs them before it refuses a null handle.
fn echo(call: impl FnOnce() -> Result<()>) -> Vec<(String, String)> {
    unsafe extern "C" fn record(message: *const c_char) {
        // SAFETY: cuBLAS passes a C string.
        LOG.with_borrow_mut(|log| log.push_str(&unsafe { CStr::from_ptr(message) }.to_string_lossy()));
    }
    let library = SharedLibrary::resident(cuda::cublas().unwrap().path()).unwrap();
    // SAFETY: these are the prototypes in `cublas_api.h`.
    unsafe {
        type Configure = extern "C" fn(i32, i32, i32, *const c_char) -> i32;
        type SetCallback = extern "C" fn(unsafe extern "C" fn(*const c_char)) -> i32;
        std::mem::transmute::<usize, Configure>(library.address(c"cublasLoggerConfigure").unwrap())(
            1,
            0,
            0,
            null(),
        );
        std::mem::transmute::<usize, SetCallback>(library.address(c"cublasSetLoggerCallback").unwrap())(
            record,
        );
    }
    assert!(call().unwrap_err().message().contains("failed with status"));
    let log = LOG.take();
    let fields = log.lines().skip_while(|line| !line.contains("handle: type=")).skip(1).map_while(|line| {
        let (name, rest) = line.strip_prefix("i!")?.split_once(": type=")?;
        Some((name.trim().to_lowercase(), rest.split_once("val=")?.1.to_owned()))
    });
    fields.collect()
}

/// cuBLAS's names for a parameter differ among routines.
fn is_same_name(ours: &str, theirs: &str) -> bool {
    let plain = |name: &str| {
        ["_", "array", "dev"].iter().fold(name.to_owned(), |name, noise| name.replace(noise, ""))
    };
    let synonyms = [["pivots", "p"], ["pivots", "pivot"], ["pivots", "ipiv"], ["batchcount", "batchsize"]];
    plain(ours) == plain(theirs) || synonyms.contains(&[&plain(ours), &plain(theirs)])
}

fn check_echo(routine: &Routine) -> Vec<String> {
    let mut memory = [blas::C64::default(); 32];
    let (params, base) = (routine.params(), memory.as_mut_ptr() as u64);
    let expected = params.iter().zip(0..).map(|(param, at)| match param.kind {
        Kind::Int => (100 + at, (100 + at).to_string()),
        Kind::Long => ((1 << 40) + at, ((1 << 40) + at).to_string()),
        Kind::Choice(choices) => {
            let code = choices.values[at as usize % 2].2;
            (code as u64, format!("({code})"))
        }
        _ => (base + 16 * at, format!("{:x}", base + 16 * at)),
    });
    let (words, texts): (Vec<_>, Vec<_>) = expected.unzip();
    // SAFETY: with a null handle, cuBLAS touches nothing but the host's numbers, which are in `memory`.
    let logged = echo(|| unsafe { routine.call_raw(null_mut(), &words) });
    assert_eq!(logged.len(), params.len(), "{}: {logged:?}", routine.symbol());
    let pairs = params.iter().zip(texts).zip(logged);
    let wrong = pairs
        .filter(|((param, text), (name, value))| !is_same_name(param.name, name) || !value.contains(text));
    wrong
        .map(|((param, text), logged)| {
            format!("{}: {} = {text} arrived as {logged:?}", routine.symbol(), param.name)
        })
        .collect()
}

#[test]
fn every_argument_arrives_under_its_own_name_in_a_cuda_build() {
    let mismatches: Vec<_> = blas::routines().into_iter().flat_map(check_echo).collect();
    assert!(mismatches.is_empty(), "{}", mismatches.join("\n"));

    let (one, trans) = (1.0, blas::Operation::T);
    // SAFETY: as above.
    let logged = echo(|| unsafe {
        blas::sgemm_raw(null_mut(), trans, trans, 2, -3, 4, &one, null(), 5, null(), 6, &one, null_mut(), 7)
    });
    let numbers = logged
        .iter()
        .filter(|(_, value)| value.parse::<i32>().is_ok())
        .map(|(name, value)| format!("{name}={value}"));
    assert_eq!(Vec::from_iter(numbers).join(" "), "m=2 n=-3 k=4 lda=5 ldb=6 ldc=7");
}

#[test]
fn host_memory_never_reaches_the_real_library_in_a_cuda_build() -> Result<()> {
    let a = Tensor::ones([2, 2], ())?;
    assert!(!cuda::cublas()?.is_stand_in());
    let Err(missing) = cuda::device_count() else {
        return Ok(assert_error(matrix::gemm(&a, &a), ErrorKind::Value, &["is on cpu"]));
    };
    assert_error(matrix::gemm(&a, &a), ErrorKind::Load, &["is on cpu", missing.message()]);
    assert_error(
        sgemv(blas::Operation::N, 2, 2, 1, &a, 2, &a, 1, 0, &a, 1),
        ErrorKind::Load,
        &[missing.message()],
    );
    assert_error(blas::Handle::new(), ErrorKind::Load, &["NVIDIA driver"]);
    assert_error(cuda::Stream::new(Device::Cuda(0)), ErrorKind::Load, &[missing.message()]);
    assert_error(cuda::properties(Device::Cuda(0)), ErrorKind::Load, &[missing.message()]);
    assert_error(cuda::empty_cache(), ErrorKind::Load, &[missing.message()]);
    let report = common::stdout(Command::new(env!("CARGO_BIN_EXE_opforge")).arg("doctor"));
    Ok(assert!(report.contains(&format!("cuda       unavailable: {missing}")), "{report}"))
}

#[test]
fn a_missing_library_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let run = |args: &[&str]| {
        let output = Command::new(env!("CARGO_BIN_EXE_opforge"))
            .args(args)
            .env("OPFORGE_LIBCUBLAS", folder.path())
            .output()
            .unwrap();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    };
    for printed in [run(&["doctor"]), run(&["call", "cublasStrttp", "lower", "1", "[1.0]", "1", "[0.0]"])] {
        assert!(printed.contains("there is no libcublas.so.13 or libcublas.so.12 there"), "{printed}");
    }
}

#[test]
fn a_folder_with_only_release_12_serves_and_a_missing_symbol_fails_alone() {
    let folder = tempfile::tempdir().unwrap();
    let mut library = std::fs::read(stand_in::build()).unwrap();
    let name = b"cublasStrttp\0";
    while let Some(at) = library.windows(name.len()).position(|bytes| bytes == name) {
        library[at] = b'X';
    }
    std::fs::write(folder.path().join("libcublas.so.12"), library).unwrap();
    let pack = |op: &str, dtype: &str| {
        let tensor = format!(r#"{{"dtype": "{dtype}", "data": [7]}}"#);
        let mut command = Command::new(env!("CARGO_BIN_EXE_opforge"));
        command
            .args(["call", op, "lower", "1", &tensor, "1", &tensor])
            .env("OPFORGE_LIBCUBLAS", folder.path());
        let output = command.output().unwrap();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    };
    let (lacking, present) = (pack("cublasStrttp", "float32"), pack("cublasDtrttp", "float64"));
    assert!(lacking.contains("libcublas.so.12 lacks \"cublasStrttp\""), "{lacking}");
    assert!(present.starts_with("tensor([7.]"), "{present}");
}

#[test]
fn libtorch_has_the_cuda_functions_that_we_call_in_a_cuda_build() -> Result<()> {
    // It loads with no driver, though opforge then leaves it alone.
    let library = SharedLibrary::open_file(&common::libtorch_folder().join("libtorch_cuda.so")).unwrap();
    let source = include_str!("../runtime/src/libtorch/cuda.rs");
    let names: Vec<_> =
        source.split("c\"").skip(1).filter_map(|rest| Some(rest.split_once('"')?.0)).collect();
    let lacks = |name: &&&str| library.address(&std::ffi::CString::new(**name).unwrap()).is_none();
    let missing: Vec<_> = names.iter().filter(lacks).collect();
    // Two functions have an older and a newer name.
    assert!(names.len() > 20 && missing.len() == 2, "{missing:?}");
    assert!(missing[0].contains("emptyCache") && missing[1].contains("CUDAGraphC1"), "{missing:?}");
    opforge::native::cuda::empty_cache()
}

#[test]
fn a_graph_fits_the_room_that_we_give_it_in_a_cuda_build() {
    compiles(
        "#include <ATen/cuda/CUDAGraph.h>\nstatic_assert(sizeof(at::cuda::CUDAGraph) < 1024 && alignof(at::cuda::CUDAGraph) <= 64);",
    );
}
