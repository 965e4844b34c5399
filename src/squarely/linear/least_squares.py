"""Fit by least squares."""

from dataclasses import replace
from typing import Any

import numpy as np

from squarely.design import Coding, Dataset, Design, bind
from squarely.errors import AliasWarning, warn
from squarely.kernels.eliminate import LENGTH
from squarely.linear.result import Fit
from squarely.linear.robust import kind_of_errors, sandwich
from squarely.moments import Moments, solve


def fit(
    x: Any,
    y: Any = None,
    *,
    degree: int = 1,
    intercept: bool = True,
    weights: Any = None,
    se: str = "classical",
    cluster: Any = None,
    data: Any = None,
) -> Fit:
    """Fit a linear model by least squares: `fit(x, y)`, or `fit("y ~ x", data)`.

    Args:
        x: Values of shape (n,) or (n, features), a series or a frame. Or else a formula.
        y: The n targets. Or, after a formula: a frame, a dict of columns, files, or an iterable of
            frames, which may also be given as `data`.
        degree: Adds the powers and products of the numeric features, up to this degree.
        intercept: Whether the model has one.
        weights: A column's name, or n values, that multiply the squared residuals.
        se: "classical", or "HC0" to "HC3" for standard errors that allow for uneven spread.
        cluster: A column's name, or n labels, for standard errors that allow for clusters.

    Rows with a missing value are dropped and counted. A column that earlier ones determine gets a
    NaN coefficient and an `AliasWarning`.

    >>> fit([1, 2, 3, 4], [2, 5, 10, 17], degree=2).coef.tolist()
    [1.0, 0.0, 1.0]
    """
    rows = bind(
        x,
        data if y is None else y,
        degree=degree,
        intercept=intercept,
        weights=weights,
        groups=cluster,
    )
    kind = se if se == "classical" and cluster is None else kind_of_errors(se, cluster is not None)
    if kind == "classical":
        rows.source.expect_one_pass()
    return fit_dataset(rows, kind)


def fit_dataset(data: Dataset, kind: str = "classical", moments: Moments | None = None) -> Fit:
    """Fit in one pass, or none if its `moments` are known; robust errors take one more."""
    moments = moments or data.moments()
    result = from_moments(data.design, moments, data.source.notes)
    warn_of_aliases(result)
    return result if kind == "classical" else replace(result, sandwich=sandwich(result, data, kind))


def from_moments(design: Design, moments: Moments, notes: tuple[str, ...] = ()) -> Fit:
    coding = Coding.of(design, moments)
    return Fit(coding, moments, solve(moments, coding.basis), None, notes)


def warn_of_aliases(result: Fit) -> None:
    if result.rank == len(result.coding.terms):
        return
    aliased = np.flatnonzero(result.solution.pivots == 0)
    causes = [_cause(result, at) for at in aliased[:5]]
    if len(aliased) > 5:
        causes.append(f"{len(aliased) - 5:,} more columns are like these")
    few = f" {result.n:,} rows can fix no more coefficients than that." * (result.rank == result.n)
    warn(
        AliasWarning(
            f"{'; '.join(causes)}.{few} Such a column is aliased: its coefficient is NaN, and the "
            "rest are fitted without it."
        )
    )


def _cause(result: Fit, at: int) -> str:
    """What an aliased column is made of, leaving out parts that are only rounding."""
    solution, terms = result.solution, result.coding.terms
    parts = np.abs(solution.raw[0, :at, at]) * solution.figures[LENGTH, :at]
    names = [
        terms[solution.basis.order[k]] for k in np.flatnonzero(parts > 1e-6 * parts.max(initial=0))
    ]
    name = terms[solution.basis.order[at]]
    if not names:
        return f"{name} is 0 in every row"
    if names == ["Intercept"]:
        return f"{name} is constant, so it repeats the Intercept"
    return f"{name} is a linear combination of {', '.join(names[:8])}{' and others' * (len(names) > 8)}"
