//! A tensor as BLAS sees it.
//!
//! BLAS reads a row-major matrix as its transpose. So a call with a row-major result is made for the transposed
//! equation, which swaps sizes, sides and factors.

use crate::blas::call::is_lazy;
use crate::blas::{Fill, Operation, Routine, Side};
use opforge::{DType, Result, Tensor, TensorOptions, ensure, error};
use std::borrow::Cow;

pub struct Family(pub &'static [(DType, &'static Routine)]);

impl Family {
    pub fn pick(self, tensor: &Tensor) -> Result<&'static Routine> {
        let dtype = tensor.dtype();
        self.0.iter().find(|(own, _)| *own == dtype).map(|(_, routine)| *routine).ok_or_else(|| {
            let known: Vec<_> = self.0.iter().map(|(own, _)| own.name()).collect();
            error!(Type, "this routine takes {}, not {dtype}", known.join(", "))
        })
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    Rows,
    Columns,
}

impl Order {
    /// A pair as BLAS must be given it, for a result in this order.
    pub fn arrange<T>(self, first: T, second: T) -> [T; 2] {
        if self == Order::Columns { [first, second] } else { [second, first] }
    }

    pub fn side(self, side: Side) -> Side {
        self.arrange(Side::Left, Side::Right)[usize::from(side == Side::Right)]
    }

    pub fn fill(self, fill: Fill) -> Fill {
        self.arrange(Fill::Lower, Fill::Upper)[usize::from(fill == Fill::Upper)]
    }
}

/// One matrix, or a batch of evenly spaced ones.
pub struct Matrix<'a> {
    /// It has three dimensions if there is a batch, and else two.
    pub tensor: Cow<'a, Tensor>,
    /// The leading dimensions of the caller's tensor.
    pub batch: Vec<i64>,
    pub rows: i64,
    pub cols: i64,
    pub order: Order,
    pub ld: i64,
    pub stride: i64,
}

/// Applies a lazy conjugate or negation, if there is one.
pub fn resolved(tensor: &Tensor) -> Result<Cow<'_, Tensor>> {
    Ok(if is_lazy(tensor)? {
        Cow::Owned(aten!("resolve_neg", aten!("resolve_conj", tensor)?)?)
    } else {
        Cow::Borrowed(tensor)
    })
}

/// The batch that two tensors broadcast to.
pub fn common_batch(a: &Tensor, b: &Tensor) -> Result<Vec<i64>> {
    if a.dim() <= 2 && b.dim() <= 2 {
        return Ok(Vec::new());
    }
    let [mut long, mut short] = [a, b].map(|tensor| {
        let mut shape = tensor.shape();
        shape.truncate(shape.len().saturating_sub(2));
        shape
    });
    if long.len() < short.len() {
        std::mem::swap(&mut long, &mut short);
    }
    for (size, &other) in long.iter_mut().rev().zip(short.iter().rev()) {
        let broadcasts = *size == other || *size == 1 || other == 1;
        ensure!(broadcasts, Value, "the batches of {:?} and {:?} do not broadcast", a.shape(), b.shape());
        *size = if other == 1 { *size } else { other };
    }
    Ok(long)
}

impl<'a> Matrix<'a> {
    /// One matrix.
    pub fn single(name: &str, tensor: &'a Tensor) -> Result<Matrix<'a>> {
        ensure!(tensor.dim() == 2, Value, "`{name}` is {:?}, but must be one matrix", tensor.shape());
        Matrix::new(name, tensor, &[])
    }

    /// The matrices of a tensor, broadcast to `batch`. It copies only what BLAS cannot express.
    pub fn new(name: &str, tensor: &'a Tensor, batch: &[i64]) -> Result<Matrix<'a>> {
        let mut tensor = resolved(tensor)?;
        let [.., rows, cols] = tensor.shape()[..] else {
            return Err(error!(Value, "`{name}` is {:?}, but must be a matrix", tensor.shape()));
        };
        if !batch.is_empty() {
            let expanded = aten!("expand", &*tensor, [batch, &[rows, cols]].concat())?;
            tensor = Cow::Owned(aten!("flatten", expanded, 0, -3)?);
        }
        let strides = tensor.strides();
        let [ref outer @ .., down, across] = strides[..] else {
            return Err(error!(Type, "`{name}` must be a strided tensor"));
        };
        // A dimension of one element may have any stride.
        let leading = |[length, count]: [i64; 2], [step, pitch]: [i64; 2]| {
            let ld = if count <= 1 || length == 0 { length.max(1) } else { pitch };
            ((length <= 1 || count == 0 || step == 1) && (length.max(1)..=i32::MAX.into()).contains(&ld))
                .then_some(ld)
        };
        let by_rows = leading([cols, rows], [across, down]).map(|ld| (Order::Rows, ld));
        let found = by_rows.or_else(|| leading([rows, cols], [down, across]).map(|ld| (Order::Columns, ld)));
        let (order, ld) = found.unwrap_or((Order::Rows, 0));
        let stride = outer.first().copied().unwrap_or(0);
        let matrix = Matrix { tensor, batch: batch.to_vec(), rows, cols, order, ld, stride };
        if found.is_some() { Ok(matrix) } else { matrix.copy(order) }
    }

    /// Fresh memory, with this one's batch, dtype and device.
    pub fn fresh(&self, rows: i64, cols: i64, order: Order) -> Result<Matrix<'static>> {
        let ([length, others], options) = (order.arrange(rows, cols), self.options());
        let ld = length.max(1);
        let (stride, [down, across]) = (ld.saturating_mul(others), order.arrange(1, ld));
        let tensor = match (self.batch.is_empty(), order) {
            (true, Order::Rows) => Tensor::empty([rows, cols], options),
            (true, _) => aten!("empty_strided", [rows, cols], [down, across], options),
            (false, _) => aten!("empty_strided", [self.count(), rows, cols], [stride, down, across], options),
        };
        Ok(Matrix { tensor: Cow::Owned(tensor?), batch: self.batch.clone(), rows, cols, order, ld, stride })
    }

    /// Fresh memory of the same shape and order.
    pub fn like(&self) -> Result<Matrix<'static>> {
        self.fresh(self.rows, self.cols, self.order)
    }

    pub fn zeroed(self) -> Result<Matrix<'a>> {
        aten!("zero_", *self.tensor).map(|_| self)
    }

    pub fn copy(&self, order: Order) -> Result<Matrix<'static>> {
        let copy = self.fresh(self.rows, self.cols, order)?;
        aten!("copy_", *copy.tensor, *self.tensor).map(|_| copy)
    }

    pub fn in_order(self, order: Order) -> Result<Matrix<'a>> {
        if self.order == order { Ok(self) } else { self.copy(order) }
    }

    /// How to take it, for a result in `order`.
    pub fn operation(&self, order: Order) -> Operation {
        if self.order == order { Operation::N } else { Operation::T }
    }

    pub fn count(&self) -> i64 {
        self.batch.iter().product()
    }

    pub fn options(&self) -> TensorOptions {
        self.tensor.options()
    }

    pub fn require(&self, name: &str, shape: [i64; 2]) -> Result<()> {
        let own = [self.rows, self.cols];
        ensure!(own == shape, Value, "`{name}` is {own:?}, but must be {shape:?}");
        Ok(())
    }

    /// The tensor with a batch dimension, even for one matrix.
    pub fn stacked(&self) -> Result<Tensor> {
        if self.batch.is_empty() { aten!("unsqueeze", *self.tensor, 0) } else { Ok((*self.tensor).clone()) }
    }

    /// The tensor with the caller's batch.
    pub fn finish(self) -> Result<Tensor> {
        if self.batch.len() > 1 {
            aten!("unflatten", *self.tensor, 0, self.batch)
        } else {
            Ok(self.tensor.into_owned())
        }
    }

    /// After writing: if this is a copy of `target`, passes the elements on.
    pub fn store_in(self, target: &Tensor) -> Result<()> {
        if self.tensor.is_same(target) || self.tensor.storage()?.is_same(&target.storage()?) {
            return Ok(());
        }
        aten!("copy_", target, self.finish()?).map(drop)
    }
}
