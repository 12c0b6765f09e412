"""Runs an export script into a folder of opforge's cache, unless it has run unchanged, and prints that folder.

Usage: cached_export.py SCRIPT TORCH_VERSION [PACKAGE...]
"""

import fcntl
import hashlib
import subprocess
import sys
import tempfile
from pathlib import Path

from install_torch import CACHE, install


def exported(script: Path, version: str, *packages: str) -> Path:
    folder = CACHE / "exports" / f"{script.stem}-{version}-{hashlib.sha256(script.read_bytes()).hexdigest()[:12]}"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with (folder.parent / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        environment = CACHE / f"torch-{version}"
        install(environment, [f"torch=={version}", "numpy", "packaging", "safetensors", *packages])
        if not folder.exists():
            with tempfile.TemporaryDirectory(dir=folder.parent) as draft:
                subprocess.run([environment / "bin/python", script, f"{draft}/new"], stdout=sys.stderr, check=True)
                Path(draft, "new").rename(folder)
    return folder


if __name__ == "__main__":
    print(exported(Path(sys.argv[1]), *sys.argv[2:]))
