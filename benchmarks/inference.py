"""Robust errors, validation, groups and predictions. The data is invented, and answers checked."""

import tracemalloc
import warnings
from functools import partial

import numpy as np
import polars as pl
import polars_ds
import statsmodels.api as sm
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_validate

import squarely as sq
from benchmarks.arrays import RNG, ours, problem
from benchmarks.harness import compare, heading, limit
from benchmarks.tables import beside_pyfixest, with_levels


def robust(x, y):
    frame = with_levels(30).assign(firm=RNG.integers(0, 10_000, 1_000_000))
    beside_pyfixest("HC1, 1,000,000 × 8 and 30 levels", frame, 3, "HC1", se="HC1")
    beside_pyfixest("the same, 10,000 clusters", frame, 3, {"CRV1": "firm"}, cluster="firm")
    design = sm.add_constant(x)
    mine, theirs = ours(x, y, se="HC3"), lambda: sm.OLS(y, design).fit(cov_type="HC3").bse
    np.testing.assert_allclose(mine(), theirs(), 1e-9)
    compare("HC3, 1,000,000 × 20", mine, {"statsmodels": theirs}, 10)
    for label, data in ("1,000,000", (x, y)), ("10,000,000", problem(10_000_000, 20)):
        tracemalloc.start()
        sq.fit(*data, se="HC3")
        limit(
            f"HC3, extra memory at {label} rows", tracemalloc.get_traced_memory()[1] / 1e6, 50, "MB"
        )
        tracemalloc.stop()


def validation(x, y):
    mine = partial(sq.cross_validate, x, y, folds=10)
    theirs = partial(cross_validate, LinearRegression(), x, y, cv=10)
    np.testing.assert_allclose(mine().r2, theirs()["test_score"].mean(), 1e-4)  # other folds
    compare("10-fold cross-validation, 1,000,000 × 20", mine, {"scikit-learn": theirs}, 30)


def groups():
    x, y = problem(1_000_000, 3)
    frame = pl.DataFrame(x, list("abc")).with_columns(y=y, g=RNG.integers(0, 10_000, len(y)))
    query = polars_ds.lin_reg(*"abc", target="y", add_bias=True)

    def mine():
        return sq.fit_groups("y ~ a + b + c", frame, by="g").table()

    def theirs():
        return frame.group_by("g").agg(query)

    np.testing.assert_allclose(mine()["a"], theirs().sort("g")[:, 1].list.first(), atol=1e-10)
    compare("10,000 groups in 1,000,000 × 3", mine, {"polars-ds": theirs}, 2)


def predictions(x, y):
    fit, model = sq.fit(x, y), LinearRegression().fit(x, y)
    for label, new, target in ("1,000,000 × 20", x, 1), ("one row", x[:1], 5):
        np.testing.assert_allclose(fit.predict(new), model.predict(new), atol=1e-10)
        peer = {"scikit-learn": partial(model.predict, new)}
        compare(f"predict, {label}", partial(fit.predict, new), peer, target)


def main():
    warnings.simplefilter("ignore")
    heading("Inference, validation, groups and predictions")
    x, y = problem(1_000_000, 20)
    robust(x, y)
    validation(x, y)
    groups()
    predictions(x, y)
