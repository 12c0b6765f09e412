//! The ops that trust their input, so that safe code cannot call them. `hazards.tsv` lists them, each with an input
//! that shows why.

use opforge_schema::Schema;

const TABLE: &str = include_str!("hazards.tsv");

/// Why the op is unsafe, if it is. A row names an op, or one overload of it.
pub fn of(schema: &Schema) -> Option<&'static str> {
    let full_name = schema.full_name();
    let mut rows = TABLE.lines().filter_map(|row| row.split_once('\t'));
    rows.find(|(name, _)| *name == schema.name || *name == full_name)
        .and_then(|(_, rest)| rest.split('\t').next())
}
