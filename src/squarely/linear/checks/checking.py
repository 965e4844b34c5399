"""Check a fit against the rows that it was fitted on."""

import math

from squarely.design import Dataset
from squarely.design.options import check_seed
from squarely.errors import DataError, OptionError
from squarely.linear.checks import patterns
from squarely.linear.checks.influence import Influence
from squarely.linear.checks.result import Check, Finding, Statistic
from squarely.linear.checks.survey import Survey, Surveyor
from squarely.linear.checks.thresholds import LEAST_DF
from squarely.linear.estimate import Estimate

KEPT_ROWS = 100_000  # up to which each row's values are kept without being asked for

_NAMES = ("curvature", "spread", "normality", "independence", "outliers", "influence", "leverage")


def check_on(fit: Estimate, data: Dataset, *, per_row: bool | None = None, seed: int = 0) -> Check:
    check_seed(seed)
    if fit.design.weights is not None and data.reading.weights is None:
        column = f", or data with the column {fit.design.weights!r}" if fit.design.weights else ""
        raise OptionError(f"The fit is weighted, so checking it needs the same weights{column}.")
    if not fit.rank:
        raise OptionError("Every column is aliased, so there is no fit to check. Change the model.")
    surveyor = Surveyor(fit, fit.n <= KEPT_ROWS if per_row is None else bool(per_row), seed)
    survey = data.scan(surveyor, Survey.merge)
    _require_same_rows(fit, survey)
    rows = Influence(fit, data, survey, surveyor.limits)
    reset = breusch_pagan = normality = Statistic()
    durbin_watson, findings = math.nan, []
    if fit.noise > 0:
        reset, bend = patterns.curvature(fit, surveyor, survey)
        breusch_pagan = patterns.breusch_pagan(fit, surveyor, survey)
        spread = patterns.spread(fit, surveyor, survey)
        normality, shape = patterns.normality(fit, survey)
        durbin_watson, order = patterns.independence(fit, survey)
        findings = [bend, spread, shape, order, rows.outliers(), rows.influence()]
    findings = [*findings, rows.leverage()] if fit.df_resid >= LEAST_DF else []
    why = "perfect" if fit.noise == 0 else "few rows"
    skipped = [Finding(name, "skipped", why) for name in _NAMES[: len(_NAMES) - len(findings)]]
    return Check(
        fit.n,
        (*skipped, *findings),
        breusch_pagan,
        durbin_watson,
        normality,
        *patterns.shape(survey),
        reset,
        rows.influential(),
        rows.extremes(),
        rows.sample(),
        rows.per_row(),
    )


def _require_same_rows(fit: Estimate, survey: Survey) -> None:
    """Other rows would have another count, residual sum of squares, or sum of leverages."""
    loss, n = fit.solution.loss, survey.n + survey.unseen
    found = survey.squares * (fit.noise**2 if fit.noise > 0 else 1.0)
    if n != fit.n:
        cause = f"it has {n:,} usable rows, and the fit used {fit.n:,}"
    elif survey.unseen:
        cause = "it has a level that the fit has not seen"
    elif not (
        abs(found - loss) <= 1e-8 * loss + 1e-18 * fit.explained
        and math.isclose(survey.leverage[0], fit.rank, rel_tol=1e-6)
    ):
        cause = f"some of its values{' or weights' * (fit.design.weights is not None)} differ"
    else:
        return
    raise DataError(
        f"This is not the data that was fitted: {cause}. Give the fit's own rows; "
        "or, to judge it on other rows, use score."
    )
