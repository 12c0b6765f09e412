"""Builds and talks to the drivers: one long-lived process for each way of calling an op.

A driver reads `load FILES` to take a case's tensors, and `run CASE MODE COUNT`, which it answers in nanoseconds.
"""

import functools
import json
import os
import pickle
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import spell
import torch
from cases import DTYPES, Case

ROOT = Path(__file__).parents[1]
TORCH = Path(torch.__file__).parent
WORK = Path(sys.prefix).parent / "bench"
INPUTS = tempfile.TemporaryDirectory()
ROUND_SECONDS = 0.005
# OpenMP's workers spin for a few milliseconds after a parallel op, on the cores that the next driver needs.
SETTLE_SECONDS = 0.012


def output(*command: str | Path, **env: str) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, env=os.environ | env).stdout


def cargo_build(*args: str | Path, **env: str) -> dict[str, Path]:
    """Builds in release mode, and returns each product by name."""
    lines = output("cargo", "build", "--release", "--quiet", "--message-format=json-render-diagnostics", *args, **env)
    products = [message for message in map(json.loads, lines.splitlines()) if message.get("filenames")]
    return {each["target"]["name"]: Path(each["filenames"][0]) for each in products}


def generated(name: str, text: str) -> Path:
    """An unchanged file keeps its time, so that nothing is rebuilt."""
    path = WORK / name
    WORK.mkdir(exist_ok=True)
    if not path.exists() or path.read_text() != text:
        path.write_text(text)
    return path


def compile_cpp(source: str, *flags: str) -> Path:
    program = WORK / Path(source).stem
    WORK.mkdir(exist_ok=True)
    output("c++", "-std=c++20", "-O2", "-w", ROOT / "benches/peers" / source, "-o", program, *flags)
    return program


def build_cpp(cases: Sequence[Case]) -> Path:
    generated("cases.inc", "".join(f"case {n}: {{ {spell.cpp(case)} break; }}\n" for n, case in enumerate(cases)))
    lib = TORCH / "lib"
    return compile_cpp(
        "driver.cpp", f"-I{WORK}", f"-I{TORCH}/include", f"-L{lib}", f"-Wl,-rpath,{lib}", "-ltorch_cpu", "-lc10"
    )


def rust_cases(name: str, calls: dict[tuple[int, int], str | None]) -> str:
    arms = "".join(f"{key} => for _ in 0..n {{ {call}.unwrap(); }},\n" for key, call in calls.items() if call)
    return str(generated(name, f"match (case, mode) {{\n{arms}_ => return None,\n}}"))


def build_cli() -> Path:
    return cargo_build("--manifest-path", ROOT / "Cargo.toml", "--bin", "opforge")["opforge"]


def build_opforge(cases: Sequence[Case]) -> Path:
    return build_opforge_programs(cases)["opforge-bench-driver"]


def build_opforge_programs(cases: Sequence[Case]) -> dict[str, Path]:
    cli = build_cli()

    def wrapper_of(op: Any) -> str:
        return re.findall(r"wrappers:.* (\w+)", output(cli, "describe", op.__name__))[0]

    wrappers = {op: wrapper_of(op) for op in {case.op for case in cases}}
    calls: dict[tuple[int, int], str | None] = {}
    for index, case in enumerate(cases):
        calls |= {(index, 0): spell.typed(case, wrappers.__getitem__), (index, 1): spell.by_name(case)}
    manifest = ROOT / "benches/driver/Cargo.toml"
    return cargo_build("--manifest-path", manifest, BENCH_CASES=rust_cases("opforge.rs", calls))


def package_folder(manifest: Path, name: str) -> Path:
    packages = json.loads(output("cargo", "metadata", "--quiet", "--format-version=1", "--manifest-path", manifest))[
        "packages"
    ]
    return Path(next(each["manifest_path"] for each in packages if each["name"] == name)).parent


def build_mimalloc() -> Path:
    """The release that opforge uses, as a replacement for `malloc`."""
    source, library = package_folder(ROOT / "Cargo.toml", "libmimalloc-sys") / "mimalloc", WORK / "libmimalloc.so"
    if not library.exists():
        flags = [
            "-O3",
            "-DNDEBUG",
            "-DMI_MALLOC_OVERRIDE",
            "-fno-builtin-malloc",
            "-ftls-model=initial-exec",
            "-shared",
            "-fPIC",
        ]
        output("cc", *flags, f"-I{source}/include", source / "src/static.c", "-o", library)
    return library


def build_tch(cases: Sequence[Case]) -> Path:
    return build_tch_programs(cases)["tch-driver"]


def build_tch_programs(cases: Sequence[Case]) -> dict[str, Path]:
    crate = Path(shutil.copytree(ROOT / "benches/peers/tch", WORK / "tch", dirs_exist_ok=True))
    for shared in ("protocol.rs", "timing.rs"):
        shutil.copy2(ROOT / "benches/driver/src" / shared, crate / "src")
    source = (package_folder(crate / "Cargo.toml", "tch") / "src/wrappers/tensor_fallible_generated.rs").read_text()
    calls = rust_cases("tch.rs", {(index, 0): spell.tch(case, source) for index, case in enumerate(cases)})
    print("Building tch, which takes minutes the first time", file=sys.stderr)
    env = {"BENCH_CASES": calls, "LIBTORCH": str(TORCH), "CARGO_TARGET_DIR": str(crate / "target")}
    return cargo_build("--manifest-path", crate / "Cargo.toml", **env)


def build_python(cases: Sequence[Case]) -> list[str | Path]:
    def call(case: Case) -> tuple[str, int, dict[str, Any]]:
        inputs = list(case.inputs())
        given = [(param, value) for param, value in case.bound() if param.name in case.kwargs]
        values = {
            param.name: ("input", inputs.index(param.name), isinstance(value, list))
            if param.name in inputs
            else ("value", value)
            for param, value in case.bound()[: len(case.args)] + given
        }
        return case.op.__name__, len(case.args), values

    (WORK / "cases.pickle").write_bytes(pickle.dumps([call(case) for case in cases]))
    return [sys.executable, ROOT / "benches/peers/driver.py", WORK / "cases.pickle"]


class Driver:
    def __init__(self, command: Sequence[str | Path], **env: str) -> None:
        env = os.environ | {"LD_LIBRARY_PATH": str(TORCH / "lib")} | env
        self.inputs: str | None = None
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=env)

    def load(self, inputs: str) -> None:
        if inputs != self.inputs:
            self.ask(f"load {inputs}")
        self.inputs = inputs

    def ask(self, request: str) -> str:
        assert self.process.stdin and self.process.stdout
        print(request, file=self.process.stdin, flush=True)
        return self.process.stdout.readline().strip() or sys.exit(f"{self.process.args!r} failed on: {request}")


@functools.cache
def saved(tensor: torch.Tensor) -> Path:
    """A file of the tensor's elements, which goes when the run ends."""
    path = Path(INPUTS.name) / str(id(tensor))
    tensor.contiguous().numpy().tofile(path)
    return path


def measure(index: int, case: Case, columns: dict[str, tuple[Driver, int]], rounds: int) -> dict[str, float]:
    """Each column's best time per call, in nanoseconds. The drivers take turns, so noise reaches them alike."""
    described = []
    for group, tensors in enumerate(case.inputs().values()):
        for tensor in tensors:
            described.append(f"{group} {DTYPES[tensor.dtype]} {saved(tensor)} {' '.join(map(str, tensor.shape))}")
    for driver in {driver for driver, _ in columns.values()}:
        driver.load(";".join(described))

    def run(column: str, count: int) -> float:
        driver, mode = columns[column]
        elapsed = float(driver.ask(f"run {index} {mode} {count}"))
        if elapsed / count > 2000:
            time.sleep(SETTLE_SECONDS)
        return elapsed / count

    best = {column: first for column in columns if (first := run(column, 1)) >= 0}
    for _ in range(rounds + 1 if min(best.values()) < 2e8 else 1):
        best = {name: min(each, run(name, max(1, int(ROUND_SECONDS * 1e9 / each)))) for name, each in best.items()}
    return best
