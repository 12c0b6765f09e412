"""How long a program takes to start, and to build."""

import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import drivers
from report import duration, table


def until_first_line(command: list[str | Path]) -> float:
    start = time.perf_counter_ns()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout and process.stdout.readline()
        return time.perf_counter_ns() - start


def run() -> None:
    cli, loader = drivers.build_cli(), drivers.compile_cpp("load_only.cpp")
    commands: dict[str, list[str | Path]] = {
        "A C++ program that does nothing": [loader],
        "`opforge --version`, which registers every declaration": [cli, "--version"],
        "A C++ program that only loads libtorch": [loader, drivers.TORCH / "lib/libtorch_cpu.so"],
        "`opforge call add [1] [2]`": [cli, "call", "add", "[1]", "[2]"],
        "Python, `import torch` and one add": [sys.executable, "-uc", "import torch; print(torch.ones(1) + 2)"],
    }
    rounds = [[until_first_line(command) for command in commands.values()] for _ in range(9)]
    rows = ([label, duration(min(times))] for label, *times in zip(commands, *rounds, strict=True))
    table("From process start to the first result", ["Program", "Time"], rows)


def run_build() -> None:
    """Builds the digits example as a user's crate, with opforge's default features."""
    with tempfile.TemporaryDirectory() as folder:
        crate = Path(folder)
        shutil.copytree(drivers.ROOT / "examples/digits", crate / "src")
        dependency = f'opforge = {{ path = "{drivers.ROOT}" }}'
        (crate / "Cargo.toml").write_text(f'[package]\nname = "user"\nedition = "2024"\n[dependencies]\n{dependency}')
        drivers.output("cargo", "fetch", "--quiet", "--manifest-path", crate / "Cargo.toml")
        rows = []
        for label in ("Clean release build", "After a one-line change"):
            main = crate / "src/main.rs"
            main.write_text(main.read_text().replace("const EPOCHS: usize = ", "const EPOCHS: usize = 1"))
            start = time.perf_counter()
            drivers.cargo_build("--manifest-path", crate / "Cargo.toml", CARGO_TARGET_DIR=str(crate / "target"))
            rows.append([label, f"{time.perf_counter() - start:.1f} s"])
        table("Building a user's crate", ["Build", "Time"], rows)
