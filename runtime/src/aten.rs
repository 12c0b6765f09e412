//! The ATen ops that the runtime itself calls. `opforge-ops` declares them all for users.

use crate::{MemoryFormat, Scalar, Tensor, TensorOptions, op};

#[op("_local_scalar_dense.default")]
pub fn _local_scalar_dense(input: &Tensor) -> Scalar;

#[op("alias.default")]
pub fn alias(input: &Tensor) -> Tensor;

#[op("arange.start_step")]
pub fn arange(start: Scalar, end: Scalar, step: Scalar, options: TensorOptions) -> Tensor;

#[op("as_strided_.default")]
pub fn as_strided_(input: &Tensor, size: &[i64], stride: &[i64], storage_offset: Option<i64>) -> Tensor;

#[op("cat.default")]
pub fn cat(tensors: &[Tensor], dim: i64) -> Tensor;

#[op("clone.default")]
pub fn clone(input: &Tensor, #[default(None)] memory_format: Option<MemoryFormat>) -> Tensor;

#[op("copy_.default")]
pub fn copy_(input: &Tensor, src: &Tensor) -> Tensor;

#[op("dequantize.self")]
pub fn dequantize(input: &Tensor) -> Tensor;

#[op("detach.default")]
pub fn detach(input: &Tensor) -> Tensor;

#[op("empty.memory_format")]
pub fn empty(size: &[i64], options: TensorOptions) -> Tensor;

#[op("eye.default")]
pub fn eye(n: i64, options: TensorOptions) -> Tensor;

#[op("fill_.Scalar")]
pub fn fill_(input: &Tensor, value: Scalar) -> Tensor;

#[op("full.default")]
pub fn full(size: &[i64], fill_value: Scalar, options: TensorOptions) -> Tensor;

#[op("index.Tensor")]
pub fn index(input: &Tensor, indices: &[Option<&Tensor>]) -> Tensor;

#[op("index_put_.default")]
pub fn index_put_(input: &Tensor, indices: &[Option<&Tensor>], values: &Tensor) -> Tensor;

#[op("linspace.default")]
pub fn linspace(start: Scalar, end: Scalar, steps: i64, options: TensorOptions) -> Tensor;

#[op("ones.default")]
pub fn ones(size: &[i64], options: TensorOptions) -> Tensor;

#[op("rand.default")]
pub fn rand(size: &[i64], options: TensorOptions) -> Tensor;

#[op("randint.low")]
pub fn randint(low: i64, high: i64, size: &[i64], options: TensorOptions) -> Tensor;

#[op("randn.default")]
pub fn randn(size: &[i64], options: TensorOptions) -> Tensor;

#[op("randperm.default")]
pub fn randperm(n: i64, options: TensorOptions) -> Tensor;

#[op("requires_grad_.default")]
pub fn requires_grad_(input: &Tensor, requires_grad: bool) -> Tensor;

#[op("select.int")]
pub fn select(input: &Tensor, dim: i64, index: i64) -> Tensor;

#[op("slice.Tensor")]
pub fn slice(input: &Tensor, dim: i64, start: Option<i64>, end: Option<i64>, step: i64) -> Tensor;

#[op("stack.default")]
pub fn stack(tensors: &[Tensor], dim: i64) -> Tensor;

#[op("to.dtype_layout")]
pub fn to(input: &Tensor, options: TensorOptions) -> Tensor;

#[op("unsqueeze.default")]
pub fn unsqueeze(input: &Tensor, dim: i64) -> Tensor;

#[op("zeros.default")]
pub fn zeros(size: &[i64], options: TensorOptions) -> Tensor;
