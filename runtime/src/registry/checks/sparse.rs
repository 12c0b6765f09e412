//! libtorch builds a sparse tensor from any indices, and trusts them later. So they are copied in, validated, and
//! read-only when they come out again.

use crate::{Device, Layout, Result, Tensor, access, call};

pub fn validate(sparse: &Tensor) -> Result<()> {
    let (part, layout, shape) = (|name| call!(name, sparse), sparse.layout(), sparse.shape());
    let [compressed, plain] = match layout {
        _ if sparse.device() == Device::Meta => return Ok(()),
        Layout::SparseCoo => {
            let (indices, values) = (part("_indices")?, part("_values")?);
            return call!("_validate_sparse_coo_tensor_args", indices, values, shape, part("is_coalesced")?)
                .map(drop);
        }
        Layout::SparseCsr | Layout::SparseBsr => ["crow_indices", "col_indices"],
        _ => ["ccol_indices", "row_indices"],
    };
    let (compressed, plain, values) = (part(compressed)?, part(plain)?, part("values")?);
    call!("_validate_sparse_compressed_tensor_args", compressed, plain, values, shape, layout).map(drop)
}

pub fn freeze(indices: &Tensor) -> Result<()> {
    Ok(access::freeze(indices))
}
