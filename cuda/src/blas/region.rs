//! The bytes that an operand covers: whether its tensor has them, and whether two operands share any.

use super::operand::Shape;
use super::{DataType, Given, Operand, Param};
use opforge::kernel::View;
use opforge::{Device, Result, ensure, error};

/// Up to this many regions are compared in pairs, which lets blocks of one matrix interleave.
const FEW: usize = 8;

/// `count` matrices that lie `stride` bytes apart, each of `cols` runs of `width` bytes that lie `pitch` apart.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Region {
    pub index: usize,
    pub start: usize,
    pub count: usize,
    pub stride: usize,
    /// From the first byte to the last. It is 0 if there are no elements.
    pub length: usize,
    /// The bytes that the tensor has from `start` on.
    pub available: usize,
    pub written: bool,
    width: usize,
    pitch: usize,
    may_be: u32,
}

/// An operand whose numbers are valid, in elements.
#[derive(Clone, Copy)]
pub(super) struct Extent<'a> {
    pub operand: &'a Operand,
    pub name: &'static str,
    pub data_type: DataType,
    pub written: bool,
    rows: i64,
    cols: i64,
    pitch: i64,
}

impl<'a> Extent<'a> {
    pub fn new(
        operand: &'a Operand,
        params: &[Param],
        data_type: DataType,
        written: bool,
    ) -> Result<Extent<'a>> {
        let (name, name_of) = (params[operand.index].name, |given: Given| params[given.index].name);
        for size in operand.sizes.into_iter().chain(operand.count).chain(operand.stride) {
            ensure!(size.value >= 0, Value, "`{}` is {}, but cannot be negative", name_of(size), size.value);
        }
        let [rows, cols] = operand.sizes.map(|size| size.value);
        let (rows, cols, pitch) = match operand.shape {
            Shape::Matrix { ld } => {
                let (least, given) = (rows.max(1), ld.value);
                ensure!(
                    given >= least,
                    Value,
                    "`{}` is {given}, but `{name}` needs at least {least}",
                    name_of(ld)
                );
                (rows, cols, given)
            }
            Shape::Vector { inc } => {
                ensure!(
                    inc.value != 0 || !written,
                    Value,
                    "`{}` cannot be 0: `{name}` is written",
                    name_of(inc)
                );
                (1, cols, inc.value.abs())
            }
            Shape::Dense { length } => (length.max(0), 1, length.max(0)),
            Shape::Number => return Err(error!(Declaration, "`{name}` is a buffer, not a number")),
        };
        Ok(Extent { operand, name, data_type, written, rows, cols, pitch })
    }

    /// Finds the operand in a tensor. If `stacked`, each index of the first dimension is one buffer.
    pub fn locate(&self, view: View, device: Device, stacked: bool) -> Result<Region> {
        let Extent { name, operand, data_type, written, .. } = *self;
        let (dtype, size) = (data_type.dtype(), data_type.size() as u128);
        ensure!(
            view.device() == device,
            Value,
            "`{name}` is on {}, but the call is on {device}",
            view.device()
        );
        ensure!(view.dtype() == dtype, Type, "`{name}` is {}, but must be {dtype}", view.dtype());
        ensure!(
            !view.needs_grad(),
            NotImplemented,
            "`{name}` needs a gradient, which this routine does not give: use `no_grad` or `detach`"
        );
        let (data, capacity) =
            view.data_ptr().ok_or_else(|| error!(Type, "`{name}` must be a strided tensor"))?;
        // No product of two sizes, a stride and an element's width overflows 128 bits.
        let held = |skipped: usize| {
            let dims = view.shape().iter().zip(view.strides()).skip(skipped);
            let reach: u128 =
                dims.map(|(&size, &stride)| (size - 1).max(0) as u128 * stride.max(0) as u128).sum();
            if view.numel() == 0 {
                0
            } else {
                (reach + 1).saturating_mul(dtype.size() as u128).min(capacity as u128)
            }
        };
        let count = operand.count.map_or(1, |count| count.value);
        let (count, stride) = match operand.stride {
            Some(stride) => (count as u128, stride.value as u128 * size),
            None if stacked => {
                let shape = view.shape();
                ensure!(
                    shape.first() == Some(&count),
                    Value,
                    "`{name}` is {shape:?}, but the batch has {count}"
                );
                (count as u128, view.strides()[0].max(0) as u128 * dtype.size() as u128)
            }
            None => (1, 0),
        };
        let stride = if count > 1 { stride } else { 0 };
        let [width, pitch] = [self.rows, self.pitch].map(|elements| elements as u128 * size);
        let is_empty = width == 0 || self.cols == 0 || count == 0;
        let one = if is_empty { 0 } else { pitch * (self.cols as u128 - 1) + width };
        let length = if is_empty { 0 } else { stride * (count - 1) + one };
        let (available, start) = (held(0), data.expose_provenance());
        for (needed, held) in [(one, if stacked { held(1) } else { available }), (length, available)] {
            ensure!(
                needed <= held,
                Value,
                "`{name}` needs {} elements, but spans {}",
                needed / size,
                held / size
            );
        }
        let alignment = operand.alignment.max(size as usize);
        ensure!(
            is_empty || (start | stride as usize).is_multiple_of(alignment),
            Value,
            "`{name}` must be aligned to {alignment} bytes"
        );
        if written && count > 1 && !is_empty {
            let interleaves = stride >= width && pitch >= stride * (count - 1) + width;
            ensure!(stride >= one || interleaves, Value, "the matrices of `{name}` overlap, and are written");
        }
        let [count, stride, length, available, width, pitch] =
            [count, stride, length, available, width, pitch].map(|number| number as usize);
        let Operand { index, may_be, .. } = *operand;
        Ok(Region { index, start, count, stride, length, available, written, width, pitch, may_be })
    }
}

impl Region {
    fn end(&self) -> usize {
        self.start + self.length
    }

    fn conflicts_with(&self, other: &Region) -> bool {
        let (low, high) = if self.start <= other.start { (self, other) } else { (other, self) };
        if !(low.written || high.written) || high.length == 0 || low.end() <= high.start {
            return false;
        }
        let (gap, pitch) = (high.start - low.start, low.pitch);
        if pitch != high.pitch || pitch == 0 || (low.stride % pitch, high.stride % pitch) != (0, 0) {
            return true;
        }
        let is_in_place = gap == 0 && (low.may_be >> high.index | high.may_be >> low.index) & 1 != 0;
        let has_other_rows = gap % pitch >= low.width && gap % pitch + high.width <= pitch;
        !is_in_place && !has_other_rows
    }
}

/// Fails if memory that is written is also used for something else.
pub(super) fn check_overlap(regions: &[Region], params: &[Param]) -> Result<()> {
    let clash = if regions.len() <= FEW {
        let mut pairs =
            regions.iter().enumerate().flat_map(|(at, a)| regions[..at].iter().map(move |b| (b, a)));
        pairs.find(|(a, b)| a.conflicts_with(b))
    } else {
        sweep(regions)
    };
    let Some((a, b)) = clash else { return Ok(()) };
    let (written, other) = if b.written { (b, a) } else { (a, b) };
    Err(error!(
        Value,
        "`{}` is written, and overlaps `{}`", params[written.index].name, params[other.index].name
    ))
}

/// Compares whole ranges, in order of address.
fn sweep(regions: &[Region]) -> Option<(&Region, &Region)> {
    let mut sorted: Vec<_> = regions.iter().filter(|region| region.length > 0).collect();
    sorted.sort_unstable_by_key(|region| region.start);
    // The read and the written region that reach furthest so far.
    let mut furthest: [Option<&Region>; 2] = [None; 2];
    for region in sorted {
        let clashes = |other: &&Region| (region.written || other.written) && region.start < other.end();
        if let Some(other) = furthest.into_iter().flatten().find(clashes) {
            return Some((other, region));
        }
        let slot = &mut furthest[usize::from(region.written)];
        *slot = slot.filter(|other| other.end() >= region.end()).or(Some(region));
    }
    None
}
