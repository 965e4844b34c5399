"""The report of ridge, lasso or elastic net."""

from squarely.design import Dataset
from squarely.language import sentences, tr
from squarely.linear.penalised import Penalised
from squarely.linear.portrait import Portrait
from squarely.views.plots.penalised import charts
from squarely.views.reports import findings, linear
from squarely.views.reports.page import Page, Section
from squarely.views.reports.pictures import Gallery
from squarely.views.text import number


def penalised(found: Penalised, data: Dataset | None, seed: int) -> Page:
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
        "ridge" if found.method == "ridge" else "lasso",
        found.design,
        alpha=found.alpha,
        l1_ratio=found.l1_ratio if found.method == "elastic net" else None,
        standardize=None if found.standardize else False,
        positive=found.penalty.positive or None,
    )
    opening = linear.opening(found, data, _outcome(found))
    title = findings.title(found.design)
    return Page(methods[found.method], title, opening, sections, call)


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


linear.register(Penalised, penalised)
