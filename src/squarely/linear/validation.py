"""Scores on rows that a fit has not seen: a test set, k folds, or one row at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from squarely.design import Batch, Dataset
from squarely.design.splits import Split
from squarely.errors import DataError, OptionError
from squarely.kernels.lanes import Floats
from squarely.linear.baseline import Baseline
from squarely.linear.deletion import Deletion
from squarely.linear.estimate import Estimate, solved
from squarely.linear.model import LinearModel
from squarely.linear.predictor import Predictor
from squarely.moments import Moments
from squarely.scores import Misses, Scores
from squarely.showing import Summarised
from squarely.tables import Table

S = TypeVar("S", bound=Summarised)

LEAVE_ONE_OUT = "loo"


@dataclass(frozen=True, eq=False, repr=False)
class HeldOut(Summarised, Generic[S]):
    """Held-out scores, beside those on the training rows and those of a guess made from them.

    With folds, every row is held out once, and the scores pool all the rows. `unseen` rows are left
    out, since they have a level that none of their training rows has.
    """

    method: str  # "test", "folds" or "loo"
    held_out: S
    training: S
    baseline: S
    unseen: int
    split: Split
    folds: Table | None = None  # each fold's own scores
    within: "HeldOut[S] | None" = None  # beside a test set: cross-validation of the training rows

    @property
    def seed(self) -> int:
        """That which decided the rows to hold out."""
        return self.split.seed

    def to_dict(self) -> dict[str, Any]:
        """As plain values.

        >>> import squarely as sq
        >>> sq.cross_validate("dist ~ speed", "examples/cars.csv").to_dict()["held_out"]["n"]
        50
        """
        scores = {name: vars(getattr(self, name)) for name in ("held_out", "training", "baseline")}
        parts = {"folds": self.folds, "within": self.within}
        tables = {name: part and part.to_dict() for name, part in parts.items()}
        return {"method": self.method, "seed": self.seed, **scores, "unseen": self.unseen, **tables}


@dataclass(frozen=True, eq=False, repr=False)
class Validation(HeldOut[Scores]):
    """Of a regression. The baseline guesses the training rows' mean.

    >>> import squarely as sq
    >>> found = sq.cross_validate("dist ~ speed", "examples/cars.csv", folds="loo")
    >>> round(found.rmse, 1), round(found.baseline.rmse, 1)
    (15.7, 26.0)
    """

    within: "Validation | None" = None

    @property
    def mse(self) -> float:
        """The held-out mean squared error."""
        return self.held_out.mse

    @property
    def rmse(self) -> float:
        """The root of `mse`."""
        return self.held_out.rmse

    @property
    def mae(self) -> float:
        """The held-out mean absolute error."""
        return self.held_out.mae

    @property
    def r2(self) -> float:
        """R² of the held-out rows, about their own mean."""
        return self.held_out.r2

    @property
    def n(self) -> int:
        """The number of held-out rows that were scored."""
        return self.held_out.n


class _Trial(NamedTuple):
    """The sums for one model on some held-out rows."""

    model: Misses
    baseline: Misses
    rows: int
    unseen: int
    least: float = 1.0  # of 1 - leverage, if rows were left out one at a time

    def merge(self, more: "_Trial") -> "_Trial":
        misses = self.model.merge(more.model), self.baseline.merge(more.baseline)
        counts = self.rows + more.rows, self.unseen + more.unseen
        return _Trial(*misses, *counts, min(self.least, more.least))


class _Candidate(NamedTuple):
    predictor: Predictor
    baseline: Baseline

    @staticmethod
    def of(model: LinearModel) -> "_Candidate":
        return _Candidate(model.predictor, Baseline.of(model.moments))


def on_test_set(
    fit: LinearModel, data: Dataset, split: Split, within: Validation | None = None
) -> Validation:
    """`fit` is of the split's training rows."""
    trials = data.scan(partial(_try_test_set, _Candidate.of(fit), split), _merge_each)
    return replace(_validation("test", data, split, trials), within=within)


def check_folds(folds: Sequence[Moments]) -> None:
    counts = [fold.n for fold in folds]
    if sum(counts) < len(folds) or max(counts) == sum(counts):
        raise DataError(
            f"{sum(counts):,} usable rows are too few for {len(folds)} folds. Use fewer."
        )


def fold_misses(
    models: Sequence[Sequence[LinearModel]], data: Dataset, split: Split
) -> list[list[Misses]]:
    """From one pass, how each of several models for each fold does on that fold."""
    predictors = [[model.predictor for model in each] for each in models]
    return data.scan(partial(_misses_by_fold, predictors, split), _merge_table)


def on_folds(
    fit: LinearModel, others: Sequence[LinearModel], data: Dataset, split: Split
) -> Validation:
    """`fit` is of all the folds, and each of the `others` is of all but one."""
    candidates = list(map(_Candidate.of, others))
    trials = data.scan(partial(_try_folds, _Candidate.of(fit), candidates, split), _merge_each)
    names = ("n", "mse", "rmse", "mae", "r2")
    each = {name: [getattr(trial.model, name) for trial in trials[1:]] for name in names}
    table = Table({"fold": range(1, split.folds + 1), **each})
    return _validation("folds", data, split, trials, table)


def leaving_one_out(fit: Estimate, data: Dataset) -> Validation:
    """As with a fold for each row, but without refitting."""
    if data.reading.groups:
        raise OptionError("Leaving out one row would split its cluster. Give a number of folds.")
    if fit.n < 2:
        raise nothing_held_out()
    weight = float(fit.moments.sums[0, 0, 0])
    job = partial(_try_each_row, _Candidate.of(fit), Deletion(fit), weight)
    trials = data.scan(job, _merge_each, placed=False)
    if fit.solution.rough and trials[1].least < 1e11 * fit.solution.rounding:
        moments = data.moments(precise=True) if fit.moments.rough else fit.moments
        return leaving_one_out(solved(fit.coding, moments, precise=True), data)
    return _validation(LEAVE_ONE_OUT, data, Split(), trials)


def nothing_held_out() -> DataError:
    return DataError(
        "None of the held-out rows can be scored: there are too few rows, or each has a level "
        "that the training rows lack. Hold out more, or leave out that category."
    )


def _validation(
    method: str, data: Dataset, split: Split, trials: list[_Trial], folds: Table | None = None
) -> Validation:
    """`trials` are that of the training rows, and then those of held-out ones."""
    training, held = trials[0], reduce(_Trial.merge, trials[1:])
    if not held.model.n:
        raise nothing_held_out()
    about = str(data.design.formula.target), bool(data.reading.weights)
    scores = (held.model, held.rows), (training.model, training.rows), (held.baseline, held.rows)
    held_out, seen, baseline = (misses.scores(rows, *about) for misses, rows in scores)
    return Validation(method, held_out, seen, baseline, held.unseen, split, folds)


def _trial(
    predictor: Predictor, batch: Batch, residuals: Floats, guesses: Floats, unseen: int
) -> _Trial:
    guesses = guesses + 0.0 * residuals  # the same rows for both
    return _Trial(
        predictor.misses(batch, residuals), predictor.misses(batch, guesses), batch.rows, unseen
    )


def _try(candidate: _Candidate, batch: Batch) -> _Trial:
    assert batch.target is not None
    rows = candidate.predictor.rows(batch, skip_unseen=True)
    guesses = candidate.baseline.residuals(batch.target)
    return _trial(candidate.predictor, batch, rows.residuals, guesses, rows.unseen)


def _try_test_set(candidate: _Candidate, split: Split, batch: Batch) -> list[_Trial]:
    return [_try(candidate, split.select(test, batch).grouped()) for test in (False, True)]


def _try_folds(
    whole: _Candidate, others: list[_Candidate], split: Split, batch: Batch
) -> list[_Trial]:
    batch = batch.grouped()
    return [_try(whole, batch), *map(_try, others, split.by_fold(batch))]


def _try_each_row(
    whole: _Candidate, deletion: Deletion, weight: float, batch: Batch
) -> list[_Trial]:
    assert batch.target is not None
    predictor, guesses = whole.predictor, whole.baseline.residuals(batch.target)
    own, residuals, unseen, least = deletion(batch)
    with np.errstate(all="ignore"):
        others = guesses / (1 - predictor.weights(batch) / weight)
    held = _trial(predictor, batch, residuals, others, unseen)
    return [_trial(predictor, batch, own, guesses, 0), held._replace(least=least)]


def _merge_each(a: list[_Trial], b: list[_Trial]) -> list[_Trial]:
    return list(map(_Trial.merge, a, b))


def _misses_by_fold(
    predictors: list[list[Predictor]], split: Split, batch: Batch
) -> list[list[Misses]]:
    return [
        [each.misses(rows, each.rows(rows, skip_unseen=True).residuals) for each in own]
        for own, rows in zip(predictors, split.by_fold(batch.grouped()), strict=True)
    ]


def _merge_table(a: list[list[Misses]], b: list[list[Misses]]) -> list[list[Misses]]:
    return [list(map(Misses.merge, *rows)) for rows in zip(a, b, strict=True)]
