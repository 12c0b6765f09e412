//! Registers ops with libtorch's own dispatcher, through its stable C functions.

use super::cxx::{self, c_text};
use super::symbol::{Symbol, out, pointer, read, symbol, word};
use super::tensor_impl;
use crate::{Arg, DType, Result, Value, ensure, error};
use opforge_schema::{Schema, Type};

/// The oldest stable ABI with lists and strings: 2.10.
const ABI_VERSION: u64 = 2 << 56 | 10 << 48;

/// # Safety
/// `words` must be the function's arguments. It returns a status.
unsafe fn checked(function: &Symbol, words: &[u64]) -> Result<()> {
    // SAFETY: the caller's obligation.
    ensure!(unsafe { function.call(words) }? as i32 == 0, Runtime, "libtorch's {function} failed");
    Ok(())
}

/// # Safety
/// As for [`checked`], with a last argument that the function writes one word to.
unsafe fn fetch(function: &Symbol, words: &[u64]) -> Result<u64> {
    let mut result = 0;
    // SAFETY: the caller's obligation.
    unsafe { checked(function, &[words, &[out(&mut result)]].concat()) }.map(|()| result)
}

/// Whether this release passes lists and strings to registered kernels.
pub fn has_lists() -> bool {
    symbol!(c"torch_library_impl").address().is_ok()
}

/// Defines an op for good, with a callback for each dispatch key.
///
/// Each callback takes `(StableIValue* stack, uint64_t inputs, uint64_t outputs)`.
pub fn define(schema: &Schema, kernels: &[(&std::ffi::CStr, u64)]) -> Result<()> {
    let (namespace, text) = (schema.name.split("::").next().unwrap_or_default(), schema.to_string());
    // libtorch keeps the pointer to the file's name.
    let (namespace, file) = (c_text(namespace)?, word(c"an opforge plugin"));
    let (namespace, text, name) = (word(namespace.into_raw()), c_text(&text)?, c_text(&schema.full_name())?);
    // SAFETY: these follow the C prototypes. The libraries are never deleted, which would undo the registration.
    unsafe {
        let library = fetch(symbol!(c"aoti_torch_library_init_fragment"), &[namespace, file, 0])?;
        checked(symbol!(c"aoti_torch_library_def"), &[library, word(text.as_ptr())])?;
        let implement =
            if has_lists() { symbol!(c"torch_library_impl") } else { symbol!(c"aoti_torch_library_impl") };
        for &(key, callback) in kernels {
            let library = fetch(symbol!(c"aoti_torch_library_init_impl"), &[namespace, word(key), file, 0])?;
            checked(implement, &[library, word(name.as_ptr()), callback, ABI_VERSION])?;
        }
    }
    Ok(())
}

/// Takes a call's arguments from its stack, runs it, and leaves the results there.
///
/// # Safety
/// `stack` must be the one that libtorch passed for an op with this schema.
pub unsafe fn answer(stack: u64, schema: &Schema, run: impl FnOnce(&[Arg]) -> Result<Value>) -> Result<()> {
    // SAFETY: the stack has a value for each parameter, which is ours to free.
    let args =
        schema.params.iter().enumerate().map(|(at, param)| unsafe { take(read(stack, 8 * at), &param.ty) });
    // All are taken before any failure is reported, so that none leaks.
    let args = args.collect::<Vec<_>>().into_iter().collect::<Result<Vec<_>>>()?;
    let result = run(&Vec::from_iter(args.iter().map(Value::as_arg)))?;
    let parts: Vec<Arg> = match schema.results.len() {
        1 => vec![result.as_arg()],
        _ => result.as_arg().items().into_iter().flatten().collect(),
    };
    ensure!(parts.len() == schema.results.len(), Type, "the kernel returned {} results", parts.len());
    for (at, (part, result)) in parts.into_iter().zip(&schema.results).enumerate() {
        // SAFETY: the stack has room for each result.
        unsafe { pointer::<u64>(stack).add(at).write(give(part, &result.ty)?) };
    }
    Ok(())
}

/// # Safety
/// `value` must be a `StableIValue` of this type, which the caller owns.
unsafe fn take(value: u64, ty: &Type) -> Result<Value> {
    // SAFETY: the caller's obligation. Tensors and optionals are boxed by `new`.
    unsafe {
        let unbox = || (read::<u64>(value, 0), cxx::delete(value)).0;
        Ok(match ty {
            Type::Optional(_) if value == 0 => Value::None,
            Type::Optional(inner) => take(unbox(), inner)?,
            Type::Tensor => tensor_impl::adopt(unbox()).into(),
            Type::Int => Value::Int(value as i64),
            Type::Float => Value::Float(f64::from_bits(value)),
            Type::Bool => Value::Bool(value as u8 != 0),
            Type::DType => DType::from_code((value as u8).into()).unwrap_or(DType::Unknown).into(),
            Type::Str => {
                let (text, length) = (
                    fetch(symbol!(c"torch_string_c_str"), &[value])?,
                    fetch(symbol!(c"torch_string_length"), &[value])?,
                );
                let text =
                    String::from_utf8_lossy(std::slice::from_raw_parts(pointer(text), length as usize))
                        .into_owned();
                checked(symbol!(c"torch_delete_string"), &[value])?;
                Value::Str(text)
            }
            Type::List(item, _) => {
                let items = (0..fetch(symbol!(c"torch_list_size"), &[value])?)
                    .map(|index| take(fetch(symbol!(c"torch_list_get_item"), &[value, index])?, item));
                let items = items.collect::<Result<_>>();
                checked(symbol!(c"torch_delete_list"), &[value])?;
                Value::packed(items?, item)?
            }
            other => return Err(error!(NotImplemented, "libtorch cannot pass a {other} to a plugin")),
        })
    }
}

fn give(arg: Arg, ty: &Type) -> Result<u64> {
    // SAFETY: the block is fresh, and has room for a word.
    let boxed = |value: u64| cxx::new(8).inspect(|&block| unsafe { pointer::<u64>(block).write(value) });
    match (arg, ty) {
        (Arg::None, Type::Optional(_)) => Ok(0),
        (_, Type::Optional(inner)) => boxed(give(arg, inner)?),
        (Arg::Tensor(tensor), Type::Tensor) => boxed(tensor.clone().into_address()),
        (Arg::Int(value), Type::Int) => Ok(value as u64),
        (Arg::Float(value), Type::Float) => Ok(value.to_bits()),
        (Arg::Bool(value), Type::Bool) => Ok(value.into()),
        (Arg::DType(dtype), Type::DType) => super::values::dtype_code(dtype),
        // SAFETY: it copies the bytes.
        (Arg::Str(text), Type::Str) => unsafe {
            fetch(symbol!(c"torch_new_string_handle"), &[word(text), text.len() as u64])
        },
        // SAFETY: these follow the C prototypes, and the list takes over each item.
        (_, Type::List(item, _)) if arg.items().is_some() => unsafe {
            let list = fetch(symbol!(c"torch_new_list_reserve_size"), &[0])?;
            let mut items = arg.items().into_iter().flatten();
            items
                .try_for_each(|each| checked(symbol!(c"torch_list_push_back"), &[list, give(each, item)?]))
                .map(|()| list)
        },
        _ => Err(error!(Type, "the kernel returned {}, not {ty}", arg.describe())),
    }
}
