"""Times opforge, C++ libtorch, tch and Python in one run. Usage: run.py [SUITE...], or `make bench SUITES=...`."""

import sys

import calls
import cublas
import kernels
import models
import plugins
import scaling
import startup
import th
import training

SUITES = {
    "calls": calls.run,
    "startup": startup.run,
    "kernels": kernels.run,
    "training": training.run,
    "plugins": plugins.run,
    "models": models.run,
    "th": th.run,
    "scaling": scaling.run,
    "build": startup.run_build,
    "cublas": cublas.run,
}

if __name__ == "__main__":
    for name in sys.argv[1:] or ["calls", "startup"]:
        if name not in SUITES:
            sys.exit(f"There is no suite {name}. Choose from: {' '.join(SUITES)}")
        SUITES[name]()
