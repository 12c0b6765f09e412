//! Direct access to several tensors' memory at once, for kernels.

use super::symbol::pointer;
use super::tensor_impl::Fields;
use super::{memory, modes};
use crate::access::{self, Claim, Guard};
use crate::registry::gradient;
use crate::{DType, Device, Element, Result, Tensor, ensure};
use std::marker::PhantomData;
use std::ops::Range;

/// Tensors whose memory this thread may use directly, with no copy and almost no cost.
///
/// While it lives, other threads wait to use what it writes, or to write what it reads, and this thread cannot
/// call ops. [`Tensor::as_slice`] and [`Tensor::with_slice_mut`] are simpler where a copy is acceptable.
pub struct Open<'a> {
    inputs: &'a [&'a Tensor],
    outputs: &'a [&'a Tensor],
    _guard: Guard,
    _this_thread: PhantomData<*const ()>,
}

/// One open tensor.
#[derive(Clone, Copy)]
pub struct View<'a>(Fields<'a>);

/// The inputs of an [`Open`].
#[derive(Clone, Copy)]
pub struct Inputs<'a>(&'a [&'a Tensor]);

/// The outputs of an [`Open`].
pub struct Outputs<'a> {
    inputs: Inputs<'a>,
    outputs: Inputs<'a>,
}

impl<'a> Open<'a> {
    /// Opens `inputs` for reading and `outputs` for writing.
    #[inline(always)]
    pub fn new(inputs: &'a [&'a Tensor], outputs: &'a [&'a Tensor]) -> Result<Open<'a>> {
        let guard = access::claim(!outputs.is_empty(), |claim| {
            inputs.iter().for_each(|tensor| claim(Claim::Read(tensor)));
            outputs.iter().for_each(|tensor| claim(Claim::Write(tensor)));
        })?;
        let open = Open { inputs, outputs, _guard: guard, _this_thread: PhantomData };
        (0..inputs.len()).try_for_each(|index| gradient::note_raw_read(open.input(index).0))?;
        Ok(open)
    }

    /// The input at this index, which must be one.
    #[inline(always)]
    pub fn input(&self, index: usize) -> View<'_> {
        Inputs(self.inputs).get(index)
    }

    /// The output at this index, which must be one, as it is now.
    #[inline(always)]
    pub fn output(&self, index: usize) -> View<'_> {
        Inputs(self.outputs).get(index)
    }

    /// An output's [`span`](View::span) for writing, with the inputs. It counts as a write.
    ///
    /// It is `None` where the span is, or if the output overlaps an input. The errors are those of `mark_written`.
    #[inline(always)]
    pub fn span_mut<T: Element>(&mut self, index: usize) -> Result<Option<(&mut [T], Inputs<'_>)>> {
        let (inputs, outputs) = self.split();
        Ok(outputs.into_span_mut(index)?.map(|span| (span, inputs)))
    }

    /// The inputs and the outputs apart, for reading the former before choosing how to write the latter.
    #[inline(always)]
    pub fn split(&mut self) -> (Inputs<'_>, Outputs<'_>) {
        (Inputs(self.inputs), Outputs { inputs: Inputs(self.inputs), outputs: Inputs(self.outputs) })
    }

    /// Tells autograd that an output is being written, as an in-place op does. Writing through
    /// [`data_ptr`](View::data_ptr) needs this first.
    ///
    /// It fails if the output needs a gradient, or is an inference tensor outside inference mode.
    #[inline(always)]
    pub fn mark_written(&self, index: usize) -> Result<()> {
        self.output(index).mark_written()
    }
}

impl<'a> Outputs<'a> {
    /// The output at this index, which must be one, as it is now.
    #[inline(always)]
    pub fn get(&self, index: usize) -> View<'_> {
        self.outputs.get(index)
    }

    /// As [`Open::span_mut`].
    #[inline(always)]
    pub fn into_span_mut<T: Element>(self, index: usize) -> Result<Option<&'a mut [T]>> {
        let output = self.get(index);
        let Some(span) = output.span::<T>().map(<[T]>::as_ptr_range) else { return Ok(None) };
        let (start, end) = (span.start.addr(), span.end.addr());
        if (0..self.inputs.0.len()).any(|index| self.inputs.get(index).overlaps(output)) {
            return Ok(None);
        }
        output.mark_written()?;
        // SAFETY: the span is valid and claimed for writing. No input overlaps it, and this ends the outputs' views.
        Ok(Some(unsafe { memory::slice_mut(start as u64, (end - start) / size_of::<T>()) }))
    }
}

impl<'a> Inputs<'a> {
    /// The input at this index, which must be one.
    #[inline(always)]
    pub fn get(self, index: usize) -> View<'a> {
        // SAFETY: only `Open` makes these, for a lifetime within its claim.
        View(unsafe { Fields::of(self.0[index]) })
    }
}

impl<'a> View<'a> {
    /// The size of each dimension.
    #[inline(always)]
    pub fn shape(self) -> &'a [i64] {
        self.0.sizes()
    }

    /// The step, in elements, along each dimension.
    #[inline(always)]
    pub fn strides(self) -> &'a [i64] {
        self.0.strides()
    }

    /// The number of elements.
    #[inline(always)]
    pub fn numel(self) -> usize {
        self.0.numel() as usize
    }

    /// The type of the elements.
    #[inline(always)]
    pub fn dtype(self) -> DType {
        self.0.dtype()
    }

    /// Where the elements are.
    #[inline(always)]
    pub fn device(self) -> Device {
        self.0.device()
    }

    /// Whether the elements lie in row-major order with no gaps.
    #[inline(always)]
    pub fn is_contiguous(self) -> bool {
        self.0.is_strided() && self.0.is_contiguous()
    }

    /// Whether the tensor stands for a number that was given in place of one, and so promotes as a number does.
    #[inline(always)]
    pub fn is_number(self) -> bool {
        self.0.is_number()
    }

    /// Whether an op on this tensor would now be recorded, for a reverse or a forward gradient.
    #[inline(always)]
    pub fn needs_grad(self) -> bool {
        super::autograd::needs_grad(self.0)
    }

    /// The elements of a contiguous tensor, where [`span`](View::span) gives them.
    #[inline(always)]
    pub fn elements<T: Element>(self) -> Option<&'a [T]> {
        if self.0.is_contiguous() { self.span() } else { None }
    }

    /// The memory from the first element to the last, to be indexed by the strides.
    ///
    /// It is `None` unless the dtype is `T` and the elements are simply those in main memory: not sparse,
    /// quantized, lazily conjugated or negated, or on another device.
    #[inline(always)]
    pub fn span<T: Element>(self) -> Option<&'a [T]> {
        if self.0.has_dtype(T::DTYPE) { memory::span(self.0) } else { None }
    }

    /// The address of a strided tensor's first element, on any device, and the bytes from there to the end of its
    /// storage. A lazy conjugate or negation is not applied.
    pub fn data_ptr(self) -> Option<(*mut u8, usize)> {
        let (data, capacity) = self.0.storage_extent().filter(|_| self.0.is_strided())?;
        let start = usize::try_from(self.0.storage_offset()).ok()?.checked_mul(self.dtype().size())?;
        Some((
            pointer(data.wrapping_add(start as u64)),
            if data == 0 { 0 } else { capacity.saturating_sub(start) },
        ))
    }

    /// Whether the spans of two tensors share memory.
    #[inline(always)]
    pub fn overlaps(self, other: View) -> bool {
        self.addresses().zip(other.addresses()).is_some_and(|(a, b)| a.start < b.end && b.start < a.end)
    }

    /// Whether it is an inference tensor, which can be written only in inference mode.
    #[inline(always)]
    pub fn is_inference(self) -> bool {
        self.0.version().is_none()
    }

    #[inline(always)]
    fn mark_written(self) -> Result<()> {
        ensure!(
            !self.needs_grad(),
            Runtime,
            "a tensor that needs a gradient cannot be written directly: use `no_grad`"
        );
        ensure!(
            self.0.bump_version() || modes::is_inference_enabled()?,
            Runtime,
            "an inference tensor cannot be written outside inference mode"
        );
        Ok(())
    }

    #[inline(always)]
    fn addresses(self) -> Option<Range<usize>> {
        memory::span_extent(self.0).map(|(start, bytes)| start as usize..start as usize + bytes)
    }
}
