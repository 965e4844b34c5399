"""Single rows: their values, and which of them stand out."""

import math
from functools import partial

import numpy as np

from squarely.design import Batch, Dataset
from squarely.kernels.lanes import Floats, Indices
from squarely.language import later
from squarely.linear.checks.result import Finding, PerRow, Sample
from squarely.linear.checks.survey import (
    COOKS,
    EXTREME_ROWS,
    LEVERAGE,
    PLACE,
    SIZE,
    STANDARDIZED,
    Survey,
)
from squarely.linear.checks.thresholds import RowLimits
from squarely.linear.distributions import t_tails
from squarely.linear.estimate import Estimate
from squarely.linear.predictor import Predictor
from squarely.moments import Moments, solve
from squarely.moments.moments import merge_each
from squarely.sources.base import Labels
from squarely.tables import Table

_NAMED = 3  # rows, in a verdict


class Influence:
    def __init__(self, fit: Estimate, data: Dataset, survey: Survey, limits: RowLimits) -> None:
        self._fit, self._survey = fit, survey
        self._values, self._where = survey.extremes
        # When one row holds nearly all of the loss, subtracting it leaves no digits: refit instead.
        gross = self._values[SIZE] ** 2 > (1 - 1e-4) * fit.df_resid
        places = self._values[PLACE, gross & (fit.df_resid > 1)].astype(int).tolist()
        self._refitted = _sigmas_without(fit, data, places) if places else {}
        self._extremes = PerRow(*self._columns(self._values))
        # For each way of being extreme: which of these rows are past its limit, and how many are.
        self._flagged = self._values[SIZE:] >= np.array(limits)[:, None]
        self._counts = survey.flagged.copy()
        # An outlier inflates sigma, which hides its own Cook's distance. Sigma without it does not.
        with np.errstate(all="ignore"):
            bare = self._values[COOKS] * (self._extremes.studentized / self._values[SIZE]) ** 2
        masked = self._flagged[0] & (bare >= limits.cooks) & ~self._flagged[COOKS - SIZE]
        self._flagged[COOKS - SIZE] |= masked
        self._counts[COOKS - SIZE] += masked.sum()

    def per_row(self) -> PerRow | None:
        kept = self._survey.kept
        return PerRow(*self._columns(np.hstack(kept))) if kept else None

    def sample(self) -> Sample:
        drawn = sum(part.shape[1] for part in self._survey.sample)
        values = np.hstack([*self._survey.sample, self._values])
        first = np.unique(values[PLACE], return_index=True)[1]
        return Sample(*self._columns(values[:, first]), first < drawn)

    def extremes(self) -> Table:
        return self._table(self._ranked(COOKS)[:EXTREME_ROWS])

    def influential(self) -> Table:
        ranked = np.argsort(-np.nan_to_num(self._values[COOKS], nan=np.inf), kind="stable")
        return self._table(ranked[self._flagged[:, ranked].any(0)])

    def outliers(self) -> Finding:
        """The greatest studentised residual, with Bonferroni's p."""
        t = float(self._extremes.studentized[self._ranked(SIZE)[0]])
        p = min(float(t_tails(t, self._fit.df_resid - 1)) * self._fit.n, 1.0)
        return self._finding("outliers", SIZE, later("studentised residual"), t, p)

    def influence(self) -> Finding:
        greatest = float(self._values[COOKS, self._ranked(COOKS)[0]])
        return self._finding("influence", COOKS, later("Cook's distance"), greatest)

    def leverage(self) -> Finding:
        greatest = float(self._values[LEVERAGE].max())
        return self._finding("leverage", LEVERAGE, later("leverage"), greatest)

    def _finding(
        self, name: str, measure: int, test: str, value: float, p: float = math.nan
    ) -> Finding:
        count, flagged = int(self._counts[measure - SIZE]), self._flagged[measure - SIZE]
        where = tuple(self._where[at] for at in self._ranked(measure) if flagged[at])[:_NAMED]
        case = "passes through" if measure == LEVERAGE and value == 1 else name
        facts = {"where": where, "count": count, "effect": abs(value)}
        if not count:
            return Finding(name, "ok", f"no {name}", test, value, p, abs(value), facts)
        return Finding(name, "warning", case, test, value, p, abs(value), facts)

    def _ranked(self, measure: int) -> Indices:
        order = np.argsort(-self._values[measure], kind="stable")
        return order[: np.count_nonzero(~np.isnan(self._values[measure]))]

    def _table(self, picks: Indices) -> Table:
        rows = self._extremes
        columns = {"row": rows.rows, "fitted": rows.fitted, "residual": rows.residuals}
        columns |= {name: getattr(rows, name) for name in ("leverage", "studentized", "cooks")}
        where = np.array(self._where, object)[picks]
        return Table({"where": where, **{name: each[picks] for name, each in columns.items()}})

    def _columns(
        self, values: Floats
    ) -> tuple[Indices, Floats, Floats, Floats, Floats, Floats, Floats]:
        places, fitted, residuals, standardized = values[: STANDARDIZED + 1]
        df = self._fit.df_resid
        with np.errstate(all="ignore"):
            # Sigma without each row, over sigma with it.
            shrunk = np.sqrt((df - standardized**2) / (df - 1 or math.nan))
            for place, sigma in self._refitted.items():
                shrunk[places == place] = sigma / self._fit.sigma
            studentized = standardized / shrunk
        rows = places.astype(np.int64)
        return rows, fitted, residuals, values[LEVERAGE], standardized, studentized, values[COOKS]


def _sigmas_without(fit: Estimate, data: Dataset, places: list[int]) -> dict[int, float]:
    """Sigma when each of these rows in turn is left out, from one more pass."""
    found = data.scan(partial(_moments_without, fit.predictor, places), merge_each)
    solutions = [solve(moments, fit.coding.basis) for moments in found]
    sigmas = [math.sqrt(each.loss / (fit.df_resid - 1)) * each.unit for each in solutions]
    return dict(zip(places, sigmas, strict=True))


def _moments_without(predictor: Predictor, places: list[int], batch: Batch) -> list[Moments]:
    if batch.labels:  # as the fit spells them
        coded = zip(predictor.codes(batch)[0], predictor.coding.levels, strict=True)
        batch = batch._replace(labels=[Labels(*each) for each in coded])
    rows = np.asarray(batch.places)
    return [batch.take(np.flatnonzero(rows != place)).moments() for place in places]
