"""Exports a small model for each feature of the format, and records two eager calls of each at other sizes.

NAME.safetensors has `in.CALL.N`, `after.CALL.N` (the same input afterwards) and `out.CALL.N`.
"""

import copy
import math
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from torch._higher_order_ops import map as map_rows
from torch._higher_order_ops import while_loop
from torch.export import Dim
from torch.utils._pytree import tree_leaves

FOLDER = Path(sys.argv[1])
BATCH = {0: Dim("batch", max=64)}


class Model(nn.Module):
    """A function of `x`, with the modules and parameters that it uses."""

    def __init__(self, body: Callable[..., Any], **members: Any) -> None:
        super().__init__()
        self.body = body
        for name, member in members.items():
            setattr(self, name, member)

    def forward(self, x: Tensor) -> Any:
        return self.body(self, x)


def rows(n: int) -> tuple[Tensor]:
    return (torch.randn(n, 8),)


def record(name: str, model: nn.Module, inputs: Callable[[int], Any] = rows, sizes: Any = (BATCH,)) -> None:
    program = torch.export.export(copy.deepcopy(model), inputs(4), dynamic_shapes=sizes)
    torch.export.save(program, FOLDER / f"{name}.pt2")
    torch.export.save(program.run_decompositions(), FOLDER / f"{name}.decomposed.pt2")
    tensors = {}

    def keep(prefix: str, values: list[Any]) -> None:
        for n, value in enumerate(values):
            if value is not None:
                tensors[f"{prefix}.{n}"] = torch.as_tensor(value).detach().contiguous().clone()

    for call, size in enumerate([7, 3]):
        given = inputs(size)
        variable = [each for each in tree_leaves(given) if not isinstance(each, str | float)]
        keep(f"in.{call}", variable)
        keep(f"out.{call}", tree_leaves(model(*given)))
        keep(f"after.{call}", variable)
    save_file(tensors, FOLDER / f"{name}.safetensors")


def symbolic(_: Model, x: Tensor) -> Any:
    n = x.shape[0]
    ints = [(n - 20) // 3, (n - 20) % 3, -n, n**2, torch.sym_max(n, 5), torch.sym_min(n, 5), math.trunc(n / -2)]
    return [x + each for each in ints], x * (n / 3), x * torch.sym_sqrt(n), 1 - x, n * 2, x.new_ones(n + 1, 2)


def branches(self: Model, x: Tensor) -> Tensor:
    def inner(x: Tensor) -> Tensor:
        return torch.cond(x.sum() > 0, lambda x: x.sin(), lambda x: x.cos(), (x,))

    return torch.cond(x.shape[0] > 5, inner, lambda x: self.linear(x), (x,))


def loops(_: Model, x: Tensor) -> Any:
    _, grown = while_loop(lambda i, x: i < 3, lambda i, x: (i + 1, x * 2), (torch.tensor(0), x))
    return grown, map_rows(lambda row, whole: row + whole.sum(), x, grown)


def wrappers(self: Model, x: Tensor) -> Any:
    with torch.no_grad():
        frozen = x * 2
    with torch.autocast("cpu", torch.bfloat16):
        low = self.linear(x)
    return frozen, low, x + 1


def constants(self: Model, x: Tensor) -> Any:
    scratch = torch.zeros(8)
    scratch[2:4] += x[0, :2]
    masked = x.masked_fill(x > 1, -math.inf) + self.plain + self.hidden + torch.tensor([2.0]) + torch.arange(8)
    return masked, x @ self.strided, self.low * 2, torch.cat([self.nothing, x]), scratch, torch.ones(3)


def counter(self: Model, x: Tensor) -> Tensor:
    self.calls.add_(1)
    x.mul_(2)
    return self.norm(x) * self.calls


def selected(_: Model, x: Tensor) -> Any:
    count = (x > 0).sum().item()
    torch._check(count >= 0)
    return x[x > 0], torch.ones(count), x[:, torch.tensor([1, 3])], x.split(3, 1)[1], x.max(1).indices


def guarded(_: Model, x: Tensor) -> Tensor:
    return x + 1 if x.shape[0] % 5 != 0 else x - 1


def layouts(self: Model, x: Tensor) -> Any:
    inner = self.second(self.first(x).relu())
    image = inner + self.second(inner)
    return self.head(image.view(-1, 200)), image, self.second(inner).mean((2, 3), keepdim=True).view(-1)


def lookup(self: Model, x: Tensor) -> Tensor:
    return self.head(self.table(x))


class Structured(nn.Module):
    def forward(self, pair: dict[str, Tensor], mode: str, scale: float, count: int) -> Any:
        total = pair["long"][1::2] + pair["short"] * scale
        return {"total": total, "parts": (total.sum() + count, None), "rows": total.shape[0]}


def main() -> None:
    FOLDER.mkdir()
    torch.manual_seed(0)
    torch.set_grad_enabled(True)
    mlp = nn.Sequential(nn.Linear(8, 32), nn.ReLU(), nn.Dropout(), nn.Linear(32, 4)).eval()
    record("mlp", mlp)
    record("symbolic", Model(symbolic))
    record("branches", Model(branches, linear=nn.Linear(8, 8)))
    record("loops", Model(loops))
    record("wrappers", Model(wrappers, linear=nn.Linear(8, 8)))
    record("selected", Model(selected))
    record("guarded", Model(guarded), sizes=({0: Dim.AUTO},))
    record("counter", Model(counter, calls=nn.Buffer(torch.zeros(())), norm=nn.BatchNorm1d(8)))
    members = {
        "plain": torch.randn(8),
        "hidden": nn.Buffer(torch.randn(8), persistent=False),
        "strided": nn.Parameter(torch.randn(5, 8).t()),
        "low": nn.Buffer(torch.randn(3).bfloat16()),
        "nothing": nn.Buffer(torch.empty(0, 8)),
    }
    record("constants", Model(constants, **members))
    tied = Model(lookup, table=nn.Embedding(10, 8), head=nn.Linear(8, 10))
    tied.head.weight = tied.table.weight
    record("tied", tied, lambda n: (torch.randint(10, (n,)),))
    record(
        "structured",
        Structured(),
        lambda n: ({"long": torch.randn(2 * n + 1), "short": torch.randn(n)}, "fast", 0.5, n + 2),
        ({"long": {0: 2 * BATCH[0] + 1}, "short": BATCH}, None, None, Dim.DYNAMIC),
    )
    layers = [nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU(True), nn.MaxPool2d(2), nn.Upsample(scale_factor=2.0)]
    record("vision", nn.Sequential(*layers, nn.GroupNorm(2, 8)).eval(), lambda n: (torch.randn(n, 3, 10, 10),))
    parts = {"first": nn.Conv2d(4, 8, 3, 2, 2, 2, groups=2), "second": nn.Conv2d(8, 8, 1), "head": nn.Linear(200, 400)}
    record("layouts", Model(layouts, **parts), lambda n: (torch.randn(n, 4, 10, 10),))
    encoder = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True).eval()
    record("encoder", encoder, lambda n: (torch.randn(n, 5, 8),))
    record("lstm", Model(lambda self, x: self.lstm(x), lstm=nn.LSTM(8, 4)), lambda _: rows(3), None)
    torch.export.save(torch.export.export(Model(lambda _, x: x + torch.rand(8)), rows(2)), FOLDER / "random.pt2")

    @torch.library.custom_op("example::rms_norm", mutates_args=())
    def rms_norm(input: Tensor, weight: Tensor, eps: float) -> Tensor:
        return nn.functional.rms_norm(input, weight.shape, weight, eps)

    rms_norm.register_fake(lambda input, weight, eps: torch.empty_like(input))
    record("plugin", Model(lambda self, x: rms_norm(x, self.weight, 1e-5), weight=nn.Buffer(torch.randn(8))))
    if torch.__version__ >= "2.16":
        from torchvision.ops import nms

        record("torchvision", Model(lambda _, x: nms(x[:, :4].abs().cumsum(1), x[:, 4], 0.1)))


main()
