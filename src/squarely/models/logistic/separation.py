"""Separation: a direction in which the likelihood rises for ever, so that no fit is best.

It is proved, never guessed from the size of the coefficients: by a term that keeps a class on one
side, by coefficients that classify every row, or by a step that favours no row's wrong class.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn

import numpy as np

from squarely.design import Batch
from squarely.errors import SeparationError
from squarely.kernels.lanes import Floats
from squarely.models.logistic.coordinates import Coordinates
from squarely.models.logistic.newton import State

# A fold over the rows that count: it takes a function of a batch, and how to merge its answers.
Fold = Callable[[Callable[[Batch], Any], Callable[[Any, Any], Any]], Any]

_ROUNDING = 1e-11  # of a margin. A far outlier looks like separation until about here.
_LOOSE = 1e-5  # the same, once no more steps can be taken


class Watch:
    """Looks at Newton's steps, and raises once they show separation."""

    def __init__(self, coordinates: Coordinates, terms: tuple[str, ...], fold: Fold) -> None:
        self._coordinates, self._terms, self._fold = coordinates, terms, fold
        self._tried_terms = False
        self._closest: tuple[float, Floats | None] = math.inf, None

    def __call__(self, state: State) -> None:
        if state.worst < 0.69:  # under log 2: each row's own class has over half the probability
            self._try_terms(complete=True)
            self._refuse(True, self._combination(state.coef))
        # The sign to look for is a long step that gains next to nothing. Looking costs a pass.
        stalled = state.gain < 1e-4
        slow = state.gain < 1e-3 * state.reach**2 * self._coordinates.schema.n
        if state.steps >= 8 and (stalled or slow):
            self._try_terms(complete=False)
        if state.steps >= 8 and stalled:
            margins = partial(_margins, self._coordinates, self._coordinates.shifted(state.step))
            against, towards = self._fold(margins, np.maximum).tolist()
            if towards > 0.1 and against < self._closest[0]:
                self._closest = against, state.step
            self.conclude(_ROUNDING)

    def conclude(self, slack: float = _LOOSE) -> None:
        """Raise if some step favoured no wrong class by more than the slack."""
        self._try_terms(complete=False)
        against, step = self._closest
        if step is not None and against <= slack:
            self._refuse(False, self._combination(step))

    def _try_terms(self, complete: bool) -> None:
        """Raise if one term alone has a class at one end of its range."""
        schema = self._coordinates.schema
        if self._tried_terms or not schema.design.formula.intercept:
            return
        self._tried_terms = True
        ends = self._fold(partial(_ends, self._coordinates), np.maximum)
        found = []
        for at, label in enumerate(schema.classes):
            own, rest = ends[:, at], np.delete(ends, at, 1).max(1)
            varies = ends.max(1).sum(0) > 0
            overlap = np.minimum(own[0] + rest[1], own[1] + rest[0])
            if (apart := varies & (overlap < 0 if complete else overlap <= 0)).any():
                names = [schema.features.names[j] for j in np.flatnonzero(apart)]
                found.append((bool((overlap[apart] < 0).any()), at, label, names))
        if found and not (complete and len(schema.classes) > 2):
            strict, _, label, names = max(found, key=lambda each: each[:2])
            each = " each" * (len(names) > 1)
            cause = f"{_some(names)}{each} tells {label!r:.40} from the rest"
            self._refuse(strict and len(schema.classes) == 2, cause, strict)

    def _combination(self, direction: Floats) -> str:
        coordinates = self._coordinates
        intercept = int(coordinates.schema.design.formula.intercept)
        ends = self._fold(partial(_ends, coordinates), np.maximum).max(1)
        spans = ends.sum(0) if intercept else ends.max(0)
        sizes = abs(coordinates.shifted(direction)[:, intercept:]).max(0) * spans
        order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes > 1e-4 * sizes.max())]
        names = [self._terms[intercept + at] for at in order]
        return f"{'a combination of ' * (len(names) > 1)}{_some(names)} tells the classes apart"

    def _refuse(self, perfect: bool, cause: str, everywhere: bool = False) -> NoReturn:
        target = self._coordinates.schema.design.formula.target
        raise SeparationError(
            f"{'Perfect' if perfect else 'Quasi-complete'} separation of {target}: {cause} without "
            f"error in {'every row' if perfect or everywhere else 'some of the rows'}, so the best "
            "coefficients are infinite. Add a penalty, such as l2=1 (--l2 1 on the command line); "
            "or leave out such a term, or merge its rare levels."
        )


def _some(names: list[str]) -> str:
    return ", ".join(names[:6]) + f" and {len(names) - 6:,} more" * (len(names) > 6)


def _ends(coordinates: Coordinates, batch: Batch) -> Floats:
    """For each class and column, the greatest value and minus the least."""
    schema = coordinates.schema
    ends = np.full((2, len(schema.classes), len(schema.features.names)), -np.inf)
    for part in schema.slices(batch):
        x, y, *_ = schema.read(part, form=coordinates.form)
        for at in np.unique(y if y is not None else ()):
            own = x[y == at]
            ends[:, at] = np.maximum(ends[:, at], [own.max(0), -own.min(0)])
    return ends


def _margins(coordinates: Coordinates, step: Floats, batch: Batch) -> Floats:
    """The most that the step favours a wrong class over a row's own, and the other way round."""
    schema, most = coordinates.schema, np.zeros(2)
    for part in schema.slices(batch):
        scores = np.pad(coordinates.columns(part) @ step.T, ((0, 0), (1, 0)))
        scores -= scores[np.arange(part.rows), schema.places(part), None]
        most = np.maximum(most, [scores.max(initial=0), -scores.min(initial=0)])
    return most
