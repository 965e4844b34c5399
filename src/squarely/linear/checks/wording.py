"""Findings in plain words, in the current language."""

import re
from collections.abc import Mapping
from typing import Any

from squarely.language import listed, sentences, tr

Facts = Mapping[str, Any]


def title(name: str) -> str:
    return {
        "curvature": tr("Curvature"),
        "spread": tr("Even spread"),
        "normality": tr("Normality"),
        "independence": tr("Independence"),
        "outliers": tr("Outliers"),
        "influence": tr("Influence"),
        "leverage": tr("Leverage"),
    }[name]


def place(where: str) -> str:
    """A row's place as a source gives it, such as "line 7 of sales.csv"."""
    if not (found := re.fullmatch(r"(?:line|row) ([\d,]+)(?: of (.+))?", where, re.DOTALL)):
        return where
    row, file = found.groups()
    if not file:
        return tr("row {row}", row=row) if where.startswith("row") else tr("line {row}", row=row)
    if where.startswith("row"):
        return tr("row {row} of {file}", row=row, file=file)
    return tr("line {row} of {file}", row=row, file=file)


def verdict(case: str, facts: Facts) -> str:
    x, share = facts.get("x"), f"{facts.get('share', 0):.0%}"
    size, rows = f"{facts.get('effect', 0):.3g}", _rows(facts)
    return {
        "perfect": tr("The fit is perfect, so there are no residuals to judge."),
        "few rows": tr("There are too few rows to spare for this check."),
        "cannot bend": tr("The model already follows every value that its predictors take."),
        "no predictor": tr("There is no predictor for the spread to change with."),
        "all alike": tr("The residuals are all alike, so they have no shape to judge."),
        "slight": tr("A departure can be detected, but it is too small to matter."),
        "straight": tr("The residuals show no bend."),
        "bends": tr(
            "The residuals bend with the fitted values, which accounts for {share} of their "
            "variation.",
            share=share,
        ),
        "bends with": tr(
            "The residuals bend with {x}, which accounts for {share} of their variation.",
            x=x,
            share=share,
        ),
        "even": tr("The spread of the residuals looks even."),
        "grows": tr("The spread grows with {x}.", x=x),
        "shrinks": tr("The spread shrinks as {x} grows.", x=x),
        "differs": tr("The spread differs with {x}.", x=x),
        "changes": tr("The spread at both ends of the fitted values differs from the middle's."),
        "normal": tr("The residuals look normal."),
        "right skew": tr("The residuals have a long upper tail (skewness {size}).", size=size),
        "left skew": tr("The residuals have a long lower tail (skewness {size}).", size=size),
        "heavy tails": tr("The residuals have heavy tails (excess kurtosis {size}).", size=size),
        "light tails": tr("The residuals have light tails (excess kurtosis {size}).", size=size),
        "independent": tr("Neighbouring rows show no link."),
        "alike": tr(
            "Neighbouring rows miss in the same direction (correlation {size}).", size=size
        ),
        "alternate": tr(
            "Neighbouring rows miss in opposite directions (correlation {size}).", size=size
        ),
        "no outliers": tr("No row misses by enough to stand out."),
        "outliers": tr(
            "Far from the fit: {rows} (studentised residual up to {size}).", rows=rows, size=size
        ),
        "no influence": tr("No single row sways the fit."),
        "influence": tr(
            "The fit is swayed by {rows} (Cook's distance up to {size}).", rows=rows, size=size
        ),
        "no leverage": tr("No row lies so far out that the fit must follow it."),
        "leverage": tr(
            "The fit must pass close to {rows}, right or wrong (leverage up to {size}).",
            rows=rows,
            size=size,
        ),
        "passes through": tr("Part of the fit rests only on {rows} (leverage up to 1).", rows=rows),
    }[case]


def advice(name: str, status: str, case: str, facts: Facts) -> str:
    if status in ("ok", "skipped"):
        return ""
    if name == "curvature":
        return _for_bend(facts)
    if name == "spread":
        return _for_spread(status, case, facts)
    if name == "normality":
        return _for_shape(case, facts)
    if status == "note":
        return tr("The clustered errors allow for this, if such rows share a cluster.")
    return {
        "independence": tr(
            "If the rows are in order of time or batch, the standard errors are off: add the "
            "missing trend or group, or use --cluster. A bend in sorted rows also causes this."
        ),
        "outliers": tr("Look there for a typo or a wrong unit. Keep a value that is real."),
        "influence": tr("Check the values there, and compare a fit that leaves them out."),
        "leverage": tr(
            "Check the predictors there. If they are right, add similar rows or merge rare levels."
        ),
    }[name]


def _for_bend(facts: Facts) -> str:
    power, log = facts.get("power"), facts["log"]
    if not facts["intercept"]:
        return tr("Give the model an intercept, or add a power of a predictor.")
    if power and log:
        return tr("Add {power} to the formula, or fit {log}.", power=power, log=log)
    if power:
        return tr("Add {power} to the formula.", power=power)
    if log:
        return tr("Add a power or an interaction, or fit {log}.", log=log)
    return tr("Add a power or an interaction.")


def _for_spread(status: str, case: str, facts: Facts) -> str:
    if status == "note":
        return tr("The standard errors allow for this, but prediction intervals do not.")
    if facts["log"] and case != "changes":
        return tr("Use --se HC3, or fit {log}.", log=facts["log"])
    return tr("Use --se HC3, or give less weight to the rows that vary more.")


def _for_shape(case: str, facts: Facts) -> str:
    if facts["many"]:
        harm = tr("With so many rows this matters mainly for prediction intervals.")
    else:
        harm = tr("Take the p-values and intervals as rough.")
    if case == "right skew" and facts["log"]:
        return sentences(harm, tr("Try fitting {log}.", log=facts["log"]))
    return sentences(harm, tr("Look for outliers, or for a group that the model lacks."))


def _rows(facts: Facts) -> str:
    where = facts.get("where", ())
    named, more = listed(map(place, where)), facts.get("count", 0) - len(where)
    return tr("{names} and {count:,} more", names=named, count=more) if more else named
