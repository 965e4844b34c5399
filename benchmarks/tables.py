"""Frames, files and the command line. The data is invented, and every answer is checked."""

import json
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyfixest

import squarely as sq
from benchmarks.arrays import RNG, ours, problem
from benchmarks.harness import SQUARELY, command, compare, heading, limit, script, seconds

NAMES = [f"x{k}" for k in range(10)]

SCRIPTS = {
    "Polars + polars-ds": """
import sys, polars as pl, polars_ds
frame = pl.read_csv(sys.argv[1])
print(frame.select(polars_ds.lin_reg(*frame.columns[:-1], target="y", add_bias=True)).item()[0])
""",
    "pandas + scikit-learn": """
import sys, pandas as pd
from sklearn.linear_model import LinearRegression
frame = pd.read_csv(sys.argv[1])
print(LinearRegression().fit(frame.iloc[:, :-1], frame.y).coef_[0])
""",
    "pandas + statsmodels": """
import sys, pandas as pd, statsmodels.api as sm
frame = pd.read_csv(sys.argv[1])
fit = sm.OLS(frame.iloc[:, -1], sm.add_constant(frame.iloc[:, :-1])).fit()
print(fit.params.iloc[1], fit.summary())
""",
}
READ = """
import sys, polars as pl
scan = pl.scan_parquet if sys.argv[1].endswith("parquet") else pl.scan_csv
print(scan(sys.argv[1]).sum().collect(engine="streaming"))
"""


def with_levels(levels, rows=1_000_000):
    x, y = problem(rows, 8)
    codes, frame = RNG.integers(0, levels, rows), pd.DataFrame(x, columns=NAMES[:8])
    labels = pd.Series(np.array([f"level {k}" for k in range(levels)])[codes], dtype=str)
    return frame.assign(g=labels, y=y + RNG.standard_normal(levels)[codes])


def beside_pyfixest(label, frame, target, vcov="iid", **options):
    numeric = " + ".join(NAMES[:8])

    def mine():
        return sq.fit(f"y ~ {numeric} + g", frame, **options).std_err[1]

    def theirs():
        return pyfixest.feols(f"y ~ {numeric} | g", frame, vcov=vcov, lean=True, copy_data=False)

    np.testing.assert_allclose(mine(), theirs().se().iloc[0], 1e-6)
    compare(label, mine, {"pyfixest": theirs}, target)
    return mine


def frames():
    heading("Frames")
    x, y = problem(2_000_000, 10)
    columns = {name: x[:, at].copy() for at, name in enumerate(NAMES)} | {"y": y}
    for library in pd, pl:
        frame = library.DataFrame(columns)
        np.testing.assert_allclose(sq.fit("y ~ .", frame).coef, sq.fit(x, y).coef, 1e-11)
        array = {"the same as an array": ours(x, y)}
        compare(f"{library.__name__}, 2,000,000 × 10", ours("y ~ .", frame), array, 1 / 1.3)
    beside_pyfixest("1,000,000 × 8 and 30 levels", with_levels(30), 4)
    frame = with_levels(2000)
    limit("1,000,000 × 8 and 2,000 levels", seconds(ours("y ~ .", frame)), 2, "s")
    with tempfile.TemporaryDirectory() as folder:
        frame.to_parquet(path := Path(folder, "levels.parquet"))
        source = (
            "import sys, pandas, squarely; squarely.fit('y ~ .', pandas.read_parquet(sys.argv[1]))"
        )
        limit("the same, the whole process's memory", script(source, path)[1], 1000, "MB")


def fit_file(path, *options, **environment):
    output, peak = command([*SQUARELY, "fit", "y ~ .", path, "--json", *options], **environment)
    return json.loads(output)["coef"][1], peak


def beside_script(label, mine, path, name, target):
    np.testing.assert_allclose(mine()[0], float(script(SCRIPTS[name], path)[0].split()[0]), 1e-8)
    compare(label, mine, {name: lambda: script(SCRIPTS[name], path)}, target)


def files(folder):
    heading("The whole command")
    x, y = problem(4_850_000, 10)
    frame = pl.DataFrame(x.round(6), NAMES).with_columns(y=y.round(6))
    small, medium, big = (Path(folder, f"{size}.csv") for size in ("small", "500MB", "5GB"))
    frame[:500, 7:].write_csv(small)
    first = {"NUMBA_CACHE_DIR": folder}  # so nothing compiled is found
    label = "a small CSV, with no compiled kernels"
    beside_script(label, lambda: fit_file(small, **first), small, "pandas + statsmodels", 2)
    frame.write_csv(medium)
    for name, target in zip(SCRIPTS, (1.3, 2, 4), strict=True):
        beside_script("500 MB CSV", lambda: fit_file(medium, "--one-pass"), medium, name, target)
    slope, peak = fit_file(medium, "--one-pass")
    limit("500 MB CSV, memory", peak, 800, "MB")
    tenfold = pl.concat([frame.lazy()] * 10)
    tenfold.sink_csv(big)
    tenfold.sink_parquet(big.with_suffix(".parquet"))
    for label, path in ("5 GB CSV", big), ("the same as Parquet", big.with_suffix(".parquet")):
        found, peak = fit_file(path, "--one-pass")
        np.testing.assert_allclose(found, slope, 1e-11)
        reading = {"Polars, only reading": lambda path=path: script(READ, path)}
        compare(label, lambda path=path: fit_file(path, "--one-pass"), reading, 1 / 1.3)
        limit(f"{label}, memory", peak, 800, "MB")


def main():
    warnings.simplefilter("ignore")
    frames()
    with tempfile.TemporaryDirectory() as folder:
        files(folder)
