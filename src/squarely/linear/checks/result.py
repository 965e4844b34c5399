"""What a check finds, as data."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from squarely.errors import OptionError
from squarely.kernels.lanes import Floats, Indices
from squarely.linear.checks import wording
from squarely.showing import Summarised, view
from squarely.tables import Table

Status = Literal["ok", "note", "warning", "skipped"]


class Statistic(NamedTuple):
    """A test's figures. All are NaN if it could not be made."""

    statistic: float = math.nan
    df: float = math.nan
    p: float = math.nan


@dataclass(frozen=True)
class Finding:
    """The outcome of one check. Its sentences come in the current language.

    A "note" is a real fault that the fit's kind of standard errors already allows for. `test` names
    the statistic, and `effect` is the size of the fault, which docs/checks.md defines for each.
    """

    name: str
    status: Status
    case: str  # which of the things that this check can find it found
    test: str = ""
    statistic: float = math.nan
    p: float = math.nan
    effect: float = math.nan
    facts: Mapping[str, Any] = field(default_factory=dict)  # what the sentences mention

    @property
    def title(self) -> str:
        """The check's name, in words."""
        return wording.title(self.name)

    @property
    def verdict(self) -> str:
        """What was found; or why the check was skipped."""
        return wording.verdict(self.case, self.facts)

    @property
    def advice(self) -> str:
        """What to do about it, or "" if there is nothing to do."""
        return wording.advice(self.name, self.status, self.case, self.facts)

    def to_dict(self) -> dict[str, Any]:
        """Its figures and sentences, by name."""
        names = ("name", "status", "test", "statistic", "p", "effect", "verdict", "advice")
        return {name: getattr(self, name) for name in names}


@dataclass(frozen=True, eq=False)
class PerRow:
    """Values for some of the rows that were fitted, in the data's order. Undefined is NaN."""

    rows: Indices  # each one's place in the data, from 0, with dropped rows counted
    fitted: Floats
    residuals: Floats  # observed less fitted, and not weighted
    leverage: Floats
    standardized: Floats  # R's rstandard
    studentized: Floats  # R's rstudent, for which sigma is found without the row itself
    cooks: Floats

    def __post_init__(self) -> None:
        for values in vars(self).values():
            values.flags.writeable = False

    def __len__(self) -> int:
        return len(self.rows)

    def table(self) -> Table:
        """The same values as columns."""
        return Table({each.name: getattr(self, each.name) for each in fields(PerRow)})


@dataclass(frozen=True, eq=False)
class Sample(PerRow):
    """Rows to plot: all of them if they are few, or else a seeded sample and the most extreme."""

    drawn: NDArray[np.bool_]  # false for a row that is here only because it is extreme


def _per_row(name: str) -> Any:
    return property(lambda check: getattr(check.per_row, name), doc=f"`per_row.{name}`.")


@dataclass(frozen=True, eq=False, repr=False)
class Check(Summarised):
    """The diagnostics of a fit of `n` rows. `check["spread"]` is the finding of that name.

    `influential` has the rows that a finding warns of, and `extremes` those of greatest Cook's
    distance whether or not one does. Their columns are `where` (such as "line 7 of sales.csv"),
    `row`, `fitted`, `residual`, `leverage`, `studentized` and `cooks`.

    >>> import squarely as sq
    >>> check = sq.fit("dist ~ speed", "examples/cars.csv").check("examples/cars.csv")
    >>> round(check.durbin_watson, 2), check.extremes["where"][0]
    (1.68, 'line 50 of examples/cars.csv')
    """

    n: int
    findings: tuple[Finding, ...]
    breusch_pagan: Statistic  # Koenker's studentised form
    durbin_watson: float
    normality: Statistic  # D'Agostino and Pearson's K², of the standardised residuals
    skewness: float
    kurtosis: float  # in excess of the normal's 3
    curvature: Statistic  # Ramsey's RESET: F for the square and cube of the fitted values
    influential: Table
    extremes: Table
    sample: Sample
    kept: PerRow | None = None

    rows = _per_row("rows")
    fitted = _per_row("fitted")
    residuals = _per_row("residuals")
    leverage = _per_row("leverage")
    standardized = _per_row("standardized")
    studentized = _per_row("studentized")
    cooks = _per_row("cooks")

    @property
    def per_row(self) -> PerRow:
        """The values of every row that was fitted."""
        if self.kept is None:
            raise NotKeptError(
                f"The values of each of the {self.n:,} rows were not kept. Check with "
                "per_row=True, or use .sample."
            )
        return self.kept

    @property
    def warnings(self) -> tuple[Finding, ...]:
        """The findings that call for action."""
        return tuple(each for each in self.findings if each.status == "warning")

    def __getitem__(self, name: str) -> Finding:
        return {each.name: each for each in self.findings}[name]

    def table(self) -> Table:
        """The findings' figures: `name`, `status`, `test`, `statistic`, `p` and `effect`.

        >>> import squarely as sq
        >>> check = sq.fit("dist ~ speed", "examples/cars.csv").check("examples/cars.csv")
        >>> check.table().row("independence")["test"]
        'Durbin-Watson'
        """
        names = ("name", "status", "test", "statistic", "p", "effect")
        return Table({name: [getattr(each, name) for each in self.findings] for name in names})

    def plot(self, *, lang: str = "en", **options: Any) -> Any:
        """A Matplotlib figure: residuals against fitted, Q-Q, scale-location and leverage.

        >>> import squarely as sq
        >>> check = sq.fit("dist ~ speed", "examples/cars.csv").check("examples/cars.csv")
        >>> check.plot().savefig("checks.png")
        """
        return view("dispatch").show("plot", self, lang=lang, **options)

    def to_dict(self, per_row: bool = False) -> dict[str, Any]:
        """As plain values. Those of every row are left out unless asked for.

        >>> import squarely as sq
        >>> check = sq.fit("dist ~ speed", "examples/cars.csv").check("examples/cars.csv")
        >>> len(check.to_dict(per_row=True)["cooks"])
        50
        """
        tests = ("breusch_pagan", "normality", "curvature")
        return {
            "findings": [each.to_dict() for each in self.findings],
            **{name: getattr(self, name)._asdict() for name in tests},
            **{name: getattr(self, name) for name in ("durbin_watson", "skewness", "kurtosis")},
            "influential": list(self.influential),
            **(self.per_row.table().to_dict() if per_row else {}),
        }


class NotKeptError(OptionError, AttributeError):
    """Also an AttributeError, so that `hasattr(check, "cooks")` tells whether they were kept."""
