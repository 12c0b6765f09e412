"""TH calls beside their ATen equivalents, and the cost of one element."""

from collections import defaultdict

import drivers
from report import duration, spread, table

TITLES = {"one": "TH calls with one ATen equivalent", "several": "TH calls that take several ops, beside the nearest"}


def run() -> None:
    manifest = drivers.ROOT / "ops/th/Cargo.toml"
    program = drivers.cargo_build("--manifest-path", manifest, "--bench", "calls")["calls"]
    groups: dict[str, dict[str, list[float]]] = defaultdict(dict)
    for line in drivers.output(program).splitlines():
        group, label, *cells = line.split("\t")
        groups[group][label] = [float(cell) for cell in cells]
    rows = ([label, *map(duration, times)] for label, times in groups.pop("element").items())
    table("One element", ["Call", "Typed", "C name", "By name"], rows)
    for group, calls in groups.items():
        kind, side = group.split()
        ratios = {label: ours / aten for label, (ours, aten) in calls.items()}
        rows = ([label, *map(duration, calls[label]), f"{ratio:.2f}"] for label, ratio in ratios.items())
        table(f"{TITLES[kind]}, on {side} by {side} floats", ["Call", "TH", "ATen", "Ratio"], rows)
        print("\nThe geometric mean is {}, and the range {}.".format(*spread(list(ratios.values()))))
