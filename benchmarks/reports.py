"""The time of a whole command that writes a report, and its size and memory as the rows grow."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.harness import SQUARELY, command, heading, limit, seconds

CARS = Path(__file__).parents[1] / "examples" / "cars.csv"


def table(path, rows):
    x = np.random.default_rng(0).normal(size=(4, rows))
    columns = {"y": x.sum(0), "a": x[0], "b": x[1], "c": x[2]}
    pl.DataFrame(columns).write_csv(path, float_precision=5)
    return path


def main():
    heading("Reports")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        report = folder / "report.html"

        def run(*arguments):
            # As after an ordinary install, Python keeps the bytecode of what it imports.
            cached = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(folder / "pyc")}
            return command([*SQUARELY, *arguments, "--report", report], **cached)[1]

        small = table(folder / "small.csv", 1000)
        for label, arguments in {
            "fit, 50 rows × 1": ("fit", "dist ~ speed", CARS),
            "fit, 1,000 rows × 3, in Chinese": ("fit", "y ~ .", small, "--lang", "zh"),
            "descend, 50 rows × 1": ("descend", "dist ~ speed", CARS),
            "lasso, 1,000 rows × 3": ("lasso", "y ~ .", small),
        }.items():
            limit(f"report of {label}", seconds(partial(run, *arguments)), 3, "s")
        peaks = []
        for rows in (3_000_000, 12_000_000):
            peaks.append(run("fit", "y ~ .", table(folder / "large.csv", rows)))
            limit(f"size of a report of {rows:,} rows", report.stat().st_size / 1e6, 2, "MB")
        limit(
            f"peak memory for 4 times the rows ({peaks[1]:.0f} MB)", peaks[1] / peaks[0], 1.5, "×"
        )
