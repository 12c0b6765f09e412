//! Zero-copy exchange with `ndarray`.

use super::Slice;
use crate::access::Claimed;
use crate::libtorch::memory::Elements;
use crate::libtorch::tensor_impl::Fields;
use crate::{Element, Result, Tensor, error};
use ndarray::{Array, ArrayD, ArrayViewD, Dimension, IxDyn, ShapeBuilder};

/// A tensor borrowed for `ndarray`. While it lives, writing to the tensor is an error.
#[derive(Debug)]
pub struct ArrayBorrow<T> {
    elements: Slice<T>,
    shape: Vec<usize>,
    strides: Vec<usize>,
}

impl<T> ArrayBorrow<T> {
    /// The elements, with the tensor's shape and strides.
    pub fn view(&self) -> Result<ArrayViewD<'_, T>> {
        let shape = IxDyn(&self.shape).strides(IxDyn(&self.strides));
        ArrayViewD::from_shape(shape, &self.elements).map_err(|error| error!(Value, "{error}"))
    }
}

impl Tensor {
    /// Takes over an array's memory. Only an array with a reversed axis, which torch cannot express, is copied.
    pub fn from_array<T: Element, D: Dimension>(mut array: Array<T, D>) -> Result<Tensor> {
        if array.strides().iter().any(|&stride| stride < 0) {
            array = array.as_standard_layout().into_owned();
        }
        let shape: Vec<_> = array.shape().iter().map(|&size| size as i64).collect();
        let strides: Vec<_> = array.strides().iter().map(|&stride| stride.max(0) as i64).collect();
        let (data, offset) = array.into_raw_vec_and_offset();
        Tensor::from_strided_vec(data, &shape, &strides, offset.unwrap_or(0) as i64)
    }

    /// Borrows a CPU tensor of any strides, with no copy. What [`as_slice`](Tensor::as_slice) cannot borrow for
    /// another reason is copied.
    pub fn as_array<T: Element>(&self) -> Result<ArrayBorrow<T>> {
        let unsigned = |numbers: &[i64]| numbers.iter().map(|&number| number as usize).collect();
        let claimed = Claimed::new(self)?;
        let fields = Fields::from(&claimed);
        crate::registry::gradient::note_raw_read(fields)?;
        let (shape, can_borrow) = (fields.sizes().to_vec(), fields.dtype() == T::DTYPE && fields.numel() > 0);
        if let Some(elements) = can_borrow.then(|| Elements::new(&claimed)).flatten() {
            return Ok(ArrayBorrow {
                elements: Slice(elements),
                shape: unsigned(&shape),
                strides: unsigned(fields.strides()),
            });
        }
        drop(claimed);
        let strides =
            if shape.contains(&0) { vec![0; shape.len()] } else { super::data::row_major_strides(&shape) };
        Ok(ArrayBorrow { elements: self.as_slice()?, shape: unsigned(&shape), strides: unsigned(&strides) })
    }

    /// A copy as an owned array.
    pub fn to_array<T: Element>(&self) -> Result<ArrayD<T>> {
        Ok(self.as_array()?.view()?.to_owned())
    }
}
