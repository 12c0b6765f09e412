//! Prints tensors as PyTorch does. A precision, as in `{:.2}`, sets the digits after the point.

use super::number_format::Column;
use crate::{Complex, DType, Device, Layout, Result, Tensor, aten};
use std::fmt;

const PREFIX: &str = "tensor(";
const LINE_WIDTH: usize = 80;
/// A tensor with more elements shows only the ends of each dimension.
const MOST_SHOWN: i64 = 1000;
const END_ITEMS: i64 = 3;

impl fmt::Display for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // An error here would make `to_string` panic, so what cannot be read is left out.
        let body = self.body(f.precision().unwrap_or(4).min(30)).ok();
        let mut text = format!("{PREFIX}{}", body.as_deref().unwrap_or("..."));
        let mut line = text.len() - text.rfind('\n').map_or(0, |at| at + 1) + 2;
        for note in self.notes(body.is_some()) {
            let wraps = line + note.len() + 2 > LINE_WIDTH;
            text +=
                &if wraps { format!(",\n{}{note}", " ".repeat(PREFIX.len())) } else { format!(", {note}") };
            line = if wraps { PREFIX.len() } else { line + 2 } + note.len();
        }
        write!(f, "{text})")
    }
}

impl fmt::Debug for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Tensor {
    /// What the numbers alone do not show.
    fn notes(&self, has_body: bool) -> Vec<String> {
        let (shape, dtype, device, layout) = (self.shape(), self.dtype(), self.device(), self.layout());
        let is_empty = self.numel() == 0;
        let is_implied = dtype == DType::Float32
            || has_body && !is_empty && matches!(dtype, DType::Int64 | DType::Bool | DType::Complex64);
        let sizes = shape.iter().map(i64::to_string).collect::<Vec<_>>().join(", ");
        let comma = if shape.len() == 1 { "," } else { "" };
        let gradient = match self.grad_fn_name() {
            Ok(Some(name)) => Some(format!("grad_fn=<{name}>")),
            _ => self.requires_grad().then(|| "requires_grad=True".to_owned()),
        };
        let notes = [
            (device != Device::Cpu).then(|| format!("device='{device}'")),
            (!has_body || is_empty && shape.len() != 1).then(|| format!("size=({sizes}{comma})")),
            (!is_implied).then(|| format!("dtype=torch.{dtype}")),
            (layout != Layout::Strided).then(|| format!("layout=torch.{layout}")),
            gradient,
        ];
        notes.into_iter().flatten().collect()
    }

    fn body(&self, precision: usize) -> Result<String> {
        crate::ensure!(
            self.device() != Device::Meta && self.size(0).is_ok() == (self.dim() > 0),
            Type,
            "it has no grid of elements"
        );
        if self.numel() == 0 {
            return Ok("[]".to_owned());
        }
        let mut shown = aten::detach_t(self)?;
        if shown.dtype().is_quantized() {
            shown = aten::dequantize_t(&shown)?;
        }
        let (shape, is_long) = (shown.shape(), shown.numel() > MOST_SHOWN);
        let is_cut: Vec<bool> = shape.iter().map(|&size| is_long && size > 2 * END_ITEMS).collect();
        for dim in (0..).zip(&is_cut).filter(|(_, is_cut)| **is_cut).map(|(dim, _)| dim) {
            let part = |start, end| aten::slice_tllll(&shown, dim, start, end, 1);
            shown = aten::cat_ll(&[part(None, Some(END_ITEMS))?, part(Some(-END_ITEMS), None)?], dim)?;
        }
        let dims: Vec<_> = shown.shape().into_iter().map(|size| size as usize).zip(is_cut).collect();
        let column = shown.column(precision)?;
        crate::ensure!(dims.len() <= 64 && !column.texts.is_empty(), Value, "the tensor cannot be shown");
        Ok(nest(&column.texts, &dims, column.width, PREFIX.len()))
    }

    fn column(&self, precision: usize) -> Result<Column> {
        fn texts<T: ToString>(values: Vec<T>) -> Column {
            Column::of_texts(values.iter().map(T::to_string).collect())
        }
        Ok(match self.dtype() {
            DType::Bool => {
                texts(self.to_vec()?.into_iter().map(|on| if on { "True" } else { "False" }).collect())
            }
            DType::UInt64 => texts(self.to_vec::<u64>()?),
            dtype if dtype.is_floating_point() => {
                Column::of_floats(&self.to(DType::Float64)?.to_vec()?, precision)
            }
            dtype if dtype.is_complex() => {
                let values = self.to(DType::Complex128)?.to_vec::<Complex<f64>>()?;
                let (real, imaginary): (Vec<_>, Vec<_>) =
                    values.iter().map(|value| (value.re, value.im)).unzip();
                Column::of_complex(
                    Column::of_floats(&real, precision),
                    Column::of_floats(&imaginary, precision),
                )
            }
            _ => texts(self.to(DType::Int64)?.to_vec::<i64>()?),
        })
    }
}

/// Brackets the texts. Each of `dims` is a size, and whether its middle was cut out.
fn nest(texts: &[String], dims: &[(usize, bool)], width: usize, indent: usize) -> String {
    let Some((&(size, is_cut), inner)) = dims.split_first() else { return texts.concat() };
    let mut items: Vec<_> =
        texts.chunks(texts.len() / size).map(|part| nest(part, inner, width, indent + 1)).collect();
    if is_cut {
        items.insert(END_ITEMS as usize, if inner.is_empty() { " ..." } else { "..." }.to_owned());
    }
    let per_line =
        if inner.is_empty() { (LINE_WIDTH.saturating_sub(indent) / (width + 2)).max(1) } else { 1 };
    let lines: Vec<_> = items.chunks(per_line).map(|line| line.join(", ")).collect();
    let separator = format!(",{}{}", "\n".repeat(inner.len().max(1)), " ".repeat(indent + 1));
    format!("[{}]", lines.join(&separator))
}
