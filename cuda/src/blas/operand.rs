//! The words in which a declaration says what memory a routine touches.

use super::{DataType, Operation, Side};
use smallvec::SmallVec;

/// A parameter, as the body of a declaration sees it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Given {
    pub(super) index: usize,
    /// The value of a number or an enum.
    pub value: i64,
}

/// What one pointer must point to: columns of `rows` elements.
#[derive(Clone, Copy, Debug, Default)]
pub struct Operand {
    pub(super) index: usize,
    /// The parameters that the extent comes from, none of which may be negative.
    pub(super) sizes: [Given; 2],
    pub(super) shape: Shape,
    pub(super) count: Option<Given>,
    pub(super) stride: Option<Given>,
    pub(super) data_type: Option<DataType>,
    pub(super) alignment: usize,
    /// A bit for each parameter that may be this very memory.
    pub(super) may_be: u32,
    pub(super) holds_pivots: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) enum Shape {
    /// A number in host memory.
    #[default]
    Number,
    Matrix {
        ld: Given,
    },
    Vector {
        inc: Given,
    },
    Dense {
        length: i64,
    },
}

/// The operands of one call.
pub type Operands = SmallVec<Operand, 5>;

impl Given {
    /// Whether this enum has that value.
    pub fn is(self, choice: impl Into<i64>) -> bool {
        self.value == choice.into()
    }

    /// This parameter, which must be a [`DataType`].
    pub fn data_type(self) -> DataType {
        DataType::from_code(self.value).unwrap_or(DataType::C64)
    }

    /// The stored shape of a matrix that is `rows` by `cols` after this [`Operation`].
    pub fn of(self, rows: Given, cols: Given) -> [Given; 2] {
        if self.is(Operation::N) { [rows, cols] } else { [cols, rows] }
    }

    /// The order of the square matrix that stands on this [`Side`] of one that is `rows` by `cols`.
    pub fn beside(self, rows: Given, cols: Given) -> Given {
        if self.is(Side::Left) { rows } else { cols }
    }

    /// This pointer is to a column-major matrix.
    pub fn matrix(self, sizes: [Given; 2], ld: Given) -> Operand {
        Operand { index: self.index, sizes, shape: Shape::Matrix { ld }, ..Operand::default() }
    }

    /// This pointer is to the lowest of `length` elements that lie `inc` apart.
    pub fn vector(self, length: Given, inc: Given) -> Operand {
        Operand { index: self.index, sizes: [length; 2], shape: Shape::Vector { inc }, ..Operand::default() }
    }

    /// This pointer is to adjacent elements.
    pub fn dense(self, length: i64) -> Operand {
        Operand { index: self.index, shape: Shape::Dense { length }, ..Operand::default() }
    }

    /// This pointer is to `n` row numbers, from 1 to `n`, for each of `count` matrices.
    pub fn pivots(self, n: Given, count: Given) -> Operand {
        Operand { sizes: [n, count], holds_pivots: true, ..self.dense(n.value * count.value) }
    }

    /// This `void` pointer is to a number in host memory.
    pub fn number(self, data_type: DataType) -> Operand {
        Operand { index: self.index, data_type: Some(data_type), ..Operand::default() }
    }
}

impl Operand {
    /// There are `count` of these, behind an array of pointers.
    pub fn each_of(self, count: Given) -> Operand {
        Operand { count: Some(count), ..self }
    }

    /// There are `count` of these, `stride` elements apart.
    pub fn strided(self, stride: Given, count: Given) -> Operand {
        Operand { stride: Some(stride), ..self.each_of(count) }
    }

    /// A parameter gives the type of the elements.
    pub fn typed(self, data_type: Given) -> Operand {
        Operand { data_type: Some(data_type.data_type()), ..self }
    }

    /// Its address must be a multiple of `bytes`, besides suiting its type.
    pub fn aligned(self, bytes: usize) -> Operand {
        Operand { alignment: bytes, ..self }
    }

    /// If `allowed`, it may start at the same address as `input`, with the same step.
    pub fn in_place_of(self, input: Given, allowed: bool) -> Operand {
        Operand { may_be: self.may_be | u32::from(allowed) << input.index, ..self }
    }
}
