//! Other names for ops, such as a C library's.

use crate::{Arg, Result};

/// A test of a call's arguments, one per parameter and in the schema's order.
pub type Check = Box<dyn Fn(&[Arg]) -> Result<()> + Send + Sync>;

/// A family of extra names. Add one with [`spellings!`](crate::spellings!).
pub struct Spellings {
    /// What a name stands for, if it is of this family. It is asked only about names that no op has.
    pub resolve: fn(&str) -> Option<Alias>,
    /// Every name of the family.
    pub list: fn() -> Vec<String>,
}

/// What an extra name stands for.
pub struct Alias {
    /// The op's own name, with its namespace.
    pub op: String,
    /// What the name asks of the arguments, beyond the op's schema.
    pub check: Option<Check>,
    /// Defaults that the name supplies, by keyword. A keyword that the op lacks is passed over.
    pub defaults: Vec<(&'static str, Arg<'static>)>,
}

inventory::collect!(Spellings);

pub fn all() -> impl Iterator<Item = &'static Spellings> {
    inventory::iter::<Spellings>.into_iter()
}

/// Adds [`Spellings`](crate::kernel::Spellings) to the table: `spellings!(resolve, list);`.
#[macro_export]
macro_rules! spellings {
    ($resolve:expr, $list:expr) => {
        $crate::__private::submit!($crate::kernel::Spellings { resolve: $resolve, list: $list });
    };
}
