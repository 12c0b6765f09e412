"""Whether ten times the input costs ten times as much, for each thing that opforge parses but models."""

import json
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import drivers
import numpy as np
import safetensors.numpy
from report import duration, table

Command = list[str | Path]
PEAK_NOISE_BYTES = 2_000_000


def cost(command: Command, requests: Path) -> tuple[float, float]:
    """The best of five runs: nanoseconds, and peak bytes."""
    runs = []
    for _ in range(5):
        with requests.open() as stdin:
            start = time.perf_counter_ns()
            # A child's peak starts from that of the process that forks it, so a small one must.
            measured = ["/usr/bin/time", "--format=%M", *command]
            done = subprocess.run(measured, stdin=stdin, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True)
            runs.append((time.perf_counter_ns() - start, 1024 * int(done.stderr.split()[-1])))
    return min(time for time, _ in runs), min(peak for _, peak in runs)


def inputs(folder: Path, requests: Path) -> dict[str, tuple[int, Callable[[int], Command]]]:
    """Each input's smaller size, and a function that writes it at a size and gives the command."""
    cli, register = drivers.build_cli(), drivers.build_opforge_programs([])["register"]

    def lines(*each: object, times: int = 1) -> Command:
        requests.write_text("".join(f"{json.dumps(line)}\n" for line in each) * times)
        return [cli, "call", "-"]

    def npy(count: int) -> Command:
        np.save(folder / "x.npy", np.ones(count, ">f4"))
        return [cli, "call", "sum", folder / "x.npy"]

    def tensors(count: int) -> Command:
        safetensors.numpy.save_file({f"t{n}": np.ones(1) for n in range(count)}, folder / "x.safetensors")
        return [cli, "call", "sum", f"{folder}/x.safetensors:t0"]

    def schema(count: int) -> Command:
        params = ", ".join(f"int[] p{n}=[1, 2]" for n in range(count))
        (folder / "schema").write_text(f"bench::wide({params}) -> int")
        return [register, folder / "schema"]

    return {
        "Request lines": (100_000, lambda n: lines({"op": "add", "args": [[1, 2], [3, 4]]}, times=n)),
        "Requests that fail": (10_000, lambda n: lines({"op": "add", "args": [[1, 2], [3, 4, 5]]}, times=n)),
        "Numbers in a request and its reply": (1_000_000, lambda n: lines({"op": "neg", "args": [[0.25] * n]})),
        "Tensors in a request": (50_000, lambda n: lines({"op": "cat", "args": [[[1]] * n]})),
        "Unknown keywords in a request": (
            100_000,
            lambda n: lines({"op": "neg", "args": [[1]], "kwargs": {f"k{each}": 1 for each in range(n)}}),
        ),
        "Elements in a `.npy` file": (20_000_000, npy),
        "Tensors in a safetensors file": (50_000, tensors),
        "Parameters in a schema": (50_000, schema),
    }


def ratio(large: float, small: float) -> str:
    return f"{large / small:.1f}" if small > 0 else "lost in noise"


def run() -> None:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        requests = Path(folder) / "requests"
        requests.touch()
        for name, (size, write) in inputs(Path(folder), requests).items():
            idle, small, large = (cost(write(count), requests) for count in (1, size, 10 * size))
            nanoseconds, memory = large[0] - idle[0], max(large[1] - idle[1], 0)
            time_ratio = ratio(nanoseconds, small[0] - idle[0])
            memory_ratio = "flat" if memory < PEAK_NOISE_BYTES else ratio(memory, small[1] - idle[1])
            costs = [duration(nanoseconds), f"{memory / 1e6:,.0f} MB"]
            rows.append([name, f"{10 * size:,}", *costs, time_ratio, memory_ratio])
    header = ["Input", "Count", "Time", "Memory", "Time over that of a tenth", "Memory over that of a tenth"]
    table("Cost by size, less that of a count of 1", header, rows)
