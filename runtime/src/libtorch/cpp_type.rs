//! The C++ types of ops' parameters: which one a schema's type becomes, its name, and where it is passed.

use super::convention::{Placement, Slot};
use super::mangle::Cpp;
use opforge_schema::{Param, Type};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CppType {
    Tensor,
    MutableTensor,
    OptionalTensor,
    Tensors,
    /// `IListRef<Tensor>`.
    TensorListRef,
    OptionalTensors,
    Int,
    OptionalInt,
    SymInt,
    OptionalSymInt,
    DeviceIndex,
    Float,
    OptionalFloat,
    Small(Small),
    OptionalSmall(Small),
    Scalar,
    OptionalScalar,
    Str,
    OptionalStr,
    Ints,
    OptionalInts,
    SymInts,
    OptionalSymInts,
    OptionalFloats,
    Scalars,
    Bools(u8),
    OptionalGenerator,
    Storage,
    Stream,
}

/// The types of a byte or two.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Small {
    Bool,
    DType,
    Layout,
    MemoryFormat,
    Device,
}

/// What a schema leaves open. Each op makes these choices once, for all its parameters.
#[derive(Clone, Copy)]
pub struct Style {
    list_refs: bool,
    const_outputs: bool,
}

pub const STYLES: [Style; 4] = [
    Style { list_refs: false, const_outputs: false },
    Style { list_refs: true, const_outputs: false },
    Style { list_refs: false, const_outputs: true },
    Style { list_refs: true, const_outputs: true },
];

impl CppType {
    pub fn of(param: &Param, style: Style) -> Option<CppType> {
        use CppType::*;
        let either = |required, optional| Some(if param.ty.is_optional() { optional } else { required });
        let required = |ty| (!param.ty.is_optional()).then_some(ty);
        let small = |ty| either(Small(ty), OptionalSmall(ty));
        match param.ty.required() {
            Type::Tensor if param.written && !style.const_outputs => either(MutableTensor, OptionalTensor),
            Type::Tensor => either(Tensor, OptionalTensor),
            Type::Int if param.name == "device_index" => either(DeviceIndex, OptionalInt),
            Type::Int => either(Int, OptionalInt),
            Type::SymInt => either(SymInt, OptionalSymInt),
            Type::Float => either(Float, OptionalFloat),
            Type::Scalar => either(Scalar, OptionalScalar),
            Type::Str => either(Str, OptionalStr),
            Type::Bool => small(self::Small::Bool),
            Type::DType => small(self::Small::DType),
            Type::Layout => small(self::Small::Layout),
            Type::MemoryFormat => small(self::Small::MemoryFormat),
            Type::Device => small(self::Small::Device),
            Type::Generator if param.ty.is_optional() => Some(OptionalGenerator),
            Type::Storage => required(Storage),
            Type::Stream => required(Stream),
            Type::List(item, length) => match (&**item, length) {
                (Type::Tensor, _) => required(if style.list_refs { TensorListRef } else { Tensors }),
                (Type::Optional(inner), _) if **inner == Type::Tensor => required(OptionalTensors),
                (Type::Int, _) => either(Ints, OptionalInts),
                (Type::SymInt, _) => either(SymInts, OptionalSymInts),
                (Type::Float, _) if param.ty.is_optional() => Some(OptionalFloats),
                (Type::Scalar, _) => required(Scalars),
                (Type::Bool, Some(length @ 1..=8)) => required(Bools(*length as u8)),
                _ => None,
            },
            _ => None,
        }
    }

    pub fn name(self) -> Cpp {
        use CppType::*;
        let builtin = |code: &str| Cpp::Builtin(code.to_owned());
        let c10 = |name, arguments: &[Cpp]| Cpp::Class("c10", name, arguments.to_vec());
        let tensor = || Cpp::Class("at", "Tensor", vec![]);
        let optional = |inner| Cpp::Class("std", "optional", vec![inner]);
        let const_ref = |inner| Cpp::Reference(Box::new(Cpp::Const(Box::new(inner))));
        match self {
            Tensor => const_ref(tensor()),
            MutableTensor => Cpp::Reference(Box::new(tensor())),
            OptionalTensor => const_ref(optional(tensor())),
            Tensors => c10("ArrayRef", &[tensor()]),
            TensorListRef => const_ref(c10("IListRef", &[tensor()])),
            OptionalTensors => const_ref(c10("List", &[optional(tensor())])),
            Int => builtin("l"),
            OptionalInt => optional(Int.name()),
            SymInt => c10("SymInt", &[]),
            OptionalSymInt => optional(SymInt.name()),
            DeviceIndex => builtin("a"),
            Float => builtin("d"),
            OptionalFloat => optional(Float.name()),
            Small(self::Small::Bool) => builtin("b"),
            Small(self::Small::DType) => c10("ScalarType", &[]),
            Small(self::Small::Layout) => c10("Layout", &[]),
            Small(self::Small::MemoryFormat) => c10("MemoryFormat", &[]),
            Small(self::Small::Device) => c10("Device", &[]),
            OptionalSmall(ty) => optional(Small(ty).name()),
            Scalar => const_ref(c10("Scalar", &[])),
            OptionalScalar => const_ref(optional(c10("Scalar", &[]))),
            Str => {
                let traits = Cpp::Class("std", "char_traits", vec![builtin("c")]);
                Cpp::Class("std", "basic_string_view", vec![builtin("c"), traits])
            }
            OptionalStr => optional(Str.name()),
            Ints => c10("ArrayRef", &[Int.name()]),
            OptionalInts => c10("OptionalArrayRef", &[Int.name()]),
            SymInts => c10("ArrayRef", &[SymInt.name()]),
            OptionalSymInts => c10("OptionalArrayRef", &[SymInt.name()]),
            OptionalFloats => optional(c10("ArrayRef", &[Float.name()])),
            Scalars => c10("ArrayRef", &[c10("Scalar", &[])]),
            Bools(length) => Cpp::Class("std", "array", vec![builtin("b"), builtin(&format!("Lm{length}E"))]),
            OptionalGenerator => optional(Cpp::Class("at", "Generator", vec![])),
            Storage => c10("Storage", &[]),
            Stream => c10("Stream", &[]),
        }
    }

    /// The words of the object that is built for the call and passed by pointer, if there is one.
    ///
    /// That includes classes with a destructor, such as `SymInt`, although the signature says by value.
    pub fn object_words(self) -> usize {
        use CppType::*;
        match self {
            MutableTensor | SymInt | Storage | OptionalTensors => 1,
            OptionalTensor | OptionalSymInt | OptionalGenerator => 2,
            TensorListRef => 3,
            Scalar => 4,
            OptionalScalar => 6,
            _ => 0,
        }
    }

    /// The slots of the value's first word and of its second. A third follows the second.
    pub fn place(self, placement: &mut Placement) -> (Slot, Slot) {
        use CppType::*;
        let first = match self {
            OptionalFloat => return placement.float_and_integer(),
            Float => placement.float(),
            Tensors | OptionalInt | Str | Ints | SymInts | Scalars | Stream => placement.integers(2),
            OptionalStr | OptionalInts | OptionalSymInts | OptionalFloats => placement.memory(3),
            _ => placement.integers(1),
        };
        (first, first.wrapping_add(1))
    }
}
