"""Held-out scores for any model, which is fitted afresh for each fold so that nothing leaks."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any, TypeVar

import numpy as np

from squarely.classification import ClassScores
from squarely.design import Batch, Dataset
from squarely.design.splits import TEST, Split
from squarely.errors import AliasWarning, DataError, OptionError
from squarely.linear.validation import LEAVE_ONE_OUT, HeldOut, Validation, nothing_held_out
from squarely.models.base import Supervised
from squarely.models.trials import Trial, scores, trial_on
from squarely.tables import Table

M = TypeVar("M", bound=Supervised)

_FIGURES = {
    "regression": ("n", "mse", "rmse", "mae", "r2"),
    "classification": ("n", "accuracy", "precision", "recall", "f1", "log_loss", "roc_auc"),
}


@dataclass(frozen=True, eq=False, repr=False)
class ClassValidation(HeldOut[ClassScores]):
    """Of a classifier. The baseline guesses the training rows' commonest class.

    Any figure of `held_out`, such as `accuracy`, can be read here too.
    """

    def __getattr__(self, name: str) -> Any:
        if name not in _FIGURES["classification"]:
            raise AttributeError(name)
        return getattr(self.held_out, name)


def hold_out(
    fit: Callable[[Dataset], M], data: Dataset, cv: Any, test_size: float | None, seed: int
) -> M:
    if cv == LEAVE_ONE_OUT:
        raise OptionError("This model would be refitted for every row. Give cv a number of folds.")
    split = Split.of(data, cv, test_size, seed)
    model, validation = fit(training := split.training(data)), None
    seen = trial_on(model, training)
    if cv:
        if model.n < cv:
            raise DataError(f"{model.n:,} usable rows are too few for {cv} folds. Use fewer.")
        trials = [_try_fold(fit, data, split, fold) for fold in range(split.folds)]
        each = [scores(model, data, trial.model, trial.rows) for trial in trials]
        figures = {name: [getattr(one, name) for one in each] for name in _FIGURES[model.task]}
        table = Table({"fold": range(1, split.folds + 1), **figures})
        validation = _validation("folds", model, data, split, seen, trials, table)
    if test_size:
        trials = [trial_on(model, _part(data, split, TEST, True), held_out=True)]
        validation = replace(
            _validation("test", model, data, split, seen, trials), within=validation
        )
    return replace(model, validation=validation)


def _try_fold(fit: Callable[[Dataset], M], data: Dataset, split: Split, fold: int) -> Trial:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", AliasWarning)  # the whole fit has said what there is to say
        try:
            model = fit(_part(data, split, fold, False))
        except (DataError, OptionError) as error:
            raise type(error)(f"Without the rows of fold {fold + 1}: {error}") from None
    return trial_on(model, _part(data, split, fold, True), held_out=True)


def _part(data: Dataset, split: Split, part: int, inside: bool) -> Dataset:
    """The rows of one part; or the others, outside the test set."""
    return data._replace(
        reading=data.reading._replace(select=partial(_select, split, part, inside))
    )


def _select(split: Split, part: int, inside: bool, batch: Batch) -> Batch:
    parts = split.parts(batch)
    return batch.take(
        np.flatnonzero(parts == part if inside else (parts != part) & (parts != TEST))
    )


def _validation(
    method: str,
    model: Supervised,
    data: Dataset,
    split: Split,
    seen: Trial,
    trials: list[Trial],
    folds: Table | None = None,
) -> HeldOut[Any]:
    held = reduce(Trial.merge, trials)
    if not held.model.n:
        raise nothing_held_out()
    sums = (held.model, held.rows), (seen.model, seen.rows), (held.baseline, held.rows)
    held_out, training, baseline = (scores(model, data, *each) for each in sums)
    kind = ClassValidation if model.schema.classes else Validation
    return kind(method, held_out, training, baseline, held.unseen, split, folds)
