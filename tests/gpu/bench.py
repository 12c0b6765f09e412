"""PyTorch's side of bench.rs. Each line read asks for one round, and is answered with its seconds a call."""

import functools
import json
import sys
import timeit
from typing import Any

import torch


@functools.lru_cache(maxsize=1)
def operands(shape: tuple[int, ...], dtype: str, device: str) -> dict[str, Any]:
    return {name: torch.randn(shape, dtype=getattr(torch, dtype), device=device) for name in "abc"} | {"torch": torch}


for line in sys.stdin:
    statement, shape, dtype, device, calls, includes_device = json.loads(line)
    wait = "pass" if device == "cpu" else "torch.cuda.synchronize()"
    timer = timeit.Timer(
        f"for _ in range({calls}): {statement}\n{wait if includes_device else ''}",
        wait,
        globals=operands(tuple(shape), dtype, device),
    )
    seconds = timer.timeit(1)
    if device != "cpu":
        torch.cuda.synchronize()
    print(seconds / calls, flush=True)
