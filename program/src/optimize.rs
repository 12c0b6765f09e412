//! Saves work that is plainly not needed. A result changes by rounding at most.

use crate::aliasing::{Aliases, is_fresh};
use crate::compile::exact_op;
use crate::format::TensorMeta;
use crate::graph::{Action, Graph, Node, Operand};
use crate::onednn::{Kind, Shortcut};
use opforge_runtime::Result;

/// A larger result is not kept, or dequantizing a model's weights would multiply its memory.
const MAX_FOLDED_ELEMENTS: i64 = 1 << 22;
/// An op with one of these in its name, or in a parameter's, may give another result each time.
const UNREPEATABLE: [&str; 6] = ["rand", "empty", "dropout", "generator", "train", "bernoulli"];
/// Pointwise ops whose in-place form has the same overloads and parameters.
const IN_PLACE: [&str; 10] =
    ["relu", "gelu", "silu", "tanh", "sigmoid", "hardtanh", "add", "sub", "mul", "div"];
/// Ops that give the same values for an image in any layout, besides those above.
const ANY_LAYOUT: [&str; 12] = [
    "batch_norm",
    "_native_batch_norm_legit_no_training",
    "max_pool2d",
    "max_pool2d_with_indices",
    "avg_pool2d",
    "adaptive_avg_pool2d",
    "mean",
    "cat",
    "hardswish",
    "hardsigmoid",
    "leaky_relu",
    "clamp",
];

/// Moves the nodes that depend only on constants to the front, and returns their count.
///
/// `is_constant` starts with the weights. `is_exposed` starts with what is written outside the graph.
pub fn hoist_constants(
    graph: &mut Graph,
    metas: &[Option<&TensorMeta>],
    is_constant: &mut [bool],
    mut is_exposed: Vec<bool>,
) -> usize {
    // A value that a call writes to or hands out must be made anew by each call.
    graph.outputs.iter().for_each(|output| output.for_each_slot(&mut |slot| is_exposed[slot] = true));
    Aliases::Possible.mark_written(graph, &mut is_exposed);
    is_constant.iter_mut().zip(&is_exposed).for_each(|(is_constant, is_exposed)| *is_constant &= !is_exposed);
    let is_small = |slot: usize| elements(metas[slot]).is_some_and(|count| count <= MAX_FOLDED_ELEMENTS);
    let (mut hoisted, rest): (Vec<_>, Vec<_>) =
        std::mem::take(&mut graph.nodes).into_iter().partition(|node| {
            // A transposed weight is a view, which costs no memory.
            let is_view = matches!(node.aten_name(), Some("t" | "permute" | "transpose"));
            let mut folds = is_repeatable(node)
                && node.result_slots().all(|slot| !is_exposed[slot] && (is_view || is_small(slot)));
            node.for_each_input(&mut |slot| folds &= is_constant[slot]);
            node.result_slots().for_each(|slot| is_constant[slot] = folds);
            folds
        });
    let count = hoisted.len();
    hoisted.extend(rest);
    graph.nodes = hoisted;
    count
}

fn is_repeatable(node: &Node) -> bool {
    let (Action::Call(_, schema), Some(name)) = (&node.action, node.aten_name()) else { return false };
    let mut names = schema.params.iter().map(|param| &*param.name).chain([name]);
    !node.results.is_empty() && !names.any(|name| UNREPEATABLE.iter().any(|part| name.contains(part)))
}

/// Lets a pointwise op write over an operand that was made for it alone, and has the form of its result.
pub fn reuse_buffers(graph: &mut Graph, metas: &[Option<&TensorMeta>], is_constant: &[bool]) {
    let (mut uses, mut is_spare) = (vec![0usize; graph.slots], vec![false; graph.slots]);
    graph.nodes.iter().for_each(|node| node.for_each_input(&mut |slot| uses[slot] += 1));
    graph.outputs.iter().for_each(|output| output.for_each_slot(&mut |slot| uses[slot] += 1));
    for node in &mut graph.nodes {
        let (&[Some(result)], Action::Call(_, schema)) = (&node.results[..], &node.action) else { continue };
        is_spare[result] = is_fresh(node) && uses[result] == 1 && !is_constant[result];
        if let Some(&Operand::Slot(slot)) = node.operands.first()
            && is_spare[slot]
            && metas[slot].is_some()
            && metas[slot] == metas[result]
            && let Some(name) = node.aten_name().filter(|name| IN_PLACE.contains(name))
            && ["", "Tensor", "Scalar"].contains(&&*schema.overload)
        {
            let overload = if schema.overload.is_empty() { "default" } else { &schema.overload };
            if let Ok((op, schema)) = exact_op(&format!("{name}_.{overload}")) {
                node.action = Action::Call(op, schema);
            }
        }
    }
}

/// Gives nodes their oneDNN shortcuts. Images stay channels-last between convolutions, and return to the layout that
/// they were exported with wherever a later op, such as `view`, or the caller could tell.
pub fn add_shortcuts(
    graph: &mut Graph,
    metas: &[Option<&TensorMeta>],
    is_constant: &[bool],
    skipped: usize,
) -> Result<()> {
    let (mut keeps_layout, mut nodes) = (vec![false; graph.slots], Vec::new());
    graph.outputs.iter().for_each(|output| output.for_each_slot(&mut |slot| keeps_layout[slot] = true));
    let is_one_pixel = |slot: usize| {
        metas[slot].is_some_and(|meta| {
            meta.sizes.len() == 4 && meta.sizes[2..].iter().all(|size| size.fixed() == Some(1))
        })
    };
    for mut node in graph.nodes.drain(skipped..).rev() {
        let is_row_major = |slot: usize| metas[slot].and_then(|meta| meta.strides.last()?.fixed()) == Some(1);
        if matches!(node.results[..], [Some(result)] if is_row_major(result)) {
            let weights = |slot: usize| elements(metas[slot]).filter(|_| is_constant[slot]);
            node.shortcut = Shortcut::for_node(&node, &weights).map(Box::new);
        }
        let is_told = node.result_slots().any(|slot| keeps_layout[slot] && !is_one_pixel(slot));
        let name = node.aten_name().unwrap_or_default().trim_end_matches('_');
        if matches!(node.shortcut.as_deref(), Some(Shortcut { kind: Kind::Convolution(_), .. })) {
            if is_told {
                let (op, schema) = exact_op("contiguous.default")?;
                let operands = node.result_slots().map(Operand::Slot).collect();
                let restore = Node::new(Action::Call(op, schema), operands, node.origin.clone());
                nodes.push(Node { results: node.results.clone(), ..restore });
            }
        } else if name != "sym_size" && (is_told || !IN_PLACE.contains(&name) && !ANY_LAYOUT.contains(&name))
        {
            node.for_each_input(&mut |slot| keeps_layout[slot] = true);
        }
        nodes.push(node);
    }
    Ok(graph.nodes.extend(nodes.into_iter().rev()))
}

/// How many elements a tensor has, unless its shape is dynamic.
fn elements(meta: Option<&TensorMeta>) -> Option<i64> {
    meta?.sizes.iter().try_fold(1i64, |count, size| count.checked_mul(size.fixed()?))
}
