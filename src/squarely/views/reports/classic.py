"""The report of any classic model: its scores, its pictures, and then its summary."""

import os
from collections.abc import Callable
from typing import Any

from squarely.classification import ClassScores
from squarely.design import Dataset
from squarely.formula import term_label
from squarely.language import sentences, tr
from squarely.models.base import Model, Supervised
from squarely.models.trials import scores_and_baseline
from squarely.views.blocks import Notes
from squarely.views.dispatch import report, show
from squarely.views.plots.classic import Charts, M
from squarely.views.reports import findings, linear
from squarely.views.reports.page import Card, Page, Part, Section, Widget, write
from squarely.views.reports.pictures import Gallery
from squarely.views.summaries import classification
from squarely.views.summaries.linear import row_count, score_figures, some

_LOSSES = ("log_loss", "rmse", "mae", "mse")  # of which less is better


def register(
    type_: type[M],
    charts: Charts[M],
    method: Callable[[M], str],
    lead: Callable[[M], str] = lambda _: "",
) -> None:
    """Give a kind of model its `report`. `method` names it, and `lead` says what it found."""

    def view(
        model: M,
        path: str | os.PathLike[str],
        x: Any = None,
        y: Any = None,
        *,
        seed: int = 0,
        command: str | None = None,
    ) -> None:
        data = model.fitted_rows(x, y)
        pictures = charts(model, data, seed)
        sections = [
            Section(tr("The model in pictures"), [Gallery(pictures)] if pictures else []),
            Section(tr("The model"), show("summary", model)),
        ]
        page = Page(
            method(model), _title(model), _opening(model, data, lead(model)), sections, _call(model)
        )
        write(path, page, command)

    report.register(type_, view)


def _title(model: Model) -> str:
    if isinstance(model, Supervised) and model.design.features:
        return findings.title(model.design)
    return some(list(model.design.features), 4) or str(model.design.formula.target)


def _opening(model: Model, data: Dataset | None, first: str) -> list[Part]:
    """Held-out scores are the fair ones, so they lead if there are any."""
    lead: list[Part] = [Widget("lead", [first])] * bool(first)
    if not isinstance(model, Supervised):
        return lead
    if held := model.validation:
        own, guess = held.held_out, held.baseline
        where = tr("These scores are on {rows} held out from training.", rows=row_count(own.n))
    elif data:
        own, guess = scores_and_baseline(model, data)
        where = sentences(
            tr("Scored on {rows}.", rows=row_count(own.n)),
            tr("A model does best on its own rows. Cross-validate for a fair score."),
        )
    else:
        note = tr("This report was made without the rows, so it leaves out what needs them.")
        return [*lead, Notes([note])]
    if isinstance(own, ClassScores):
        keys, rows = classification.names(), classification.figures(own).rows
        finding, theirs = _accuracy(own, guess), tr("Guessing the majority")
    else:
        keys = dict.fromkeys(("r2", "rmse", "mae", "mse"), "")
        rows = score_figures(own.target, own.r2, own.rmse, own.mae, own.mse).rows
        finding, theirs = findings.accuracy(own, guess), tr("Guessing the mean")
    cards = [
        Card.of(
            name,
            getattr(own, key),
            round(getattr(guess, key), 9) if key == "r2" else getattr(guess, key),
            meaning,
            key not in _LOSSES,
        )
        for key, (name, _, meaning) in zip(keys, rows, strict=True)
        if key not in ("precision", "recall")
    ]
    return [Widget("lead", [sentences(first, finding)]), Widget("cards", [cards, theirs, where])]


def _accuracy(own: ClassScores, guess: ClassScores) -> str:
    return tr(
        "The model is right for {share:.1%} of the rows, against {guess:.1%} for always guessing "
        "the majority.",
        share=min(own.accuracy, 0.999) if own.accuracy < 1 else 1,
        guess=guess.accuracy,
    )


def _call(model: Model) -> str:
    options = dict(model.options)
    if not isinstance(model, Supervised):
        if model.design.named:
            options["columns"] = " + ".join(map(term_label, model.design.formula.terms))
        given = "".join(
            f", {name}={value!r}" for name, value in options.items() if value is not None
        )
        return f"import squarely as sq\n\nsq.{model.kind}(data{given})"
    held = model.validation
    while held:
        options |= {"cv": len(held.folds)} if held.folds else {"test_size": held.split.test_size}
        options["seed"], held = held.seed, held.within
    return linear.python_call(model.kind, model.design, **options)
