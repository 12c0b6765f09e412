//! How a Rust kernel takes part in autograd. A gradient is right, or there is an error: it is never just missing.

use super::kernel::{Body, Kernel};
use crate::access::Claimed;
use crate::error::catch_panic;
use crate::libtorch::autograd::{has_tangent, needs_grad};
use crate::libtorch::node;
use crate::libtorch::tensor_impl::{Fields, may_have_autograd};
use crate::{Arg, Device, Result, Tensor, TensorOptions, Value, ensure, error, no_grad};
use opforge_schema::{Schema, Type};
use std::cell::Cell;
use std::sync::Arc;

const NO_BACKWARD: &str =
    "an input needs a gradient, but the kernel reads elements directly and has no `backward`";

/// Whether a kernel with no backward is running on inputs that need a gradient.
#[derive(Clone, Copy, PartialEq)]
enum Watch {
    Off,
    On,
    SawRawRead,
}

thread_local! {
    static WATCH: Cell<Watch> = const { Cell::new(Watch::Off) };
}

/// Called before a tensor's elements are read directly, which autograd cannot follow.
#[inline(always)]
pub fn note_raw_read(fields: Fields) -> Result<()> {
    if WATCH.get() != Watch::Off {
        WATCH.set(Watch::SawRawRead);
        ensure!(!needs_grad(fields), NotImplemented, "{NO_BACKWARD}");
    }
    Ok(())
}

pub fn tensor_needs_grad(tensor: &Tensor) -> bool {
    may_have_autograd(tensor) && needs_grad(Fields::from(&Claimed::metadata(tensor)))
}

#[inline(always)]
pub fn any_needs_grad(args: &[Arg]) -> bool {
    args.iter().any(|arg| match arg {
        Arg::Tensor(tensor) => may_have_autograd(tensor) && tensor_needs_grad(tensor),
        Arg::Tensors(_) | Arg::TensorRefs(_) | Arg::OptionalTensors(_) | Arg::List(_) => {
            let mut found = false;
            arg.for_each_tensor(&mut |tensor| found = found || tensor_needs_grad(tensor));
            found
        }
        _ => false,
    })
}

#[inline(always)]
pub fn run(kernel: &'static Kernel, schema: &'static Schema, args: &[Arg]) -> Result<Option<Value>> {
    let forward = || {
        let is_meta = || super::kernels::selector(args).is_some_and(|(device, _)| device == Device::Meta);
        kernel.shape.filter(|_| is_meta()).unwrap_or(kernel.run)(args)
    };
    let is_speed_up = kernel.priority.is_some_and(|priority| priority < 0);
    match (any_needs_grad(args), kernel.backward) {
        (true, Some(backward)) => record(backward, schema, args, &forward),
        (true, None) if is_speed_up => Ok(None),
        (true, None) => watch(&forward),
        (false, _) if WATCH.get() == Watch::Off => forward(),
        (false, _) => unwatched(&forward),
    }
}

/// What an inner kernel reads, when no gradient flows through it, says nothing about the outer one.
#[inline(never)]
fn unwatched(forward: &dyn Fn() -> Result<Option<Value>>) -> Result<Option<Value>> {
    let outer = WATCH.replace(Watch::Off);
    (catch_panic(forward), WATCH.set(outer)).0
}

/// A kernel made of ops differentiates by itself. This catches one that is not.
#[inline(never)]
pub fn watch(forward: &dyn Fn() -> Result<Option<Value>>) -> Result<Option<Value>> {
    let outer = WATCH.replace(Watch::On);
    let (result, seen) = (catch_panic(forward), WATCH.replace(outer));
    if let (Ok(Some(value)), Watch::SawRawRead) = (&result, seen) {
        let outputs: Vec<_> =
            tensors_in(value.as_arg()).into_iter().filter(|each| is_differentiable(each)).collect();
        ensure!(
            outputs.is_empty() || outputs.into_iter().any(tensor_needs_grad),
            NotImplemented,
            "{NO_BACKWARD}"
        );
    }
    result
}

/// Runs `forward` unrecorded, and makes `backward` the gradient function of its results.
#[inline(never)]
pub fn record(
    backward: Body,
    schema: &'static Schema,
    args: &[Arg],
    forward: &dyn Fn() -> Result<Option<Value>>,
) -> Result<Option<Value>> {
    let inputs: Vec<&Tensor> = args.iter().flat_map(|arg| tensors_in(*arg)).collect();
    let is_dual = |input: &&Tensor| has_tangent(Fields::from(&Claimed::metadata(input)));
    ensure!(
        !inputs.iter().any(is_dual),
        NotImplemented,
        "a kernel with a `backward` has no forward-mode gradient"
    );
    let version = |input: &&Tensor| {
        input.version().ok_or_else(|| error!(Runtime, "Inference tensors cannot be saved for backward"))
    };
    let versions = inputs.iter().map(version).collect::<Result<_>>()?;
    let wanted: Vec<bool> = inputs.iter().map(|input| input.requires_grad()).collect();

    let Some(result) = no_grad(forward)? else { return Ok(None) };
    let outputs: Vec<Tensor> =
        tensors_in(result.as_arg()).into_iter().filter(|each| is_differentiable(each)).cloned().collect();
    if outputs.is_empty() {
        return Ok(Some(result));
    }
    let sources: Vec<&Tensor> =
        inputs.iter().zip(&wanted).filter(|(_, wanted)| **wanted).map(|(input, _)| *input).collect();
    let forms = Form::of_results(&result, schema);
    let saved = Saved {
        backward,
        schema,
        args: args.iter().map(|arg| arg.to_value()).collect(),
        versions,
        wanted,
        forms,
    };
    let gradients =
        move |grads: &[Option<Tensor>]| saved.gradients(grads).map_err(|error| error.in_op(schema));
    let mut wired = node::attach(&node_name(schema), &sources, outputs, Arc::new(gradients))?.into_iter();
    Ok(Some(replace_outputs(result, &mut wired)))
}

/// What a backward needs. The results are not among it: a node that held them would keep itself alive.
struct Saved {
    backward: Body,
    schema: &'static Schema,
    args: Vec<Value>,
    /// For each tensor among the arguments, its version, and whether it gets a gradient.
    versions: Vec<u32>,
    wanted: Vec<bool>,
    forms: Vec<Form>,
}

/// Enough of a result to stand zeros in for its gradient.
enum Form {
    Absent,
    Tensor { shape: Vec<i64>, options: TensorOptions, is_differentiable: bool },
    List(Vec<Form>),
}

impl Form {
    fn of_results(result: &Value, schema: &Schema) -> Vec<Form> {
        let parts = parts(result, schema.results.len()).into_iter().zip(&schema.results);
        parts
            .filter(|(_, result)| *result.ty.leaf() == Type::Tensor)
            .map(|(part, _)| Form::of(part))
            .collect()
    }

    fn of(result: Arg) -> Form {
        match result {
            Arg::Tensor(tensor) => Form::Tensor {
                shape: tensor.shape(),
                options: tensor.options(),
                is_differentiable: is_differentiable(tensor),
            },
            _ => result.items().map_or(Form::Absent, |items| Form::List(items.map(Form::of).collect())),
        }
    }

    fn gradient(&self, given: &mut std::slice::Iter<Option<Tensor>>) -> Result<Value> {
        match self {
            Form::Absent => Ok(Value::None),
            Form::Tensor { shape, options, is_differentiable } => {
                let given = is_differentiable.then(|| given.next().cloned()).flatten().flatten();
                given.map_or_else(|| Tensor::zeros(shape, *options), Ok).map(Value::Tensor)
            }
            Form::List(items) => {
                let list = Value::List(items.iter().map(|item| item.gradient(given)).collect::<Result<_>>()?);
                Ok(list.clone().into_tensors().map_or(list, Value::Tensors))
            }
        }
    }
}

impl Saved {
    fn gradients(&self, output_grads: &[Option<Tensor>]) -> Result<Vec<Option<Tensor>>> {
        let inputs = self.args.iter().flat_map(|arg| tensors_in(arg.as_arg()));
        ensure!(
            inputs.zip(&self.versions).all(|(input, &version)| input.version() == Some(version)),
            Runtime,
            "an input needed for gradient computation has been modified by an inplace operation"
        );
        let mut given = output_grads.iter();
        let grads = self.forms.iter().map(|form| form.gradient(&mut given)).collect::<Result<Vec<_>>>()?;
        let args: Vec<Arg> = grads.iter().chain(&self.args).map(Value::as_arg).collect();
        let run = || (self.backward)(&args);
        // A backward that is being recorded is held to the same rule as any kernel.
        let returned =
            if any_needs_grad(&args) { watch(&run) } else { catch_panic(run) }?.unwrap_or_default();

        let tensor_args =
            self.args.iter().zip(&self.schema.params).filter(|(_, param)| *param.ty.leaf() == Type::Tensor);
        let (count, mut gradients) = (tensor_args.clone().count(), Vec::new());
        let returned = parts(&returned, count);
        ensure!(
            returned.len() == count,
            Type,
            "the backward must return {count} gradients, one per tensor parameter"
        );
        for ((arg, param), gradient) in tensor_args.zip(returned) {
            let (inputs, gradient) = (items_or_self(arg.as_arg()), items_or_self(gradient));
            let is_absent = matches!(gradient[..], [Arg::None]);
            ensure!(
                is_absent || inputs.len() == gradient.len(),
                Type,
                "the backward must return one gradient per item of `{}`",
                param.name
            );
            let pairs = inputs.iter().zip(gradient.into_iter().chain(std::iter::repeat(Arg::None)));
            gradients.extend(
                pairs
                    .filter(|(input, _)| matches!(input, Arg::Tensor(_)))
                    .map(|(_, each)| each.to_value().extract()),
            );
        }
        gradients
            .into_iter()
            .zip(&self.wanted)
            .filter(|(_, wanted)| **wanted)
            .map(|(gradient, _)| gradient)
            .collect()
    }
}

fn tensors_in(arg: Arg<'_>) -> Vec<&Tensor> {
    let mut tensors = Vec::new();
    arg.for_each_tensor(&mut |tensor| tensors.push(tensor));
    tensors
}

fn items_or_self(arg: Arg) -> Vec<Arg> {
    arg.items().map_or(vec![arg], Iterator::collect)
}

/// The `count` results that a value holds.
fn parts(value: &Value, count: usize) -> Vec<Arg<'_>> {
    if count == 1 { vec![value.as_arg()] } else { items_or_self(value.as_arg()) }
}

fn is_differentiable(tensor: &Tensor) -> bool {
    tensor.dtype().is_floating_point() || tensor.dtype().is_complex()
}

fn replace_outputs(result: Value, wired: &mut dyn Iterator<Item = Tensor>) -> Value {
    let mut replace =
        |tensor: Tensor| is_differentiable(&tensor).then(|| wired.next()).flatten().unwrap_or(tensor);
    match result {
        Value::Tensor(tensor) => Value::Tensor(replace(tensor)),
        Value::Tensors(tensors) => Value::Tensors(tensors.into_iter().map(replace).collect()),
        Value::List(items) => {
            Value::List(items.into_iter().map(|item| replace_outputs(item, wired)).collect())
        }
        other => other,
    }
}

/// `RmsNormBackward` for `example::rms_norm`.
fn node_name(schema: &Schema) -> String {
    let words = schema.base_name().split('_').filter_map(|word| word.split_at_checked(1));
    words
        .flat_map(|(first, rest)| [first.to_uppercase(), rest.to_owned()])
        .chain(["Backward".to_owned()])
        .collect()
}
