"""The report of a least-squares fit, and the parts of it that any linear model has."""

import os
from collections.abc import Callable
from typing import Any

from squarely.design import Dataset, Design
from squarely.design.fitted import rows_for
from squarely.language import sentences, tr
from squarely.linear.model import LinearModel
from squarely.linear.portrait import Portrait, scores_and_baseline
from squarely.linear.result import Fit
from squarely.views.blocks import Equation, Figures, Heading, Notes, Paragraph
from squarely.views.dispatch import report, show
from squarely.views.plots import linear as charts
from squarely.views.reports import findings
from squarely.views.reports.page import Card, Page, Part, Section, Widget, write
from squarely.views.reports.pictures import Gallery
from squarely.views.summaries import linear as summary
from squarely.views.tables import grid


def register(
    type_: type[charts.Model], build: Callable[[charts.Model, Dataset | None, int], Page]
) -> None:
    """Give a kind of linear model its `report`, from a function of it, its rows and a seed."""

    def view(
        model: charts.Model,
        path: str | os.PathLike[str],
        x: Any = None,
        y: Any = None,
        *,
        seed: int = 0,
        weights: Any = True,
        command: str | None = None,
    ) -> None:
        write(path, build(model, rows_for(model, x, y, weights), seed), command)

    report.register(type_, view)


def fit(result: Fit, data: Dataset | None, seed: int) -> Page:
    from squarely.linear.checks import check_on
    from squarely.views import working
    from squarely.views.reports import checks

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
    call = python_call("fit", result.design, **_options(result))
    method = tr("Linear regression by least squares")
    return Page(method, findings.title(result.design), lead, sections, call)


def opening(
    model: LinearModel, data: Dataset | None, first: str = "", last: str = ""
) -> list[Part]:
    """The finding in words, the equation, and the scores against guessing the mean."""
    if data is None:
        note = tr("This report was made without the rows, so it leaves out what needs them.")
        return [Widget("lead", [first]), summary.equation(model), *_known(model), Notes([note])]
    own, guess = scores_and_baseline(model, data)
    names = summary.score_figures(own.target, own.r2, own.rmse, own.mae, own.mse).rows
    pairs = [
        (own.r2, round(guess.r2, 9)),  # which is 0, but for rounding
        *((getattr(own, name), getattr(guess, name)) for name in ("rmse", "mae", "mse")),
    ]
    cards = [
        Card.of(name, *pair, meaning, share=name == "R²")
        for (name, _, meaning), pair in zip(names, pairs, strict=True)
    ]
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
    if isinstance(model, Fit) and model.validation and model.validation.method == "test":
        held = model.validation.held_out
        rows = summary.row_count(held.n + held.dropped)
        remarks.append(tr("Held out as a test set, apart from all of these: {rows}.", rows=rows))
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
    if result.split:  # which a model file keeps, unlike the scores
        options |= {"test_size": result.split.test_size, "seed": result.split.seed}
    held = result.validation
    while held:
        if held.method != "test":
            options["cv"] = len(held.folds) if held.folds else held.method
        options["seed"], held = held.seed, held.within
    return options


def _known(model: LinearModel) -> list[Part]:
    if not isinstance(model, Fit):
        return []
    target, centred = str(model.design.formula.target), model.design.formula.intercept
    return [summary.score_figures(target, model.r2, model.rmse, None, model.mse, centred)]


register(Fit, fit)
