"""The Python driver, which calls the exact overload in `torch.ops`: its fastest way.

benches/drivers.py describes the protocol."""

import operator
import pickle
import sys
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch


def load(request: str) -> dict[int, list[torch.Tensor]]:
    inputs: dict[int, list[torch.Tensor]] = {}
    for group, dtype, path, *shape in (each.split() for each in request.split(";") if each.strip()):
        inputs.setdefault(int(group), []).append(
            torch.tensor(np.fromfile(path, dtype).reshape(*[list(map(int, shape))]))
        )
    return inputs


def run(case: Any, inputs: dict[int, list[torch.Tensor]], count: int) -> int:
    name, positional, described = case
    op = operator.attrgetter(name)(torch.ops.aten)
    values = {
        key: (inputs[value] if is_list[0] else inputs[value][0]) if source == "input" else value
        for key, (source, value, *is_list) in described.items()
    }
    args, kwargs = list(values.values())[:positional], dict(list(values.items())[positional:])
    start = time.perf_counter_ns()
    for _ in range(count):
        op(*args, **kwargs)
    return time.perf_counter_ns() - start


def main(cases_file: str) -> None:
    warnings.simplefilter("ignore")
    cases = pickle.loads(Path(cases_file).read_bytes())
    inputs: dict[int, list[torch.Tensor]] = {}
    for line in sys.stdin:
        verb, _, request = line.partition(" ")
        if verb == "load":
            inputs = load(request)
            print(0, flush=True)
        else:
            index, _mode, count = map(int, request.split())
            print(run(cases[index], inputs, count), flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
