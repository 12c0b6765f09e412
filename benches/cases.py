"""What the benchmarks call."""

import contextlib
import random
from dataclasses import dataclass, field
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

aten = torch.ops.aten
DTYPES = {torch.float32: "float32", torch.float64: "float64", torch.int64: "int64", torch.bool: "bool"}


@dataclass
class Case:
    op: Any
    args: tuple[Any, ...]
    kwargs: dict[str, Any] = field(default_factory=dict)
    note: str = ""

    @property
    def label(self) -> str:
        return f"{self.op.__name__.removesuffix('.default')} {self.note}".strip()

    def bound(self) -> list[tuple[Any, Any]]:
        """Each of the schema's parameters with its value, defaults included."""
        params = self.op._schema.arguments
        given = dict(zip((param.name for param in params), self.args, strict=False)) | self.kwargs
        return [(param, given.get(param.name, param.default_value)) for param in params]

    def inputs(self) -> dict[str, list[torch.Tensor]]:
        """The tensors of each parameter that has any."""
        leaves = {param.name: tree_leaves(value) for param, value in self.bound()}
        return {name: items for name, items in leaves.items() if items and isinstance(items[0], torch.Tensor)}


def everyday() -> list[Case]:
    torch.manual_seed(0)
    x, y = torch.rand(16), torch.rand(16)
    return [
        Case(aten.add.Tensor, (x, y)),
        Case(aten.mul.Scalar, (x, 2.0)),
        Case(aten.add_.Tensor, (x, y)),
        Case(aten.sum.default, (x,)),
        Case(aten.narrow.default, (x, 0, 2, 4)),
        Case(aten.mse_loss.default, (x, y)),
        Case(aten.nll_loss.default, (torch.rand(8, 10), torch.arange(8))),
    ]


def large_add() -> list[Case]:
    return [Case(aten.add.Tensor, (torch.rand(1 << 24), torch.rand(1 << 24)), note="2^24")]


class FirstCall(TorchDispatchMode):
    case: Case | None = None

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        self.case = self.case or Case(func, args, kwargs or {})
        return func(*args, **(kwargs or {}))


def is_portable(case: Case) -> bool:
    """Whether every driver can spell the call, and it is small enough to time a call rather than a kernel."""
    for param, value in case.bound():
        kind = str(param.real_type)
        if param.name == "pin_memory" or "List[Optional" in kind or (value is not None and "Format" in kind):
            return False
        for leaf in tree_leaves(value):
            if isinstance(leaf, torch.Tensor):
                if leaf.dtype not in DTYPES or leaf.layout != torch.strided or not 0 < leaf.numel() <= 512:
                    return False
            elif leaf is not None and ("Tensor" in kind or "Type" in kind or not isinstance(leaf, int | float | str)):
                return False
    return case.op.namespace == "aten" and not case.op._schema.is_mutable


def drawn(seed: int) -> list[Case]:
    """Ops drawn from PyTorch's OpInfo samples: some with lists, some with strings, some long, and some others."""
    from torch.testing._internal.common_methods_invocations import op_db

    quotas, cases = {"list": 6, "string": 6, "long": 6, "other": 12}, dict[str, Case]()
    chance = random.Random(seed)
    for info in chance.sample(op_db, len(op_db)):
        with torch.inference_mode(), contextlib.suppress(Exception):
            sample = chance.choice(list(info.sample_inputs("cpu", torch.float32)))
            with FirstCall() as first:
                info.op(sample.input, *sample.args, **sample.kwargs)
            values = [value for _, value in first.case.bound()]
            has = {"string": str in map(type, values), "long": len(values) >= 6, "list": list in map(type, values)}
            kind = next((kind for kind, holds in has.items() if holds), "other")
            if quotas[kind] and first.case.label not in cases and is_portable(first.case):
                quotas[kind] -= 1
                cases[first.case.label] = first.case
    return list(cases.values())
