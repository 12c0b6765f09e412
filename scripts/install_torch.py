"""Installs one release of torch into opforge's cache, unless it is there, and prints the folder of its libtorch.

Usage: install_torch.py VERSION [PACKAGE...]

A VERSION such as conda-forge-2.14.1 is that channel's CPU build, and needs micromamba.
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

CONDA = "conda-forge-"
CACHE = Path(
    os.environ.get("OPFORGE_CACHE") or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "opforge"
)


def install(folder: Path, packages: list[str]) -> None:
    """The record is written last, so an interrupted install is resumed."""
    record = folder / "installed.txt"
    installed = record.read_text().split() if record.exists() else []
    missing = [package for package in packages if package not in installed]
    if not missing:
        return
    size = " (about 5 GB)" if any(package.startswith("torch==") for package in missing) else ""
    print(f"Installing {' '.join(missing)} into {folder}{size}", file=sys.stderr, flush=True)
    if not (folder / "bin/pip").exists():
        venv.create(folder, with_pip=True, symlinks=True)
    pip = [str(folder / "bin/python"), "-m", "pip", "install", "--no-cache-dir", "--no-compile", "--quiet"]
    if subprocess.run(pip + packages, stdout=sys.stderr, check=False).returncode != 0:
        sys.exit("pip failed. Fix the cause above, and run the command again.")
    record.write_text("\n".join(installed + missing))


def create_conda_environment(folder: Path, version: str) -> None:
    if (folder / "installed.txt").exists():
        return
    create = ["micromamba", "create", "--quiet", "--yes", "--prefix", str(folder), "--channel", "conda-forge"]
    subprocess.run([*create, f"pytorch={version}=cpu*", "pip"], stdout=sys.stderr, check=True)
    (folder / "installed.txt").touch()


def main(version: str, *extras: str) -> None:
    folder = CACHE / f"torch-{version}"
    if version.startswith(CONDA):
        create_conda_environment(folder, version.removeprefix(CONDA))
        install(folder, list(extras))
        print(folder / "lib")
    else:
        install(folder, [f"torch=={version}", *extras])
        print(next(folder.glob("lib/python*/site-packages/torch/lib")))


if __name__ == "__main__":
    main(*sys.argv[1:])
