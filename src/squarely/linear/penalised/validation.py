"""Cross-validate a whole path from each fold's Moments, with no further pass over the rows."""

from collections.abc import Sequence

import numpy as np

from squarely.errors import DataError
from squarely.kernels.double import subtract
from squarely.kernels.lanes import Floats
from squarely.kernels.tiles import SCALE, SHIFT
from squarely.linear.penalised.problem import Problem, Sums
from squarely.linear.penalised.result import Curve
from squarely.moments import Moments


def validate(
    whole: Problem, folds: Sequence[Moments], alphas: Floats, choose: str
) -> tuple[float, Curve]:
    """The chosen alpha, and the curve. Each fold is standardised by its training rows alone."""
    surface, folds = whole.surface, [fold for fold in folds if fold.n]
    if len(folds) < 2 or surface.n < 3:
        raise DataError(
            f"There are too few rows ({surface.n:,}) to choose alpha by cross-validation. "
            "Give an alpha, or more rows."
        )
    scale = surface.form[SCALE, 0]
    weights = np.array([fold.sums[0, 0, 0] * (scale / fold.form[SCALE, 0]) for fold in folds])
    losses = np.zeros((len(folds), len(alphas)))
    for at, fold in enumerate(folds):
        fold = fold.with_levels(surface.basis.levels).about(*surface.form[[SHIFT, SCALE]])
        gram = surface.basis.gram(fold)
        rest = np.array(subtract(surface.gram, gram))  # the whole is the folds' double-double sum
        training = Sums.of(surface, rest, float(np.delete(weights, at).sum()))
        path = Problem(surface, whole.penalty, training).path(alphas)
        losses[at] = _held_out(path, training, Sums.of(surface, gram, weights[at]))
    shares = weights / weights.sum()
    mean = shares @ losses
    error = np.sqrt(shares @ (losses - mean) ** 2 / (len(folds) - 1))
    best = int(mean.argmin())
    if choose == "1se":
        best = int((mean <= mean[best] + error[best]).argmax())
    curve = Curve(alphas, surface.mse(mean), surface.mse(error), len(folds), choose)
    return float(alphas[best]), curve


def _held_out(path: Floats, training: Sums, fold: Sums) -> Floats:
    """The mean squared miss is the variance of the misses, and their squared mean."""
    vectors = np.column_stack([path, np.full(len(path), -1.0)])
    variances = (vectors @ fold.cross[0] * vectors).sum(1) / fold.weight
    biases = vectors @ (fold.means - training.means).sum(0)
    return np.maximum(variances, 0.0) + biases**2  # type: ignore[no-any-return]
