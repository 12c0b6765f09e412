//! Seeded bad arguments: made up from a schema, or a valid call with something changed.

use fastrand::Rng;
use opforge::prelude::*;
use opforge::schema::{Param, Schema, Type};

const SMALL: [i64; 10] = [0, 1, 1, 1, 2, 2, 3, 4, -1, -2];
const EXTREME: [i64; 8] =
    [i64::MAX, i64::MIN, 1 << 62, -(1 << 62), 1 << 40, 1 << 32, (1 << 31) - 1, -100_000];
const FLOATS: [f64; 9] = [0., 0.5, 1., 2., -1., 1e-8, 1e30, f64::INFINITY, f64::NAN];
const WORDS: [&str; 12] =
    ["", "none", "sum", "mean", "max", "floor", "same", "reflect", "L", "fro", "ij,jk", "linear"];
const DTYPES: [DType; 10] = {
    use DType::*;
    [Float32, Float64, Int64, Int32, Bool, UInt8, BFloat16, Float16, Complex64, QInt8]
};
const PAGE: usize = 4096;

pub struct Inputs {
    rng: Rng,
    /// Most tensors of one call share these, so that it gets past the first checks.
    shape: Vec<i64>,
    dtype: DType,
}

impl Inputs {
    pub fn new(seed: u64) -> Inputs {
        let mut inputs = Inputs { rng: Rng::with_seed(seed), shape: Vec::new(), dtype: DType::Float32 };
        inputs.shape = inputs.any_shape();
        if inputs.one_in(4) {
            inputs.dtype = inputs.pick(&DTYPES[..9]);
        }
        inputs
    }

    pub fn made_up(&mut self, schema: &Schema) -> Vec<Value> {
        let argument = |param: &Param| match param.default.is_some() && self.one_in(2) {
            true => None,
            false => Some(self.value(&param.ty, &param.name)),
        };
        let args: Vec<_> = schema.params.iter().map(argument).collect();
        args.into_iter().map(|arg| arg.unwrap_or(DEFAULT)).collect()
    }

    /// Changes one or two arguments of a valid call.
    pub fn mutated(&mut self, schema: &Schema, args: Vec<Value>) -> Vec<Value> {
        let mut args: Vec<_> = args.into_iter().map(|arg| fenced_value(&arg)).collect();
        for _ in 0..if args.is_empty() { 0 } else { self.rng.usize(1..3) } {
            let at = self.rng.usize(..args.len());
            args[at] = self.changed(&args[at], &schema.params[at].ty, &schema.params[at].name);
        }
        args
    }

    fn changed(&mut self, value: &Value, ty: &Type, name: &str) -> Value {
        match (value, ty.required()) {
            (Value::Tensor(tensor), _) if !self.one_in(5) => {
                let (mut shape, mut dtype) = (tensor.shape(), tensor.dtype());
                if dtype.is_quantized() {
                    dtype = DType::UInt8;
                }
                let at = self.rng.usize(..shape.len().max(1));
                match self.rng.u8(..7) {
                    0 => dtype = self.pick(&DTYPES[..9]),
                    1 => shape.insert(at, 2),
                    2 if !shape.is_empty() => _ = shape.remove(at),
                    3..=5 if !shape.is_empty() => {
                        shape[at] = self.pick(&[0, 1, shape[at] / 2, 2 * shape[at] + 1])
                    }
                    _ => {}
                }
                self.tensor_like(&shape, dtype).into()
            }
            (Value::List(items), Type::List(item, _)) if !items.is_empty() && !self.one_in(3) => {
                let (mut items, at) = (items.clone(), self.rng.usize(..items.len()));
                items[at] = self.changed(&items[at], item, name);
                Value::List(items)
            }
            (Value::Int(_), Type::Int | Type::SymInt) if self.one_in(2) => self.pick(&EXTREME).into(),
            _ => self.value(ty, name),
        }
    }

    fn one_in(&mut self, count: u8) -> bool {
        self.rng.u8(..count) == 0
    }

    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())]
    }

    fn integer(&mut self) -> i64 {
        if self.one_in(7) { self.pick(&EXTREME) } else { self.pick(&SMALL) }
    }

    fn any_shape(&mut self) -> Vec<i64> {
        (0..self.pick(&[0, 1, 1, 2, 2, 2, 3, 3, 4, 4, 5]))
            .map(|_| self.pick(&[0, 1, 1, 2, 2, 2, 3, 3, 4, 4, 4, 9]))
            .collect()
    }

    fn value(&mut self, ty: &Type, name: &str) -> Value {
        match ty {
            Type::Optional(_) if self.one_in(3) => Value::None,
            Type::Optional(inner) => self.value(inner, name),
            Type::List(item, length) => {
                let length = length
                    .filter(|_| **item == Type::Bool || !self.one_in(5))
                    .unwrap_or_else(|| self.pick(&[0, 1, 1, 2, 2, 3, 4]));
                Value::List((0..length).map(|_| self.value(item, name)).collect())
            }
            Type::Tensor => self.tensor(name).into(),
            Type::Int | Type::SymInt => self.integer().into(),
            Type::Scalar if self.one_in(2) => self.integer().into(),
            Type::Float | Type::Scalar => self.pick(&FLOATS).into(),
            Type::Bool | Type::SymBool => self.rng.bool().into(),
            Type::Str => self.pick(&WORDS).into(),
            Type::DType => self.pick(&DTYPES).into(),
            Type::Layout => Layout::from_code(self.pick(&[0, 0, 0, 1, 2, 3, 5, 7])).into(),
            Type::MemoryFormat => MemoryFormat::from_code(self.rng.i64(0..4)).into(),
            Type::Device => self.pick(&[Device::Cpu, Device::Cpu, Device::Meta]).into(),
            Type::Generator => Generator::new(1).unwrap().into(),
            Type::Storage => self.tensor_like(&[4], DType::Float32).storage().unwrap().into(),
            Type::Stream => opforge::Stream::default_for(Device::Cpu).into(),
            _ => Value::None,
        }
    }

    fn tensor(&mut self, name: &str) -> Tensor {
        let is_index = ["ind", "offset", "pivot", "length", "target", "size", "repeats", "sorter"]
            .iter()
            .any(|word| name.contains(word));
        let usual = if is_index {
            DType::Int64
        } else if name.contains("mask") {
            DType::Bool
        } else {
            self.dtype
        };
        let dtype = if self.one_in(8) { self.pick(&DTYPES[..9]) } else { usual };
        let shape = match self.rng.u8(..6) {
            0 | 1 => self.any_shape(),
            2 => vec![self.rng.choice(&self.shape).copied().unwrap_or(1)],
            _ => self.shape.clone(),
        };
        let tensor = self.tensor_like(&shape, dtype);
        let other = match self.rng.u8(..40) {
            0 | 1 => tensor.to(Device::Meta),
            2 => tensor.to_sparse(),
            3 => tensor.to_sparse_csr(),
            4 | 5 => tensor.quantize_per_tensor(0.1, 0, self.pick(&[DType::QUInt8, DType::QInt8])),
            6 => tensor.transpose(0, -1),
            7 => self.tensor_like(&[], dtype).expand(shape),
            _ => return tensor,
        };
        other.unwrap_or(tensor)
    }

    fn tensor_like(&mut self, shape: &[i64], dtype: DType) -> Tensor {
        let is_wild = self.one_in(3);
        let tensor = match dtype.is_floating_point() || dtype.is_complex() {
            true => Tensor::build(shape, |out| {
                Ok(out.fill_with(|| if is_wild { self.pick(&FLOATS) } else { self.rng.f64() }))
            }),
            false => Tensor::build(shape, |out| {
                Ok(out.fill_with(|| if is_wild { self.integer() } else { self.rng.i64(0..2) }))
            }),
        };
        fenced(&tensor.and_then(|tensor| tensor.to(dtype)).unwrap())
    }
}

/// Stands for an argument that is left out.
pub const DEFAULT: Value = Value::Options(TensorOptions::DEFAULT);

fn fenced_value(value: &Value) -> Value {
    match value {
        Value::Tensor(tensor) if tensor.layout() == Layout::Strided && !tensor.dtype().is_quantized() => {
            fenced(tensor).into()
        }
        Value::List(items) => Value::List(items.iter().map(fenced_value).collect()),
        other => other.clone(),
    }
}

/// A copy that ends where unreadable memory begins, so that reading past it crashes.
fn fenced(tensor: &Tensor) -> Tensor {
    const FENCE: usize = 1 << 20;
    struct Mapping(usize, usize);
    impl Drop for Mapping {
        fn drop(&mut self) {
            // SAFETY: the only tensor that used the mapping is gone.
            unsafe { libc::munmap(self.0 as _, self.1) };
        }
    }
    let bytes = tensor.as_bytes().unwrap();
    let room = bytes.len().next_multiple_of(PAGE);
    // SAFETY: the mapping is fresh, its middle is made writable, and only the new tensor uses it.
    let flat = unsafe {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        let start = libc::mmap(std::ptr::null_mut(), PAGE + room + FENCE, libc::PROT_NONE, flags, -1, 0)
            .byte_add(PAGE);
        assert_eq!(libc::mprotect(start, room, libc::PROT_READ | libc::PROT_WRITE), 0);
        let data = start.cast::<u8>().add(room - bytes.len());
        data.copy_from(bytes.as_ptr(), bytes.len());
        opforge::native::adopt_memory(
            Mapping(start as usize - PAGE, PAGE + room + FENCE),
            data,
            bytes.len(),
            tensor.dtype(),
        )
    };
    flat.and_then(|flat| flat.as_strided_([tensor.numel()], [1])?.resize_(tensor.shape())).unwrap()
}
