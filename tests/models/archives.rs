//! Archives that are damaged, unsupported or past a limit.

use crate::common::{self, assert_error};
use crate::exports::small_path;
use crate::written::{self, Archive, GRAPH, WEIGHTS, graph, node, tensor};
use opforge::ErrorKind::{Format, Io, NotImplemented};
use opforge::{Program, Result, Tensor};
use serde_json::{Value as Json, json};

fn relu() -> Json {
    node("aten.relu.default", &[("self", tensor("x"))], "y")
}

fn plain() -> Archive {
    Archive::of(vec![relu()])
}

#[test]
fn other_files_are_refused() {
    assert_error(Program::load("missing.pt2"), Io, &["cannot load missing.pt2"]);
    assert_error(Program::load(common::root()), Io, &["not a regular file"]);
    assert_error(written::load(b""), Format, &["not a zip archive"]);
    assert_error(written::load(b"version https://git-lfs"), Format, &["git lfs pull"]);
    assert_error(Archive(Default::default()).with("data.pkl", "").load(), Format, &["torch.export.save"]);
    assert_error(plain().with("serialized_exported_program.json", "").load(), Format, &["pickles", "2.11"]);
}

#[test]
fn every_truncation_is_refused() {
    let bytes = std::fs::read(small_path("mlp")).unwrap();
    let inner_end = bytes.windows(4).position(|window| window == b"PK\x05\x06").unwrap() + 22;
    for length in (0..bytes.len()).step_by(97).chain([inner_end, bytes.len() - 1]) {
        assert_error(written::load(&bytes[..length]), Format, &["truncated"]);
    }
}

#[test]
fn a_changed_byte_in_the_graph_is_noticed() {
    let mut bytes = std::fs::read(small_path("mlp")).unwrap();
    let at = bytes.windows(9).position(|window| window == b"aten.relu").unwrap();
    bytes[at + 5] = b's';
    assert_error(written::load(&bytes), Format, &[GRAPH, "checksum"]);
}

#[test]
fn a_weight_must_lie_within_its_data() {
    let fields = [
        ("sizes/0", 3),
        ("sizes/0", i64::MAX),
        ("strides/0", i64::MAX),
        ("storage_offset", 1),
        ("strides/0", -1),
    ];
    for (field, value) in fields {
        let archive =
            plain().with_field(WEIGHTS, &format!("/config/w/tensor_meta/{field}/as_int"), json!(value));
        assert_error(
            archive.load(),
            Format,
            &["weight `w`", if value < 0 { "negative" } else { "outside its 8 bytes" }],
        );
    }
    assert_error(
        plain().with_field(WEIGHTS, "/config/w/path_name", json!("gone")).load(),
        Format,
        &["weights/gone"],
    );
}

#[test]
fn an_unknown_schema_version_is_the_reason_given() {
    let archive = plain().with_field(GRAPH, "/schema_version/major", json!(9));
    assert_error(archive.load(), Format, &["version is 9.20"]);
    let changed = archive.with_field(GRAPH, "/graph_module", json!(0)).with(WEIGHTS, "[]");
    assert_error(changed.load(), Format, &["version is 9.20"]);
}

#[test]
fn subgraphs_nest_to_the_limit_and_no_further() -> Result<()> {
    let nested = |depth| {
        let wrap = |inner, _| {
            let body = json!({"as_graph": {"graph": graph(&["x"], vec![inner])}});
            let inputs = [("", json!({"as_bool": false})), ("", body), ("", tensor("x"))];
            node("higher_order.wrap_with_set_grad_enabled", &inputs, "y")
        };
        Archive::of(vec![(0..depth).fold(relu(), wrap)]).load()
    };
    let y = nested(16)?.run(&[&Tensor::from_slice(&[-1f32, 2.0], 2)?])?.into_tensor()?;
    assert_eq!(y.to_vec::<f32>()?, [0.0, 2.0]);
    [17, 30].into_iter().for_each(|depth| assert_error(nested(depth), Format, &["nested", "limit is 16"]));
    assert_error(plain().with(GRAPH, "[".repeat(1_000_000)).load(), Format, &["malformed"]);
    Ok(())
}

#[test]
fn one_error_lists_all_that_is_unsupported() {
    let archive = Archive::of(vec![
        node("aten.not_yet.default", &[], "a"),
        node("mine.kernel.default", &[("x", tensor("a"))], "b"),
        node("higher_order.flex_attention", &[], "c"),
        node("aten.from_file.default", &[("filename", json!({"as_string": "notes"}))], "d"),
        node("aten.relu.default", &[("self", tensor("b")), ("newer", tensor("c"))], "y"),
    ]);
    let listed = [
        "aten.not_yet",
        "mine.kernel",
        "flex_attention",
        "from_file.default: it is unsafe",
        "`newer`",
        "`w`: it is a pickle",
    ];
    assert_error(
        archive.with_field(WEIGHTS, "/config/w/use_pickle", json!(true)).load(),
        NotImplemented,
        &listed,
    );
}

#[test]
fn an_undefined_name_is_refused() {
    let archive = Archive::of(vec![node("aten.relu.default", &[("self", tensor("y"))], "y")]);
    assert_error(archive.load(), Format, &["node `y`", "before it is defined"]);
}

#[test]
fn weights_are_mapped_and_the_file_never_changes() -> Result<()> {
    let path = small_path("counter");
    let (before, program) = (std::fs::read(&path)?, Program::load(&path)?);
    program.run(&[&Tensor::randn([3, 8], ())?])?;
    assert!(std::fs::read_to_string("/proc/self/maps")?.contains("counter.pt2"));
    assert!(std::fs::read(&path)? == before);
    Ok(())
}
