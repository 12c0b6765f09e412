//! The Rust kernels of one overload, and the choice among them.

use super::declaration::Declaration;
use super::gradient;
use super::kernel::Kernel;
use super::overload::Overload;
use crate::error::catch_panic;
use crate::value::Reply;
use crate::{Arg, DType, Device, Result, Tensor, Value, error};
use once_cell::race::OnceBox;
use std::cell::Cell;
use std::cmp::Reverse;
use std::panic::Location;

/// The kernels in the order to try them. Registering another appends a newer list, so that calls take no lock.
#[derive(Default)]
pub struct Kernels(OnceBox<(Vec<&'static Kernel>, Kernels)>);

thread_local! {
    /// The innermost override that is running. If it calls its own op, the call goes to the kernels beneath it.
    static OVERRIDING: Cell<Option<&'static Declaration>> = const { Cell::new(None) };
}

impl Kernels {
    #[inline(always)]
    pub fn current(&self) -> &[&'static Kernel] {
        std::iter::successors(self.0.get(), |(_, newer)| newer.0.get())
            .last()
            .map_or(&[], |(kernels, _)| kernels)
    }

    /// Adds kernels, unless one would then have no defined turn. The caller keeps other registrations out.
    pub fn add(&self, name: &str, added: &[&'static Kernel]) -> Result<()> {
        let mut all = self.current().to_vec();
        for kernel in added {
            ensure_free(
                name,
                &all,
                (kernel.priority, kernel.device, kernel.dtype),
                kernel.declaration.location,
            )?;
            all.push(kernel);
        }
        let turn =
            |kernel: &Kernel| Reverse((kernel.priority, kernel.device.is_some(), kernel.dtype.is_some()));
        all.sort_by_key(|kernel| {
            (turn(kernel), kernel.device, kernel.dtype.map(|d| d as u8), kernel.declaration.location)
        });
        if !added.is_empty() {
            let last = std::iter::successors(Some(self), |each| each.0.get().map(|(_, newer)| newer)).last();
            last.unwrap_or(self).0.get_or_init(|| Box::new((all, Kernels::default())));
        }
        Ok(())
    }
}

/// Fails if one of `kernels` has this priority, device and dtype already.
pub fn ensure_free(
    name: &str,
    kernels: &[&Kernel],
    turn: (Option<i32>, Option<&str>, Option<DType>),
    location: &Location,
) -> Result<()> {
    let Some(holder) = kernels.iter().find(|each| (each.priority, each.device, each.dtype) == turn) else {
        return Ok(());
    };
    let advice =
        if holder.priority.is_some() { "`priority`" } else { "name, `overload`, `device` or `dtypes`" };
    let first = holder.declaration.location;
    Err(error!(Clash, "{name} has two kernels, in {first} and in {location}: give each its own {advice}"))
}

/// The result of the first kernel that serves the arguments and does not decline, or else of what is beneath them.
#[inline(never)]
pub fn run(
    kernels: &[&'static Kernel],
    overload: &'static Overload,
    args: &[Arg],
    other: &mut Value,
) -> Result<Reply> {
    let outer = OVERRIDING.get();
    let is_outer = |kernel: &&Kernel| outer.is_some_and(|outer| std::ptr::eq(outer, kernel.declaration));
    let first = outer.and_then(|_| kernels.iter().rposition(is_outer)).map_or(0, |at| at + 1);
    for &kernel in kernels[first..].iter().filter(|kernel| serves(kernel, args)) {
        OVERRIDING.set(kernel.priority.map(|_| kernel.declaration).or(outer));
        let outcome = catch_panic(|| {
            Ok(gradient::run(kernel, overload.schema(), args)?.map(|value| Reply::new(value, other)))
        });
        OVERRIDING.set(outer);
        if let Some(reply) = outcome? {
            return Ok(reply);
        }
    }
    overload.run_beneath(args, other)
}

/// The device and the dtype of the first tensor, which choose the kernel.
pub fn selector(args: &[Arg]) -> Option<(Device, DType)> {
    let mut first: Option<&Tensor> = None;
    args.iter().find_map(|arg| {
        arg.for_each_tensor(&mut |tensor| _ = first.get_or_insert(tensor));
        first.map(|tensor| (tensor.device(), tensor.dtype()))
    })
}

#[inline(always)]
fn serves(kernel: &Kernel, args: &[Arg]) -> bool {
    if kernel.device.is_none() && kernel.dtype.is_none() {
        return true;
    }
    let Some((device, dtype)) = selector(args) else {
        return kernel.dtype.is_none() && kernel.device == Some("cpu");
    };
    // A shape function serves meta tensors, whatever device its kernel is for.
    let is_shaped = device == Device::Meta && kernel.shape.is_some();
    kernel.dtype.is_none_or(|own| own == dtype)
        && (is_shaped || kernel.device.is_none_or(|own| own == device.kind()))
}

#[cold]
pub fn none_serves(kernels: &[&Kernel], args: &[Arg]) -> crate::Error {
    let spell = |device: Option<&str>, dtype: Option<DType>| {
        format!("{} on {}", dtype.map_or("any dtype", DType::name), device.unwrap_or("any device"))
    };
    let served: Vec<_> = kernels.iter().map(|kernel| spell(kernel.device, kernel.dtype)).collect();
    let given = selector(args)
        .map_or("these arguments".into(), |(device, dtype)| spell(Some(device.kind()), Some(dtype)));
    error!(NotImplemented, "no kernel takes {given}. There are kernels for {}", served.join(", "))
}
