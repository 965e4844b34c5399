"""The report of ridge, lasso or elastic net."""

import os
from typing import Any

from squarely.language import sentences, tr
from squarely.linear.penalised import Penalised
from squarely.linear.portrait import Portrait, rows_for
from squarely.views.dispatch import report
from squarely.views.plots.penalised import charts
from squarely.views.reports import findings, linear, page
from squarely.views.reports.page import Section
from squarely.views.reports.pictures import Gallery
from squarely.views.text import number


@report.register
def penalised(
    found: Penalised,
    path: str | os.PathLike[str],
    x: Any = None,
    y: Any = None,
    *,
    seed: int = 0,
    weights: Any = True,
    command: str | None = None,
) -> None:
    data, ridge = rows_for(found, x, y, weights), found.method == "ridge"
    portrait = data and Portrait.of(found, data, seed)
    sections = [
        linear.summary_section(found),
        Section(tr("The penalty"), [Gallery(charts(found))]),
        Section(tr("The fit in pictures"), linear.pictures(found, portrait)),
        linear.rows_section(found, found.notes),
    ]
    methods = {
        "ridge": tr("Ridge regression"),
        "lasso": tr("Lasso regression"),
        "elastic net": tr("Elastic net regression"),
    }
    call = linear.python_call(
        "ridge" if ridge else "lasso",
        found.design,
        alpha=found.alpha,
        l1_ratio=found.l1_ratio if found.method == "elastic net" else None,
        standardize=None if found.standardize else False,
        positive=found.penalty.positive or None,
    )
    opening = linear.opening(found, data, _outcome(found))
    title = findings.title(found.design)
    page.write(path, methods[found.method], title, opening, sections, command or call)


def _outcome(found: Penalised) -> str:
    alpha, terms = number(found.alpha, 3), len(found.coef) - found.design.formula.intercept
    return sentences(
        tr("Cross-validation chose a penalty of alpha = {alpha}.", alpha=alpha)
        if found.curve
        else tr("The penalty is alpha = {alpha}.", alpha=alpha),
        tr("Terms kept: {kept:,} of {terms:,}.", kept=len(found.selected), terms=terms)
        if found.l1_ratio
        else "",
    )
