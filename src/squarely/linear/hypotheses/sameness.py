"""Whether fits were made on the same rows, and from the same columns, judged by their sums."""

import math
from typing import NamedTuple

import numpy as np

from squarely.errors import DataError
from squarely.formula import Expression
from squarely.kernels.double import divide, multiply, subtract
from squarely.kernels.lanes import Floats
from squarely.kernels.tiles import HIGHEST, LOWEST, SCALE
from squarely.linear.estimate import Estimate

_CLOSE = 1e-12  # of a spread: more than sums round by, and less than any one row moves them


class Profile(NamedTuple):
    """Figures that tell one column of the fitted rows from another."""

    places: tuple[float, float, float]  # the least value, the mean and the greatest
    spread: float
    correlation: float  # with the target

    def matches(self, other: "Profile") -> bool:
        slack = _CLOSE * self.spread
        pairs = zip((*self.places, self.spread), (*other.places, other.spread), strict=True)
        alike = all(math.isclose(a, b, rel_tol=1e-15, abs_tol=slack) for a, b in pairs)
        return alike and abs(self.correlation - other.correlation) <= _CLOSE


def profiles(fit: Estimate) -> list[Profile]:
    """Of each numeric predictor, and then of the target."""
    moments, size = fit.moments, fit.design.layout.variables + 1
    sums, each = moments.sums, np.arange(1, size)
    totals, lowest, highest = sums[:, each, 0], *moments.census[[LOWEST, HIGHEST], 1:]
    means = divide(totals, sums[:, 0, 0])
    squares = subtract(sums[:, each, each], multiply(totals, means))[0]
    crosses = subtract(sums[:, size - 1, each], multiply(totals[:, -1], means))[0]
    lengths = np.sqrt(np.maximum(squares, 0)) * (lowest < highest)
    products: Floats = lengths * lengths[-1]
    correlations = np.divide(crosses, products, np.zeros(size - 1), where=products > 0)
    spreads = lengths / math.sqrt(sums[0, 0, 0]) / moments.form[SCALE, 1:]
    places = zip(lowest.tolist(), moments.means[1:].tolist(), highest.tolist(), strict=True)
    return list(map(Profile, places, spreads.tolist(), correlations.tolist()))


def require_same_rows(a: Estimate, b: Estimate, numbers: tuple[int, int]) -> None:
    both = "Models {} and {}".format(*numbers)
    remedy = "Drop the rows that lack a value for any of the models, and fit each to the rest."
    if a.n != b.n:
        raise DataError(
            f"{both} were fitted on different rows ({a.n:,} and {b.n:,} of them), so they cannot "
            f"be compared. {remedy}"
        )
    totals = [
        math.log(f.moments.sums[0, 0, 0]) - math.log(f.moments.form[SCALE, 0]) for f in (a, b)
    ]
    logs = a.moments.log_weight / a.n, b.moments.log_weight / b.n
    if any(abs(x - y) > _CLOSE for x, y in (totals, logs)):
        rows = ", or different rows" if a.dropped or b.dropped else ""
        raise DataError(f"{both} have different weights{rows}. Give each the same.")
    mine, theirs, targets = profiles(a), profiles(b), [f.design.formula.target for f in (a, b)]
    if not mine[-1].matches(theirs[-1]) and targets[0] != targets[1]:
        raise DataError(
            f"{both} have different targets, {targets[0]} and {targets[1]}, so their scores are "
            "on different scales. Fit the same target in each."
        )
    differing = [] if mine[-1].matches(theirs[-1]) else [targets[0]]
    if a.design.named and b.design.named:
        known = dict(zip(b.design.predictors, theirs, strict=False))
        pairs = zip(a.design.predictors, mine, strict=False)
        differing += [name for name, each in pairs if not each.matches(known.get(name, each))]
        shares = _shares(b)
        differing += [
            name
            for name, each in _shares(a).items()
            if len(other := shares.get(name, each)) != len(each)
            or (abs(each - other) > _CLOSE).any()
        ]
    if differing:
        weights = ", or their weights" * (a.design.weights is not None)
        raise DataError(
            f"{both} were fitted on different rows: each used {a.n:,}, but their values of "
            f"{differing[0]} differ{weights}. {remedy}"
        )


def counterparts(a: Estimate, b: Estimate) -> dict[Expression, Expression]:
    """The predictors of `b` that those of `a` are. Bare arrays can be matched only by value."""
    if a.design.named and b.design.named:
        return {each: each for each in a.design.predictors}
    theirs, found = dict(zip(b.design.predictors, profiles(b), strict=False)), {}
    for name, profile in zip(a.design.predictors, profiles(a), strict=False):
        if match := next((other for other in theirs if profile.matches(theirs[other])), None):
            found[name] = match
            del theirs[match]
    return found


def _shares(fit: Estimate) -> dict[Expression, Floats]:
    """For each category, its levels' shares of the weight, from the least."""
    total = fit.moments.sums[0, 0, 0]
    each = enumerate(fit.design.categories)
    return {name: np.sort(fit.moments.level_weights(at)) / total for at, name in each}
