"""The report of a least-squares fit, and the parts of it that any linear model has."""

import math
import os
from typing import Any, NamedTuple

from squarely.design import Dataset, Design
from squarely.language import sentences, tr
from squarely.linear.model import LinearModel
from squarely.linear.portrait import Portrait, rows_for, scores_and_baseline
from squarely.linear.result import Fit
from squarely.views.blocks import Equation, Figures, Heading, Notes, Paragraph
from squarely.views.dispatch import report, show
from squarely.views.plots import linear as charts
from squarely.views.reports import findings, page
from squarely.views.reports.page import Part, Section, Widget
from squarely.views.reports.pictures import Gallery
from squarely.views.summaries import linear as summary
from squarely.views.tables import grid
from squarely.views.text import number


class Card(NamedTuple):
    name: str
    value: str
    baseline: str
    share: float  # the lengths of the two bars, in percent
    baseline_share: float
    meaning: str


@report.register
def fit(
    result: Fit,
    path: str | os.PathLike[str],
    x: Any = None,
    y: Any = None,
    *,
    seed: int = 0,
    weights: Any = True,
    command: str | None = None,
) -> None:
    from squarely.linear.checks import check_on
    from squarely.views import working
    from squarely.views.reports import checks

    data = rows_for(result, x, y, weights)
    found = data and check_on(result, data, per_row=False, seed=seed)
    held_out = show("summary", result.validation) if result.validation else []
    if result.degrees is not None:
        held_out += [Heading(tr("Choosing the degree")), grid(result.degrees)]
    sections = [
        Section(
            tr("Coefficients"), [summary.coefficients(result), Notes(summary.inference(result))]
        ),
        Section(
            tr("The fit in pictures"), pictures(result, data and Portrait.of(result, data, seed))
        ),
        Section(tr("Checks"), checks.parts(found) if found else []),
        Section(tr("Held-out scores"), held_out),
        rows_section(result, result.notes),
        Section(tr("The working"), working.document(result, data) if data else []),
    ]
    lead = opening(result, data, findings.effect(result), checks.caution(found) if found else "")
    command = command or python_call("fit", result.design, **_options(result))
    page.write(
        path,
        tr("Linear regression by least squares"),
        findings.title(result.design),
        lead,
        sections,
        command,
    )


def opening(
    model: LinearModel, data: Dataset | None, first: str = "", last: str = ""
) -> list[Part]:
    """The finding in words, the equation, and the scores against guessing the mean."""
    if data is None:
        note = tr("This report was made without the rows, so it leaves out what needs them.")
        return [Widget("lead", [first]), summary.equation(model), *_known(model), Notes([note])]
    own, guess = scores_and_baseline(model, data)
    cards = []
    for name, _, meaning in summary.score_figures(own.target, own.r2, 0, 0, 0).rows:
        ours, theirs = (getattr(each, name.lower().replace("²", "2")) for each in (own, guess))
        written, longest = number(ours, 4), max(ours, theirs)
        if name == "R²":
            written, longest = summary.r2_figure(ours) if 0.999 < ours < 1 else written, 1.0
            theirs = round(theirs, 9)  # what is 0 but for rounding
        shares = (100 * each / longest if 0 < each < math.inf else 0 for each in (ours, theirs))
        cards.append(Card(name, written, number(theirs, 4), *shares, meaning))  # type: ignore[call-arg]
    note = sentences(
        tr("Blue bars are the model's scores, and grey ones those of always guessing the mean."),
        *(block.text for block in show("summary", own) if isinstance(block, Paragraph)),
        "" if model.design.formula.intercept else tr("R² here is about the mean, not about 0."),
    )
    return [
        Widget("lead", [sentences(first, findings.accuracy(own, guess), last)]),
        summary.equation(model),
        Widget("cards", [cards, tr("Guessing the mean"), note]),
    ]


def pictures(model: LinearModel, portrait: Portrait | None) -> list[Part]:
    return [Gallery(charts.charts(model, portrait))]


def summary_section(model: LinearModel) -> Section:
    """The model's own summary, less what other parts of its report say."""
    said, blocks = summary.remarks(model), show("summary", model, reading=False)
    parts = [
        Notes([note for note in each.notes if note not in said])
        if isinstance(each, Notes)
        else each
        for each in blocks
        if not isinstance(each, Equation | Figures)
    ]
    return Section(tr("Coefficients"), parts)


def rows_section(model: LinearModel, notes: tuple[str, ...] = ()) -> Section:
    used = (
        tr("The model is fitted to {rows}.", rows=summary.row_count(model.n)),
        "" if model.dropped else tr("None was dropped."),
    )
    remarks = [*summary.remarks(model), *([summary.read_note(notes)] if notes else [])]
    return Section(tr("The data"), [Paragraph(sentences(*used)), Notes(remarks)])


def python_call(function: str, design: Design, **options: Any) -> str:
    """The call that makes this model again. `...` stands for what only the user has."""
    weights = design.weights
    options = {"weights": weights or (None if weights is None else ...)} | options
    given = [
        f"{name}={'...' if value is ... else repr(value)}"
        for name, value in options.items()
        if value is not None
    ]
    arguments = ", ".join([repr(str(design.formula)), "data", *given])
    return f"import squarely as sq\n\nsq.{function}({arguments})"


def _options(result: Fit) -> dict[str, Any]:
    options: dict[str, Any] = {}
    if result.sandwich:
        options |= {"cluster": ...} if result.sandwich.clusters else {"se": result.se}
    held = result.validation
    while held:
        if held.method == "test":
            options["test_size"] = held.split.test_size
        else:
            options["cv"] = len(held.folds) if held.folds else held.method
        options["seed"], held = held.seed, held.within
    return options


def _known(model: LinearModel) -> list[Part]:
    if not isinstance(model, Fit):
        return []
    target, centred = str(model.design.formula.target), model.design.formula.intercept
    return [summary.score_figures(target, model.r2, model.rmse, None, model.mse, centred)]
