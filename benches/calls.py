"""The cost of a call, on small tensors. BENCH_SEED draws other ops."""

import os

import cases
import drivers
from drivers import Driver
from report import duration, ratios, spread, table

# "Bare" is opforge with libtorch's own allocator and kernels, so that it does exactly the work that C++ does.
BARE = {"OPFORGE_MIMALLOC": "0", "OPFORGE_KERNELS": "0"}
COMPARISONS = [
    ("Typed, bare / C++", "bare typed", "C++"),
    ("By name, bare / C++", "bare by name", "C++"),
    ("C++ / typed", "C++", "typed"),
    ("C++ / by name", "C++", "by name"),
    ("tch / typed", "tch", "typed"),
    ("Python / typed", "Python", "typed"),
    ("Python / by name", "Python", "by name"),
]


def run() -> None:
    groups = {"everyday": cases.everyday(), "drawn": cases.drawn(int(os.environ.get("BENCH_SEED", "0")))}
    every = [*groups["everyday"], *groups["drawn"], *cases.large_add()]
    program = drivers.build_opforge(every)
    default, bare = Driver([program]), Driver([program], **BARE)
    columns = {
        "C++": (Driver([drivers.build_cpp(every)]), 0),
        "tch": (Driver([drivers.build_tch(every)]), 0),
        "Python": (Driver(drivers.build_python(every)), 0),
        "bare typed": (bare, 0),
        "bare by name": (bare, 1),
        "typed": (default, 0),
        "by name": (default, 1),
    }
    results = {id(case): drivers.measure(index, case, columns, rounds=25) for index, case in enumerate(every)}
    rows = ([case.label, *(duration(results[id(case)].get(column)) for column in columns)] for case in every)
    table("Time per call", ["Op", *columns], rows)
    for name, group in groups.items():
        times = [results[id(case)] for case in group]
        rows = ([label, *spread(ratios(times, over, under))] for label, over, under in COMPARISONS)
        table(f"Ratios of times over the {len(group)} {name} ops", ["Ratio", "Geometric mean", "Range"], rows)
    large = results[id(every[-1])]
    print(f"\nadd on 2^24 floats is {large['C++'] / large['typed']:.1f} times as fast as in C++.")
