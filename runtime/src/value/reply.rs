//! How a result travels up the call path.

use crate::{Result, Tensor, Value};

/// A result in two registers. Nearly every op returns one tensor, and moving a [`Value`] from frame to frame would
/// cost as much as the rest of the call's overhead.
pub enum Reply {
    Tensor(Tensor),
    /// The result is in the `Value` that the caller lent.
    Other,
}

impl Reply {
    /// `other` must hold nothing yet.
    #[inline(always)]
    pub fn new(value: Value, other: &mut Value) -> Reply {
        match value {
            Value::Tensor(tensor) => Reply::Tensor(tensor),
            value => {
                std::mem::forget(std::mem::replace(other, value));
                Reply::Other
            }
        }
    }

    /// Makes a call, and reads its result through `read`.
    #[inline(always)]
    pub fn receive<R>(
        call: impl FnOnce(&mut Value) -> Result<Reply>,
        read: impl Fn(Value) -> Result<R>,
    ) -> Result<R> {
        // Only `Other` fills it, and that arm takes it.
        let mut other = std::mem::ManuallyDrop::new(Value::None);
        match call(&mut other)? {
            Reply::Tensor(tensor) => read(Value::Tensor(tensor)),
            Reply::Other => read(std::mem::take(&mut other)),
        }
    }
}
