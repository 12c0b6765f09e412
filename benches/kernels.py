"""The tuned kernels at three sizes. BENCH_SIZES sets others, and BENCH_OPS keeps the ops that match a pattern."""

import os
import re
import statistics
from pathlib import Path

import drivers
import kernel_cases
import torch
from cases import Case, aten
from drivers import Driver
from report import Times, duration, table
from torch.utils._pytree import tree_leaves

# Near 2^8, 2^18 and 2^24, but odd.
SIZES = [int(size) for size in os.environ.get("BENCH_SIZES", "251 261991 16700003").split()]
MEMORY_BOUND = 1.5


def bytes_moved(case: Case) -> int:
    tensors = tree_leaves((case.args, case.op(*case.args)))
    return sum(each.numel() * each.element_size() for each in tensors if isinstance(each, torch.Tensor))


def peer_time(times: Times) -> float:
    return min(times["C++"], times.get("tch", times["C++"]))


def peak_megabytes(driver: Driver) -> str:
    status = Path(f"/proc/{driver.process.pid}/status").read_text()
    return f"{int(re.findall(r'VmHWM:.*?([0-9]+)', status)[0]) // 1024} MB"


def run() -> None:
    def suite(size: int) -> list[Case]:
        """The first case is a plain pass over memory, which allocates nothing."""
        x = torch.ones(size)
        wanted = [case for case in kernel_cases.at_size(size) if re.search(os.environ.get("BENCH_OPS", ""), case.label)]
        return [Case(aten.add.out, (x, x), {"out": x.clone()}), *wanted]

    spelled = suite(251)
    program, cpp = drivers.build_opforge(spelled), drivers.build_cpp(spelled)
    ours = Driver([program])
    columns = {
        "C++": (Driver([cpp]), 0),
        "tch": (Driver([drivers.build_tch(spelled)]), 0),
        "C++, mimalloc": (Driver([cpp], LD_PRELOAD=str(drivers.build_mimalloc())), 0),
        "kernels off": (Driver([program], OPFORGE_KERNELS="0"), 0),
        "typed": (ours, 0),
        "by name": (ours, 1),
    }
    summary = []
    for size in SIZES:
        plain, *cases = suite(size)
        rounds = 2 if size > 1 << 22 else 5
        per_byte = drivers.measure(0, plain, {"C++": columns["C++"]}, rounds)["C++"] / (12 * size)
        rows, counted = [], []
        for index, case in enumerate(cases, 1):
            times = drivers.measure(index, case, columns, rounds)
            gains = [peer_time(times) / times[way] for way in ("typed", "by name")]
            # On a small tensor no pass is plain: it is all set-up.
            is_bound = size > 4096 and peer_time(times) < MEMORY_BOUND * per_byte * bytes_moved(case)
            counted += [] if is_bound else [gains]
            rows.append(
                [case.label + " *" * is_bound, *(duration(times.get(each)) for each in columns), f"{gains[0]:.2f}"]
            )
        table(f"{size:,} elements (* libtorch is at the speed of memory)", ["Op", *columns, "Times faster"], rows)
        means = [f"{statistics.geometric_mean(way):.2f}" for way in zip(*counted, strict=True)]
        summary.append([f"{size:,}", str(len(counted)), *means, min((row[-1] for row in rows), key=float)])
    table("Times faster than the faster of C++ and tch", ["Elements", "Ops", "Typed", "By name", "Worst row"], summary)
    print(f"\nPeak memory: {peak_megabytes(ours)}, against C++'s {peak_megabytes(columns['C++'][0])}.")
