"""Fit with a penalty: ridge, lasso and elastic net."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from squarely.design import Coding, Dataset, Design, bind
from squarely.design.dataset import check_usable
from squarely.design.options import check_number
from squarely.design.splits import Split
from squarely.errors import LimitError, OptionError
from squarely.limits import MAX_ALPHAS
from squarely.linear.aliasing import warn_of_aliases
from squarely.linear.estimate import solved
from squarely.linear.least_squares import from_moments
from squarely.linear.penalised.gathering import moments_of
from squarely.linear.penalised.problem import Penalty
from squarely.linear.penalised.result import Curve, Penalised
from squarely.linear.penalised.rows import surface_of
from squarely.linear.penalised.solver import Solver
from squarely.linear.penalised.validation import validate, whole_and_folds
from squarely.moments import Moments

Alphas = float | Iterable[float] | None


def ridge(
    x: Any,
    y: Any = None,
    *,
    alpha: Alphas = None,
    standardize: bool = True,
    positive: bool = False,
    folds: int = 5,
    choose: str = "best",
    seed: int = 0,
    degree: int = 1,
    intercept: bool = True,
    weights: Any = None,
    cluster: Any = None,
    data: Any = None,
) -> Penalised:
    """Ridge regression, which minimises `Σ(y − ŷ)² + alpha × Σb²`. The intercept is free.

    The data, `degree`, `intercept` and `weights` are as for `fit`. The rows are read once.

    Args:
        alpha: The strength of the penalty; a list to choose from by cross-validation; or None to
            choose from 100 that suit the data.
        standardize: Whether `b` is for columns of variance 1, so that their units do not matter.
            The coefficients come in the data's units either way.
        positive: Allow no negative coefficient.
        folds: The number of parts for cross-validation, to which `seed` deals the rows.
        choose: "best" for the least held-out MSE, or "1se" for the largest alpha within one
            standard error of that.
        cluster: A column's name, or n labels, whose rows must stay in one fold.

    >>> ridge([1, 2, 3], [2, 4, 6], alpha=2, standardize=False).coef.tolist()
    [2.0, 1.0]
    """
    penalty, y = Penalty(True, 0.0, bool(standardize), bool(positive)), data if y is None else y
    rows = bind(x, y, degree=degree, intercept=intercept, weights=weights, groups=cluster)
    if cluster is None:
        rows.source.expect_one_pass()
    return penalise_dataset(rows, penalty, alpha, folds, choose, seed)


def lasso(
    x: Any,
    y: Any = None,
    *,
    alpha: Alphas = None,
    l1_ratio: float = 1,
    standardize: bool = True,
    positive: bool = False,
    folds: int = 5,
    choose: str = "best",
    seed: int = 0,
    degree: int = 1,
    intercept: bool = True,
    weights: Any = None,
    cluster: Any = None,
    data: Any = None,
) -> Penalised:
    """The lasso, which sets weak coefficients to exactly 0; or with `l1_ratio` the elastic net.

    It minimises `MSE / 2 + alpha × (l1_ratio × Σ|b| + (1 − l1_ratio) × Σb² / 2)`. The other
    arguments are as for `ridge`.

    >>> lasso([[1, 0], [2, 1], [3, 1], [4, 0]], [2, 4, 6, 8], alpha=0.5).selected
    ['x1']
    """
    penalty, y = Penalty.mixed(l1_ratio, standardize, positive), data if y is None else y
    rows = bind(x, y, degree=degree, intercept=intercept, weights=weights, groups=cluster)
    if cluster is None:
        rows.source.expect_one_pass()
    return penalise_dataset(rows, penalty, alpha, folds, choose, seed)


def penalise_dataset(
    data: Dataset, penalty: Penalty, alpha: Alphas, folds: int, choose: str, seed: int
) -> Penalised:
    """The fit at one alpha, or at the one of several that cross-validation chooses."""
    if choose not in ("best", "1se"):
        raise OptionError(f"choose cannot be {choose!r}. Use best, or 1se for a simpler model.")
    alphas = _checked(alpha)
    if alphas is not None and len(alphas) == 1:
        check_usable(data.design, moments := moments_of(data))
        result = penalise(data.design, moments, penalty, alphas[0], data.source.notes)
    else:
        result = _cross_validated(data, penalty, alphas, folds, choose, seed)
    if result.aliased:
        warn_of_aliases(from_moments(data.design, result.moments))
    return result


def _cross_validated(
    data: Dataset, penalty: Penalty, alphas: list[float] | None, folds: int, choose: str, seed: int
) -> Penalised:
    check_number("folds", folds, "a whole number from 2", 2, optional=False)
    split = Split.of(data, folds, None, seed)
    moments, parts = whole_and_folds(data, split)
    check_usable(data.design, moments)
    solver = Solver.of(surface_of(Coding.of(data.design, moments), moments), penalty)
    grid = solver.rough.alphas() if alphas is None else np.array(alphas)
    chosen = validate(solver, split, parts, grid, choose)
    return _result(solver, moments, data.source.notes, *chosen)


def penalise(
    design: Design, moments: Moments, penalty: Penalty, alpha: float, notes: tuple[str, ...] = ()
) -> Penalised:
    """The fit at one alpha."""
    solver = Solver.of(surface_of(Coding.of(design, moments), moments), penalty)
    return _result(solver, moments, notes, alpha, None)


def _result(
    solver: Solver, moments: Moments, notes: tuple[str, ...], alpha: float, curve: Curve | None
) -> Penalised:
    surface = solver.surface
    if alpha or solver.penalty.positive:
        vectors, raw = solver.vectors(solver.slopes(alpha)[:, None])
        centred, coef = vectors[:, 0], surface.for_user(raw[0])[0]
    else:  # with no penalty, nothing decides between collinear columns but their order
        least = solved(surface.coding, moments)
        centred, coef = surface.of_solution(least.solution), least.coef
    return Penalised(surface.coding, moments, centred, coef, notes, alpha, solver.penalty, curve)


def _checked(alpha: Any) -> list[float] | None:
    """The alphas that were given, the largest first."""
    if alpha is None:
        return None
    given = alpha.tolist() if isinstance(alpha, np.ndarray) else alpha
    listed = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if len(listed) > MAX_ALPHAS:
        raise LimitError(
            f"{len(listed):,} alphas are past the limit of {MAX_ALPHAS:,}. Give fewer."
        )
    for each in listed or [listed]:
        check_number("alpha", each, "a number from 0, or a list of them", 0.0, optional=False)
    return sorted(set(map(float, listed)), reverse=True)
