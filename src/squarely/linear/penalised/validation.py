"""Cross-validate a whole path from each fold's Moments, with no further pass over the rows."""

from collections.abc import Sequence
from functools import partial, reduce

import numpy as np

from squarely.design import Batch, Dataset
from squarely.design.splits import Split, all_but_each
from squarely.errors import DataError
from squarely.kernels.lanes import Floats, Indices
from squarely.kernels.tiles import SCALE, SHIFT
from squarely.linear.penalised.problem import Problems
from squarely.linear.penalised.result import Curve
from squarely.linear.penalised.solver import Solver
from squarely.linear.penalised.sums import Sums
from squarely.linear.surface import Surface
from squarely.moments import Moments, merge
from squarely.moments.moments import merge_each
from squarely.moments.solution import aligned

_FEW = 10_000  # rows, which are quicker to sum again than their folds are to merge
_CELLS = 1 << 21  # of cross-products, in the folds that are worked on together

_Summed = tuple[Moments | None, list[Moments]]


def whole_and_folds(data: Dataset, split: Split) -> tuple[Moments, list[Moments]]:
    """The Moments of all the rows and of each fold, from one pass."""
    whole, folds = data.scan(partial(_summed, split), _merged)
    return whole or reduce(merge, folds), folds


def _summed(split: Split, batch: Batch) -> _Summed:
    may_be_all = 0 < batch.rows <= _FEW and batch.places[0] == 0
    return batch.moments() if may_be_all else None, split.moments_of(batch)


def _merged(a: _Summed, b: _Summed) -> _Summed:
    return None, merge_each(a[1], b[1])


def validate(
    whole: Solver, folds: Sequence[Moments], alphas: Floats, choose: str
) -> tuple[float, Curve]:
    """The chosen alpha, and the curve. Each fold is standardised by its training rows alone."""
    surface = whole.surface
    folds = [aligned(_in_units(fold, surface), surface.basis) for fold in folds if fold.n]
    if len(folds) < 2 or surface.n < 3:
        raise DataError(
            f"There are too few rows ({surface.n:,}) to choose alpha by cross-validation. "
            "Give an alpha, or more rows."
        )
    sums, (count, size) = Sums.of(surface.coding, folds), (len(folds), len(whole.floor))
    losses, easy = np.empty((count, len(alphas))), len(alphas) - whole.delicate(alphas).shape[1]
    step = max(1, _CELLS // (size * max(size, count, len(alphas))))
    for top in range(0, count if easy else 0, step):
        held = np.arange(top, min(top + step, count))
        losses[held, :easy] = _held_out(whole, sums, alphas[:easy], held)
    if easy < len(alphas):
        losses[:, easy:] = _held_out_precisely(whole, folds, alphas[easy:])
    shares = sums.weights / sums.weights.sum()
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


def _held_out(whole: Solver, sums: Sums, alphas: Floats, held: Indices) -> Floats:
    """The mean squared miss is the variance of the misses, and their squared mean."""
    weights, cross, gaps = sums.all_but(held)
    paths = Problems(whole.surface, whole.penalty, whole.floor, weights, cross).paths(alphas)
    vectors = np.concatenate([paths, np.full((*paths.shape[:2], 1), -1.0)], 2)
    own = slice(held[0], held[-1] + 1)
    variances = (vectors @ sums.cross[0, own] * vectors).sum(2) / sums.weights[own, None]
    losses: Floats = np.maximum(variances, 0.0) + (vectors @ gaps[:, :, None])[..., 0] ** 2
    return losses


def _held_out_precisely(whole: Solver, folds: Sequence[Moments], alphas: Floats) -> list[Floats]:
    coding, form, losses = whole.surface.coding, whole.surface.form[[SHIFT, SCALE]], []
    for pair in zip(folds, all_but_each(folds), strict=True):
        held, training = (Surface(coding, each.about(*form)) for each in pair)
        solver = Solver(training, whole.penalty)
        slopes = np.stack([solver.slopes(alpha) for alpha in alphas.tolist()], 1)
        losses.append(held.losses(solver.vectors(slopes)[0]))
    return losses
