"""Several fits of the same rows side by side, with F tests between those that are nested."""

import math
from collections.abc import Sequence
from itertools import combinations, pairwise
from typing import Any

from squarely.errors import OptionError
from squarely.language import later
from squarely.linear.distributions import f_tail
from squarely.linear.estimate import Estimate, ratio
from squarely.linear.hypotheses.nesting import is_nested
from squarely.linear.hypotheses.sameness import require_same_rows
from squarely.tables import Table

_FIGURES = ("n", "df_resid", "r2", "adj_r2", "sigma", "aic", "bic")
_NO_TEST = math.nan, math.nan, math.nan


def compare(*fits: Any) -> Table:
    """A row for each fit: `model`, `n`, `df_resid`, `r2`, `adj_r2`, `sigma`, `aic` and `bic`.

    Where a fit and the one before it are nested, `df`, `f` and `p` test the terms that only one
    has, as R's `anova` does. The fits must have the same rows, target and weights.

    >>> import squarely as sq
    >>> x, y = [1, 2, 3, 4, 5], [1, 3, 8, 17, 24]
    >>> compare(sq.fit(x, y), sq.fit(x, y, degree=2))["f"].round(3).tolist()
    [nan, 8.75]
    """
    if len(fits) == 1 and isinstance(fits[0], list | tuple):
        fits = tuple(fits[0])
    for at, fit in enumerate(fits, 1):
        if not isinstance(fit, Estimate):
            raise OptionError(
                f"Model {at} is a {type(fit).__name__}, not a least-squares fit. Compare others by "
                "their scores on held-out rows."
            )
    if len(fits) < 2:
        raise OptionError("There is nothing to compare. Give two fits or more.")
    for (i, a), (j, b) in combinations(enumerate(fits, 1), 2):
        require_same_rows(a, b, (i, j))
    tests = [_NO_TEST, *(_test(a, b, fits) for a, b in pairwise(fits))]
    columns = {name: [getattr(fit, name) for fit in fits] for name in _FIGURES}
    columns |= {name: [each[at] for each in tests] for at, name in enumerate(("df", "f", "p"))}
    return Table(
        {later("model"): [fit.formula for fit in fits], **columns}, _notes(fits, columns["df"])
    )


def _test(a: Estimate, b: Estimate, fits: Sequence[Estimate]) -> tuple[float, float, float]:
    small, large = (a, b) if a.rank < b.rank else (b, a)
    if small.rank == large.rank or not is_nested(small, large):
        return _NO_TEST
    # As in R, the variance comes from the largest model, provided that it holds these two.
    larger = sorted((fit for fit in fits if fit.rank > large.rank), key=lambda fit: -fit.rank)
    whole = next((fit for fit in larger if is_nested(large, fit)), large)
    losses = [
        f.solution.loss * (f.solution.unit / whole.solution.unit) ** 2 for f in (small, large)
    ]
    df = large.rank - small.rank
    f = ratio(max(losses[0] - losses[1], 0.0) / df, whole.noise**2)
    return df, f, float(f_tail(f, df, whole.df_resid))


def _notes(fits: Sequence[Estimate], dfs: Sequence[float]) -> list[str]:
    tested = [not math.isnan(df) for df in dfs[1:]]
    notes: list[str] = [later("A lower AIC or BIC is better.")]
    if any(tested):
        notes.append(later("F tests each model against the one above it."))
    if not all(tested):
        notes.append(later("There is no F test unless one model is known to extend the other."))
    if any(tested) and any(fit.sandwich for fit in fits):
        notes.append(later("The F tests assume even spread, unlike the fit's errors."))
    if len({fit.design.formula.intercept for fit in fits}) > 1:
        notes.append(later("R² without an intercept is uncentred, and not comparable."))
    return notes
