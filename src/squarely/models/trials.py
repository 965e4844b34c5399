"""Try a model on rows whose target is known, beside a guess that ignores the features."""

from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

from squarely.classification import ClassScores, Tally
from squarely.design import Batch, Dataset
from squarely.design.coding import UNSEEN
from squarely.errors import DataError
from squarely.kernels.lanes import Floats
from squarely.models.base import Supervised
from squarely.scores import Misses


class Trial(NamedTuple):
    """`model` and `baseline` are both `Misses`, or both a `Tally`."""

    model: Any
    baseline: Any
    rows: int
    unseen: int

    def merge(self, more: "Trial") -> "Trial":
        baseline = self.baseline and self.baseline.merge(more.baseline)
        counts = self.rows + more.rows, self.unseen + more.unseen
        return Trial(self.model.merge(more.model), baseline, *counts)


def trial_on(
    model: Supervised, data: Dataset, held_out: bool = False, baseline: bool = False
) -> Trial:
    """Rows `held_out` are skipped if they have a new level, and always try the baseline."""
    job = partial(_try_batch, model, held_out, baseline or held_out)
    trial, classes = data.scan(job, Trial.merge, placed=False), model.schema.classes
    if not held_out and not trial.model.n:
        raise DataError("There are no rows to score: none has every value that the model uses.")
    if not held_out and classes and not trial.model.confusion[: len(classes)].any():
        raise DataError(
            f"{model.design.formula.target} has none of the model's classes "
            f"({str(classes)[1:-1]:.200}), but others such as "
            f"{trial.model.classes[len(classes)]!r:.40}. Spell the labels as they were in training."
        )
    return trial


def scores_and_baseline(model: Supervised, data: Dataset) -> tuple[Any, Any]:
    own, guess, rows, _ = trial_on(model, data, baseline=True)
    return scores(model, data, own, rows), scores(model, data, guess, rows)


def scores_and_curves(model: Supervised, data: Dataset) -> tuple[ClassScores, list[Floats]]:
    """A classifier's scores, and the ROC curve of each of their classes."""
    tally, _, rows, _ = trial_on(model, data)
    found = scores(model, data, tally, rows)
    return found, [ranks.curve() for ranks in tally.among(found.classes).ranks]


def scores(model: Supervised, data: Dataset, sums: Any, rows: int) -> Any:
    schema = model.schema
    about = rows, str(model.design.formula.target), bool(data.reading.weights)
    if not schema.classes:
        return sums.scores(*about)
    return sums.scores(*about, schema.classes, schema.classes[int(np.argmax(schema.guess))])


def _try_batch(model: Supervised, held_out: bool, guessing: bool, batch: Batch) -> Trial:
    parts = model.schema.slices(batch)
    return reduce(Trial.merge, (_try(model, held_out, guessing, part) for part in parts))


def _try(model: Supervised, held_out: bool, guessing: bool, batch: Batch) -> Trial:
    x, y, weights, kept, unseen = model.read(batch, held_out)
    assert y is not None
    classes, guess = model.schema.classes, np.array(model.schema.guess)
    guesses = np.broadcast_to(guess, (len(y), len(guess)))
    if not classes:
        predicted = model.outputs(x) if len(y) else y
        baseline = Misses.of(y, guesses[:, 0], weights) if guessing else None
        return Trial(Misses.of(y, predicted, weights), baseline, batch.rows, unseen)
    chances = model.outputs(x) if len(y) else guesses
    if (new := y == UNSEEN).any():  # a class that the model lacks is always a miss
        assert batch.classes is not None
        codes = batch.classes.codes if kept is None else batch.classes.codes[kept]
        others, places = np.unique(codes[new], return_inverse=True)
        _check_others(model, len(others))
        y = y.copy()
        y[new] = len(classes) + places
        classes += tuple(batch.classes.levels[code] for code in others)
        chances, guesses = (np.pad(each, ((0, 0), (0, len(others)))) for each in (chances, guesses))
    tally = Tally.of(classes, y, guesses, weights) if guessing else None
    return Trial(Tally.of(classes, y, chances, weights), tally, batch.rows, unseen)


def _check_others(model: Supervised, count: int) -> None:
    if count > 100 + len(model.schema.classes):
        raise DataError(
            f"{model.design.formula.target} has {count:,} values that are not among the model's "
            "classes. Give the labels that it was fitted on."
        )
