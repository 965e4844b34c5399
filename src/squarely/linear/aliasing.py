"""Tell the user which columns are aliased, and what each is made of."""

import numpy as np

from squarely.errors import AliasWarning, warn
from squarely.kernels.eliminate import LENGTH
from squarely.linear.estimate import Estimate


def warn_of_aliases(result: Estimate) -> None:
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


def _cause(result: Estimate, at: int) -> str:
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
    others = " and others" * (len(names) > 8)
    return f"{name} is a linear combination of {', '.join(names[:8])}{others}"
