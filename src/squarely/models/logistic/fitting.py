"""Check a logistic regression's options and classes, and choose how to fit it."""

import math
from functools import partial
from typing import Any

import numpy as np

from squarely.design import Dataset, bind
from squarely.design.options import check_number
from squarely.errors import DataError
from squarely.models.base import validated
from squarely.models.holding import held, is_local, load
from squarely.models.logistic.conjugate import fit_rows
from squarely.models.logistic.overview import Overview
from squarely.models.logistic.passes import fit_passes
from squarely.models.logistic.result import Found, Logistic
from squarely.models.schema import Schema, schema_of, survey
from squarely.moments.layout import check_width

_MANY = 250  # coefficients, from which forming their curvature costs more than it saves
_HELD = 1 << 25  # values that a fit of so many may hold in memory


def logistic(
    x: Any,
    y: Any = None,
    *,
    l2: float = 0.0,
    standardize: bool = True,
    degree: int = 1,
    intercept: bool = True,
    weights: Any = None,
    test_size: float | None = None,
    cv: int | None = None,
    seed: int = 0,
    data: Any = None,
) -> Logistic:
    """Fit the log odds of each class as a linear model: `logistic(x, y)` or `("y ~ x", data)`.

    Args:
        x: Values of shape (n,) or (n, features), a series or a frame. Or else a formula.
        y: The n labels, of two or more classes. Or, after a formula, the data.
        l2: Adds `l2 / 2` times the sum of the squared coefficients, but for the intercept, to minus
            the log-likelihood. It is 1 over scikit-learn's `C`.
        standardize: Whether the penalty is on coefficients per standard deviation, so that the
            features' units make no difference.
        degree, intercept, test_size, cv, seed: As for `fit`.
        weights: A column's name, or n values. A row of weight 3 has the say of three such rows.

    Rows with a missing value are dropped and counted. Without a penalty, classes that the features
    separate are a `SeparationError`.

    >>> logistic([1, 2, 3, 4, 5, 6], ["no", "no", "yes", "no", "yes", "yes"]).predict([1, 6])
    array(['no', 'yes'], dtype=object)
    """
    options = {"degree": degree, "intercept": intercept, "weights": weights}
    rows = held(bind(x, data if y is None else y, **options, task="classification"))
    return validated(
        partial(fit_dataset, l2=l2, standardize=standardize), rows, cv, test_size, seed
    )


def fit_dataset(data: Dataset, l2: float = 0.0, standardize: bool = True) -> Logistic:
    check_number("l2", l2, "a number, 0 or more", 0.0, optional=False)
    # The first pass of Newton's method finds the classes too, but is dear with many terms.
    seen = None if l2 and len(data.design.formula.terms) >= _MANY else Overview.over(data)
    style = Logistic.style
    schema = schema_of(data, seen.census, style, False) if seen else survey(data, style)
    classes, size = len(schema.classes), len(schema.features.names) + data.design.formula.intercept
    _check_classes(schema)
    check_width((classes - 1) * size, "Use fewer classes or features.")
    found = None
    fits = schema.n * (size + 4 * classes) <= _HELD
    if l2 and (classes - 1) * size >= _MANY and fits and is_local(data):
        found = fit_rows(schema, load(data, schema), l2, standardize)
    found = found or fit_passes(data, schema, seen or Overview.over(data), l2, standardize)
    return _model(schema, found, float(l2), bool(standardize))


def _check_classes(schema: Schema) -> None:
    target, classes = schema.design.formula.target, schema.classes
    if len(classes) < 2:
        raise DataError(
            f"{target} has only one class, {classes[0]!r:.40}, in the rows that count. Give rows "
            "of at least two classes."
        )
    if len(classes) > max(20, schema.n / 2):
        raise DataError(
            f"{target} has {len(classes):,} different values in {schema.n:,} rows, so they seem "
            "amounts rather than classes. Use fit for those."
        )


def _model(schema: Schema, found: Found, l2: float, standardize: bool) -> Logistic:
    shares = np.array(schema.guess)
    null = -shares @ np.log(shares) if schema.design.formula.intercept else math.log(len(shares))
    return Logistic(
        schema,
        found.form,
        found.shifted,
        found.coefficients,
        found.errors,
        deviance=2 * found.loss,
        null_deviance=2 * float(null) * found.weight,
        l2=l2,
        standardize=standardize,
        steps=found.steps,
        converged=found.converged,
    )
