"""Standard errors that allow for uneven spread (HC0 to HC3) or for clusters.

The middle of a sandwich is itself Moments, weighted by squared residuals, so it is as accurate and
as mergeable as the fit.
"""

import math
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from squarely.design import Batch, Dataset
from squarely.design.batch import only_used
from squarely.errors import DataError, LimitError, OptionError
from squarely.kernels.algebra import add_to, doubled
from squarely.kernels.double import add, multiply, subtract
from squarely.kernels.lanes import Floats
from squarely.kernels.products import times, transposed
from squarely.kernels.tiles import SCALE, SHIFT
from squarely.limits import MAX_CLUSTER_CELLS
from squarely.linear.estimate import Estimate, Sandwich
from squarely.linear.predictor import Predictor, Rows
from squarely.moments import Moments, merge
from squarely.sources.base import Level

_POWERS = {"HC0": 0, "HC1": 0, "HC2": 1, "HC3": 2}  # of 1 - leverage, that squares are divided by
NEED_LEVERAGE = frozenset(kind for kind, power in _POWERS.items() if power)


def kind_of_errors(se: str, clustered: bool) -> str:
    kind = {each.lower(): each for each in ("classical", "cluster", *_POWERS)}.get(str(se).lower())
    if kind is None:
        raise OptionError(f"se cannot be {se!r}. Choose classical, HC0, HC1, HC2 or HC3.")
    if clustered and kind in ("HC0", "HC2", "HC3"):
        raise OptionError(f"Clustered errors are of type HC1, not {kind}. Leave out se or cluster.")
    if kind == "cluster" and not clustered:
        raise OptionError("Clustered errors need to know the clusters. Give cluster too.")
    return "cluster" if clustered else kind


def sandwich(fit: Estimate, data: Dataset, kind: str) -> Sandwich:
    """A second pass over the rows that `fit` was fitted on."""
    if kind == "cluster":
        return _clustered(fit, data)
    if not fit.noise > 0:  # errors of every kind are 0, or undefined
        return Sandwich(kind, doubled(np.eye(len(fit.effects))))
    quadratic = fit.leverage_form if _POWERS[kind] else None
    weigh = partial(
        _weigh, fit.predictor, fit.sigma, quadratic, _POWERS[kind], fit.solution.rounding
    )
    seen, blind = data.scan(
        weigh, lambda a, b: (merge(a[0], b[0]), _merge_some(a[1], b[1])), placed=False
    )
    meat = _whitened(fit, seen)
    if kind == "HC1":
        meat = np.array(multiply(meat, (fit.n / fit.df_resid, 0.0)))
    return Sandwich(kind, meat, blind and _whitened(fit, blind))


def freedom(predictor: Predictor, batch: Batch, rows: Rows, form: Floats, slack: float) -> Floats:
    """One less each row's leverage, to full precision; and 0 where that is within `slack` of 0."""
    free: Floats = 1.0 - rows.quadratic[0] * predictor.weights(batch)
    if len(near := np.flatnonzero(free < 0.5)):
        few = batch.take(near)
        values = predictor.rows(few, form, precise=True).quadratic
        exact = subtract((1.0, 0.0), multiply(values, (predictor.weights(few), 0.0)))[0]
        free[near] = np.where(exact > slack, exact, 0.0)
    return free


def _scores(predictor: Predictor, sigma: float, batch: Batch, rows: Rows) -> Floats:
    """Each row's weight times its residual, in units that make the classical meat the identity."""
    unit = sigma * math.sqrt(predictor.form[SCALE, 0])
    return rows.residuals / unit * predictor.weights(batch)


def _weigh(
    predictor: Predictor,
    sigma: float,
    quadratic: Floats | None,
    power: int,
    slack: float,
    batch: Batch,
) -> tuple[Moments, Moments | None]:
    rows = predictor.rows(batch, quadratic)
    squares, blind = _scores(predictor, sigma, batch, rows) ** 2, None
    if quadratic is not None:
        free = freedom(predictor, batch, rows, quadratic, slack)
        if len(fixed := np.flatnonzero((free == 0) & ~np.isnan(squares))):
            part = batch.take(fixed)
            blind = part._replace(weights=np.ones(part.rows) * predictor.weights(part)).moments()
        free[free == 0] = np.nan
        squares /= free**power
    # The target plays no part here, and as a constant it cannot force the precise kernel.
    return batch._replace(weights=squares, target=np.zeros(batch.rows, np.float32)).moments(), blind


def _merge_some(a: Moments | None, b: Moments | None) -> Moments | None:
    return merge(a, b) if a and b else a or b


def _whitened(fit: Estimate, moments: Moments) -> Floats:
    """Cross-products of the fit's columns, as those of its orthonormalised columns."""
    solution, size = fit.solution, len(fit.effects)
    scale = solution.form[SCALE].copy()
    scale[0] = 1.0
    moments = moments.with_levels(solution.basis.levels).about(solution.form[SHIFT], scale)
    return _between(_orthonormal(fit), solution.basis.gram(moments)[:, :size, :size])


def _between(columns: Floats, gram: Floats) -> Floats:
    meat = times(columns, times(gram, transposed(columns)))
    # Symmetric to the bit, since ill-conditioned columns would magnify the difference.
    return np.array(add(meat / 2, transposed(meat) / 2))


def _orthonormal(fit: Estimate) -> Floats:
    """A row for each orthonormalised column, saying how it is made of the fit's columns."""
    return transposed(fit.loadings(fit.solution.inverse[:, : len(fit.effects)]))


class _Clusters(NamedTuple):
    places: dict[Level, int]
    sums: Floats  # (2, room for the clusters, columns): each one's sum of scores times columns


def _clustered(fit: Estimate, data: Dataset) -> Sandwich:
    found = data.scan(
        partial(_sum_clusters, fit.predictor, fit.sigma if fit.sigma > 0 else 1.0),
        _pool,
        placed=False,
    )
    count = len(found.places)
    if count < 2:
        raise DataError("All the rows are in one cluster. Clustered errors need at least two.")
    if not fit.noise > 0:
        return Sandwich("cluster", doubled(np.eye(len(fit.effects))), clusters=count)
    sums, columns = found.sums[:, :count], _orthonormal(fit)
    if count <= len(fit.effects):  # in this order, the meat's low rank is plain to see
        meat = _gram(times(sums, transposed(columns)))
    else:
        meat = _between(columns, _gram(sums))
    correction = count / (count - 1) * (fit.n - 1) / fit.df_resid
    return Sandwich("cluster", np.array(multiply(meat, (correction, 0.0))), clusters=count)


def _gram(rows: Floats) -> Floats:
    blocks = (rows[:, at : at + 4096] for at in range(0, rows.shape[1], 4096))  # to bound memory
    return np.array(reduce(add, (times(transposed(block), block) for block in blocks)))


def _sum_clusters(predictor: Predictor, sigma: float, batch: Batch) -> _Clusters:
    batch = batch.grouped()
    assert batch.groups is not None
    scores = _scores(predictor, sigma, batch, predictor.rows(batch))
    groups = only_used(
        batch.groups._replace(codes=np.where(np.isnan(scores), -1, batch.groups.codes))
    )
    _check_size(len(groups.levels), predictor.coef.shape[2])
    sums = predictor.sums_by_group(batch, scores, groups.codes.astype(np.int64), len(groups.levels))
    return _Clusters({level: at for at, level in enumerate(groups.levels)}, sums)


def _pool(a: _Clusters, b: _Clusters) -> _Clusters:
    """Add `b` into `a` itself, so that a chunk costs no more than its own clusters do."""
    places, sums = a
    rows = [places.setdefault(level, len(places)) for level in b.places]
    _check_size(len(places), sums.shape[2])
    if len(places) > sums.shape[1]:
        sums = np.pad(sums, ((0, 0), (0, len(places)), (0, 0)))
    part = np.ascontiguousarray(sums[:, rows])
    add_to(part, np.ascontiguousarray(b.sums[:, : len(rows)]))
    sums[:, rows] = part
    return _Clusters(places, sums)


def _check_size(clusters: int, columns: int) -> None:
    if clusters * columns > MAX_CLUSTER_CELLS:
        raise LimitError(
            f"{clusters:,} clusters of {columns:,} columns are past the limit of "
            f"{MAX_CLUSTER_CELLS:,} sums. Use larger clusters, or HC1 errors."
        )
