"""Choose starts on the rows or a sample of them, then take Lloyd's steps over them all."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from squarely.design import Dataset
from squarely.design.options import check_number
from squarely.errors import ConvergenceWarning, DataError, OptionError, warn
from squarely.kernels.centres import FARTHEST, INERTIA, ROWS, WEIGHT
from squarely.kernels.lanes import Floats
from squarely.limits import MAX_RESTARTS
from squarely.models.holding import held
from squarely.models.kmeans.lloyd import Run, best_run, draws, settle
from squarely.models.kmeans.passes import Passes
from squarely.models.kmeans.result import KMeans
from squarely.models.schema import survey
from squarely.models.tasks import bind_features

_SAMPLE, _SAMPLE_CELLS = 50_000, 20_000_000  # rows, and values, that starts are tried on


class Settings(NamedTuple):
    k: int
    seed: int = 0
    restarts: int = 10
    max_steps: int = 300
    tol: float = 1e-4
    standardize: bool = False
    start: Any = None

    def checked(self) -> "Settings":
        for name, least in (("k", 1), ("seed", 0), ("restarts", 1), ("max_steps", 1)):
            wanted = f"a whole number from {least}"
            check_number(name, getattr(self, name), wanted, least, optional=False)
        check_number("restarts", self.restarts, f"at most {MAX_RESTARTS:,}", 1, MAX_RESTARTS)
        check_number("tol", self.tol, "a number from 0", 0.0, optional=False)
        return self


def kmeans(
    x: Any,
    k: int,
    seed: int = 0,
    *,
    columns: str | Sequence[str] | None = None,
    standardize: bool = False,
    restarts: int = 10,
    start: Any = None,
    max_steps: int = 300,
    tol: float = 1e-4,
) -> KMeans:
    """Find `k` centres that make the rows' squared distances to the nearest one small.

    `x` is an array, a frame or files of any size; `columns` picks from a table. It keeps the best
    of so many `restarts` from k-means++ starts, or begins at the centres in `start`. `standardize`
    makes the features' units not matter.

    >>> kmeans([1, 2, 3, 7, 8, 9], 2).centers.tolist()
    [[2.0], [8.0]]
    """
    settings = Settings(k, seed, restarts, max_steps, tol, standardize, start).checked()
    model = fit_kmeans(held(bind_features(x, columns)), settings)
    if model.converged and (found := np.count_nonzero(model.sizes)) < k:
        raise DataError(
            f"There are only {found:,} distinct rows, too few for {k:,} clusters. Use a smaller "
            "k; or if the values differ by under 1e-160, standardise them."
        )
    if not model.converged:
        warn(ConvergenceWarning(f"k-means had not settled by step {max_steps:,}. Raise max_steps."))
    return model


def fit_kmeans(data: Dataset, settings: Settings) -> KMeans:
    schema, (k, seed, restarts, max_steps, tol, standardize, start) = survey(data), settings
    n, features = schema.n, len(schema.features.names)
    if k > n:
        raise DataError(
            f"There are too few usable rows (n_samples={n}) for {k:,} clusters. Use a smaller k."
        )
    passes = Passes(data, schema, schema)
    scale = passes.scale() if standardize else np.ones(features)
    tally, size = passes.tallier(scale), max(min(_SAMPLE, _SAMPLE_CELLS // features), 20 * k + 100)
    if start is not None:
        run = settle(tally, _given(start, k, features), scale, max_steps, tol)
    elif n <= size:
        run = best_run(passes.sample(n, scale, seed), k, restarts, seed, max_steps, tol)
    else:
        rough = passes.sample(size, scale, seed).start(draws(seed, 1, k)[0])
        points = passes.sample(size, scale, seed, Run(rough, tally(rough), 0, False))
        centres = best_run(points, k, restarts, seed, max_steps, tol).centres
        run = settle(tally, centres, scale, max_steps, tol)
    if 0 < run.tally.sums[:, FARTHEST].max() < 1e-300:  # where float64 has few digits left
        raise DataError("The squared distances are too small for float64. Standardise the values.")
    sums, tried = run.tally.sums, int(restarts) if start is None else 0
    sizes, (weights, inertias) = sums[:, ROWS].astype(np.int64), sums.T[[WEIGHT, INERTIA]]
    how = bool(standardize), int(seed), tried, run.steps, run.converged
    return KMeans(schema, run.centres, scale, sizes, weights, inertias, *how)


def _given(start: Any, k: int, features: int) -> Floats:
    try:
        centres = np.array(start, float, order="C")
    except (TypeError, ValueError):
        centres = np.empty(0)
    centres = centres[:, None] if centres.ndim == 1 else centres
    if centres.shape != (k, features) or not np.isfinite(centres).all():
        raise OptionError(f"start must be {k:,} rows of {features:,} numbers: one for each centre.")
    return centres
