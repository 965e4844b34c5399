"""Inputs in the forms that users have, rather than those that the kernels like best."""

import warnings
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
from sklearn.linear_model import LinearRegression

import squarely as sq
from benchmarks.arrays import RNG, ours, problem
from benchmarks.harness import compare, heading, limit, seconds


def beside(label, x, y, target=10, prepare=lambda x, y: (x, y), weights=None):
    """`prepare` is what a user of scikit-learn must do first."""

    def theirs():
        return LinearRegression().fit(*prepare(x, y), sample_weight=weights)

    np.testing.assert_allclose(sq.fit(x, y, weights=weights).coef[1], theirs().coef_[0], 1e-3)
    compare(label, ours(x, y, weights=weights), {"scikit-learn": theirs}, target)


def complete(x, y):
    rows = ~np.isnan(x := np.asarray(x)).any(1)
    return x[rows], y[rows]


def in_memory(rows, features):
    x, y = problem(rows, features)
    size, order = f"{rows:,} × {features}", np.argsort(y)
    beside(f"every other column, {size}", np.repeat(x, 2, 1)[:, ::2], y)
    beside(f"every other row, {size}", np.repeat(x, 2, 0)[::2], y)
    for dtype in "int64", "int32", "int8":
        beside(f"{dtype}, {size}", (x * 20).astype(dtype), y)
    beside(f"float32, Fortran order, {size}", x.astype("f4", "F"), y.astype("f4"))
    beside(f"weighted, {size}", x, y, weights=RNG.random(rows))
    beside(f"sorted by the target, {size}", x[order], y[order])
    gaps = np.where(RNG.random(x.shape) < 0.05, np.nan, x)
    beside(f"5% of cells missing, {size}", gaps, y, 10, complete)
    beside(f"the same, masked, {size}", np.ma.masked_invalid(gaps), y, 10, complete)
    beside(f"the same, Polars' nulls, {size}", pl.DataFrame(gaps).fill_nan(None), y, 10, complete)
    beside(f"big-endian, {size}", x.astype(">f8"), y)
    beside(f"pandas, {size}", pd.DataFrame(x), pd.Series(y))
    beside(f"Polars, {size}", pl.DataFrame(np.asfortranarray(x)), pl.Series(y))


def awkward():
    x, y = problem(200_000, 6)
    beside("lists, 200,000 × 6", x.tolist(), y.tolist(), 1)
    beside("objects, 200,000 × 6", x.astype(object), y, 1)
    beside("lists, 60 × 2", x[:60, :2].tolist(), y[:60].tolist(), 1)
    beside("pandas, 300 × 6", pd.DataFrame(x[:300]), pd.Series(y[:300]), 1)
    beside("Polars, 300 × 6", pl.DataFrame(x[:300]), pl.Series(y[:300]), 1)
    beside("30,000 × 8", *problem(30_000, 8), 1)
    beside("1,500 × 400", *problem(1500, 400), 1)
    beside("1,500 × 1,000", *problem(1500, 1000), 1)
    for rows, features in (40, 150), (200, 2000):
        wide = problem(rows, features)
        np.testing.assert_allclose(sq.fit(*wide).predict(wide[0]), wide[1], atol=1e-8)
        peer = {"scikit-learn": partial(LinearRegression().fit, *wide)}
        compare(f"more columns than rows, {rows} × {features:,}", ours(*wide), peer, 1)


def categories():
    for rows, count, levels, numbers in (500, 15, 4, 3), (1460, 43, 6, 36), (300_000, 12, 6, 8):
        x, y = problem(rows, numbers)
        labels = {f"g{k}": pd.Categorical(RNG.integers(0, levels, rows)) for k in range(count)}
        frame = pd.DataFrame(x).add_prefix("x").assign(**labels)

        def theirs(frame=frame, y=y):
            return LinearRegression().fit(pd.get_dummies(frame, drop_first=True), y).coef_[0]

        np.testing.assert_allclose(sq.fit(frame, y).coef[1], theirs(), 1e-8)
        label = f"{rows:,} × {numbers}, and {count} categories"
        compare(label, ours(frame, y), {"pandas + scikit-learn": theirs}, 1)


def growth():
    times = [seconds(ours(*problem(rows, 7))) / rows for rows in (3_000_000, 30_000_000)]
    limit("time a row at 30,000,000 × 7, over that at 3,000,000", times[1] / times[0], 1.2, "times")


def main():
    warnings.simplefilter("ignore")
    heading("Other forms of input")
    in_memory(3_000_000, 3)
    in_memory(600_000, 14)
    awkward()
    categories()
    growth()
