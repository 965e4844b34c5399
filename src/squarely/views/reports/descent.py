"""The report of gradient descent, with a slider that replays it."""

import numpy as np

from squarely.design import Dataset
from squarely.language import sentences, tr
from squarely.linear.descent import Descent
from squarely.linear.descent.portrait import frames
from squarely.linear.portrait import Portrait
from squarely.views.plots.descent import loss, walk
from squarely.views.reports import findings, linear
from squarely.views.reports.page import Page, Part, Section, Widget
from squarely.views.reports.pictures import Gallery
from squarely.views.summaries.linear import equation
from squarely.views.text import number, safe


def descent(found: Descent, data: Dataset | None, seed: int) -> Page:
    portrait = data and Portrait.of(found, data, seed)
    moving = walk(found, portrait)
    player = Widget("player", [_captions(found), tr("Play"), tr("Pause"), tr("Step")])
    replay: list[Part] = (
        [Gallery(moving), player, Gallery([loss(found)])]
        if len(moving) == 2
        else [Gallery([loss(found), *moving]), player]
    )
    shown = any(chart.kind == "data" for chart in moving)
    sections = [
        Section(tr("The descent"), replay),
        linear.summary_section(found),
        Section(tr("The fit in pictures"), [] if shown else linear.pictures(found, portrait)),
        linear.rows_section(found, found.notes),
    ]
    settings = {name: getattr(found, name) for name in ("batch_size", "learning_rate", "momentum")}
    settings |= {"schedule": found.schedule, "seed": found.batch_size and ...}
    settings |= {"max_steps": None if found.converged else found.steps}
    return Page(
        tr("Linear regression by gradient descent"),
        findings.title(found.design),
        linear.opening(found, data, _outcome(found)),
        sections,
        linear.python_call("descend", found.design, **settings),
    )


def _outcome(found: Descent) -> str:
    if found.converged:
        return tr("Gradient descent converged at step {n:,}.", n=found.steps)
    return tr(
        "Gradient descent had not converged by step {n:,}: its MSE is {gap} above the least.",
        n=found.steps,
        gap=number(found.gap, 3),
    )


def _captions(found: Descent) -> list[str]:
    history, digits, captions = found.history, found.digits - 2, []
    for at in frames(found):
        mse = number(history.loss[at])
        text = tr(
            "Step {n:,} of {last:,}: MSE {mse}.", n=history.step[at], last=found.steps, mse=mse
        )
        written = [number(each, digits) for each in history.coef[at][~np.isnan(found.coef)]]
        line = " ".join(equation(found, written).pieces) if len(written) <= 4 else ""
        captions.append(safe(sentences(text, line)))
    return captions


linear.register(Descent, descent)
