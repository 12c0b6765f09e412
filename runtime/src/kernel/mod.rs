//! Tools for writing kernels. The guide is `docs/plugins.md`.

mod parallel;

pub use crate::libtorch::modes::is_plain_context;
pub use crate::libtorch::open::{Inputs, Open, Outputs, View};
pub use crate::registry::closures::{register, register_override};
pub use crate::registry::spellings::{Alias, Check, Spellings};
pub use parallel::{parallel_chunks, parallel_for, parallel_map};
