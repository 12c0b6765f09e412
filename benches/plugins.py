"""The example plugin against `torch.rms_norm`, and what calling a kernel by name costs."""

import timeit

import drivers
import torch
from report import duration, table


def run() -> None:
    manifest = drivers.ROOT / "examples/plugin/Cargo.toml"
    rlib = drivers.cargo_build("--manifest-path", manifest)["opforge_example_plugin"]
    torch.ops.load_library(rlib.with_suffix(".so"))
    lines = [line.split("\t") for line in drivers.output(drivers.build_opforge_programs([])["plugin"]).splitlines()]
    results = [(label, float(ours), float(theirs)) for label, ours, theirs in lines]
    for shape, count in [((64, 768), 200), ((4096, 4096), 3)]:
        scope = {"torch": torch, "x": torch.randn(shape), "w": torch.randn(shape[1]), "op": torch.ops.example.rms_norm}
        ours, theirs = (
            min(timeit.repeat(call, globals=scope, number=count, repeat=9)) / count * 1e9
            for call in ("op(x, w, 1e-6)", "torch.rms_norm(x, w.shape, w, 1e-6)")
        )
        results.append((f"rms_norm {shape[0]}x{shape[1]} from Python, against torch's", ours, theirs))
    rows = ([label, duration(ours), duration(theirs), f"{theirs / ours:.2f}"] for label, ours, theirs in results)
    table("Plugins", ["Call", "Plugin", "Against", "Times faster"], rows)
