//! Borrowed arguments.

use crate::libtorch::Object;
use crate::{
    DType, Device, Generator, Layout, MemoryFormat, QScheme, Scalar, Storage, Stream, Tensor, TensorOptions,
    Value,
};
use num_complex::Complex64;
use opforge_schema::Literal;
use std::fmt;

macro_rules! args {
    ($($(#[$doc:meta])* $variant:ident $(($payload:ty))?,)*) => {
        /// A borrowed [`Value`]. `call!` and the typed wrappers make these.
        #[derive(Clone, Copy, Debug)]
        #[repr(u8)]
        #[non_exhaustive]
        #[allow(missing_docs)]
        pub enum Arg<'a> {
            $($(#[$doc])* $variant $(($payload))?,)*
        }

        /// An argument's variant alone.
        #[derive(Clone, Copy)]
        pub(crate) enum Kind {
            $($variant,)*
        }

        impl Arg<'_> {
            #[inline]
            fn kind(&self) -> Kind {
                match self {
                    $(Arg::$variant { .. } => Kind::$variant,)*
                }
            }
        }
    };
}

args! {
    /// Leaves the parameter at its default.
    Default,
    None,
    Tensor(&'a Tensor),
    Bool(bool),
    Int(i64),
    UInt(u64),
    Float(f64),
    Complex(Complex64),
    Str(&'a str),
    DType(DType),
    Device(Device),
    Layout(Layout),
    MemoryFormat(MemoryFormat),
    QScheme(QScheme),
    Stream(Stream),
    Options(TensorOptions),
    Generator(&'a Generator),
    Storage(&'a Storage),
    Object(&'a Object),
    Ints(&'a [i64]),
    Floats(&'a [f64]),
    Bools(&'a [bool]),
    Scalars(&'a [Scalar]),
    Tensors(&'a [Tensor]),
    TensorRefs(&'a [&'a Tensor]),
    OptionalTensors(&'a [Option<&'a Tensor>]),
    List(&'a [Value]),
}

/// A set of [`Kind`]s, so that matching an argument is one instruction.
#[derive(Clone, Copy)]
pub(crate) struct Kinds(u32);

impl Kinds {
    pub fn of(kinds: &[Kind]) -> Kinds {
        Kinds(kinds.iter().fold(0, |set, &kind| set | 1 << kind as u32))
    }

    pub fn and(self, other: Kinds) -> Kinds {
        Kinds(self.0 | other.0)
    }

    #[inline]
    pub fn has(self, arg: &Arg) -> bool {
        self.0 >> arg.kind() as u32 & 1 != 0
    }
}

impl<'a> Arg<'a> {
    /// The number that this is, if it is one.
    #[inline]
    pub fn scalar(&self) -> Option<Scalar> {
        Some(match *self {
            Arg::Bool(value) => Scalar::Bool(value),
            Arg::Int(value) => Scalar::Int(value),
            Arg::UInt(value) => Scalar::UInt(value),
            Arg::Float(value) => Scalar::Float(value),
            Arg::Complex(value) => Scalar::Complex(value),
            _ => return None,
        })
    }

    /// The items, if this is a list of any kind.
    pub fn items(self) -> Option<impl ExactSizeIterator<Item = Arg<'a>>> {
        let length = match self {
            Arg::Ints(items) => items.len(),
            Arg::Floats(items) => items.len(),
            Arg::Bools(items) => items.len(),
            Arg::Scalars(items) => items.len(),
            Arg::Tensors(items) => items.len(),
            Arg::TensorRefs(items) => items.len(),
            Arg::OptionalTensors(items) => items.len(),
            Arg::List(items) => items.len(),
            _ => return None,
        };
        Some((0..length).map(move |index| match self {
            Arg::Ints(items) => Arg::Int(items[index]),
            Arg::Floats(items) => Arg::Float(items[index]),
            Arg::Bools(items) => Arg::Bool(items[index]),
            Arg::Scalars(items) => items[index].into_arg(),
            Arg::Tensors(items) => Arg::Tensor(&items[index]),
            Arg::TensorRefs(items) => Arg::Tensor(items[index]),
            Arg::OptionalTensors(items) => items[index].map_or(Arg::None, Arg::Tensor),
            Arg::List(items) => items[index].as_arg(),
            _ => Arg::None,
        }))
    }

    /// Visits the tensor that this is, or each one that it lists.
    #[inline]
    pub fn for_each_tensor(self, visit: &mut dyn FnMut(&'a Tensor)) {
        match self {
            Arg::Tensor(tensor) => visit(tensor),
            Arg::Tensors(tensors) => tensors.iter().for_each(visit),
            Arg::TensorRefs(_) | Arg::OptionalTensors(_) | Arg::List(_) => {
                self.items().into_iter().flatten().for_each(|item| item.for_each_tensor(visit));
            }
            _ => {}
        }
    }

    /// An owned copy. Tensors share their elements with the originals.
    pub fn to_value(self) -> Value {
        match self {
            Arg::Default | Arg::None => Value::None,
            Arg::Tensor(tensor) => Value::Tensor(tensor.clone()),
            Arg::Bool(value) => Value::Bool(value),
            Arg::Int(value) => Value::Int(value),
            Arg::UInt(value) => Value::UInt(value),
            Arg::Float(value) => Value::Float(value),
            Arg::Complex(value) => Value::Complex(value),
            Arg::Str(text) => Value::Str(text.to_owned()),
            Arg::DType(dtype) => Value::DType(dtype),
            Arg::Device(device) => Value::Device(device),
            Arg::Layout(layout) => Value::Layout(layout),
            Arg::MemoryFormat(format) => Value::MemoryFormat(format),
            Arg::QScheme(scheme) => Value::QScheme(scheme),
            Arg::Stream(stream) => Value::Stream(stream),
            Arg::Options(options) => Value::Options(options),
            Arg::Generator(generator) => Value::Generator(generator.clone()),
            Arg::Storage(storage) => Value::Storage(storage.clone()),
            Arg::Object(object) => Value::Object(object.clone()),
            Arg::Ints(items) => Value::Ints(items.to_vec()),
            Arg::Floats(items) => Value::Floats(items.to_vec()),
            Arg::Bools(items) => Value::Bools(items.to_vec()),
            Arg::Scalars(items) => Value::Scalars(items.to_vec()),
            Arg::Tensors(items) => Value::Tensors(items.to_vec()),
            Arg::TensorRefs(items) => Value::Tensors(items.iter().copied().cloned().collect()),
            Arg::OptionalTensors(items) => {
                Value::List(items.iter().map(|item| item.cloned().into()).collect())
            }
            Arg::List(items) => Value::List(items.to_vec()),
        }
    }

    /// The argument as a schema would give it for a default.
    pub(crate) fn literal(self) -> Literal {
        match self {
            Arg::Bool(value) => Literal::Bool(value),
            Arg::Int(value) => Literal::Int(value),
            Arg::Float(value) => Literal::Float(value),
            Arg::Str(text) => Literal::Str(text.to_owned()),
            Arg::Device(device) => Literal::Str(device.to_string()),
            Arg::DType(dtype) => Literal::Int(dtype as i64),
            Arg::Layout(layout) => Literal::Int(layout as i64),
            Arg::MemoryFormat(format) => Literal::Int(format as i64),
            _ => self.items().map_or(Literal::None, |items| Literal::List(items.map(Arg::literal).collect())),
        }
    }

    /// A short account for an error message.
    pub(crate) fn describe(self) -> String {
        const SHOWN: usize = 6;
        match (self, self.items()) {
            (Arg::Tensor(tensor), _) => format!("Tensor<{}, {:?}>", tensor.dtype(), tensor.shape()),
            (_, Some(items)) => {
                let more = (items.len() > SHOWN).then(|| "...".to_owned());
                let shown: Vec<_> = items.take(SHOWN).map(Arg::describe).chain(more).collect();
                format!("[{}]", shown.join(", "))
            }
            _ => self.to_string(),
        }
    }
}

/// As Python prints it.
impl fmt::Display for Arg<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Arg::Default => f.write_str("default"),
            Arg::None | Arg::Bool(_) | Arg::Int(_) | Arg::Float(_) | Arg::Str(_) => self.literal().fmt(f),
            Arg::Tensor(tensor) => tensor.fmt(f),
            Arg::UInt(value) => value.fmt(f),
            Arg::Complex(value) => write!(f, "({}{:+}j)", value.re, value.im),
            Arg::DType(dtype) => dtype.fmt(f),
            Arg::Device(device) => device.fmt(f),
            Arg::Layout(layout) => layout.fmt(f),
            Arg::MemoryFormat(format) => format.fmt(f),
            Arg::QScheme(scheme) => scheme.fmt(f),
            Arg::Stream(stream) => write!(f, "{stream:?}"),
            Arg::Options(options) => write!(f, "{options:?}"),
            Arg::Generator(_) => f.write_str("Generator"),
            Arg::Storage(_) => f.write_str("Storage"),
            Arg::Object(_) => f.write_str("Object"),
            list => {
                let items: Vec<_> = list.items().into_iter().flatten().map(|item| item.to_string()).collect();
                write!(f, "[{}]", items.join(", "))
            }
        }
    }
}
