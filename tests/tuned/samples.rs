//! Seeded arguments for any overload that has a tuned kernel: mostly valid, and rich in edge cases.

use fastrand::Rng;
use opforge::prelude::*;
use opforge::schema::{Param, Schema, Type};

const EDGES: [f64; 16] = {
    let (inf, nan) = (f64::INFINITY, f64::NAN);
    [0., -0., 1., -1., 3., -3., 0.5, 2.5, inf, -inf, nan, 1e-40, 95., -95., 1e5, 1e-7]
};

#[derive(Clone, Copy)]
enum Values {
    Smooth,
    Ties,
    Edges,
}

pub struct Sample<'a> {
    rng: Rng,
    schema: &'a Schema,
    dtype: DType,
    shape: Vec<i64>,
    values: Values,
    reduction: i64,
    list_length: usize,
}

impl<'a> Sample<'a> {
    pub fn new(schema: &'a Schema, seed: u64) -> Sample<'a> {
        use DType::*;
        let mut rng = Rng::with_seed(seed);
        let dtypes =
            [Float32, Float32, Float32, Float64, Float64, Int64, Int32, Int16, Int8, UInt8, Bool, BFloat16];
        let shapes: [&[i64]; 12] = [
            &[],
            &[0],
            &[1],
            &[7],
            &[64],
            &[257],
            &[3, 1, 4],
            &[5, 6],
            &[1, 18],
            &[2, 2, 3, 2],
            &[3, 1100],
            &[0, 2],
        ];
        let name = schema.base_name();
        let shape = match seed % 29 {
            28 if name.contains("multilabel") => vec![2003, 10],
            28 => rng.choice([vec![70_001], vec![131, 520]]).unwrap(),
            1.. if name.contains("2d") => vec![2, 3, 2, rng.i64(1..4)],
            1.. if name.contains("nll") || name.contains("multi") => vec![rng.i64(1..9), rng.i64(1..40)],
            _ => rng.choice(shapes).unwrap().to_vec(),
        };
        let (dtype, values) =
            (rng.choice(dtypes).unwrap(), rng.choice([Values::Smooth, Values::Ties, Values::Edges]).unwrap());
        let dtype = if name.contains("loss") && !dtype.is_floating_point() { Float64 } else { dtype };
        Sample { reduction: rng.i64(0..3), list_length: rng.usize(1..4), rng, schema, dtype, shape, values }
    }

    /// The arguments before the outputs.
    pub fn inputs(mut self) -> Vec<Value> {
        let params = &self.schema.params[..self.schema.params.len() - self.schema.output_count()];
        let mut args: Vec<_> = params.iter().map(|param| self.argument(param, param.ty.required())).collect();
        if let [first @ Value::Tensor(_), second @ Value::Tensor(_), ..] = &mut args[..]
            && self.rarely()
        {
            *second = first.clone();
        }
        args
    }

    fn rarely(&mut self) -> bool {
        self.rng.u8(..25) == 0
    }

    fn has(&self, word: &str) -> bool {
        self.schema.name.contains(word)
    }

    fn argument(&mut self, param: &Param, ty: &Type) -> Value {
        if param.ty.is_optional() && (self.rng.bool() || matches!(ty, Type::DType) && !self.rarely()) {
            return Value::None;
        }
        match (ty, param.name.as_str()) {
            (Type::Tensor, name) => self.tensor(name).unwrap().into(),
            (Type::List(item, _), _) => {
                let length =
                    if **item == Type::Int { 1 } else { self.list_length } + usize::from(self.rarely());
                Value::List((0..length).map(|_| self.argument(param, item)).collect())
            }
            (Type::Scalar, "p" | "ord" | "exponent") => self.rng.i64(1..4).into(),
            (Type::Scalar, "min" | "min_val" | "lower") if !self.rarely() => {
                self.rng.choice([Value::Int(0), Value::Float(-1.5)]).unwrap()
            }
            (Type::Scalar, "max" | "max_val" | "upper") if !self.rarely() => {
                self.rng.choice([Value::Int(0), Value::Int(3)]).unwrap()
            }
            (Type::Scalar, _) if self.rarely() => self
                .rng
                .choice([
                    true.into(),
                    300.into(),
                    (1i64 << 40).into(),
                    1e300.into(),
                    f64::NAN.into(),
                    f64::INFINITY.into(),
                ])
                .unwrap(),
            (Type::Scalar, _) if self.rng.bool() => self.rng.i64(-1..4).into(),
            (Type::Scalar | Type::Float, _) => self.rng.choice([0.1, 0.75, 1., 2.5, -0.3, 0.]).into(),
            (Type::Bool, _) => self.rng.bool().into(),
            (Type::Str, _) => self.rng.choice(["left", "right", "up"]).unwrap().into(),
            (Type::DType, _) => DType::Float64.into(),
            (_, "reduction") => self.reduction.into(),
            (_, "dim") => self.rng.choice([-1, -1, self.shape.len() as i64 - 1, 0, 5]).into(),
            (_, "ignore_index") => self.rng.choice([-100, 1]).into(),
            _ => self.rng.choice([0, 1, 2, 5, 100]).into(),
        }
    }

    fn tensor(&mut self, name: &str) -> Result<Tensor> {
        let (mut shape, mut dtype) = (self.shape.clone(), self.dtype);
        let (classes, is_class_loss) =
            (shape.get(1).copied().unwrap_or(1), self.has("nll") || self.has("multi"));
        let per_sample = self
            .shape
            .iter()
            .enumerate()
            .filter(|(dim, _)| *dim != 1)
            .map(|(_, size)| *size)
            .collect::<Vec<_>>();
        match name {
            "target" if self.has("multilabel") => return self.integers(&shape, -1..classes),
            "target" if is_class_loss => return self.integers(&per_sample, 0..classes),
            "is_target" => return self.integers(&shape, 0..2)?.to(dtype),
            "mask" => return self.integers(&shape, 0..2)?.to(DType::Bool),
            "sorter" => return Tensor::arange(9, ()),
            "boundaries" | "sorted_sequence" if !self.rarely() => {
                return Ok(self.filled(&[9], dtype)?.sort()?.0);
            }
            "buffer" => return self.filled(&shape, dtype)?.sigmoid(),
            "total_weight" => return Tensor::full([], 3, dtype),
            "weight" if is_class_loss => return self.integers(&[classes], 1..5)?.to(dtype),
            "grad_output" if self.has("loss") && self.reduction != 0 => shape.clear(),
            "grad_output" if is_class_loss => shape = per_sample,
            "grad_output" if self.has("glu") => shape.last_mut().into_iter().for_each(|size| *size /= 2),
            _ => {}
        }
        // libtorch does not check these shapes, and reads out of bounds.
        if self.rarely() && !is_class_loss {
            shape.clear();
        } else if self.rarely() {
            dtype = DType::Float64;
        }
        let tensor = self.filled(&shape, dtype)?;
        if self.rarely() && shape.len() > 1 {
            tensor
                .transpose(0, 1)?
                .deep_clone_with(|o| o.memory_format(MemoryFormat::Contiguous))?
                .transpose(0, 1)
        } else {
            Ok(tensor)
        }
    }

    fn integers(&mut self, shape: &[i64], range: std::ops::Range<i64>) -> Result<Tensor> {
        let range = range.start..range.end.max(range.start + 1);
        Tensor::build(shape, |out| Ok(out.fill_with(|| self.rng.i64(range.clone()))))
    }

    fn filled(&mut self, shape: &[i64], dtype: DType) -> Result<Tensor> {
        if !dtype.is_floating_point() {
            let range = if matches!(self.values, Values::Ties) { 0..4 } else { -(1 << 62)..1 << 62 };
            return self.integers(shape, range)?.to(dtype);
        }
        // Long sums are taken of one sign, where cancellation does not decide the error.
        let (rng, low) = (
            &mut self.rng,
            if shape.iter().product::<i64>() > 300 && self.schema.name.contains("sum") { 0. } else { -4. },
        );
        let next = || match self.values {
            Values::Edges if rng.u8(..4) == 0 => rng.choice(EDGES).unwrap(),
            Values::Ties => f64::from(rng.i8(-6..7)) / 2.,
            _ => low + rng.f64() * 8.,
        };
        Tensor::build(shape, |out| Ok(out.fill_with(next)))?.to(dtype)
    }
}
