//! The format's enums, which are not numbered as libtorch's are.

use opforge_runtime::{DType, Layout, MemoryFormat, Result, error};

pub fn dtype(code: i64) -> Result<DType> {
    use DType::*;
    const FROM_28: [DType; 8] =
        [UInt16, Float8E4M3Fn, Float8E5M2, Float8E4M3Fnuz, Float8E5M2Fnuz, Float8E8M0Fnu, UInt32, UInt64];
    match code {
        1..=12 => DType::from_code(code - 1),
        13 => Some(BFloat16),
        _ => nth(&FROM_28, 28, code),
    }
    .ok_or_else(|| error!(Format, "the dtype {code} is unknown"))
}

pub fn layout(code: i64) -> Result<Layout> {
    use Layout::*;
    nth(&[SparseCoo, SparseCsr, SparseCsc, SparseBsr, SparseBsc, Mkldnn, Strided], 1, code)
        .ok_or_else(|| error!(Format, "the layout {code} is unknown"))
}

pub fn memory_format(code: i64) -> Result<MemoryFormat> {
    use MemoryFormat::*;
    nth(&[Contiguous, ChannelsLast, ChannelsLast3d, Preserve], 1, code)
        .ok_or_else(|| error!(Format, "the memory format {code} is unknown"))
}

fn nth<T: Copy>(values: &[T], first: i64, code: i64) -> Option<T> {
    values.get(usize::try_from(code.checked_sub(first)?).ok()?).copied()
}
