"""The charts that several classic models share, and how a model gets its `plot`."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from squarely.classification import ClassScores
from squarely.design import Dataset
from squarely.errors import OptionError
from squarely.language import sentences, tr
from squarely.models.base import Model, Supervised
from squarely.models.sampling import sampled
from squarely.models.trials import scores_and_curves
from squarely.views.dispatch import plot
from squarely.views.plots.canvas import (
    Chart,
    dots,
    figure,
    label,
    legend,
    name_axes,
    sampling_note,
)
from squarely.views.plots.style import DASHED, INK, PALETTE
from squarely.views.summaries import classification
from squarely.views.text import number

M = TypeVar("M", bound=Model)
Charts = Callable[[M, Dataset | None, int], list[Chart]]

_MARKERS = "os^Dv"  # for more labels than there are colours
_NAMED = 16  # in a legend


def register(type_: type[M], charts: Charts[M]) -> None:
    """Give a kind of model its `plot`, from a function of it, any rows and a seed."""

    def view(
        model: M,
        x: Any = None,
        y: Any = None,
        *,
        ax: Any = None,
        kind: str | None = None,
        seed: int = 0,
    ) -> Any:
        if not (found := charts(model, model.fitted_rows(x, y), seed)):
            raise OptionError("This plot needs the rows. Give the data, as in plot(data).")
        return figure(found, ax, kind)

    plot.register(type_, view)


def by_label(
    ax: Any, x: Any, y: Any, places: Any, names: Sequence[object], title: object = None
) -> None:
    """Points in a colour for each class or cluster. `places` are among the `names`."""
    entries = []
    for at, name in enumerate(names):
        if (own := places == at).any():
            colour, marker = PALETTE[at % len(PALETTE)], _MARKERS[at // len(PALETTE) % 5]
            shape = ax.scatter([], [], color=colour, marker=marker, s=24, linewidths=0)
            dots(ax, x[own], y[own], colour=colour, among=len(x)).set_paths(shape.get_paths())
            entries.append((shape, str(name)))
    if 1 < len(entries) <= _NAMED:
        legend(ax, entries, title)


def score_charts(model: Supervised, data: Dataset | None, seed: int = 0) -> list[Chart]:
    """The confusion matrix and the ROC curves; or for a regression, predicted against actual."""
    if data is None:
        return []
    if not model.schema.classes:
        return [_agreement(model, data, seed)]
    scores, curves = scores_and_curves(model, data)
    return [_confusion(scores), _roc(scores, curves)]


def _agreement(model: Supervised, data: Dataset, seed: int) -> Chart:
    rows, target = sampled(model, data, seed), model.design.formula.target
    actual, predicted = rows.columns["y"], rows.columns["output"]

    def draw(ax: Any) -> None:
        dots(ax, predicted, actual)
        ax.axline((actual[0], actual[0]), slope=1, **DASHED)
        name_axes(ax, tr("Predicted {name}", name=target), target)

    note = sentences(tr("A perfect model would put every row on the line."), sampling_note(rows))
    return Chart("agreement", tr("Actual against predicted"), note, draw)


def _confusion(scores: ClassScores) -> Chart:
    counts, size = scores.confusion, len(scores.classes)
    shares = counts / np.maximum(counts.sum(1, keepdims=True), 1e-300)

    def draw(ax: Any) -> None:
        ax.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="nearest")
        ax.grid(False)
        ax.spines[:].set_visible(False)
        ticks = range(0, size, -(-size // 20))
        names = [label(scores.classes[at], 12) for at in ticks]
        ax.set_xticks(ticks, names, rotation=90 * (sum(map(len, names)) > 30))
        ax.set_yticks(ticks, names)
        for (row, column), count in np.ndenumerate(counts if size <= classification.SHOWN else []):
            look = {"color": "white" if shares[row, column] > 0.55 else INK, "size": 10 - size // 3}
            ax.text(column, row, number(count, 4), ha="center", va="center", **look)
        name_axes(ax, tr("Predicted class"), tr("Actual class"))

    note = tr(
        "Right answers lie on the diagonal: {share:.1%} of these rows.", share=scores.accuracy
    )
    return Chart("confusion", tr("Confusion matrix"), note, draw)


def _roc(scores: ClassScores, curves: Sequence[Any]) -> Chart:
    shown = list(zip(scores.classes, curves, strict=True))[scores.positive is not None :]

    def draw(ax: Any) -> None:
        ax.plot([0, 1], [0, 1], **DASHED)
        entries = [
            (ax.plot(*curve, color=PALETTE[at % len(PALETTE)], lw=1.8)[0], str(name))
            for at, (name, curve) in enumerate(shown[:_NAMED])
        ]
        name_axes(ax, tr("False positive rate"), tr("True positive rate"))
        if len(entries) > 1:
            legend(ax, entries)

    area = classification.figure(scores.roc_auc)
    note = tr("The area under it is {area}. The dashed line is chance.", area=area)
    return Chart("roc", tr("ROC curve"), note, draw)
