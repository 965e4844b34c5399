"""Wald's F test of linear equations in a fit's coefficients, by the fit's kind of errors."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from squarely.errors import DataError, OptionError
from squarely.kernels.algebra import doubled
from squarely.kernels.double import subtract
from squarely.kernels.lanes import Floats, Indices
from squarely.kernels.products import times
from squarely.linear.distributions import f_tail
from squarely.linear.estimate import Estimate, frozen
from squarely.linear.hypotheses import equations
from squarely.moments.solution import sequential_squares
from squarely.showing import Summarised
from squarely.sources.bare import as_numbers
from squarely.tables import Table


@dataclass(frozen=True, eq=False, repr=False)
class Test(Summarised):
    """The test of all the `equations` at once. One that the others imply is not counted in `df`.

    >>> import squarely as sq
    >>> fit = sq.fit("price ~ area + age + district", "examples/houses.csv")
    >>> found = fit.test("district = 0")
    >>> found.df, found.p < 0.001
    (3, True)
    """

    __test__ = False  # or pytest would collect it from users' own tests

    equations: tuple[str, ...]
    estimate: Floats  # each one's left side less its right
    std_err: Floats
    f: float
    df: int
    df_error: int
    p: float
    se: str

    @property
    def t(self) -> Floats:
        """For each equation on its own."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.estimate / self.std_err

    def table(self) -> Table:
        """A row for each equation: `equation`, `estimate`, `std_err` and `t`.

        >>> import squarely as sq
        >>> fit = sq.fit("dist ~ speed", "examples/cars.csv")
        >>> fit.test("speed = 4").table()["estimate"].round(3).tolist()
        [-0.068]
        """
        figures = {"estimate": self.estimate, "std_err": self.std_err, "t": self.t}
        return Table({"equation": self.equations, **figures})

    def to_dict(self) -> dict[str, Any]:
        """Its figures, by name.

        >>> import squarely as sq
        >>> fit = sq.fit("dist ~ speed", "examples/cars.csv")
        >>> fit.test("speed = 4").to_dict()["df_error"]
        48
        """
        return dict(vars(self))


def test(fit: Estimate, hypothesis: Any) -> Test:
    """`hypothesis` is text, a list of texts, a matrix R for R·coef = 0, or a pair (R, q)."""
    texts, rows = _equations(fit, hypothesis)
    if not np.isfinite(rows).all():
        raise OptionError("The hypothesis has a number that is not finite, or divides by zero.")
    matrix, solution = rows[:, :-1], fit.solution
    if len(aliased := np.flatnonzero(matrix.any(0) & np.isnan(fit.coef))):
        raise DataError(
            f"{fit.terms[aliased[0]]} is aliased, so it has no coefficient to test. Leave it out."
        )
    if not len(kept := _independent(matrix)):
        raise OptionError('The hypothesis says nothing of the coefficients. Try such as "x = 0".')
    if len(kept) < len(rows) and len(_independent(rows)) > len(kept):
        raise OptionError("The equations contradict each other. Leave one out.")
    # Each equation is scaled by a power of two, to suit the solution's units.
    exponents = np.frexp(matrix)[1] + solution.exponents
    scales = np.where(matrix != 0, exponents, exponents.min()).max(1)
    scaled = np.ldexp(matrix, solution.exponents - scales[:, None])
    combined = times(doubled(scaled), solution.raw[:, solution.basis.place, : len(fit.effects) + 1])
    gaps = np.array(
        subtract((np.ldexp(rows[:, -1], -scales), 0.0), combined[:, :, len(fit.effects)])
    )
    if not fit.noise:  # a perfect fit's coefficients still carry the rounding of its rows
        sizes = np.ldexp(abs(matrix) @ abs(np.nan_to_num(fit.coef)), -scales)
        gaps[:, abs(gaps[0]) <= 1e-14 * sizes] = 0.0
    loadings = fit.loadings(combined)
    errors = fit.spreads(loadings) * fit.noise
    f = fit.wald(loadings[:, kept], gaps[:, kept]) if fit.df_resid else math.nan
    estimate, std_err = (frozen(np.ldexp(each, scales)) for each in (gaps[0], errors))
    p = float(f_tail(f, len(kept), fit.df_test))
    return Test(tuple(texts), estimate, std_err, f, len(kept), fit.df_test, p, fit.se)


test.__test__ = False  # type: ignore[attr-defined]


def _equations(fit: Estimate, given: Any) -> tuple[list[str], Floats]:
    """As `equations.read` gives them."""
    size = len(fit.terms)
    if isinstance(given, list | tuple) and all(isinstance(each, str) for each in given):
        given = "\n".join(given)
    if isinstance(given, str):
        found = equations.read(given, fit.coding)
        return [text for text, _ in found], np.reshape([row for _, row in found], (-1, size + 1))
    sides = np.zeros(1)
    if isinstance(given, tuple) and len(given) == 2:
        first, second = (as_numbers(each, "The hypothesis") for each in given)
        if first.ndim == 2 or (first.ndim == 1 and second.size == 1):
            given, sides = first, second.astype(float).ravel()
    matrix = np.atleast_2d(as_numbers(given, "The hypothesis")).astype(float)
    if matrix.shape[1:] != (size,):
        raise OptionError(
            f"The hypothesis has the shape {matrix.shape}, but needs a column for each of the "
            f"{size:,} terms ({', '.join(fit.terms):.200}). Or give it as text."
        )
    if len(sides) not in (1, len(matrix)):
        raise OptionError(
            f"There are {len(sides):,} right-hand sides for {len(matrix):,} equations. "
            "Give one for each."
        )
    rows = np.column_stack([matrix, -np.broadcast_to(sides, len(matrix))])
    return [_written(row, fit.coding.terms) for row in rows], rows


def _written(row: Floats, terms: tuple[str, ...]) -> str:
    parts = [
        f"{'-' if row[at] < 0 else '+'} {f'{abs(row[at]):g} * ' * (abs(float(row[at])) != 1)}"
        + terms[at]
        for at in np.flatnonzero(row[:-1])
    ]
    return f"{' '.join(parts).removeprefix('+ ') or 0} = {0.0 - row[-1]:g}"


def _independent(rows: Floats) -> Indices:
    """The rows that earlier ones do not imply, whatever the units of the columns."""
    rows = rows[:, rows.any(0)]
    if not rows.size:
        return np.zeros(0, np.int64)
    if rows.any(1).all() and len(set((rows != 0).argmax(1).tolist())) == len(rows):
        return np.arange(len(rows))  # each starts at a column of its own
    for axis in (1, 0):
        rows = np.ldexp(rows, -np.frexp(abs(rows).max(axis, keepdims=True))[1])
    products = times(doubled(rows), doubled(rows.T))
    return np.flatnonzero(sequential_squares(products, np.zeros((2, len(rows))))[1])
