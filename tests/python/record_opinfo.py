"""Records what libtorch does on PyTorch's own OpInfo samples. Usage: record_opinfo.py FOLDER [DEVICE]"""

import collections
import contextlib
import itertools
import re
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import torch
from recording import Recording
from torch.testing._internal import common_methods_invocations as db
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

DTYPES = {
    "cpu": [torch.float32, torch.float64, torch.bfloat16, torch.complex64, torch.int64, torch.bool],
    # Most complex kernels are compiled at their first call, which is slow.
    "cuda": [torch.float32, torch.int64],
}
SAMPLES_PER_DTYPE = 6
# Per overload and dtype. Helpers such as `view` turn up in nearly every sample.
CALLS_PER_KIND = 8
# Only the form of these results is compared. They hold uninitialised memory or, with lstsq's default driver,
# depend on it.
UNSPECIFIED = re.compile("empty|resize|::_ctc_loss$|lstsq")


def included(key: torch.DispatchKey) -> Any:
    return torch._C._SetExcludeDispatchKeyGuard(key, False)


class Recorder(TorchDispatchMode):
    def __init__(self, recording: Recording) -> None:
        super().__init__()
        self.recording = recording
        self.counts: collections.Counter[tuple[Any, ...]] = collections.Counter()
        self.wants_errors = False

    def __torch_dispatch__(self, func: Any, _types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
        first = (tensors[0].dtype, tensors[0].layout) if tensors else None
        kind = (func, first, all(each.layout != torch.strided or each.is_contiguous() for each in tensors))
        self.counts[kind] += 1
        is_wanted = self.counts[kind] <= CALLS_PER_KIND or self.wants_errors
        if not is_wanted or func.namespace != "aten" or not torch._C._dispatch_has_kernel(func.name()):
            return func(*args, **kwargs)
        # A few kernels look at `requires_grad`, which a recording does not keep.
        is_direct = func._schema.is_mutable or not any(each.requires_grad for each in tensors)
        plain = (args, kwargs) if is_direct else tree_map_only(torch.Tensor, torch.detach, (args, kwargs))
        # Inside a mode, libtorch takes lazy conjugates and negations to have been dealt with.
        with included(torch.DispatchKey.Conjugate), included(torch.DispatchKey.Negative):
            result = self.record(func, *plain)
            if self.counts[kind] <= 2:
                with contextlib.suppress(RuntimeError, TypeError):
                    self.record_out_form(func, *plain, result)
        return result if is_direct else func(*args, **kwargs)

    def record(self, func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        schema = func._schema
        try:
            picked = torch._C._jit_resolve_packet(schema.name, *args, **kwargs)
        except RuntimeError:
            picked = None
        return self.recording.call(
            f"{schema.name}.{func._overloadname}",
            lambda: func(*args, **kwargs),
            args,
            kwargs,
            writes=schema.is_mutable,
            unspecified=bool(UNSPECIFIED.search(schema.name)),
            inference=torch.is_inference_mode_enabled(),
            grad_mode=torch.is_grad_enabled(),
            by_bare_name=picked == func._overloadname,
        )

    def record_out_form(self, func: Any, args: Any, kwargs: dict[str, Any], result: Any) -> None:
        """Calls the out form on the same sample, as Python's functions reach few of them."""
        results = result if isinstance(result, tuple) else (result,)
        inputs = [(each.name, str(each.type)) for each in func._schema.arguments]
        is_dense = all(isinstance(leaf, torch.Tensor) and leaf.layout == torch.strided for leaf in tree_leaves(results))
        if func._schema.is_mutable or not is_dense:
            return
        for name in func.overloadpacket.overloads():
            twin = getattr(func.overloadpacket, name)
            outs = [each.name for each in twin._schema.arguments if each.is_out]
            others = [(each.name, str(each.type)) for each in twin._schema.arguments if not each.is_out]
            if others == inputs and len(outs) == len(results):
                blanks = tree_map_only(torch.Tensor, lambda each: each.new_zeros(each.shape), results)
                self.record(twin, args, {**kwargs, **dict(zip(outs, blanks, strict=True))})


def attempt(recorder: Recorder, function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Not every variant suits every sample. A failure inside an op is recorded like any other outcome."""
    with contextlib.suppress(Exception), recorder:
        return function(*args, **kwargs)
    return None


def spread(make: Callable[[], Iterable[Any]], count: int) -> Iterator[Any]:
    """Some samples from across the list, since the first ones are the plainest."""
    samples = []
    with contextlib.suppress(Exception):
        samples.extend(itertools.islice(make(), 60))
    return iter(samples[:: max(1, len(samples) // count)][:count])


def copied(value: Any) -> Any:
    return tree_map_only(torch.Tensor, torch.clone, value)


def run_sample(recorder: Recorder, op: Any, sample: Any) -> None:
    first, args, kwargs = sample.input, sample.args, sample.kwargs
    result = attempt(recorder, op.op, first, *args, **kwargs)
    outputs = [leaf for leaf in tree_leaves(result) if isinstance(leaf, torch.Tensor) and leaf.requires_grad]
    if outputs:
        attempt(recorder, lambda: torch.autograd.backward(outputs, [torch.rand_like(each) for each in outputs]))
    with torch.no_grad():
        # That one ends the process on torch 2.8 and 2.9.
        traps = op.name == "mvlgamma" and not first.is_floating_point()
        if op.inplace_variant is not None and not traps:
            attempt(recorder, op.inplace_variant, copied(first), *args, **kwargs)
        if op.supports_out and result is not None:
            attempt(recorder, op.op, first, *args, **kwargs, out=copied(result))


def record_op(recorder: Recorder, op: Any, device: str, *, with_gradients: bool) -> None:
    for dtype in (each for each in DTYPES[device] if each in op.supported_dtypes(device)):
        needs_grad = with_gradients and op.supports_autograd and dtype in op.supported_backward_dtypes(device)
        needs_grad = needs_grad and (dtype.is_floating_point or dtype.is_complex)
        count = SAMPLES_PER_DTYPE * (3 if dtype == torch.float32 else 1)
        samples = spread(lambda: op.sample_inputs(device, dtype, requires_grad=needs_grad), count)  # noqa: B023
        for index, sample in enumerate(samples):
            with contextlib.suppress(Exception):
                run_sample(recorder, op, sample.noncontiguous() if index % 3 == 2 else sample)


def record_errors(recorder: Recorder, op: Any, device: str) -> None:
    recorder.wants_errors = True
    for case in spread(lambda: op.error_inputs(device), 60):
        sample = case.sample_input
        attempt(recorder, op.op, sample.input, *sample.args, **sample.kwargs)
    recorder.wants_errors = False


def main(folder: str, device: str = "cpu") -> None:
    warnings.simplefilter("ignore")
    foreach = [
        op for name, ops in vars(db).items() if name.startswith("foreach_") and name.endswith("_db") for op in ops
    ]
    with Recording(folder) as recording:
        # Composite ops reach the mode undecomposed only in inference mode.
        for inference in (False, True):
            recorder = Recorder(recording)
            with torch.inference_mode(inference):
                for op in [*db.op_db, *foreach]:
                    record_op(recorder, op, device, with_gradients=not inference)
                    if op.error_inputs_func is not None:
                        record_errors(recorder, op, device)


if __name__ == "__main__":
    main(*sys.argv[1:])
