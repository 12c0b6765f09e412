//! An autograd node whose backward is a Rust closure.
//!
//! `Node`'s layout changes with every release, so we never build one. `DelayedError` makes a real node, wired to
//! the inputs, and we give it a copy of its vtable in which `apply`, `release_variables` and the destructors are ours.

use super::callback::{self, Callback};
use super::convention::Registers;
use super::cxx::StdVector;
use super::results::take_tensors;
use super::symbol::{call, out, pointer, read, symbol, virtual_function, word};
use super::{Handle, tensor_impl};
use crate::access::{self, Claim};
use crate::{Result, Tensor, error};
use once_cell::sync::OnceCell;
use parking_lot::Mutex;
use std::cell::RefCell;
use std::ffi::CString;
use std::mem::{ManuallyDrop, offset_of};
use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering::AcqRel};

/// From the outputs' gradients to the inputs'.
pub type Backward = Arc<dyn Fn(&[Option<Tensor>]) -> Result<Vec<Option<Tensor>>> + Send + Sync>;

/// More than any release's `Node` has.
const SLOTS: usize = 32;

/// One node's own vtable, after what its functions need.
#[repr(C)]
struct Table {
    backward: Mutex<Option<Backward>>,
    inputs: usize,
    /// Keeps the nodes before this one alive until its destructor has returned.
    earlier: Vec<NodeHandle>,
    name: CString,
    type_info: [u64; 3],
    original: u64,
    header: [u64; 2],
    slots: [u64; SLOTS],
}

/// Returns tensors with the outputs' elements, whose gradient function is `backward`.
pub fn attach(
    name: &str,
    inputs: &[&Tensor],
    outputs: Vec<Tensor>,
    backward: Backward,
) -> Result<Vec<Tensor>> {
    let all: Vec<Tensor> = inputs.iter().copied().cloned().chain(outputs).collect();
    let _claim = access::claim(false, |claim| all.iter().for_each(|tensor| claim(Claim::Read(tensor))))?;
    let wired: Vec<_> = wire(&all)?.into_iter().skip(inputs.len()).flatten().collect();
    let node = wired.first().map(grad_fn).transpose()?.filter(|&node| node != 0);
    let node = node.ok_or_else(|| error!(Runtime, "libtorch made no autograd node"))?;
    // SAFETY: the node is ours alone until we return. Its vtable is copied whole, the slots that we replace are
    // found by their symbols, and the table lives until the node's destructor frees it.
    unsafe {
        let earlier = inputs.iter().filter_map(|input| NodeHandle::share(grad_fn(input).ok()?)).collect();
        let original: u64 = read(node, 0);
        let (header, slots) = (read::<[u64; 2]>(original - 16, 0), read::<[u64; SLOTS]>(original, 0));
        let name = CString::new(format!("{}{name}", name.len())).unwrap_or_default();
        // A subclass of the original with our name, so that the tensor prints it.
        let type_info = [read(header[1], 0), word(name.as_ptr()), header[1]];
        let backward = Mutex::new(Some(backward));
        let mut table = Box::new(Table {
            backward,
            inputs: inputs.len(),
            earlier,
            name,
            type_info,
            original,
            header,
            slots,
        });
        let (apply, release) = known_slots(&slots)?;
        table.slots[..2].copy_from_slice(&[word(destroy::<0> as *const ()), word(destroy::<1> as *const ())]);
        table.slots[apply] = callback::address::<Apply>();
        table.slots[release] = word(release_variables as *const ());
        let table = Box::into_raw(table);
        (*table).header[1] = word(&raw const (*table).type_info);
        pointer::<u64>(node).write(word(table) + offset_of!(Table, slots) as u64);
    }
    Ok(wired)
}

/// `DelayedError::apply`: aliases of the tensors, all made by one new node that has an edge to each.
fn wire(tensors: &[Tensor]) -> Result<Vec<Option<Tensor>>> {
    // It reads nothing of `this` but a string, at an offset that we do not know. In these words every even
    // offset holds an empty string, and every odd one has an address for a length, so copying it throws.
    static STAND_IN: OnceCell<[u64; 256]> = OnceCell::new();
    static SHIFT: OnceCell<u64> = OnceCell::new();
    let stand_in = word(STAND_IN.get_or_init(|| std::array::from_fn(|at| [word(c""), 0][at % 2])));
    let apply = symbol!(c"_ZN5torch8autograd12DelayedError5applyEOSt6vectorIN2at6TensorESaIS4_EE");
    let attempt = |shift: u64| {
        let mut inputs = StdVector::try_from_iter(tensors.iter().cloned().map(Ok))?;
        // If it throws, it has destroyed the result already.
        let mut outputs = ManuallyDrop::new(StdVector::empty());
        // SAFETY: as above. It returns a vector of tensors.
        unsafe {
            apply
                .call(&[out(&mut *outputs), stand_in + shift, out(&mut inputs)])
                .map(|_| take_tensors(ManuallyDrop::into_inner(outputs)))
        }
    };
    attempt(*SHIFT.get_or_try_init(|| attempt(0).map(|_| 0).or_else(|_| attempt(8).map(|_| 8)))?)
}

/// The address of the node that made the tensor, or 0. The caller has claimed the tensor.
pub fn grad_fn(tensor: &Tensor) -> Result<u64> {
    // SAFETY: it returns a reference to a smart pointer, whose first word is the node.
    unsafe { Ok(read(symbol!(c"_ZNK2at10TensorBase7grad_fnEv").call(&[word(tensor)])?, 0)) }
}

/// The slots of `apply` and of `release_variables`.
fn known_slots(slots: &[u64; SLOTS]) -> Result<(usize, usize)> {
    let apply = symbol!(c"_ZN5torch8autograd5Error5applyEOSt6vectorIN2at6TensorESaIS4_EE").address()?;
    // Our node inherits an inline `release_variables`, so its slot is found in a class that overrides it.
    let release = symbol!(c"_ZN5torch8autograd10CopySlices17release_variablesEv").address()?;
    // SAFETY: the slots follow a vtable's two header words.
    let sibling: [u64; SLOTS] =
        unsafe { read(symbol!(c"_ZTVN5torch8autograd10CopySlicesE").address()? as u64, 16) };
    let slot_of = |slots: &[u64], function: usize| slots.iter().position(|&each| each == function as u64);
    let found = slot_of(slots, apply).zip(slot_of(&sibling, release));
    found.ok_or_else(|| error!(NotImplemented, "this libtorch's autograd nodes have an unknown layout"))
}

/// # Safety
/// `node` must have been given a table by [`attach`].
unsafe fn table_of(node: u64) -> *mut Table {
    // SAFETY: the caller's obligation.
    pointer(unsafe { read::<u64>(node, 0) } - offset_of!(Table, slots) as u64)
}

struct Apply;

impl Callback for Apply {
    unsafe fn run(&[result, node, gradients, ..]: &Registers) -> Result<()> {
        // SAFETY: these are the arguments of `variable_list apply(variable_list&&)`, on one of our nodes.
        let (table, gradients) = unsafe {
            let mut vector = ManuallyDrop::new(pointer::<StdVector<u64>>(gradients).read());
            (
                &*table_of(node),
                Vec::from_iter(vector.as_mut_slice().iter().map(|each| tensor_impl::share(word(each)))),
            )
        };
        let backward = table.backward.lock().clone().ok_or_else(|| {
            error!(
                Runtime,
                "Trying to backward through the graph a second time: retain the graph in the first pass"
            )
        })?;
        // The node has an input and an edge for every tensor that was wired, but only some of each are real.
        let mut results = access::within_backward(|| backward(&gradients[table.inputs..]))?;
        results.resize(gradients.len(), None);
        let address =
            |tensor: Option<Tensor>| Ok(tensor.map_or(tensor_impl::undefined(), Tensor::into_address));
        let results = StdVector::try_from_iter(results.into_iter().map(address))?;
        // SAFETY: `result` is the caller's room for the vector.
        unsafe { pointer::<StdVector<u64>>(result).write(results) };
        Ok(())
    }
}

unsafe extern "C" fn release_variables(node: u64) {
    // SAFETY: this is in the vtable of our nodes only.
    drop(unsafe { &*table_of(node) }.backward.lock().take());
}

unsafe extern "C" fn destroy<const SLOT: usize>(node: u64) {
    thread_local! {
        /// Set while a destructor is running. Those that it sets off queue their tables here instead of
        /// recursing, which would overflow the stack on a long chain.
        #[allow(clippy::vec_box, reason = "the tables are boxed already")]
        static QUEUE: RefCell<Option<Vec<Box<Table>>>> = const { RefCell::new(None) };
    }
    // SAFETY: the node is dying, so it gets its own vtable back for its own destructor, and its table is ours.
    let table = unsafe {
        let table = Box::from_raw(table_of(node));
        pointer::<u64>(node).write(table.original);
        let _ = call(virtual_function(node, SLOT), &[node]);
        table
    };
    let _ = QUEUE.try_with(|queue| {
        let is_outermost = queue.borrow().is_none();
        queue.borrow_mut().get_or_insert_default().push(table);
        if is_outermost {
            std::iter::from_fn(|| queue.borrow_mut().as_mut()?.pop()).for_each(drop);
            queue.take();
        }
    });
}

/// A reference to a node. Releases count nodes with `shared_ptr`, or later with `intrusive_ptr`.
enum NodeHandle {
    Shared { control: u64 },
    Intrusive { _handle: Handle },
}

impl NodeHandle {
    /// # Safety
    /// `node` must be null or a live node.
    unsafe fn share(node: u64) -> Option<NodeHandle> {
        // SAFETY: after its vtable, a node has either its counts or a `weak_ptr` to itself.
        unsafe {
            if node == 0 || read::<u64>(node, 8) != node {
                return Handle::share(node).map(|handle| NodeHandle::Intrusive { _handle: handle });
            }
            let control = read(node, 16);
            AtomicI32::from_ptr(pointer(control + 8)).fetch_add(1, AcqRel);
            Some(NodeHandle::Shared { control })
        }
    }
}

impl Drop for NodeHandle {
    fn drop(&mut self) {
        let NodeHandle::Shared { control } = *self else { return };
        // libstdc++'s `_Sp_counted_base`: the last user disposes of the object, and the last weak one of the block.
        for (count_at, slot) in [(8, 2), (12, 3)] {
            // SAFETY: we hold one use, and all the uses together hold one weak count.
            unsafe {
                if AtomicI32::from_ptr(pointer(control + count_at)).fetch_sub(1, AcqRel) != 1 {
                    return;
                }
                let _ = call(virtual_function(control, slot), &[control]);
            }
        }
    }
}
