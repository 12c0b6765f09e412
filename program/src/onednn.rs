//! Sends large float32 products and convolutions on the CPU to the oneDNN ops that `torch.compile` uses.
//!
//! ATen gives products to MKL, and rearranges a convolution's weights and images on every call. A shortcut takes
//! only calls that it has checked in full. The node's own op serves the rest, and reports any error.

use crate::compile::exact_op;
use crate::graph::{Node, Operand};
use opforge_runtime::kernel::{Open, is_plain_context};
use opforge_runtime::{DType, Device, Layout, MemoryFormat, Result, Tensor, Value, call};
use std::sync::OnceLock;

/// Below this many weights, setting oneDNN's product up costs more than it saves.
const LEAST_WEIGHTS: i64 = 1 << 16;
/// No real stride, padding or dilation is larger, and arithmetic on these cannot overflow.
const MOST_STEP: i64 = 1 << 10;

pub struct Shortcut {
    /// Those of the input, the weight and any bias.
    pub slots: Vec<usize>,
    pub kind: Kind,
}

pub enum Kind {
    Product {
        /// Whether the weight has a row for each input, as `addmm`'s has.
        is_transposed: bool,
    },
    /// Its result is channels-last.
    Convolution(Convolution),
}

pub struct Convolution {
    padding: [i64; 2],
    stride: [i64; 2],
    dilation: [i64; 2],
    groups: i64,
    /// The weight in oneDNN's layout.
    packed: OnceLock<Tensor>,
}

impl Shortcut {
    /// `elements` gives the size of the weight in a slot, if that is constant.
    pub fn for_node(node: &Node, elements: &dyn Fn(usize) -> Option<i64>) -> Option<Shortcut> {
        let (names, kind) = match (node.aten_name()?, node.operands.len()) {
            ("linear", 3) => (["input", "weight", "bias"], Kind::Product { is_transposed: false }),
            ("addmm", 3) => (["mat1", "mat2", "self"], Kind::Product { is_transposed: true }),
            ("mm", 2) => (["self", "mat2", ""], Kind::Product { is_transposed: true }),
            ("conv2d" | "convolution", _) => {
                (["input", "weight", "bias"], Kind::Convolution(Convolution::of(node)?))
            }
            _ => return None,
        };
        let mut slots = Vec::new();
        for (index, name) in names.into_iter().enumerate() {
            match node.operand(&[name]) {
                Some(Operand::Slot(slot)) => slots.push(*slot),
                None | Some(Operand::Constant(Value::None)) if index == 2 => {}
                _ => return None,
            }
        }
        let (op, least) = match kind {
            Kind::Product { .. } => ("mkldnn::_linear_pointwise.default", LEAST_WEIGHTS),
            Kind::Convolution(_) => ("mkldnn::_convolution_pointwise.default", 1),
        };
        let is_out_form = node.operand(&["out"]).is_some();
        (!is_out_form && elements(slots[1])? >= least && exact_op(op).is_ok())
            .then_some(Shortcut { slots, kind })
    }

    /// Takes the tensors of `slots`.
    pub fn call(&self, tensors: &[&Tensor]) -> Option<Value> {
        let is_dense = |each: &&Tensor| {
            (each.dtype(), each.device(), each.layout()) == (DType::Float32, Device::Cpu, Layout::Strided)
                && each.numel() > 0
        };
        if !is_plain_context() || !tensors.iter().all(is_dense) || needs_grad(tensors).ok()? {
            return None;
        }
        let (input, weight, bias) = (tensors[0], tensors[1], tensors.get(2).copied());
        let fits_bias = |outputs| bias.is_none_or(|bias| bias.shape() == [outputs] && bias.is_contiguous());
        match &self.kind {
            Kind::Product { is_transposed } => {
                let weight = if *is_transposed {
                    &call!("t.default", weight).ok()?.into_tensor().ok()?
                } else {
                    weight
                };
                let [outputs, inputs] = weight.dims().ok()?;
                let has_rank = input.dim() == 2 || input.dim() > 2 && !is_transposed;
                (has_rank && input.size(-1).ok()? == inputs && fits_bias(outputs))
                    .then(|| product(input, weight, bias))
            }
            Kind::Convolution(convolution) => {
                let kernel = weight.dims().ok()?;
                let fits = convolution.fits(input.dims().ok()?, kernel) && fits_bias(kernel[0]);
                fits.then(|| convolution.call(input, weight, bias))
            }
        }?
        .ok()
    }
}

fn needs_grad(tensors: &[&Tensor]) -> Result<bool> {
    let open = Open::new(tensors, &[])?;
    Ok((0..tensors.len()).any(|index| open.input(index).needs_grad()))
}

fn product(input: &Tensor, weight: &Tensor, bias: Option<&Tensor>) -> Result<Value> {
    let input = call!("contiguous.default", input)?;
    call!("mkldnn::_linear_pointwise.default", input, weight, bias, "none", Value::List(Vec::new()), "")
}

impl Convolution {
    fn of(node: &Node) -> Option<Convolution> {
        let pair = |name, least| match node.operand(&[name])? {
            Operand::Default => Some([least; 2]),
            Operand::Constant(Value::Ints(steps)) => <[i64; 2]>::try_from(&steps[..])
                .ok()
                .filter(|pair| pair.iter().all(|n| (least..=MOST_STEP).contains(n))),
            _ => None,
        };
        let groups = match node.operand(&["groups"])? {
            Operand::Default => 1,
            Operand::Constant(Value::Int(groups @ 1..)) => *groups,
            _ => return None,
        };
        node.operand(&["transposed"]).is_none_or(Operand::is_false).then_some(Convolution {
            padding: pair("padding", 0)?,
            stride: pair("stride", 1)?,
            dilation: pair("dilation", 1)?,
            groups,
            packed: OnceLock::new(),
        })
    }

    fn fits(&self, image: [i64; 4], kernel: [i64; 4]) -> bool {
        let covers = |axis: usize| {
            (kernel[2 + axis] - 1).saturating_mul(self.dilation[axis])
                < image[2 + axis].saturating_add(2 * self.padding[axis])
        };
        kernel[1].checked_mul(self.groups) == Some(image[1])
            && kernel[0] % self.groups == 0
            && covers(0)
            && covers(1)
    }

    fn call(&self, input: &Tensor, weight: &Tensor, bias: Option<&Tensor>) -> Result<Value> {
        let Convolution { padding, stride, dilation, groups, packed } = self;
        let packed = match packed.get() {
            Some(packed) => packed,
            None => {
                let (op, shape) = ("mkldnn::_reorder_convolution_weight.default", input.shape());
                let weight =
                    call!(op, weight, *padding, *stride, *dilation, *groups, shape)?.into_tensor()?;
                packed.get_or_init(|| weight)
            }
        };
        let input = call!("contiguous.default", input, MemoryFormat::ChannelsLast)?;
        let (op, no_scalars) = ("mkldnn::_convolution_pointwise.default", Value::List(Vec::new()));
        call!(op, input, packed, bias, *padding, *stride, *dilation, *groups, "none", no_scalars, "")
    }
}
