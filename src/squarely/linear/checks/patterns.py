"""Tests for patterns in the residuals: a bend, uneven spread, their shape, and their order."""

import math
from typing import Any

import numpy as np

from squarely.formula import Name, factor_of, quote
from squarely.kernels.tiles import LOWEST
from squarely.language import later
from squarely.linear.checks import thresholds
from squarely.linear.checks.result import Finding, Statistic, Status
from squarely.linear.checks.survey import Survey, Surveyor
from squarely.linear.distributions import f_tail
from squarely.linear.estimate import Estimate, ratio
from squarely.moments.basis import ONES, Column

_DUST = 1e-20  # the variance that rounding leaves among residuals that are all of one size


def curvature(fit: Estimate, surveyor: Surveyor, survey: Survey) -> tuple[Statistic, Finding]:
    """RESET. The finding also tries each predictor's next power, which RESET can miss."""
    bend, tried = surveyor.bend, []
    for power in [(), *surveyor.powers]:
        added = [Column((), (), power)] if power else bend.more
        found = bend.regress(survey.auxiliary[0], [*fit.coding.basis.columns, *added])
        df, left = found.rank - fit.rank, fit.n - found.rank
        if df > 0 and left > 0:
            share = found.explained / (found.explained + found.loss)
            tried.append((power, _f_test(found.explained, df, found.loss, left), share))
    if not tried:
        return Statistic(), Finding("curvature", "skipped", "cannot bend")
    power, test, share = min(tried, key=lambda each: (each[1].p, -each[2]))
    # A power is the more useful advice, if it does most of what RESET's two do.
    named = [each for each in tried if each[0] and each[2] >= 0.7 * share]
    facts, case = {"share": share, **_remedies(fit)}, "bends"
    if named:
        best = max(named, key=lambda each: each[2])[0]
        case, facts["x"] = "bends with", str(fit.design.predictors[best[0] - 1])
        facts["power"] = _written(fit, best)
    p = min(test.p * len(tried), 1.0)
    warns = p < thresholds.CHANCE and share >= thresholds.BEND
    status, case = _outcome(warns, p, case, "straight")
    name = later("F for {term}", term=_written(fit, power)) if power else "RESET"
    finding = Finding("curvature", status, case, name, test.statistic, test.p, share, facts)
    return Statistic() if tried[0][0] else tried[0][1], finding


def breusch_pagan(fit: Estimate, surveyor: Surveyor, survey: Survey) -> Statistic:
    found = surveyor.squares.regress(survey.auxiliary[1], _with_ones(fit))
    if found.rank < 2:
        return Statistic()
    total = found.explained + found.loss
    return _chi_squared(
        fit.n * found.explained / total if total > _DUST * fit.n else 0, found.rank - 1
    )


def spread(fit: Estimate, surveyor: Surveyor, survey: Survey) -> Finding:
    """Glejser's test, which needs far fewer rows than that of Breusch and Pagan to see a funnel.

    The square of the fitted values is tried too, for a spread that is alike at both ends.
    """
    sizes, moments, columns = surveyor.sizes, survey.auxiliary[2], _with_ones(fit)
    if fit.df_resid < thresholds.LEAST_DF:
        return Finding("spread", "skipped", "few rows")
    plain, both = sizes.regress(moments, columns), sizes.regress(moments, columns + sizes.more)
    if plain.rank < 2:
        return Finding("spread", "skipped", "no predictor")
    # The few residuals of a level are alike in size, and a pair's equal: so chance explains more.
    alike = float(survey.leverage[2] / survey.leverage[1]) if survey.leverage[1] else 1.0
    n, gain = moments.n, both.explained - plain.explained
    if (left := n - both.rank * alike) < 1:
        return Finding("spread", "skipped", "few rows")
    loss, extra = plain.loss + _DUST * n, both.rank - plain.rank
    tests = [_f_test(plain.explained / alike, plain.rank - 1, loss, left + extra * alike)]
    tests += [_f_test(gain, 1, both.loss + _DUST * n, left)] if extra else []
    # A funnel is much the commoner, so it has most of the allowance for false alarms.
    shares = zip(tests, (0.9, 0.1) if extra else (1.0,), strict=True)
    p, test = min(((each.p / share, each) for each, share in shares), key=_strongest)
    by_chance = alike * both.loss / left  # what a column explains when the spread is even
    excess = max(both.explained - (both.rank - 1) * by_chance, 0.0)
    effect = math.sqrt(excess / n) / float(moments.means[-1])
    warns = p < thresholds.CHANCE and effect >= thresholds.SPREAD
    facts, case = _remedies(fit), "changes"
    if warns and test is tests[0]:
        # Name the term that explains the most on its own.
        own = {t: fit.coding.basis.columns[s.start : s.stop] for t, s in fit.coding.spans.items()}
        alone = {term: sizes.regress(moments, [ONES, *each]) for term, each in own.items()}
        term = max(alone, key=lambda t: alone[t].explained - alone[t].rank * by_chance)
        direction = "grows" if alone[term].last > 0 else "shrinks"
        case, facts["x"] = "differs" if own[term][0].categories else direction, term
    status, case = _outcome(warns, p, case, "even")
    status, name = (
        "note" if warns and fit.sandwich else status,
        "Glejser" + " (ŷ²)" * (test is not tests[0]),
    )
    return Finding("spread", status, case, name, test.statistic, test.p, effect, facts)


def shape(survey: Survey) -> tuple[float, float]:
    """The skewness and excess kurtosis of the standardised residuals."""
    _, mean, second, third, fourth = (survey.powers / (survey.powers[0] or math.nan)).tolist()
    variance = second - mean**2
    if not variance > 1e-6 * second:
        return math.nan, math.nan
    fourth += -4 * mean * third + 6 * mean**2 * second - 3 * mean**4
    third += -3 * mean * second + 2 * mean**3
    return third / variance**1.5, fourth / variance**2 - 3


def normality(fit: Estimate, survey: Survey) -> tuple[Statistic, Finding]:
    """K² (D'Agostino, Belanger and D'Agostino, 1990): two sample moments, each made normal."""
    (skewness, kurtosis), n = shape(survey), float(survey.powers[0])
    if n < 8 or math.isnan(skewness):
        return Statistic(), Finding("normality", "skipped", "few rows" if n < 8 else "all alike")
    test = _chi_squared(_skewness_z(skewness, n) ** 2 + _kurtosis_z(kurtosis, n) ** 2, 2)
    skewed = abs(skewness) >= thresholds.SKEWNESS
    warns = test.p < thresholds.CHANCE and (skewed or abs(kurtosis) >= thresholds.KURTOSIS)
    # Heavy tails make a sample's skewness stray, but by less than they raise its kurtosis.
    if skewed and kurtosis < 2 + 4 * skewness**2:
        case, effect = "right skew" if skewness > 0 else "left skew", skewness
    else:
        case, effect = "heavy tails" if kurtosis > 0 else "light tails", kurtosis
    status, case = _outcome(warns, test.p, case, "normal")
    facts = {"effect": effect, "many": fit.df_resid >= 100, **_remedies(fit)}
    return test, Finding("normality", status, case, "K²", test.statistic, test.p, effect, facts)


def independence(fit: Estimate, survey: Survey) -> tuple[float, Finding]:
    d = survey.steps / survey.squares
    p, correlation = _durbin_watson_p(fit, d), 1 - d / 2
    warns = p < thresholds.CHANCE and abs(correlation) >= thresholds.CORRELATION
    status, case = _outcome(warns, p, "alike" if d < 2 else "alternate", "independent")
    status = "note" if warns and fit.se == "cluster" else status
    facts = {"effect": correlation}
    return d, Finding("independence", status, case, "Durbin-Watson", d, p, correlation, facts)


def _outcome(warns: bool, p: float, fault: str, sound: str) -> tuple[Status, str]:
    return ("warning", fault) if warns else ("ok", "slight" if p < thresholds.CHANCE else sound)


def _remedies(fit: Estimate) -> dict[str, Any]:
    """What decides which advice can be followed. `log` is set if the target has a logarithm."""
    formula = fit.design.formula
    target, positive = formula.target, fit.moments.census[LOWEST, -1] > 0
    can = isinstance(target, Name) and positive and fit.design.kinds.get(target.name) != "time"
    log = f"log({quote(str(target))})" if can else ""
    return {"log": log, "intercept": formula.intercept, "se": fit.se}


def _written(fit: Estimate, power: tuple[int, ...]) -> str:
    """A power as it would stand in a formula."""
    base = fit.design.predictors[power[0] - 1]
    if isinstance(base, Name):
        return f"{quote(base.name)}^{len(power)}"
    return factor_of(base, len(power)).label


def _f_test(explained: float, df: int, loss: float, left: float) -> Statistic:
    f = ratio(max(explained, 0.0) / df, loss / left)
    return Statistic(f, df, float(f_tail(f, df, left)))


def _strongest(tried: tuple[float, Statistic]) -> tuple[float, float]:
    """The least p; or, when many rows make them all 0, the most explained."""
    return tried[0], -tried[1].statistic * tried[1].df


def _with_ones(fit: Estimate) -> list[Column]:
    return [ONES] * (not fit.design.formula.intercept) + list(fit.coding.basis.columns)


def _chi_squared(statistic: float, df: int) -> Statistic:
    from scipy.special import chdtrc

    return Statistic(statistic, df, float(chdtrc(df, statistic)))


def _skewness_z(skewness: float, n: float) -> float:
    y = skewness * math.sqrt((n + 1) * (n + 3) / (6 * (n - 2)))
    # The kurtosis of the sample skewness, less 3: in this form, a large n costs it no digits.
    excess = 36 * (n - 7) * (n * n + 2 * n - 5) / ((n - 2) * (n + 5) * (n + 7) * (n + 9))
    w = excess / (math.sqrt(1 + excess / 2) + 1)  # W² - 1
    return math.asinh(y * math.sqrt(w / 2)) / math.sqrt(math.log1p(w) / 2)


def _kurtosis_z(kurtosis: float, n: float) -> float:
    variance = 24 * n * (n - 2) * (n - 3) / ((n + 1) ** 2 * (n + 3) * (n + 5))
    x = (kurtosis + 6 / (n + 1)) / math.sqrt(variance)
    skew = 6 * (n * n - 5 * n + 2) / ((n + 7) * (n + 9))
    skew *= math.sqrt(6 * (n + 3) * (n + 5) / (n * (n - 2) * (n - 3)))
    a = 6 + 8 / skew * (2 / skew + math.sqrt(1 + 4 / skew**2))
    below = 1 + x * math.sqrt(2 / (a - 4))
    if below <= 0:  # lighter tails than the approximation reaches
        return -math.inf
    return (1 - 2 / (9 * a) - math.cbrt((1 - 2 / a) / below)) / math.sqrt(2 / (9 * a))


def _durbin_watson_p(fit: Estimate, d: float) -> float:
    """Two-sided, for the least favourable design of this size: Durbin and Watson's bounds.

    The statistic is a weighted mean of `df_resid` of the n numbers 2 - 2·cos(πj/n), and the bounds
    take the lowest or the highest. Each is approximated by the beta of its mean and variance.
    """
    from scipy.special import betainc

    n, df = fit.n, fit.df_resid
    gone = np.arange(fit.rank)
    if d < 2:  # the ones, if they are a column, account for j = 0
        has_ones = fit.design.formula.intercept and fit.design.weights is None
        gone = n - 1 - gone[: fit.rank - has_ones]
    roots = 2 - 2 * np.cos(np.pi * gone / n)
    mean = (2 * n - 2 - roots.sum()) / df
    variance = 2 * (6 * n - 8 - (roots**2).sum() - df * mean**2) / (df * (df + 2))
    if df < 2 or not variance > 0:
        return math.nan
    size = mean * (4 - mean) / variance - 1
    a, b = size * mean / 4, size * (1 - mean / 4)
    return min(2 * float(betainc(a, b, d / 4) if d < 2 else betainc(b, a, 1 - d / 4)), 1.0)
