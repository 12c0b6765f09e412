//! Tensors from nested lists of numbers.

use crate::{Arg, Complex, DType, Element, Result, Scalar, Tensor, ToArg, ensure, error};

/// libtorch's own limit for most ops.
const MAX_RANK: usize = 64;

impl Tensor {
    /// A CPU tensor from a number or from nested lists of numbers.
    ///
    /// Without a `dtype` it is typed as `torch.tensor` would: bool, int64, float32 or complex64.
    pub fn from_nested(lists: impl ToArg, dtype: Option<DType>) -> Result<Tensor> {
        let (lists, mut numbers) = (lists.to_arg(), Vec::new());
        let first = |list: &Arg<'_>| list.items().map(|items| items.len() as i64);
        let firsts = std::iter::successors(Some(lists), |list| list.items()?.next());
        let shape: Vec<_> = firsts.map_while(|list| first(&list)).take(MAX_RANK + 1).collect();
        ensure!(shape.len() <= MAX_RANK, Value, "the lists are nested more than {MAX_RANK} deep");
        flatten(lists, &shape, &mut numbers)?;
        let has = |test: fn(&Scalar) -> bool| numbers.iter().any(test);
        // Each kind is built in its widest type, so that one conversion rounds it.
        let (wide, inferred) = if has(|number| matches!(number, Scalar::Complex(_))) {
            (build::<Complex<f64>>(&numbers, &shape, |number| Some(number.to_complex()))?, DType::Complex64)
        } else if numbers.is_empty() || has(|number| matches!(number, Scalar::Float(_))) {
            (build(&numbers, &shape, Scalar::to_f64)?, DType::Float32)
        } else if has(|number| matches!(number, Scalar::UInt(_))) && dtype.is_some() {
            (build(&numbers, &shape, |number| u64::try_from(integer(number)).ok())?, DType::UInt64)
        } else {
            let inferred =
                if has(|number| !matches!(number, Scalar::Bool(_))) { DType::Int64 } else { DType::Bool };
            (build(&numbers, &shape, |number| i64::try_from(integer(number)).ok())?, inferred)
        };
        let dtype = dtype.unwrap_or(inferred);
        if let Some(lost) = numbers.iter().find(|&&number| !fits(number, dtype)) {
            return Err(error!(Value, "{} does not fit in {dtype}", lost.into_arg()));
        }
        wide.to(dtype)
    }
}

fn flatten(list: Arg, shape: &[i64], numbers: &mut Vec<Scalar>) -> Result<()> {
    match (list.items(), shape) {
        (Some(mut items), [length, inner @ ..]) if items.len() as i64 == *length => {
            items.try_for_each(|item| flatten(item, inner, numbers))
        }
        (None, []) => {
            Ok(numbers
                .push(list.scalar().ok_or_else(|| error!(Type, "{} is not a number", list.describe()))?))
        }
        (_, [length, ..]) => {
            Err(error!(Value, "the lists are ragged: {} stands beside a list of {length}", list.describe()))
        }
        (_, []) => Err(error!(Value, "the lists are ragged: {} stands beside a number", list.describe())),
    }
}

fn build<T: Element>(numbers: &[Scalar], shape: &[i64], convert: fn(Scalar) -> Option<T>) -> Result<Tensor> {
    let converted = |&number: &Scalar| {
        convert(number).ok_or_else(|| error!(Value, "{} does not fit in {}", number.into_arg(), T::DTYPE))
    };
    Tensor::from_slice(&numbers.iter().map(converted).collect::<Result<Vec<T>>>()?, shape)
}

fn integer(number: Scalar) -> i128 {
    match number {
        Scalar::Int(value) => value.into(),
        Scalar::UInt(value) => value.into(),
        other => other.to_f64().unwrap_or_default() as i128,
    }
}

/// Whether converting keeps the number, apart from rounding a float.
fn fits(number: Scalar, dtype: DType) -> bool {
    let bits = 8 * dtype.size() as u32;
    let range = match dtype {
        DType::Int8 | DType::Int16 | DType::Int32 | DType::Int64 => -(1i128 << (bits - 1))..1 << (bits - 1),
        DType::UInt8 | DType::UInt16 | DType::UInt32 | DType::UInt64 => 0..1 << bits,
        _ => return dtype.is_complex() || number.to_complex().im == 0.0,
    };
    number.to_f64().is_some_and(|real| real.fract() == 0.0) && range.contains(&integer(number))
}
