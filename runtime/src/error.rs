//! The one error type.

use std::fmt;

/// The result of everything fallible in opforge.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, for programs to match on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A library, a driver or a device is missing, or was refused.
    Load,
    /// No op has this name.
    UnknownOp,
    /// No overload accepts the arguments.
    Arguments,
    /// A declaration disagrees with the loaded libtorch.
    Declaration,
    /// Two kernels claim one name.
    Clash,
    /// The op does not validate its input, so it needs an `unsafe` call.
    Unsafe,
    /// The tensor cannot be written while a slice borrows its elements.
    Borrowed,
    /// A value or a tensor has the wrong type. Python's `TypeError`.
    Type,
    /// A value is not allowed. Python's `ValueError`.
    Value,
    /// An index or a dimension is out of range. Python's `IndexError`.
    Index,
    /// The op has no kernel for this device, layout or dtype.
    NotImplemented,
    /// A factorisation or a solver failed.
    LinAlg,
    /// An allocation failed.
    OutOfMemory,
    /// A file could not be read or written.
    Io,
    /// A file's contents are not valid.
    Format,
    /// A Rust kernel panicked.
    Panic,
    /// Any other failure. Python's `RuntimeError`.
    Runtime,
}

/// A failure, with its kind, its message and the op that raised it.
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    message: String,
    op: Option<String>,
}

impl Error {
    /// An error of your own, such as a kernel's.
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Error {
        Error(Box::new(Details { kind, message: message.into(), op: None }))
    }

    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The message alone: for a C++ exception, libtorch's own sentence.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The innermost op that failed, such as `aten::add.Tensor`.
    pub fn op(&self) -> Option<&str> {
        self.0.op.as_deref()
    }

    /// Puts `context` before the whole text, and keeps the kind.
    #[cold]
    pub fn context(mut self, context: impl fmt::Display) -> Error {
        self.0.message = format!("{context}: {self}");
        self.0.op = None;
        self
    }

    #[cold]
    pub(crate) fn in_op(mut self, schema: &opforge_schema::Schema) -> Error {
        self.0.op.get_or_insert_with(|| schema.full_name());
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.op() {
            Some(op) => write!(f, "{op}: {}", self.message()),
            None => f.write_str(self.message()),
        }
    }
}

/// `main` and `unwrap` print this form, so it is readable too.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{:?}] {self}", self.kind())
    }
}

impl std::error::Error for Error {}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Error {
        Error::new(ErrorKind::Io, error.to_string())
    }
}

/// An [`Error`] of the named [`ErrorKind`], with a formatted message: `error!(Value, "{n} is negative")`.
#[macro_export]
macro_rules! error {
    ($kind:ident, $($message:tt)+) => {
        $crate::Error::new($crate::ErrorKind::$kind, ::std::format!($($message)+))
    };
}

/// Returns an [`error!`] unless the condition holds: `ensure!(n >= 0, Value, "{n} is negative")`.
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $($error:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return ::core::result::Result::Err($crate::error!($($error)+).into());
        }
    };
}

/// Runs code that someone else wrote, and turns its panic into an error.
#[inline(always)]
pub(crate) fn catch_panic<T>(body: impl FnOnce() -> Result<T>) -> Result<T> {
    #[cold]
    fn describe(panic: Box<dyn std::any::Any + Send>) -> Error {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
        error!(Panic, "the kernel panicked: {}", message.unwrap_or("no message"))
    }
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(body)).unwrap_or_else(|panic| Err(describe(panic)))
}
