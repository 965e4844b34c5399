"""`sq.fit` and the metrics on arrays. The data is invented, and every answer is checked."""

import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numba
import numpy as np
import polars as pl
import polars_ds
from polars_ds.linear_models import LR
from scipy.stats import linregress
from sklearn import linear_model, metrics

import squarely as sq
from benchmarks.harness import compare, heading, limit, script, seconds, written
from squarely.kernels import threads

try:
    from sklearnex.linear_model import LinearRegression as Intelex
except ImportError:
    Intelex = None

RNG = np.random.default_rng(0)


def problem(rows, features, noise=1.0):
    x = RNG.standard_normal((rows, features))
    return x, x @ RNG.standard_normal(features) + 3 + noise * RNG.standard_normal(rows)


def ours(x, y, **options):
    return lambda: sq.fit(x, y, **options).std_err


def peers(x, y, slow=True):
    """Each gives its first slope, and gets its data as it likes it best, outside the timing."""
    frame = pl.DataFrame(np.asfortranarray(x)).with_columns(y=y)
    query = polars_ds.lin_reg(*frame.columns[:-1], target="y", add_bias=True)
    found = {
        "polars-ds": lambda: frame.select(query).item()[0],
        "Ridge": lambda: linear_model.Ridge(0, solver="cholesky").fit(x, y).coef_[0],
    }
    if x.dtype == np.float64:
        found["polars-ds LR"] = lambda: LR(has_bias=True).fit(x, y[:, None]).coeffs()[0]
    if Intelex:
        found["intelex"] = lambda: Intelex().fit(x, y).coef_[0]
    if slow:
        found["scikit-learn"] = lambda: linear_model.LinearRegression().fit(x, y).coef_[0]
    if slow and x.shape[1] == 1:
        found["linregress"] = lambda: linregress(x[:, 0], y).slope
    slope = sq.fit(x, y).coef[1]
    for name, peer in found.items():
        assert abs(peer() - slope) < (1e-9 if x.dtype == np.float64 else 0.05), name
    return found


@numba.njit(nogil=True, fastmath=True)
def _total(values):
    total = values[0]
    for at in range(len(values)):
        total += values[at]
    return total


def floors(x, y):
    """The time to read the data once on all cores, and to take its cross-products with BLAS."""
    parts = [np.array_split(a.ravel("K"), threads.count()) for a in (x, y)]
    with ThreadPoolExecutor(threads.count()) as pool:
        read = seconds(lambda: list(pool.map(_total, parts[0] + parts[1])), 0.1)
    return f"read {written(read)}, XᵀX {written(seconds(lambda: x.T @ x, 0.1))}"


def large():
    heading("Large arrays")
    shapes = [(20_000_000, 1), (5_000_000, 4), (4_000_000, 10), (2_000_000, 20), (1_000_000, 50)]
    for rows, features in [*shapes, (400_000, 100), (200_000, 200), (20_000, 1000)]:
        targets = (3, 3) if features <= 10 else (4, 2) if features <= 200 else (2, 1.3)
        whole = problem(rows, features)
        forms = [("float64", "C"), ("float64", "F"), ("float32", "C"), ("float32", "F")]
        for dtype, order in forms[:: 2 if features == 1 else 1] if features <= 10 else forms[:3:2]:
            x, y = (each.astype(dtype, order) for each in whole)
            # The slowest peers are ten times behind, so they run at only one form of each shape.
            rivals = peers(x, y, slow=(dtype, order) == forms[0])
            label = f"{rows:,} × {features}, {dtype}, {order}"
            compare(label, ours(x, y), rivals, targets[dtype == "float32"], floors(x, y))


def ill_conditioned():
    heading("Large and ill-conditioned")
    for rows, features in (4_000_000, 5), (1_000_000, 50):
        x, y = problem(rows, features)
        stamps, trap = x.copy(), x.copy()
        stamps[:, 0] = 1.76e9 + np.arange(rows) / 1000
        trap[:, :3] = RNG.integers(0, 3, (rows, 1)) == np.arange(3)
        cases = {"timestamps": (stamps, y), "dummy trap": (trap, y)}
        for name, data in (cases | {"near-perfect": problem(rows, features, 1e-8)}).items():
            peer = {"scikit-learn": partial(linear_model.LinearRegression().fit, *data)}
            compare(f"{name}, {rows:,} × {features}", ours(*data), peer, 3)
    x = RNG.uniform(0, 50, 10_000_000)
    y = np.sin(x / 9) + RNG.standard_normal(len(x))
    peer = partial(np.polynomial.Polynomial.fit, x, y, 5)
    np.testing.assert_allclose(sq.fit(x, y, degree=5).coef, peer().convert().coef, 1e-7)
    compare("degree 5 on 10,000,000 points", ours(x, y, degree=5), {"NumPy": peer}, 5)


def small():
    heading("Small fits in a loop, and metrics")
    for rows, features in (100, 1), (1000, 10), (50_000, 4):
        x, y = problem(rows, features)
        rivals = peers(x, y)
        compare(f"{rows:,} × {features}", ours(x, y), rivals, 1)
        del rivals["polars-ds LR"]
        compare(f"{rows:,} × {features}, other peers", ours(x, y), rivals, 1)
    for rows in 100, 10_000_000:
        pair = RNG.standard_normal((2, rows))
        for name in (
            "mean_squared_error",
            "root_mean_squared_error",
            "mean_absolute_error",
            "r2_score",
        ):
            mine, theirs = (partial(getattr(each, name), *pair) for each in (sq.metrics, metrics))
            np.testing.assert_allclose(mine(), theirs(), 1e-10)
            compare(f"{name}, {rows:,}", mine, {"scikit-learn": theirs}, 5)


MEMORY = """
import resource, sys, numpy as np, squarely as sq
sq.fit(*np.random.rand(2, 900_000))  # loads the kernels
x = np.random.default_rng(0).standard_normal((int(sys.argv[1]), int(sys.argv[2]) + 1))
before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
for target in 0, -1:  # a perfect fit takes the precise kernel, and the other the fast one
    sq.fit(x[:, :-1], x[:, target])
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before)
"""


def memory():
    heading("Extra memory during a fit")
    for rows, features in (20_000_000, 10), (1_000_000, 200):
        extra = int(script(MEMORY, rows, features)[0]) / (1e6 if sys.platform == "darwin" else 1e3)
        limit(f"{rows:,} × {features}", extra, 50, "MB")


def main():
    warnings.simplefilter("ignore")
    for part in large, ill_conditioned, small, memory:
        part()
