"""One training step of examples/digits: a 64-128-10 perceptron, a batch of 64, and Adam."""

import sys
from pathlib import Path

import drivers
from report import duration, table


def run() -> None:
    ours = drivers.build_opforge_programs([])["training"]
    theirs, libraries = drivers.build_tch_programs([]), str(drivers.TORCH / "lib")
    drivers.output(theirs["manual"], LD_LIBRARY_PATH=libraries)
    programs: dict[str, list[str | Path]] = {
        "opforge": [ours],
        "tch": [theirs["training"]],
        "Python, with its fused Adam": [sys.executable, drivers.ROOT / "benches/peers/train.py"],
    }
    best = {name: float("inf") for name in programs}
    for _ in range(3):
        for name, command in programs.items():
            best[name] = min(best[name], float(drivers.output(*command, LD_LIBRARY_PATH=libraries)))
    rows = ([name, duration(time), f"{time / best['opforge']:.2f}"] for name, time in best.items())
    table("A training step", ["Program", "Time", "Against opforge"], rows)
