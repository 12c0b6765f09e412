"""Records torch's result for each wrapper name in tests/data/aten.tsv. Usage: record_surface.py FOLDER

Every argument differs from its default, so that a dropped or swapped one shows.
"""

import csv
import sys
from pathlib import Path
from typing import Any

import torch
from recording import Recording

aten = torch.ops.aten
SCHEMA_TYPES = {"Scalar": "number", "Scalar[]": "List[number]", "Tensor[]": "List[Tensor]"}
PLAIN = {
    "reduction": 2,
    "ignore_index": 1,
    "beta": 0.6,
    "delta": 0.7,
    "p": 2,
    "margin": 0.8,
    "alpha": 1.3,
    "scale": 0.9,
    "input_scale": 1.1,
    "min_val": -0.4,
    "max_val": 0.5,
    "negative_slope": 0.2,
    "lower": 0.2,
    "upper": 0.45,
    "threshold": 0.5,
    "value": 0.25,
    "scalars": [0.5, 3],
    "ord": 3,
    "dim": 0,
    "size": 5,
    "side": "right",
    **dict.fromkeys(["training", "out_int32", "right", "transpose"], True),
    **dict.fromkeys(["is_result", "self_is_result"], False),
}


def l1_loss_backward(grad: torch.Tensor, x: torch.Tensor, target: torch.Tensor, reduction: int) -> torch.Tensor:
    x = x.clone().requires_grad_()
    return torch.autograd.grad(aten.l1_loss(x, target, reduction), x, grad)[0]


# The ops that libtorch no longer has: their parameters' names, and what they computed.
RETIRED = {
    "l1_loss_out": (["self", "target", "reduction"], aten.l1_loss),
    "l1_loss_backward": (["grad_output", "self", "target", "reduction"], l1_loss_backward),
    "l1_loss_backward_out": (["grad_output", "self", "target", "reduction"], l1_loss_backward),
    "_torch_cuda_cu_linker_symbol_op": (["self"], lambda x: x),
}


def argument(op: str, name: str, kind: str) -> Any:
    shape = (4, 6, 2, 3) if "2d" in op else (4, 6)
    if kind == "Tensor[]":
        return [torch.randn(3) * 3, torch.randn(2, 2) * 3]
    if kind == "Generator":
        return torch.Generator().manual_seed(11)
    if kind != "Tensor":
        return PLAIN.get(name, 0.5)
    labels = torch.tensor([[3, 0, -1, 0, 0, 0], [1, -1, 0, 0, 0, 0], [5, 2, 4, -1, 0, 0], [0, -1, 0, 0, 0, 0]])
    special = {
        "boundaries": torch.tensor([-1.0, 0.0, 0.5, 1.0]),
        "sorted_sequence": torch.tensor([-1.0, 0.5, 0.5, 1.0]),
        "sorter": torch.tensor([0, 2, 1, 3]),
        "crow_indices": torch.tensor([0, 2, 3]),
        "col_indices": torch.tensor([0, 2, 1]),
        "weight": torch.rand(6),
        "total_weight": torch.tensor(3.0),
        "is_target": aten.multilabel_margin_loss_forward(torch.zeros(4, 6), labels, 1)[1],
        "buffer": torch.rand(shape),
    }
    if "coo_to_csr" in op:
        special["self"] = torch.tensor([0, 0, 2, 4])
    elif "bucketize" in op or "searchsorted" in op:
        special["self"] = torch.tensor([-2.0, 0.0, 0.5, 0.7])
    elif "multilabel" in op:
        special["target"] = labels
    elif "nll" in op or "multi_margin" in op:
        special["target"] = torch.arange(24).reshape(4, 2, 3) % 6 if "2d" in op else torch.tensor([1, 0, 5, 3])
    if "loss" in op:
        special["grad_output"] = torch.tensor(1.5)
    elif "glu_backward" in op:
        special["grad_output"] = torch.randn(2, 6)
    return special[name] if name in special else torch.randn(shape)


def find_overload(function: str, kinds: list[str]) -> tuple[Any, list[Any], int]:
    """The overload whose parameters, outputs first, begin with these types and go on with defaults."""
    packet = getattr(aten, function.removesuffix("_out"))
    for overload in (getattr(packet, name) for name in packet.overloads()):
        params = sorted(overload._schema.arguments, key=lambda param: not param.is_out)
        types = [str(param.type).removeprefix("Optional[").removesuffix("]") for param in params]
        wanted = [SCHEMA_TYPES.get(kind, kind).removesuffix("]") for kind in kinds]
        outputs = sum(param.is_out for param in params)
        is_rest_optional = all(param.has_default_value() for param in params[len(kinds) :])
        if types[: len(kinds)] == wanted and is_rest_optional and (outputs > 0) == function.endswith("_out"):
            return overload, [param.name for param in params[: len(kinds)]], outputs
    raise LookupError(function)


def record(recording: Recording, wrapper: str, kinds: list[str]) -> None:
    function = wrapper.rsplit("_", 1)[0]
    if function in RETIRED:
        names, formula = RETIRED[function]
        outputs = int(function.endswith("_out"))
        args = [argument(function, name, kind) for name, kind in zip(names, kinds[outputs:], strict=False)]
        out = [torch.empty(0)] * outputs
        compute = lambda: formula(*args)  # noqa: E731
        run = (lambda: out[0].resize_(compute().shape).copy_(compute())) if outputs else compute
        recording.call(wrapper, run, out + args)
        return
    overload, names, outputs = find_overload(function, kinds)
    inputs = {name: argument(function, name, kind) for name, kind in list(zip(names, kinds, strict=True))[outputs:]}
    is_index = any(word in function for word in ("bucketize", "searchsorted", "_convert_indices"))
    dtype = (torch.int32 if "out_int32" in inputs else torch.int64) if is_index else torch.float32
    shape = (4, 6) if "rrelu" in function else (0,)
    arguments = {name: torch.zeros(shape, dtype=dtype) for name in names[:outputs]} | inputs
    recording.call(wrapper, lambda: overload(**arguments), list(arguments.values()))


def main(folder: str) -> None:
    with (Path(__file__).parents[1] / "data/aten.tsv").open() as table, Recording(folder) as recording:
        for row in csv.DictReader(table, delimiter="\t"):
            record(recording, row["name"], row["parameters"].split(", "))


if __name__ == "__main__":
    main(sys.argv[1])
