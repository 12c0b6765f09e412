//! Reads what an op's symbol returns.

use super::convention::Returned;
use super::cxx::StdVector;
use super::marshal::Call;
use super::symbol::{pointer, read, word};
use super::tensor_impl;
use super::values::{CppScalar, symbolic, symint_from};
use crate::value::Reply;
use crate::{DType, QScheme, Result, Tensor, Value, error};
use opforge_schema::{Param, Type};
use std::mem::MaybeUninit;

const RESULT_WORDS: usize = 32;

/// The room for a result that is returned through a pointer.
#[repr(C, align(16))]
pub struct ResultWords([MaybeUninit<u64>; RESULT_WORDS]);

impl ResultWords {
    #[inline(always)]
    pub fn new() -> ResultWords {
        ResultWords([const { MaybeUninit::uninit() }; _])
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    Tensor,
    TensorReference,
    Tensors,
    Int,
    SymInt,
    Float,
    Bool,
    SymBool,
    Scalar,
    DType,
    QScheme,
}

pub enum Results {
    Nothing,
    Register(Part),
    Object(Part),
    Tuple(Box<[Part]>),
}

impl Part {
    fn of(result: &Param) -> Option<Part> {
        Some(match &result.ty {
            Type::Tensor if result.written => Part::TensorReference,
            Type::Tensor => Part::Tensor,
            Type::List(item, _) if **item == Type::Tensor && !result.written => Part::Tensors,
            Type::Int => Part::Int,
            Type::SymInt => Part::SymInt,
            Type::Float => Part::Float,
            Type::Bool => Part::Bool,
            Type::SymBool => Part::SymBool,
            Type::Scalar => Part::Scalar,
            Type::DType => Part::DType,
            Type::QScheme => Part::QScheme,
            _ => return None,
        })
    }

    /// The part's words in a tuple, if it is one that packs without padding.
    fn tuple_words(self) -> Option<usize> {
        match self {
            Part::Tensors => Some(3),
            Part::Tensor | Part::TensorReference | Part::Int | Part::SymInt | Part::Float => Some(1),
            _ => None,
        }
    }

    /// # Safety
    /// `address` must hold this part, which the caller owns.
    unsafe fn take(self, address: u64) -> Result<Value> {
        let code = |byte: u8| i64::from(byte);
        // SAFETY: the caller's obligation.
        unsafe {
            Ok(match self {
                Part::Tensor => tensor_impl::adopt(read(address, 0)).into(),
                Part::TensorReference => tensor_impl::share(read(address, 0)).into(),
                Part::Tensors => list(take_tensors(pointer::<StdVector<u64>>(address).read())),
                Part::Int => Value::Int(read(address, 0)),
                Part::SymInt => Value::Int(symint_from(read(address, 0))?),
                Part::Float => Value::Float(read(address, 0)),
                Part::SymBool if read::<u64>(address, 8) != 0 => return Err(symbolic()),
                Part::Bool | Part::SymBool => Value::Bool(read::<u8>(address, 0) != 0),
                Part::Scalar => (*pointer::<CppScalar>(address)).get()?.into(),
                Part::DType => DType::from_code(code(read(address, 0))).unwrap_or(DType::Unknown).into(),
                Part::QScheme => QScheme::from_code(code(read(address, 0)))
                    .ok_or_else(|| error!(NotImplemented, "the quantization scheme is unknown"))?
                    .into(),
            })
        }
    }
}

/// # Safety
/// The vector must hold `Tensor`s.
pub unsafe fn take_tensors(mut vector: StdVector<u64>) -> Vec<Option<Tensor>> {
    // SAFETY: each reference is taken once, and the vector frees only its block.
    vector.as_mut_slice().iter().map(|&tensor| unsafe { tensor_impl::adopt(tensor) }).collect()
}

fn list(tensors: Vec<Option<Tensor>>) -> Value {
    if tensors.iter().any(Option::is_none) {
        return tensors.into();
    }
    // `map_while` collects in place, where `flatten` would allocate.
    Value::Tensors(tensors.into_iter().map_while(|tensor| tensor).collect())
}

impl Results {
    pub fn of(results: &[Param]) -> Option<Results> {
        let parts: Box<[Part]> = results.iter().map(Part::of).collect::<Option<_>>()?;
        match *parts {
            [] => Some(Results::Nothing),
            [part @ (Part::Tensor | Part::Tensors | Part::SymInt | Part::SymBool | Part::Scalar)] => {
                Some(Results::Object(part))
            }
            [part] => Some(Results::Register(part)),
            _ => {
                let words: usize = parts.iter().map(|part| part.tuple_words()).sum::<Option<_>>()?;
                (words <= RESULT_WORDS).then_some(Results::Tuple(parts))
            }
        }
    }

    /// Whether the first argument is a hidden pointer to the result.
    pub fn use_pointer(&self) -> bool {
        matches!(self, Results::Object(_) | Results::Tuple(_))
    }

    /// # Safety
    /// A function with these results must just have returned from `call`, given `words` as its hidden pointer.
    #[inline(always)]
    pub unsafe fn take(
        &self,
        returned: &Returned,
        words: &ResultWords,
        call: &mut Call,
        other: &mut Value,
    ) -> Result<Reply> {
        // SAFETY: the caller's obligation.
        let tensor = unsafe {
            match self {
                Results::Object(Part::Tensor) => tensor_impl::adopt(words.0[0].assume_init()),
                Results::Register(Part::TensorReference) => call.take_tensor(returned.integer),
                Results::Nothing => None,
                _ => return self.take_other(returned, words).map(|value| Reply::new(value, other)),
            }
        };
        Ok(tensor.map_or(Reply::Other, Reply::Tensor))
    }

    /// # Safety
    /// As for `take`.
    #[inline(never)]
    unsafe fn take_other(&self, returned: &Returned, words: &ResultWords) -> Result<Value> {
        // SAFETY: the caller's obligation.
        unsafe {
            match self {
                Results::Nothing => Ok(Value::None),
                Results::Register(Part::Float) => Ok(Value::Float(returned.float)),
                Results::Register(part) => part.take(word(&returned.integer)),
                Results::Object(part) => part.take(word(words)),
                Results::Tuple(parts) => take_tuple(parts, word(words)),
            }
        }
    }
}

/// # Safety
/// `address` must hold a tuple of these parts, which the caller owns.
unsafe fn take_tuple(parts: &[Part], mut address: u64) -> Result<Value> {
    let (mut values, mut failure) = (Vec::with_capacity(parts.len()), None);
    // libstdc++ lays a tuple out last to first.
    for part in parts.iter().rev() {
        // SAFETY: the caller's obligation. Every part is taken, even after a failure, so that none leaks.
        match unsafe { part.take(address) } {
            Ok(value) => values.push(value),
            Err(error) => failure = Some(error),
        }
        address += 8 * part.tuple_words().unwrap_or_default() as u64;
    }
    values.reverse();
    failure.map_or(Ok(Value::List(values)), Err)
}
