"""cuBLAS against PyTorch. The cases are in the GPU suite, which is the one program that is carried to a GPU."""

import subprocess
from pathlib import Path


def run() -> None:
    command = ["cargo", "test", "--quiet", "--release", "--test", "gpu", "--", "--ignored", "--nocapture", "bench"]
    subprocess.run(command, cwd=Path(__file__).parent.parent, check=True)
