"""Which sums a model needs, whatever levels its categories turn out to have.

A design column is a product of variables, counted in the rows of one cell of some categories.
Moments hold each such product together with all the lower ones, since then a change of shift only
mixes sums that are already there.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from itertools import combinations
from typing import NamedTuple, TypeAlias

import numpy as np

from squarely.errors import LimitError
from squarely.kernels.lanes import Indices
from squarely.limits import MAX_COLUMNS

Monomial: TypeAlias = tuple[int, ...]  # variables from 1, in order, with repeats for powers
Categories: TypeAlias = tuple[int, ...]


class Table(NamedTuple):
    """Sums of each `left` column times each `right` one, in each cell of some categories."""

    left_categories: Categories
    left: Indices
    left_steps: Indices
    right_categories: Categories
    right: Indices
    right_steps: Indices
    categories: Categories  # those of either side, which are the table's axes


class Layout:
    """The sums for these terms. The last of the `variables` is the target."""

    def __init__(
        self, variables: int, categories: int, terms: Iterable[tuple[Categories, Monomial]]
    ) -> None:
        self.variables, self.categories = variables, categories
        wanted: dict[Categories, list[Monomial]] = {(): [(v,) for v in range(1, variables + 1)]}
        for among, monomial in terms:
            wanted[()].append(monomial)
            if among:
                wanted.setdefault(among, []).append(monomial)
        # For each set of categories, the products that are summed in its cells.
        self.blocks = {among: _with_lower(monomials) for among, monomials in wanted.items()}
        self.monomials = self.blocks[()]
        self.column_of = {monomial: at for at, monomial in enumerate(self.monomials)}
        self.degree = len(self.monomials[-1])
        products = [(self.column_of[m[:-1]], m[-1]) for m in self.monomials[variables + 1 :]]
        self.products = np.array(products, np.int64).reshape(-1, 2)
        sides = [
            (among, np.array([self.column_of[m] for m in block]), steps([((), m) for m in block]))
            for among, block in self.blocks.items()
        ]
        self.steps = sides[0][2]
        self.tables = tuple(
            Table(*later, *earlier, tuple(sorted({*later[0], *earlier[0]})))
            for earlier, later in combinations(sides, 2)
        )


def lowered(monomial: Monomial, variable: int) -> Monomial:
    at = monomial.index(variable)
    return monomial[:at] + monomial[at + 1 :]


def steps(columns: Sequence[tuple[Hashable, Monomial]]) -> Indices:
    """How to turn products of u into products of u + d: `higher += d[variable] * lower`, in order.

    This is Horner's shift of a polynomial. Each column is a cell and a monomial, and one whose
    lower column is absent is its own.
    """
    place = {column: at for at, column in reversed(list(enumerate(columns)))}
    found = sorted(
        (variable, sweep, -power, at, place.get((cell, lowered(monomial, variable)), at))
        for at, (cell, monomial) in enumerate(columns)
        for variable, power in Counter(monomial).items()
        for sweep in range(power)
    )
    return np.array([(v, high, low) for v, _, _, high, low in found], np.int64).reshape(-1, 3)


def check_width(columns: int, remedy: str = "Use fewer columns.") -> None:
    if columns > MAX_COLUMNS:
        raise LimitError(
            f"The model needs {columns:,} columns, past the limit of {MAX_COLUMNS:,}. {remedy}"
        )


def _with_lower(monomials: list[Monomial]) -> tuple[Monomial, ...]:
    found, waiting = {(), *monomials}, list(monomials)
    while waiting:
        monomial = waiting.pop()
        lower = {lowered(monomial, variable) for variable in monomial} - found
        found |= lower
        waiting += lower
        check_width(len(found) - 2, "Use fewer, or lower, powers and products.")
    return tuple(sorted(found, key=lambda monomial: (len(monomial), monomial)))
