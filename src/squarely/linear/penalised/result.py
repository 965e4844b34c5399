"""The result of ridge, lasso or elastic net."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from squarely import modelfile
from squarely.design.saving import nullable
from squarely.kernels.algebra import doubled
from squarely.kernels.lanes import Floats
from squarely.linear.estimate import frozen
from squarely.linear.penalised.problem import Penalty
from squarely.linear.penalised.rows import surface_of
from squarely.linear.penalised.solver import Solver
from squarely.linear.searched import Searched
from squarely.linear.surface import Surface
from squarely.modelfile import Json, PathName
from squarely.tables import Table


class Curve(NamedTuple):
    """Cross-validation: each alpha's held-out MSE, and its standard error over the folds."""

    alphas: Floats
    mse: Floats
    se: Floats
    folds: int
    choose: str


@dataclass(frozen=True, eq=False)
class Path:
    """The fit at each alpha, the largest first. Only cross-validation gives the last two.

    >>> import squarely as sq
    >>> path = sq.lasso([1, 2, 3, 4], [2, 4, 6, 8], alpha=[0.5, 5], standardize=False).path
    >>> path.alphas.tolist(), path.coef[:, 1].round(6).tolist()
    ([5.0, 0.5], [0.0, 1.6])
    """

    alphas: Floats
    coef: Floats  # alphas by terms, in the units of the data
    standardized: Floats  # the same for columns of variance 1, with 0 for the intercept
    terms: tuple[str, ...]
    cv_mse: Floats | None = None
    cv_se: Floats | None = None

    def table(self) -> Table:
        """`alpha`, then any `cv_mse` and `cv_se`, then a column for each term.

        >>> import squarely as sq
        >>> sq.ridge([1, 2, 3, 4], [3, 5, 6, 9]).path.table().columns
        ('alpha', 'cv_mse', 'cv_se', 'Intercept', 'x')
        """
        columns = {"alpha": self.alphas}
        if self.cv_mse is not None and self.cv_se is not None:
            columns |= {"cv_mse": self.cv_mse, "cv_se": self.cv_se}
        names = [f"`{term}`" if term in columns else term for term in self.terms]
        return Table(columns | dict(zip(names, self.coef.T, strict=True)))

    def __len__(self) -> int:
        return len(self.alphas)

    def __repr__(self) -> str:
        return repr(self.table())


@dataclass(frozen=True, eq=False, repr=False)
class Penalised(Searched):
    """A penalised fit. A penalty biases the coefficients, so it has no errors or p-values.

    >>> import squarely as sq
    >>> sq.ridge([1, 2, 3, 4], [3, 5, 6, 9], alpha=4).slope
    0.95
    """

    alpha: float
    penalty: Penalty
    curve: Curve | None = None

    @property
    def l1_ratio(self) -> float:
        """1 for the lasso, and 0 for ridge."""
        return self.penalty.l1_ratio

    @property
    def standardize(self) -> bool:
        """Whether the penalty is on the coefficients of columns of variance 1."""
        return self.penalty.standardize

    @property
    def method(self) -> str:
        """One of "ridge", "lasso" and "elastic net"."""
        return "ridge" if self.penalty.ridge else "lasso" if self.l1_ratio == 1 else "elastic net"

    @property
    def selected(self) -> list[str]:
        """The terms whose coefficients are not 0, without the intercept."""
        used = np.flatnonzero(abs(self.coef) > 0)
        return [self.coding.terms[at] for at in used[used >= self.design.formula.intercept]]

    @property
    def cv_mse(self) -> float | None:
        """The held-out MSE at `alpha`, if cross-validation chose it."""
        return self.curve and float(self.curve.mse[self.curve.alphas == self.alpha][0])

    @cached_property
    def surface(self) -> Surface:
        return surface_of(self.coding, self.moments)

    @cached_property
    def path(self) -> Path:
        """The coefficients over a range of alphas that includes this fit's, unless that is 0."""
        surface, solver = self.surface, Solver.of(self.surface, self.penalty)
        rough = solver.rough
        if self.curve:
            alphas = self.curve.alphas
        else:
            alphas = np.union1d(rough.alphas(), [self.alpha] if self.alpha else [])[::-1].copy()
        slopes, delicate = doubled(rough.paths(alphas)[0]), solver.delicate(alphas)
        slopes[:, len(alphas) - delicate.shape[1] :] = delicate
        coef = surface.for_user(solver.vectors(slopes)[1][0])
        coef[alphas == self.alpha] = self.coef
        scores = [frozen(each) for each in self.curve[1:3]] if self.curve else []
        standardized = (slopes[0] * rough.sizes)[:, surface.basis.place] / surface.target_scale
        return Path(frozen(alphas), frozen(coef), frozen(standardized), self.coding.terms, *scores)

    def save(self, path: PathName) -> None:
        """Write a JSON model file, atomically, for `squarely.load`.

        >>> import squarely as sq
        >>> sq.ridge([1, 2, 3], [2, 4, 6], alpha=3).save("model.json")
        >>> sq.load("model.json").alpha
        3.0
        """
        curve = self.curve and {
            name: nullable(value) if isinstance(value, np.ndarray) else value
            for name, value in self.curve._asdict().items()
        }
        own = {"alpha": self.alpha, "penalty": self.penalty._asdict(), "curve": curve}
        modelfile.write(path, "penalised", self._encoded() | own)

    @classmethod
    def decode(cls, saved: Json) -> "Penalised":
        """The model that `save` wrote."""
        given, curve, alpha = saved["penalty"], saved["curve"], float(saved["alpha"])
        flags = {name: bool(given[name]) for name in ("ridge", "standardize", "positive")}
        if curve:
            alphas, mse, se = np.array([curve[name] for name in Curve._fields[:3]], float)
            if alphas.ndim != 1 or alpha not in alphas:
                raise ValueError("its alpha is not among those that were tried")
            curve = Curve(alphas, mse, se, int(curve["folds"]), str(curve["choose"]))
        return cls(
            *cls._decoded(saved), alpha, Penalty(l1_ratio=float(given["l1_ratio"]), **flags), curve
        )
