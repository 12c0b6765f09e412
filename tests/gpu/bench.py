"""PyTorch's side of one case of bench.rs. Prints the median round's seconds a call."""

import json
import statistics
import sys
import timeit

import torch

statement, shape, dtype, device, calls, rounds, includes_device = json.loads(sys.argv[1])
a, b = (torch.randn(shape, dtype=getattr(torch, dtype), device=device) for _ in range(2))
wait = "pass" if device == "cpu" else "torch.cuda.synchronize()"
loop = f"for _ in range({calls}): {statement}\n{wait if includes_device else ''}"
print(statistics.median(timeit.repeat(loop, wait, repeat=rounds, number=1, globals=globals())) / calls)
