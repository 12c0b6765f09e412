//! Gives an argument its parameter's type.

use crate::libtorch::memory::wrapped_number;
use crate::value::{Kind, Kinds};
use crate::{Arg, DType, Error, Layout, MemoryFormat, QScheme, Result, Tensor, Value};
use opforge_schema::{Schema, Type};
use std::str::FromStr;

/// The ops to which Python passes numbers for every tensor. Others get them only beside a real tensor.
const ARITHMETIC: [&str; 9] =
    ["add", "sub", "mul", "div", "subtract", "multiply", "divide", "true_divide", "floor_divide"];

/// The kinds that a parameter takes as they are.
pub fn exact_kinds(ty: &Type) -> Kinds {
    Kinds::of(match ty {
        Type::Optional(inner) => return exact_kinds(inner).and(Kinds::of(&[Kind::None])),
        Type::Tensor => &[Kind::Tensor],
        Type::Int | Type::SymInt => &[Kind::Int],
        Type::Float => &[Kind::Float, Kind::Int],
        Type::Complex => &[Kind::Complex],
        Type::Bool | Type::SymBool => &[Kind::Bool],
        Type::Str => &[Kind::Str],
        Type::Scalar => &[Kind::Bool, Kind::Int, Kind::UInt, Kind::Float, Kind::Complex],
        Type::DType => &[Kind::DType],
        Type::Layout => &[Kind::Layout],
        Type::MemoryFormat => &[Kind::MemoryFormat],
        Type::QScheme => &[Kind::QScheme],
        Type::Device => &[Kind::Device],
        Type::Stream => &[Kind::Stream],
        Type::Generator => &[Kind::Generator],
        Type::Storage => &[Kind::Storage],
        Type::Other(name) if name == "Any" => {
            &[Kind::Object, Kind::Tensor, Kind::Int, Kind::Float, Kind::Bool, Kind::Str]
        }
        Type::Other(_) => &[Kind::Object],
        Type::List(item, _) => match &**item {
            Type::Int | Type::SymInt => &[Kind::Ints],
            Type::Float => &[Kind::Floats],
            Type::Bool => &[Kind::Bools],
            Type::Scalar => &[Kind::Scalars],
            Type::Tensor => &[Kind::Tensors],
            Type::Optional(inner) if **inner == Type::Tensor => {
                &[Kind::OptionalTensors, Kind::Tensors, Kind::TensorRefs]
            }
            _ => &[],
        },
    })
}

/// The kinds that a parameter takes as they are, or might through a [`Conversion::strict`].
pub fn possible_kinds(ty: &Type) -> Kinds {
    use Kind::*;
    let converted: &[Kind] = match ty.required() {
        Type::Int | Type::SymInt | Type::Float | Type::Bool | Type::SymBool => &[Bool, Int, UInt],
        Type::Device | Type::DType | Type::Layout | Type::MemoryFormat | Type::QScheme => &[Str],
        Type::List(..) => {
            &[Int, Float, Ints, Floats, Bools, Scalars, Tensors, TensorRefs, OptionalTensors, List]
        }
        _ => &[],
    };
    exact_kinds(ty).and(Kinds::of(converted)).and(Kinds::of(&[Default]))
}

/// Why an argument does not convert: it has the wrong type, or the right one and a wrong value.
pub type Refusal = Option<Error>;

/// The conversions that are allowed.
///
/// Strict ones are Python's: between ints, floats and bools, from a number to `int[2]`, between kinds of list,
/// and from text to a device or an enum. Lenient ones also make tensors of numbers and of nested lists, numbers
/// of one-element tensors, any list of one number, and enums of their codes.
pub struct Conversion {
    lenient: bool,
    numbers_as_tensors: bool,
    /// Whether the op writes to the parameter, which a number cannot stand for.
    pub is_written: bool,
    /// The lenient conversions so far, weighted so that the likelier reading is the lighter.
    pub liberties: usize,
}

impl Conversion {
    pub fn strict() -> Conversion {
        Conversion { lenient: false, ..Conversion::lenient(false) }
    }

    pub fn lenient(numbers_as_tensors: bool) -> Conversion {
        Conversion { lenient: true, numbers_as_tensors, is_written: false, liberties: 0 }
    }

    pub fn for_call(schema: &Schema, bound: &[Arg]) -> Conversion {
        let for_tensors =
            bound.iter().zip(&schema.params).filter(|(_, param)| *param.ty.leaf() == Type::Tensor);
        let has_tensor =
            for_tensors.into_iter().any(|(arg, _)| matches!(arg, Arg::Tensor(_)) || arg.items().is_some());
        Conversion::lenient(has_tensor || ARITHMETIC.contains(&schema.base_name()))
    }

    pub fn apply(&mut self, arg: Arg, ty: &Type) -> Result<Value, Refusal> {
        if exact_kinds(ty).has(&arg) && !matches!((arg, ty.required()), (Arg::Int(_), Type::Float)) {
            return Ok(arg.to_value());
        }
        match (arg, ty.required()) {
            (_, Type::List(item, length)) => self.list(arg, item, *length),
            (_, Type::Tensor) => self.tensor(arg),
            (Arg::Bool(value), Type::Int | Type::SymInt) => Ok(Value::Int(value.into())),
            (Arg::Int(value), Type::Bool | Type::SymBool) => Ok(Value::Bool(value != 0)),
            (Arg::Bool(_) | Arg::Int(_) | Arg::UInt(_), Type::Float) => {
                Ok(arg.scalar().and_then(|n| n.to_f64()).into())
            }
            (Arg::Str(text), Type::Device) => Ok(Value::Device(text.parse()?)),
            (_, Type::DType) => self.named(arg, DType::from_code),
            (_, Type::Layout) => self.named(arg, Layout::from_code),
            (_, Type::MemoryFormat) => self.named(arg, MemoryFormat::from_code),
            (_, Type::QScheme) => self.named(arg, QScheme::from_code),
            // Some schemas give a dtype as its code.
            (Arg::DType(dtype), Type::Int) => self.liberty(4).map(|()| Value::Int(dtype as i64)),
            (Arg::Tensor(tensor), Type::Int | Type::SymInt | Type::Float | Type::Bool | Type::Scalar)
                if tensor.numel() == 1 =>
            {
                self.liberty(4)?;
                self.apply(tensor.scalar()?.into_arg(), ty)
            }
            _ => Err(None),
        }
    }

    fn liberty(&mut self, weight: usize) -> Result<(), Refusal> {
        self.liberties += weight;
        if self.lenient { Ok(()) } else { Err(None) }
    }

    fn named<T>(&mut self, arg: Arg, from_code: fn(i64) -> Option<T>) -> Result<Value, Refusal>
    where
        T: FromStr<Err = Error> + Into<Value>,
    {
        match arg {
            Arg::Str(text) => Ok(text.parse::<T>()?.into()),
            // Python tries this first, so that `view(x, 6)` reinterprets as float32. Here it is the last resort.
            Arg::Int(code) => self.liberty(4).and_then(|()| from_code(code).map(T::into).ok_or(None)),
            _ => Err(None),
        }
    }

    fn tensor(&mut self, arg: Arg) -> Result<Value, Refusal> {
        match arg.scalar() {
            Some(number) if !self.is_written && self.numbers_as_tensors => {
                self.liberty(2)?;
                Ok(wrapped_number(number)?.into())
            }
            None if arg.items().is_some() => {
                self.liberty(2)?;
                Ok(Tensor::from_nested(arg, None)?.into())
            }
            _ => Err(None),
        }
    }

    fn list(&mut self, arg: Arg, item: &Type, length: Option<usize>) -> Result<Value, Refusal> {
        let items = match (arg, arg.items()) {
            (Arg::TensorRefs(_), _) if *item == Type::Tensor => return Ok(arg.to_value()),
            (_, Some(items)) => items.map(|each| self.apply(each, item)).collect::<Result<_, _>>()?,
            (Arg::Int(_) | Arg::Float(_), None) if matches!(item, Type::Int | Type::SymInt | Type::Float) => {
                let length = length.map_or_else(|| self.liberty(1).map(|()| 1), Ok)?;
                vec![self.apply(arg, item)?; length]
            }
            _ => return Err(None),
        };
        Ok(Value::packed(items, item)?)
    }
}
