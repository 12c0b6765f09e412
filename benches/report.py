"""Prints results as Markdown."""

import statistics
from collections.abc import Iterable, Sequence

Times = dict[str, float]


def duration(nanoseconds: float | None) -> str:
    if nanoseconds is None:
        return "none"
    unit, scale = ("ns", 1) if nanoseconds < 1e4 else ("µs", 1e3) if nanoseconds < 1e7 else ("ms", 1e6)
    return f"{nanoseconds / scale:,.0f} {unit}"


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)


def ratios(results: Iterable[Times], over: str, under: str) -> list[float]:
    return [times[over] / times[under] for times in results if over in times and under in times]


def spread(values: Sequence[float]) -> list[str]:
    """The geometric mean, then the range."""
    return [f"{statistics.geometric_mean(values):.2f}", f"{min(values):.2f} to {max(values):.2f}"]
