"""Choose a polynomial's degree by cross-validation.

The Moments of the highest degree hold those of every lower one, so one pass fits them all.
"""

import math
from collections.abc import Sequence
from functools import lru_cache, reduce

import numpy as np

from squarely.design import Coding, Dataset, Design
from squarely.design.dataset import check_usable
from squarely.design.design import raised
from squarely.design.splits import Split, all_but_each
from squarely.errors import OptionError
from squarely.formula import Term
from squarely.kernels.tiles import HIGHEST, LOWEST
from squarely.language import later
from squarely.linear.estimate import Estimate, solved
from squarely.linear.validation import Validation, check_folds, fold_misses, on_folds
from squarely.moments import Moments, merge
from squarely.scores import Misses
from squarely.tables import Table

_DEGREES = 10
_TERMS = 50  # added, past which no higher degree is tried


class Contest:
    """The degrees from 1 up, each fitted to the folds of `data`, which is of degree 1."""

    def __init__(self, data: Dataset, split: Split) -> None:
        design, self._terms = _ladder(data.design)
        self._data, self._split = data._replace(reading=data.reading._replace(design=design)), split
        self._folds = split.moments(self._data)
        self._whole = reduce(merge, self._folds)
        check_usable(self._data.design, self._whole)
        check_folds(self._folds)

    def winner(self, without: int | None = None) -> tuple[int, Table]:
        """The lowest degree whose held-out MSE is within a standard error of the least.

        The fold `without` takes no part.
        """
        folds = [at for at, fold in enumerate(self._folds) if at != without and fold.n]
        if len(folds) < 2:
            raise OptionError("Scoring a degree that was itself chosen needs at least 3 folds.")
        rests = dict(zip(folds, all_but_each([self._folds[at] for at in folds]), strict=True))
        models = [
            self._each_degree(rests[at]) if at in rests else [] for at in range(len(self._folds))
        ]
        misses = [each for each in fold_misses(models, self._data, self._split) if each]
        # A degree must leave some rows to spare in every fold.
        count = max(1, min(sum(model.df_resid > 0 for model in each) for each in models if each))
        by_degree = list(zip(*misses, strict=True))[:count]
        pooled = [reduce(Misses.merge, each) for each in by_degree]
        sizes = np.array([each.rmse for each in pooled])
        best = int(np.nan_to_num(sizes, nan=np.inf).argmin())
        # A miss of 1e-12 of the target's range is only rounding.
        spread = np.ptp(self._whole.census[[LOWEST, HIGHEST], -1])
        bound = sizes[best] * math.sqrt(1 + _relative_error(by_degree[best])) + 1e-12 * spread
        degree = int((sizes <= bound).argmax()) + 1
        scores = {
            name: [getattr(each, name) for each in pooled] for name in ("mse", "rmse", "mae", "r2")
        }
        chosen = [each == degree for each in range(1, count + 1)]
        note = later(
            "Held-out scores. The lowest degree within a standard error of the best is chosen."
        )
        return degree, Table({"degree": range(1, count + 1), **scores, "chosen": chosen}, note)

    def validate(self, degree: int) -> Validation:
        """Score the whole procedure: each fold is predicted with a degree chosen without it."""
        rests = enumerate(all_but_each(self._folds))
        others = [self._model(rest, self.winner(at)[0]) for at, rest in rests]
        return on_folds(self._model(self._whole, degree), others, self._data, self._split)

    def _each_degree(self, moments: Moments) -> list[Estimate]:
        return [self._model(moments, degree) for degree in range(1, len(self._terms) + 1)]

    def _model(self, moments: Moments, degree: int) -> Estimate:
        return estimate(self._data.design, moments, self._terms[degree - 1])


def estimate(design: Design, moments: Moments, only: frozenset[Term] | None = None) -> Estimate:
    """The fit of some folds, with perhaps `only` some of the design's terms."""
    return solved(Coding.of(design, moments, only), moments)


@lru_cache(16)
def _ladder(design: Design) -> tuple[Design, list[frozenset[Term]]]:
    """The design of the highest degree to try, and the terms of each degree."""
    if not any(len(shape.monomial) == len(shape.term) == 1 for shape in design.shapes):
        raise OptionError("There is no numeric column to take powers of. Leave out the degree.")
    terms = [frozenset(design.formula.terms)]
    while len(terms) < _DEGREES and len(terms[-1]) - len(terms[0]) <= _TERMS:
        terms.append(frozenset(raised(design.formula, design.kinds, len(terms) + 1).terms))
    return design.with_degree(len(terms)), terms


def _relative_error(folds: Sequence[Misses]) -> float:
    """The standard error of the folds' mean MSE, as a share of it."""
    sizes = np.array([fold.rmse for fold in folds if fold.n])
    if len(sizes) < 2 or not sizes.any():
        return 0.0
    squares = (sizes / sizes.max()) ** 2
    return float(squares.std(ddof=1) / squares.mean() / math.sqrt(len(squares)))
