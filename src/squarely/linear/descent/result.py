"""The result of gradient descent."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from squarely import modelfile
from squarely.design.saving import numbers
from squarely.kernels.algebra import doubled
from squarely.kernels.lanes import Floats, Indices
from squarely.linear.estimate import Estimate, frozen, solved
from squarely.linear.searched import Searched
from squarely.modelfile import Json, PathName
from squarely.tables import Table

_FIGURES = {"converged": bool, "learning_rate": float, "momentum": float, "schedule": str}


@dataclass(frozen=True, eq=False)
class History:
    """The MSE and the coefficients after each step, from step 0. Later steps are thinned.

    >>> import squarely as sq
    >>> history = sq.descend([1, 2, 3], [2, 4, 6], learning_rate=0.25).history
    >>> history.coef[:3, 1].round(6).tolist()
    [0.0, 1.0, 1.5]
    """

    step: Indices
    loss: Floats
    coef: Floats  # steps by terms, in the units of the data
    terms: tuple[str, ...]

    def table(self) -> Table:
        """`step`, `loss`, and a column for each term.

        >>> import squarely as sq
        >>> sq.descend([1, 2, 3], [2, 4, 6]).history.table().columns
        ('step', 'loss', 'Intercept', 'x')
        """
        names = [f"`{term}`" if term in ("step", "loss") else term for term in self.terms]
        coefs = dict(zip(names, self.coef.T, strict=True))
        return Table({"step": self.step, "loss": self.loss, **coefs})

    def __getitem__(self, name: str) -> Any:
        return self.coef if name == "coef" else self.table()[name]

    def __len__(self) -> int:
        return len(self.step)

    def __repr__(self) -> str:
        return repr(self.table())


@dataclass(frozen=True, eq=False, repr=False)
class Descent(Searched):
    """A fit by gradient descent. It never changes, and holds sums rather than rows.

    >>> import squarely as sq
    >>> found = sq.descend([1, 2, 3, 4], [3, 5, 6, 9])
    >>> found.converged, round(found.slope, 9)
    (True, 1.9)
    """

    converged: bool
    learning_rate: float  # of the first step, on the standardised columns
    momentum: float
    schedule: str
    batch_size: int | None  # None if each step took all the rows
    marks: Indices  # the steps that were recorded
    trail: Floats  # the centred coefficients at each

    @property
    def steps(self) -> int:
        """How many were taken."""
        return int(self.marks[-1])

    @property
    def epochs(self) -> float:
        """How many times each row was used."""
        return self.steps * (self.batch_size or self.n) / self.n

    @cached_property
    def history(self) -> History:
        """The loss and the coefficients, step by step."""
        surface, vectors = self.surface, doubled(self.trail)
        coef = surface.for_user(surface.raw(vectors)[0], self._least.solution)
        loss = surface.mse(surface.losses(vectors))
        coef[-1], loss[-1] = self.coef, self.mse
        return History(self.marks.copy(), frozen(loss), frozen(coef), self.coding.terms)

    @property
    def exact(self) -> Floats:
        """The least-squares coefficients, which descent was heading for."""
        return self._least.coef

    @property
    def least_mse(self) -> float:
        """The MSE of `exact`."""
        return self._least.mse

    @property
    def gap(self) -> float:
        """How far the MSE is above the least possible."""
        surface, best = self.surface, self.surface.of_solution(self._least.solution)
        return float(surface.mse(surface.apart(self.centred, best)))

    def table(self) -> Table:
        """`term`, `coef`, and the `exact` one beside it.

        >>> import squarely as sq
        >>> sq.descend([1, 2, 3], [2, 4, 6]).table()["exact"].tolist()
        [0.0, 2.0]
        """
        return Table({"term": self.terms, "coef": self.coef, "exact": self.exact})

    def save(self, path: PathName) -> None:
        """Write a JSON model file, atomically, for `squarely.load`.

        >>> import squarely as sq
        >>> sq.descend([1, 2, 3], [2, 4, 6]).save("model.json")
        >>> sq.load("model.json").converged
        True
        """
        figures = {name: getattr(self, name) for name in (*_FIGURES, "batch_size")}
        history = {"marks": self.marks.tolist(), "trail": self.trail.tolist()}
        modelfile.write(path, "descent", self._encoded() | figures | history)

    @classmethod
    def decode(cls, saved: Json) -> "Descent":
        """The model that `save` wrote."""
        fields, count = cls._decoded(saved), len(saved["marks"])
        figures: Any = {name: kind(saved[name]) for name, kind in _FIGURES.items()}
        return cls(
            *fields,
            **figures,
            batch_size=saved["batch_size"] and int(saved["batch_size"]),
            marks=numbers(saved["marks"], count).astype(np.int64),
            trail=numbers(saved["trail"], count, len(fields[0].terms)),
        )

    @cached_property
    def _least(self) -> Estimate:
        return solved(self.coding, self.moments)
