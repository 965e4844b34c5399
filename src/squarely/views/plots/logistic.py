"""A logistic regression: its curve or its odds ratios, and how well it classifies."""

from typing import Any

import numpy as np

from squarely.design import Dataset
from squarely.language import sentences, tr
from squarely.models.logistic import Logistic
from squarely.models.logistic.portrait import Curve, curve
from squarely.views.plots import classic
from squarely.views.plots.canvas import Chart, dots, label, legend, name_axes, sampling_note
from squarely.views.plots.style import DASHED, LINE, PALETTE

_TERMS = 20  # that are drawn


def charts(model: Logistic, data: Dataset | None, seed: int) -> list[Chart]:
    along = data and curve(model, data, seed)
    first = [_curve(model, along)] if along else []
    effects = [_effects(model)] if model.features else []
    return [*first, *effects, *classic.score_charts(model, data, seed)]


def _curve(model: Logistic, along: Curve) -> Chart:
    classes, target = model.schema.classes, model.design.formula.target

    def draw(ax: Any) -> None:
        if model.positive is not None:
            dots(ax, along.x, along.classes == 1)
            ax.plot(along.grid, along.probabilities[:, 1], color=LINE, lw=2)
            name = tr("Probability of {label}", label=model.positive)
        else:
            entries = []
            for at, own in enumerate(along.probabilities.T[: len(PALETTE)]):
                x = along.x[along.classes == at]
                dots(ax, x, np.full(len(x), -0.04 * (at + 1)), colour=PALETTE[at], sizes=0.5)
                entries.append(
                    (ax.plot(along.grid, own, color=PALETTE[at], lw=2)[0], str(classes[at]))
                )
            legend(ax, entries, target)
            name = tr("Probability")
        ax.set_yticks(np.linspace(0, 1, 5))
        name_axes(ax, model.features[0], name)

    note = sentences(tr("Each dot is a row, at its actual class."), sampling_note(along.rows))
    return Chart("curve", tr("The probabilities of {target}", target=target), note, draw)


def _effects(model: Logistic) -> Chart:
    table = model.table()
    usable = np.flatnonzero(~np.isnan(table["coef"]) & (table["term"] != "Intercept"))
    strength = abs(table["coef" if model.l2 else "z"][usable])
    shown = np.sort(usable[np.argsort(-strength, kind="stable")[:_TERMS]])
    names = [label(each, 20) for each in table["term"][shown]]
    if model.positive is None:
        names = [f"{label(c, 10)}: {n}" for c, n in zip(table["class"][shown], names, strict=True)]

    def draw(ax: Any) -> None:
        places = np.arange(len(shown))
        if not model.l2:
            ax.hlines(places, table["lower"][shown], table["upper"][shown], color=LINE, lw=1.6)
        ax.plot(table["coef"][shown], places, "o", color=LINE, ms=5)
        ax.axvline(0, **DASHED)
        ax.set_yticks(places, names)
        ax.set_ylim(max(len(shown), 1) - 0.5, -0.5)
        ax.set_xlabel(tr("Log odds, for one more unit"))

    note = sentences(
        "" if model.l2 else tr("Lines are 95% intervals. One that crosses 0 shows no clear link."),
        tr("These are the largest {shown} of {total:,}.", shown=len(shown), total=len(usable))
        if len(shown) < len(usable)
        else "",
    )
    return Chart("coefficients", tr("Coefficients"), note, draw, height=0.22 * len(shown) + 0.8)


classic.register(Logistic, charts)
