"""A fitted logistic regression."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from squarely.design import Batch
from squarely.design.saving import nullable, numbers
from squarely.errors import OptionError
from squarely.kernels.lanes import Floats
from squarely.modelfile import Json
from squarely.models.base import Supervised
from squarely.models.schema import Rows, Schema
from squarely.tables import Table

_SAVED: dict[str, Any] = {
    "deviance": float,
    "null_deviance": float,
    "l2": float,
    "standardize": bool,
    "steps": int,
    "converged": bool,
}
_FIGURES = ("terms", "coef", "std_err", "z", "p", "odds_ratio", "aliased", "df_resid", "loglik")


class Found(NamedTuple):
    """What a method of fitting gives for a `Logistic`."""

    form: Floats
    shifted: Floats
    coefficients: Floats
    errors: Floats
    loss: float  # minus the log-likelihood
    weight: float  # of all the rows
    steps: int
    converged: bool


@dataclass(frozen=True, eq=False, repr=False)
class Logistic(Supervised):
    """The log odds of each class against the first, as a linear model.

    With two classes, `coef` and its kin have a value for each of the `terms`. With more, they have
    such a row for each class but the first. A penalised fit has no standard errors, tests or AIC.

    >>> import squarely as sq
    >>> model = sq.logistic([1, 2, 3, 4, 5, 6], ["no", "no", "yes", "no", "yes", "yes"])
    >>> model.terms, model.odds_ratio.round(2).tolist()
    (['Intercept', 'x'], [0.01, 3.37])
    """

    kind = "logistic"
    style = "contrasts"

    form: Floats  # the shift and the scale of each predictor
    shifted: Floats  # the coefficients of the columns made from those, which predict precisely
    coefficients: Floats
    errors: Floats
    deviance: float
    null_deviance: float
    l2: float
    standardize: bool
    steps: int
    converged: bool

    def __post_init__(self) -> None:
        for array in (self.form, self.shifted, self.coefficients, self.errors):
            array.flags.writeable = False

    @property
    def terms(self) -> list[str]:
        """The name of each coefficient, "Intercept" first."""
        return ["Intercept"] * self.design.formula.intercept + self.features

    @property
    def coef(self) -> Floats:
        """What one more unit of each term adds to the log odds. An aliased one is NaN."""
        return self._shaped(self.coefficients)

    @property
    def intercept(self) -> Any:
        """0 for a model without one."""
        return self.coef.T[0] if self.design.formula.intercept else 0.0

    @property
    def std_err(self) -> Floats:
        """Of each coefficient. NaN if it is aliased or penalised."""
        return self._shaped(self.errors)

    @property
    def z(self) -> Floats:
        """Each coefficient over its standard error."""
        return self.coef / self.std_err

    @property
    def p(self) -> Floats:
        """Two-sided, from Wald's test of each coefficient being 0."""
        tails = [math.erfc(abs(z) / math.sqrt(2)) for z in self.z.flat]
        return np.reshape(tails, self.coef.shape)

    @property
    def odds_ratio(self) -> Floats:
        """What one more unit of each term multiplies the odds by."""
        with np.errstate(over="ignore"):
            return np.exp(self.coef)

    @property
    def aliased(self) -> list[str]:
        """The terms that earlier ones already account for, and that have no coefficient."""
        return [term for term, c in zip(self.terms, self.coefficients[0], strict=True) if c != c]

    @cached_property
    def rank(self) -> int:
        """The number of coefficients that are not aliased."""
        return int(np.count_nonzero(~np.isnan(self.coefficients)))

    @property
    def df_resid(self) -> int:
        """The rows times the classes but one, less the `rank`."""
        return self.n * len(self.coefficients) - self.rank

    @property
    def loglik(self) -> float:
        """The log-likelihood, without any penalty."""
        return -self.deviance / 2

    @property
    def pseudo_r2(self) -> float:
        """McFadden's: the share of the null deviance that the model takes away."""
        return 1 - self.deviance / self.null_deviance

    @property
    def aic(self) -> float:
        """Akaike's criterion: of models of the same rows, the lower is better."""
        return math.nan if self.l2 else self.deviance + 2 * self.rank

    @property
    def bic(self) -> float:
        """The Bayesian criterion, which charges more for each coefficient."""
        return math.nan if self.l2 else self.deviance + math.log(self.n) * self.rank

    @property
    def options(self) -> dict[str, Any]:
        return {"l2": self.l2 or None, "standardize": None if self.standardize else False}

    def conf_int(self, level: float = 0.95) -> Table:
        """Wald's intervals for the coefficients. Their exponentials bound the odds ratios.

        >>> import squarely as sq
        >>> model = sq.logistic([1, 2, 3, 4, 5, 6], ["no", "no", "yes", "no", "yes", "yes"])
        >>> model.conf_int(0.9)["lower"].round(2).tolist()
        [-9.82, -0.29]
        """
        from statistics import NormalDist

        given: object = level
        if not isinstance(given, Real) or not 0 < level < 1:
            raise OptionError(f"level must be between 0 and 1, such as 0.95, not {level!r}.")
        reach = -NormalDist().inv_cdf((1 - level) / 2) * self.std_err
        return self._table(lower=self.coef - reach, upper=self.coef + reach)

    def table(self, level: float = 0.95) -> Table:
        """Each coefficient with its error, test, interval and odds ratio.

        >>> import squarely as sq
        >>> model = sq.logistic([1, 2, 3, 4, 5, 6], ["no", "no", "yes", "no", "yes", "yes"])
        >>> round(model.table().row("x")["p"], 3)
        0.183
        """
        ends = self.conf_int(level)
        tests = {name: getattr(self, name) for name in ("coef", "std_err", "z", "p")}
        return self._table(**tests, lower=ends.lower, upper=ends.upper, odds_ratio=self.odds_ratio)

    def read(self, batch: Batch, skip_unseen: bool = False) -> Rows:
        return self.schema.read(batch, skip_unseen, self.form)

    def scores(self, x: Floats) -> Floats:
        """A row for each class: its log odds against the first, in each of the rows of `read`."""
        first = int(self.design.formula.intercept)
        scores = np.zeros((len(self.shifted) + 1, len(x)))
        with np.errstate(over="ignore"):
            np.matmul(self.shifted[:, first:], x.T, out=scores[1:])
        scores[1:] += self.shifted[:, :first].sum(1, keepdims=True)
        return scores

    def outputs(self, x: Floats) -> Floats:
        scores = self.scores(x).clip(-1e300, 1e300)
        scores -= scores.max(0)
        np.exp(scores, out=scores)
        scores /= scores.sum(0)
        return np.ascontiguousarray(scores.T)

    def choices(self, x: Floats) -> NDArray[Any]:
        # Scores this close have the same probability. NumPy's argmax is slow along so few.
        scores = self.scores(x)
        behind = scores[:-1] < scores.max(0) - 2.0**-53
        for above, row in pairwise(behind):
            row &= above
        return behind.sum(0, np.int16)  # type: ignore[no-any-return]

    def to_dict(self) -> dict[str, Any]:
        names = (*_FIGURES, "aic", "bic", "pseudo_r2", *_SAVED)
        return super().to_dict() | {name: getattr(self, name) for name in names}

    def encode(self) -> Json:
        return {
            "terms": self.terms,
            "coef": list(map(nullable, self.coefficients)),
            "std_err": list(map(nullable, self.errors)),
            "shift_and_scale": self.form.tolist(),
            "shifted_coef": self.shifted.tolist(),
            **{name: getattr(self, name) for name in _SAVED},
        }

    @classmethod
    def restore(cls, schema: Schema, saved: Json) -> Self:
        shape = (
            len(schema.classes) - 1,
            len(schema.features.names) + schema.design.formula.intercept,
        )
        return cls(
            schema,
            numbers(saved["shift_and_scale"], 2, len(schema.design.predictors)),
            numbers(saved["shifted_coef"], *shape),
            np.array(saved["coef"], float).reshape(shape),
            np.array(saved["std_err"], float).reshape(shape),
            **{name: kind(saved[name]) for name, kind in _SAVED.items()},
        )

    def _shaped(self, values: Floats) -> Floats:
        return values[0] if len(values) == 1 else values

    def _table(self, **columns: Floats) -> Table:
        names: dict[str, Any] = {"term": self.terms * len(self.coefficients)}
        if self.positive is None:
            names["class"] = [label for label in self.schema.classes[1:] for _ in self.terms]
        return Table(names | {name: values.ravel() for name, values in columns.items()})
