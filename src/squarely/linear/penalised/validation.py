"""Cross-validate a whole path from each fold's Moments or rows, with no further pass."""

from collections.abc import Iterator, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np

from squarely.design import Batch, Dataset
from squarely.design.features import Mask
from squarely.design.splits import Split, all_but_each
from squarely.errors import DataError
from squarely.kernels import threads
from squarely.kernels.factor import centred
from squarely.kernels.lanes import Floats, Indices
from squarely.kernels.tiles import SCALE, SHIFT
from squarely.linear.penalised.gathering import Unsummed, gathered
from squarely.linear.penalised.problem import Problems
from squarely.linear.penalised.result import Curve
from squarely.linear.penalised.rows import Rows
from squarely.linear.penalised.solver import Solver
from squarely.linear.penalised.sums import Sums
from squarely.linear.penalised.wide import WideProblems
from squarely.linear.surface import Surface
from squarely.moments import Moments, merge
from squarely.moments.moments import merge_each
from squarely.moments.solution import aligned

_FEW = 10_000  # rows, which are quicker to sum again than their folds are to merge
_CELLS = 1 << 21  # of cross-products, in the folds that are worked on together

_Summed = tuple[Moments | None, list[Moments]]


def whole_and_folds(data: Dataset, split: Split) -> tuple[Moments, list[Moments]]:
    """The Moments of all the rows and, unless the rows are kept, of each fold: from one pass."""
    found = gathered(data.scan, partial(_summed, split), _merged)
    whole, folds = (found, []) if isinstance(found, Unsummed) else found
    return whole or reduce(merge, folds), folds


def _summed(split: Split, batch: Batch) -> _Summed:
    may_be_all = 0 < batch.rows <= _FEW and batch.places[0] == 0
    return batch.moments() if may_be_all else None, split.moments_of(batch)


def _merged(a: _Summed, b: _Summed) -> _Summed:
    return None, merge_each(a[1], b[1])


class _SummedFolds:
    """Each fold is standardised by its training rows alone."""

    def __init__(self, whole: Solver, folds: Sequence[Moments]) -> None:
        surface, self.whole = whole.surface, whole
        self._folds = [aligned(_in_units(fold, surface), surface.basis) for fold in folds if fold.n]
        self._sums = Sums.of(surface.coding, self._folds)
        self.weights = self._sums.weights

    def losses(self, alphas: Floats) -> Floats:
        """For each fold and alpha, in float64."""
        count, size = self._sums.noise.shape
        step = max(1, _CELLS // (size * max(size, count, len(alphas))))
        runs = np.split(np.arange(count), range(step, count, step))
        return np.concatenate([self._held_out(held, alphas) for held in runs])

    def pairs(self) -> Iterator[Sequence[Surface]]:
        """Each fold's surface, and that of its training rows."""
        coding, form = self.whole.surface.coding, self.whole.surface.form[[SHIFT, SCALE]]
        for pair in zip(self._folds, all_but_each(self._folds), strict=True):
            yield [Surface(coding, each.about(*form)) for each in pair]

    def _held_out(self, held: Indices, alphas: Floats) -> Floats:
        """The mean squared miss is the variance of the misses, and their squared mean."""
        whole, sums = self.whole, self._sums
        weights, cross, gaps = sums.all_but(held)
        paths = Problems(whole.surface, whole.penalty, whole.floor, weights, cross).paths(alphas)
        vectors = np.concatenate([paths, np.full((*paths.shape[:2], 1), -1.0)], 2)
        own = slice(held[0], held[-1] + 1)
        variances = (vectors @ sums.cross[0, own] * vectors).sum(2) / sums.weights[own, None]
        losses: Floats = np.maximum(variances, 0.0) + (vectors @ gaps[:, :, None])[..., 0] ** 2
        return losses


class _RowFolds:
    """The same, for rows that were kept."""

    def __init__(self, whole: Solver, rows: Rows, split: Split) -> None:
        dealt = split.parts(rows.batch)[rows.counted]
        self.whole, self._rows, self._held = whole, rows, np.unique(dealt)[:, None] == dealt
        self.weights = self._held @ rows.roots[0] ** 2

    def losses(self, alphas: Floats) -> Floats:
        each: Any = threads.ordered if self.whole.penalty.selects else map  # or else BLAS has them
        squares = np.array(list(each(partial(self._held_out, alphas), list(self._held))))
        return squares / self.weights[:, None]  # type: ignore[no-any-return]

    def pairs(self) -> Iterator[Sequence[Surface]]:
        return ((self._rows.take(held), self._rows.take(~held)) for held in self._held)

    def _held_out(self, alphas: Floats, held: Mask) -> Floats:
        whole, rows, factor = self.whole, self._rows, self.whole.sums.cross[:, 0]
        if rows.coding.design.formula.intercept:
            factor = centred(factor, rows.roots, ~held)[0]
        weight = (rows.roots[:1, ~held] ** 2).sum(1)
        training, own = factor[:1].compress(~held, 2), factor[0].compress(held, 1)
        path = WideProblems(rows, whole.penalty, whole.floor, weight, training).paths(alphas)[0]
        return ((path @ own[:-1] - own[-1]) ** 2).sum(1)  # type: ignore[no-any-return]


def validate(
    whole: Solver, split: Split, summed: Sequence[Moments], alphas: Floats, choose: str
) -> tuple[float, Curve]:
    """The chosen alpha, and the curve. `summed` has the folds' Moments, if the rows are gone."""
    surface = whole.surface
    folds = (
        _RowFolds(whole, surface, split)
        if isinstance(surface, Rows)
        else _SummedFolds(whole, summed)
    )
    if (count := len(folds.weights)) < 2 or surface.n < 3:
        raise DataError(
            f"There are too few rows ({surface.n:,}) to choose alpha by cross-validation. "
            "Give an alpha, or more rows."
        )
    losses, easy = np.empty((count, len(alphas))), len(alphas) - whole.delicate(alphas).shape[1]
    if easy:
        losses[:, :easy] = folds.losses(alphas[:easy])
    for at, (held, training) in enumerate(folds.pairs() if easy < len(alphas) else ()):
        solver = Solver.of(training, whole.penalty)
        slopes = np.stack([solver.slopes(alpha) for alpha in alphas[easy:].tolist()], 1)
        losses[at, easy:] = held.losses(solver.vectors(slopes)[0])
    shares = folds.weights / folds.weights.sum()
    mean = shares @ losses
    error = np.sqrt(shares @ (losses - mean) ** 2 / (count - 1))
    best = int(mean.argmin())
    if choose == "1se":
        best = int((mean <= mean[best] + error[best]).argmax())
    curve = Curve(alphas, surface.mse(mean), surface.mse(error), count, choose)
    return float(alphas[best]), curve


def _in_units(fold: Moments, surface: Surface) -> Moments:
    scale = surface.form[SCALE]
    return fold if (fold.form[SCALE] == scale).all() else fold.about(fold.form[SHIFT], scale)
