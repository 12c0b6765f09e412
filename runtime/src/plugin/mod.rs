//! Loadable plugins. They register with libtorch's own dispatcher, so one `.so` serves Python, C++ and Rust.

pub(crate) mod export;
mod load;

pub(crate) use export::is_exported;
pub use load::{Plugin, load_plugin};

/// A plugin has no way to make its loading fail. It says why it added nothing by defining an op in this
/// namespace, with the reason as a default.
pub(crate) const REFUSALS: &str = "_opforge_refused";
