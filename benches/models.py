"""Exported models: time and memory to the first result, time for each call, and how loading grows with the graph."""

import copy
import json
import re
import statistics
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import drivers
import torch
from report import duration, table
from safetensors.torch import save_file

ROUNDS = 15
ROUND_NANOSECONDS = 3e7


class Runner:
    """A process that has loaded a model and called it once."""

    def __init__(self, *command: str | Path) -> None:
        start = time.perf_counter_ns()
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.time_calls(1)
        self.first_result = time.perf_counter_ns() - start
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        self.peak_megabytes = int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1000

    def time_calls(self, count: int) -> float:
        assert self.process.stdin and self.process.stdout
        print(count, file=self.process.stdin, flush=True)
        return int(self.process.stdout.readline()) / count

    def stop(self) -> "Runner":
        self.process.communicate()
        return self


def exported(script: str, *packages: str) -> Path:
    cache = drivers.ROOT / "scripts/cached_export.py"
    return Path(drivers.output(sys.executable, cache, drivers.ROOT / script, "2.16.0", *packages).strip())


def time_each_call(runners: list[Runner]) -> list[float]:
    """The median of rounds that take turns."""
    counts = [max(2, int(ROUND_NANOSECONDS / runner.time_calls(3))) for runner in runners]

    def one_round(runner: Runner, count: int) -> float:
        time.sleep(drivers.SETTLE_SECONDS)
        return runner.time_calls(count)

    rounds = [list(map(one_round, runners, counts)) for _ in range(ROUNDS)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def lengthened(archive: Path, nodes: int) -> Path:
    """The MLP, with its ReLU repeated."""
    path = drivers.WORK / f"mlp-{nodes}.pt2"
    with zipfile.ZipFile(archive) as source, zipfile.ZipFile(path, "w") as target:
        for name in source.namelist():
            data = source.read(name)
            if name.endswith("models/model.json"):
                model = json.loads(data)
                graph = model["graph_module"]["graph"]
                relu, names = graph["nodes"][1], ["linear", *(f"r{n}" for n in range(nodes - 1)), "relu"]
                graph["nodes"][1:2] = chain = [copy.deepcopy(relu) for _ in range(nodes)]
                for node, before, after in zip(chain, names, names[1:], strict=False):
                    node["inputs"][0]["arg"]["as_tensor"]["name"] = before
                    node["outputs"][0]["as_tensor"]["name"] = after
                    graph["tensor_values"][after] = graph["tensor_values"]["relu"]
                data = json.dumps(model).encode()
            target.writestr(name, data)
    return path


def run() -> None:
    ours = drivers.cargo_build("--manifest-path", drivers.ROOT / "benches/driver/Cargo.toml", "--bin", "time-model")
    driver, python = ours["time-model"], [sys.executable, str(drivers.ROOT / "benches/peers/time_model.py")]
    # The test environment is installed without bytecode, which would slow Python's start unfairly.
    python = ["env", "-u", "PYTHONDONTWRITEBYTECODE", f"PYTHONPYCACHEPREFIX={drivers.WORK / 'bytecode'}", *python]
    real = exported("scripts/export_models.py", "torchvision==0.29.2", "timm==1.0.32", "transformers==5.27.1")
    mlp = exported("tests/python/export_small.py", "torchvision==0.29.2") / "mlp.pt2"
    drivers.WORK.mkdir(exist_ok=True)
    save_file({"input": torch.randn(1, 8)}, mlp_input := drivers.WORK / "mlp.safetensors")
    cases = [(mlp, mlp_input)]
    cases += [(real / f"{n}.pt2", real / f"{n}.one.inputs.safetensors") for n in ("resnet18", "minilm", "distilgpt2")]
    starts, calls = [], []
    for files in cases:
        # A first start fills the page cache and Python's bytecode cache.
        Runner(driver, *files).stop()
        for how in ("exported", "eager"):
            Runner(*python, how, *files).stop()
        loaded = Runner(*python, "exported", *files).stop()
        rust, eager = Runner(driver, *files), Runner(*python, "eager", *files)
        quickest = min(loaded.first_result, eager.first_result)
        least = min(loaded.peak_megabytes, eager.peak_megabytes)
        costs = [f"{duration(each.first_result)}, {each.peak_megabytes:,.0f} MB" for each in (rust, loaded, eager)]
        gains = [f"{quickest / rust.first_result:.1f}", f"{rust.peak_megabytes / least:.2f}"]
        starts.append([files[0].stem, *costs, *gains])
        times = time_each_call([rust, eager])
        calls.append([files[0].stem, *map(duration, times), f"{times[1] / times[0]:.2f}"])
        rust.stop()
        eager.stop()
    header = ["Model", "opforge", "`torch.export.load`", "Eager", "Speed-up", "Share of memory"]
    table("From process start to the first result, against the better Python", header, starts)
    table("Each call, at batch 1", ["Model", "opforge", "Eager", "Speed-up"], calls)
    growth = []
    for nodes in (1, 5_000, 50_000):
        runner = Runner(driver, lengthened(mlp, nodes), mlp_input)
        growth.append([f"{nodes:,}", duration(runner.first_result), duration(runner.time_calls(5))])
        runner.stop()
    table("By the size of the graph", ["Nodes added", "First result", "Each call"], growth)
