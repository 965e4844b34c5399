"""Fit by least squares, and validate the fit."""

from dataclasses import replace
from typing import Any

from squarely.design import Coding, Dataset, Design, bind
from squarely.design.binding import plain_batch
from squarely.design.dataset import check_usable
from squarely.errors import OptionError
from squarely.linear.aliasing import warn_of_aliases
from squarely.linear.holdout import Holdout
from squarely.linear.result import Fit
from squarely.linear.robust import NEED_LEVERAGE, kind_of_errors, sandwich
from squarely.linear.validation import Validation
from squarely.moments import Moments, solve
from squarely.sources.arrays import LOOSE

AUTO = "auto"


def fit(
    x: Any,
    y: Any = None,
    *,
    degree: int | str = 1,
    intercept: bool = True,
    weights: Any = None,
    se: str = "classical",
    cluster: Any = None,
    test_size: float | None = None,
    cv: int | str | None = None,
    seed: int = 0,
    data: Any = None,
) -> Fit:
    """Fit a linear model by least squares: `fit(x, y)`, or `fit("y ~ x", data)`.

    Args:
        x: Values of shape (n,) or (n, features), a series or a frame. Or else a formula.
        y: The n targets. Or, after a formula: a frame, a dict of columns, files, or an iterable of
            frames, which may also be given as `data`.
        degree: Adds the powers and products of the numeric features, up to this degree. "auto"
            chooses it by cross-validation, and keeps the scores in `degrees`.
        intercept: Whether the model has one.
        weights: A column's name, or n values, that multiply the squared residuals.
        se: "classical", or "HC0" to "HC3" for standard errors that allow for uneven spread.
        cluster: A column's name, or n labels, for standard errors that allow for clusters.
        test_size: A share of the rows to hold out. The fit is then of the others, and its
            `validation` has the scores on both.
        cv: A number of folds, or "loo" to leave out one row at a time, for `validation`.
        seed: Decides which rows are held out.

    Rows with a missing value are dropped and counted. A column that earlier ones determine gets a
    NaN coefficient and an `AliasWarning`.

    >>> fit([1, 2, 3, 4], [2, 5, 10, 17], degree=2).coef.tolist()
    [1.0, 0.0, 1.0]
    """
    kind = se if se == "classical" and cluster is None else kind_of_errors(se, cluster is not None)
    plain = kind == "classical" and weights is None and test_size is None and cv is None
    if plain and (batch := plain_batch(x, y, degree, intercept)):  # for small fits in a loop
        check_usable(batch.design, moments := batch.moments())
        warn_of_aliases(result := from_moments(batch.design, moments))
        return result
    auto, y = isinstance(degree, str) and degree == AUTO, data if y is None else y
    rows = bind(
        x, y, degree=1 if auto else degree, intercept=intercept, weights=weights, groups=cluster
    )
    if auto or test_size is not None or cv is not None:
        return fit_validated(rows, kind, auto, test_size, cv, seed)[0]
    if kind == "classical":
        rows.source.expect_one_pass()
    return fit_dataset(rows, kind)


def cross_validate(
    x: Any,
    y: Any = None,
    folds: int | str = 5,
    *,
    degree: int | str = 1,
    intercept: bool = True,
    weights: Any = None,
    cluster: Any = None,
    seed: int = 0,
    data: Any = None,
) -> Validation:
    """Scores of least squares on held-out rows. The arguments are those of `fit`.

    `folds` may be "loo", to leave out one row at a time. The rows of a cluster stay in one fold.

    >>> cross_validate(range(20), [3 * x + x % 2 for x in range(20)]).r2 > 0.99
    True
    """
    auto, y = isinstance(degree, str) and degree == AUTO, data if y is None else y
    rows = bind(
        x, y, degree=1 if auto else degree, intercept=intercept, weights=weights, groups=cluster
    )
    validation = fit_validated(rows, "classical", auto, None, folds, seed)[0].validation
    if validation is None:
        raise OptionError("folds must be a number from 2, or 'loo'.")
    return validation


def fit_dataset(
    data: Dataset, kind: str = "classical", moments: Moments | None = None, precise: bool = False
) -> Fit:
    """Fit in one pass, or none if its `moments` are known; robust errors take one more.

    What is divided by 1 - leverage needs the fit to be `precise`, whatever its size.
    """
    precise = precise or kind in NEED_LEVERAGE
    if moments is None or (precise and moments.rough):
        moments = data.moments(precise)
    result = from_moments(data.design, moments, data.source.notes, precise)
    warn_of_aliases(result)
    if (holds := data.source.holds) or data.reading.groups:
        result = replace(result, holds=holds, cluster_columns=group_columns(data))
    return result if kind == "classical" else replace(result, sandwich=sandwich(result, data, kind))


def fit_validated(
    data: Dataset, kind: str, auto: bool, test_size: float | None, cv: int | str | None, seed: int
) -> tuple[Fit, Dataset]:
    """The fit, and the rows that it is of. Nothing in the test set has any say in it."""
    plan = Holdout(data, kind, auto, test_size, cv, seed)
    result = fit_dataset(plan.training, kind, plan.moments, plan.precise)
    validation = plan.validate(result)
    result = replace(result, validation=validation, degrees=plan.degrees, split=plan.test_split)
    return result, plan.training


def group_columns(data: Dataset) -> tuple[str, ...]:
    return tuple(field.name for field in data.reading.groups if not field.name.startswith(LOOSE))


def from_moments(
    design: Design, moments: Moments, notes: tuple[str, ...] = (), precise: bool = False
) -> Fit:
    coding = Coding.of(design, moments)
    return Fit(coding, moments, solve(moments, coding.basis, precise), None, notes)
