"""Fitting only arranges the rows. The work is done when predicting."""

import math
from functools import partial
from typing import Any

import numpy as np

from squarely.design import Dataset
from squarely.design.options import check_number
from squarely.errors import DataError, OptionError
from squarely.models.base import validated
from squarely.models.holding import gather
from squarely.models.knn.index import Index
from squarely.models.knn.result import WEIGHTS, Neighbors
from squarely.models.scales import Spread
from squarely.models.tasks import bind_task


def knn(
    x: Any,
    y: Any = None,
    k: int = 5,
    *,
    weights: str = "uniform",
    standardize: bool = True,
    task: str | None = None,
    cv: int | None = None,
    test_size: float | None = None,
    seed: int = 0,
    data: Any = None,
) -> Neighbors:
    """Predict the commonest class, or the mean, of the `k` nearest rows. The search is exact.

    With `weights="distance"` a neighbour counts for one over its distance. Features are
    standardised unless `standardize` is false, so that their units do not matter.

    >>> knn([1, 2, 3, 7, 8, 9], ["low", "low", "low", "high", "high", "high"], k=3).predict([6])
    array(['high'], dtype=object)
    """
    check_options(k, weights)
    rows = bind_task(x, data if y is None else y, task)
    fit = partial(fit_knn, k=k, weights=weights, standardize=standardize)
    return validated(fit, rows, cv, test_size, seed)


def check_options(k: Any, weights: Any) -> None:
    check_number("k", k, "a whole number from 1", 1, optional=False)
    if not isinstance(weights, str) or weights not in WEIGHTS:
        raise OptionError(
            f"weights says how neighbours count: 'uniform' or 'distance', not {weights!r:.40}."
        )


def fit_knn(data: Dataset, k: int, weights: str, standardize: bool) -> Neighbors:
    schema, (x, y, *_) = gather(data, copies=3.5)
    assert y is not None
    if k > schema.n:
        raise DataError(
            f"k is {k:,}, but only {schema.n:,} of the rows can be neighbours "
            f"(n_samples = {schema.n}). Use a smaller k, or more rows."
        )
    if standardize:
        scale = Spread.of(x).scale(schema.features)
    else:  # a power of two changes no result, and keeps squares within range
        exponent = math.frexp(max(x.max(), -x.min()))[1]
        scale = np.full(x.shape[1], math.ldexp(1.0, min(-exponent, 1000) * (abs(exponent) > 200)))
    return Neighbors(schema, int(k), weights, bool(standardize), Index.of(x, scale), y.copy())
