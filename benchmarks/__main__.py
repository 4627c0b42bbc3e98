"""Runs the named suites, or all of them, and prints their figures as Markdown."""

import importlib
import os
import sys
import tempfile
from pathlib import Path

SUITES = [
    "serving",
    "tables",
    "fitting",
    "quality",
    "boosting",
    "forecasting",
    "smoothing",
    "tariffs",
    "retraining",
    "frames",
    "scale",
    "isolation",
]

if __name__ == "__main__":
    # Before NumPy loads: let OpenBLAS pick its best kernels, and Python cache its bytecode.
    for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "PYTHONDONTWRITEBYTECODE"):
        os.environ.pop(variable, None)
    if set(sys.argv[1:]) - set(SUITES):
        sys.exit(f"The suites are: {', '.join(SUITES)}.")
    for suite in sys.argv[1:] or SUITES:
        with tempfile.TemporaryDirectory() as folder:
            importlib.import_module(f"benchmarks.{suite}").run(Path(folder))
