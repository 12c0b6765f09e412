//! Misuse of the macros is a compile error at the offending token.

#[test]
fn misuse_is_reported_where_it_is() {
    trybuild::TestCases::new().compile_fail("tests/ui/*.rs");
}
