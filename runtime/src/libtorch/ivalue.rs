//! `c10::IValue`, the tagged value of boxed calls and of `c10::List`.

use super::cxx::{self, StdString, StdVector};
use super::symbol::{out, pointer, read, symbol, word};
use super::values::{device_from, device_word, dtype_code};
use super::{Handle, boxed, handle, tensor_impl};
use crate::{Arg, DType, Generator, Layout, MemoryFormat, QScheme, Result, Storage, Value, error};
use num_complex::Complex64;
use opforge_schema::Type;
use std::mem::ManuallyDrop;

const NONE: u32 = 0;
const TENSOR: u32 = 1;
const STORAGE: u32 = 2;
const DOUBLE: u32 = 3;
const COMPLEX: u32 = 4;
const INT: u32 = 5;
// Releases insert tags before `Bool`, so the later ones are counted from it.
const BOOL: u32 = 0;
const STRING: u32 = 2;
pub const LIST: u32 = 4;
const DEVICE: u32 = 8;
const OBJECT: u32 = 10;
const UNINITIALIZED: u32 = 12;
const GENERATOR: u32 = 16;

/// The first member after the vtable and the counts, in a list, a string or a complex number.
const CONTENTS: usize = 16;
const LIST_IMPL_BYTES: usize = 56;

/// A value that only libtorch understands, such as the packed weights of a quantized layer.
/// One op returns it, and others take it.
#[derive(Clone, Debug)]
pub struct Object {
    handle: Handle,
    tag: u32,
}

#[repr(C)]
pub struct IValue {
    payload: u64,
    pub tag: u32,
}

impl Drop for IValue {
    fn drop(&mut self) {
        if self.is_counted() {
            // SAFETY: the value owns its reference.
            drop(unsafe { tensor_impl::counted(self.payload) });
        }
    }
}

impl IValue {
    pub fn tensor(tensor: &crate::Tensor) -> IValue {
        IValue::owning(tensor.handle().clone(), TENSOR)
    }

    fn owning(handle: Handle, tag: u32) -> IValue {
        IValue { payload: handle.into_address(), tag }
    }

    /// Symbolic numbers are counted too, but they never reach Rust outside tracing, and leaking one is safe.
    fn is_counted(&self) -> bool {
        match self.tag {
            TENSOR | STORAGE | COMPLEX => true,
            NONE | DOUBLE | INT => false,
            tag => tag
                .checked_sub(boxed::known_bool_tag())
                .is_some_and(|n| ![BOOL, DEVICE, UNINITIALIZED].contains(&n)),
        }
    }

    /// Boxes an argument that already has the right type.
    pub fn new(arg: Arg, ty: &Type) -> Result<IValue> {
        let plain = |payload, tag| Ok(IValue { payload, tag });
        let later = |offset| Ok::<_, crate::Error>(boxed::bool_tag()? + offset);
        match (arg, ty.required()) {
            (Arg::None, _) => plain(0, NONE),
            (Arg::Tensor(tensor), _) => Ok(IValue::tensor(tensor)),
            (Arg::Int(value), Type::Float) => plain((value as f64).to_bits(), DOUBLE),
            (Arg::Int(value), _) => plain(value as u64, INT),
            (Arg::Float(value), _) => plain(value.to_bits(), DOUBLE),
            (Arg::Bool(value), _) => plain(value.into(), later(BOOL)?),
            (Arg::DType(dtype), _) => plain(dtype_code(dtype)?, INT),
            (Arg::Layout(layout), _) => plain(layout as u64, INT),
            (Arg::MemoryFormat(format), _) => plain(format as u64, INT),
            (Arg::QScheme(scheme), _) => plain(scheme as u64, INT),
            (Arg::Device(device), _) => plain(device_word(device)?, later(DEVICE)?),
            (Arg::Str(text), _) => later(STRING).and_then(|tag| plain(new_string(text)?, tag)),
            (Arg::Storage(storage), _) => Ok(IValue::owning(storage.handle().clone(), STORAGE)),
            (Arg::Generator(generator), _) => {
                Ok(IValue::owning(generator.handle().clone(), later(GENERATOR)?))
            }
            (Arg::Object(object), _) => Ok(IValue::owning(object.handle.clone(), object.tag)),
            (_, Type::List(item, _)) => Ok(IValue::owning(new_list(arg, item)?, later(LIST)?)),
            _ => {
                Err(error!(NotImplemented, "{} cannot be passed to an op that has no symbol", arg.describe()))
            }
        }
    }

    /// Copies the value out. `ty` tells enums from integers.
    pub fn to_value(&self, ty: &Type) -> Result<Value> {
        let (payload, later) = (self.payload, self.tag.checked_sub(boxed::bool_tag()?));
        // SAFETY: the tag says what the payload is, and the value keeps it alive.
        unsafe {
            let handle = || match self.is_counted() {
                true => (*ManuallyDrop::new(tensor_impl::counted(payload))).clone(),
                false => None,
            };
            Ok(match (self.tag, later) {
                (NONE, _) => Value::None,
                (TENSOR, _) => handle().map(crate::Tensor::from_handle).into(),
                (STORAGE, _) => handle().map(Storage::from_handle).into(),
                (DOUBLE, _) => Value::Float(f64::from_bits(payload)),
                (COMPLEX, _) => Value::Complex(read::<Complex64>(payload, CONTENTS)),
                (INT, _) => integer(payload as i64, ty),
                (_, Some(BOOL)) => Value::Bool(payload as u8 != 0),
                (_, Some(STRING)) => Value::Str((*pointer::<StdString>(payload + CONTENTS as u64)).text()),
                (_, Some(DEVICE)) => Value::Device(device_from(payload)),
                (_, Some(GENERATOR)) => handle().map(Generator::from_handle).into(),
                (_, Some(LIST)) => {
                    let item_type = if let Type::List(item, _) = ty.required() { item } else { ty };
                    let mut items =
                        ManuallyDrop::new(pointer::<StdVector<IValue>>(payload + CONTENTS as u64).read());
                    let items = items.as_mut_slice().iter().map(|item| item.to_value(item_type));
                    Value::List(items.collect::<Result<_>>()?)
                }
                (tag, _) => {
                    let unknown = || error!(NotImplemented, "a result of type {ty} cannot be read");
                    Value::Object(Object { handle: handle().ok_or_else(unknown)?, tag })
                }
            })
        }
    }
}

fn integer(code: i64, ty: &Type) -> Value {
    let named = match ty.required() {
        Type::DType => DType::from_code(code).map(Value::DType),
        Type::Layout => Layout::from_code(code).map(Value::Layout),
        Type::MemoryFormat => MemoryFormat::from_code(code).map(Value::MemoryFormat),
        Type::QScheme => QScheme::from_code(code).map(Value::QScheme),
        _ => None,
    };
    named.unwrap_or(Value::Int(code))
}

fn new_string(text: &str) -> Result<u64> {
    let mut string = 0;
    let create = symbol!(c"_ZN3c106ivalue14ConstantString6createESt17basic_string_viewIcSt11char_traitsIcEE");
    // SAFETY: it copies a `string_view`, and returns an `intrusive_ptr`.
    unsafe { create.call(&[out(&mut string), text.len() as u64, word(text)]) }?;
    Ok(string)
}

/// A `List<optional<Tensor>>`.
pub fn optional_tensor_list(arg: Arg) -> Result<Handle> {
    static ITEM: once_cell::sync::Lazy<Type> = once_cell::sync::Lazy::new(|| Type::Tensor.optional());
    new_list(arg, &ITEM)
}

fn new_list(arg: Arg, item_type: &Type) -> Result<Handle> {
    let items = arg.items().ok_or_else(|| error!(Arguments, "{} is not a list", arg.describe()))?;
    let mut items = StdVector::try_from_iter(items.map(|item| IValue::new(item, item_type)))?;
    // Types live for good, so a pointer that owns nothing will do.
    let mut item_type = [type_object(item_type, items.as_mut_slice().first())?, 0];
    let list = cxx::new(LIST_IMPL_BYTES)?;
    let construct = symbol!(
        c"_ZN3c106detail8ListImplC1ESt6vectorINS_6IValueESaIS3_EENS_4Type24SingletonOrSharedTypePtrIS6_EE"
    );
    // SAFETY: the constructor moves the items in and leaves the counts at zero, for its first owner to set.
    unsafe {
        construct.call(&[list, out(&mut items), out(&mut item_type)])?;
        pointer::<u64>(list + 8).write(handle::SOLE_OWNER);
        Handle::adopt(list).ok_or_else(|| error!(OutOfMemory, "cannot allocate a list"))
    }
}

/// The `c10::Type` of a list's items, which kernels check.
fn type_object(ty: &Type, first: Option<&IValue>) -> Result<u64> {
    static OPTIONAL_TENSOR: once_cell::sync::OnceCell<u64> = once_cell::sync::OnceCell::new();
    static OPTIONAL_SCALAR: once_cell::sync::OnceCell<u64> = once_cell::sync::OnceCell::new();
    let mut shared = [0u64; 2];
    // SAFETY: these follow the prototypes. A `shared_ptr` that comes back is left counted.
    unsafe {
        match (ty, first) {
            (Type::Tensor, _) => Ok(read(symbol!(c"_ZN3c1010TensorType3getEv").call(&[])?, 0)),
            (Type::Optional(inner), _) if **inner == Type::Tensor => {
                let of_tensor = symbol!(c"_ZN3c1012OptionalType8ofTensorEv");
                OPTIONAL_TENSOR
                    .get_or_try_init(|| of_tensor.call(&[out(&mut shared)]).map(|_| shared[0]))
                    .copied()
            }
            (Type::Optional(inner), _) if **inner == Type::Scalar => {
                let of = symbol!(c"_ZN3c1012OptionalType3getENS_4Type24SingletonOrSharedTypePtrIS1_EE");
                let mut inner = [type_object(inner, None)?, 0];
                OPTIONAL_SCALAR
                    .get_or_try_init(|| of.call(&[out(&mut shared), out(&mut inner)]).map(|_| shared[0]))
                    .copied()
            }
            (Type::Int | Type::SymInt | Type::DType, _) => symbol!(c"_ZN3c107IntType3getEv").call(&[]),
            (Type::Float, _) => symbol!(c"_ZN3c109FloatType3getEv").call(&[]),
            (Type::Bool, _) => symbol!(c"_ZN3c108BoolType3getEv").call(&[]),
            (Type::Str, _) => symbol!(c"_ZN3c1010StringType3getEv").call(&[]),
            (Type::Scalar, _) => symbol!(c"_ZN3c1010NumberType3getEv").call(&[]),
            (Type::Other(_), Some(first)) if first.tag == boxed::bool_tag()? + OBJECT => {
                symbol!(c"_ZN3c106IValue7TagTypeINS_4TypeEE3getERKS0_")
                    .call(&[out(&mut shared), word(first)])?;
                Ok(shared[0])
            }
            _ => Err(error!(NotImplemented, "a list of {ty} cannot be passed")),
        }
    }
}
