"""Principal components: the scree plot, the rows along the first two, and what each is made of."""

from typing import Any

import numpy as np

from squarely.design import Dataset
from squarely.language import sentences, tr
from squarely.models.pca import PCA
from squarely.models.sampling import sampled
from squarely.views.plots import classic
from squarely.views.plots.canvas import Chart, dots, label, legend, name_axes, sampling_note
from squarely.views.plots.style import ALERT, FAINT, LINE, MUTED, PALETTE
from squarely.views.summaries.classic import percent

_BARS, _FEATURES = 30, 12  # that are drawn


def charts(model: PCA, data: Dataset | None, seed: int) -> list[Chart]:
    rows = [_rows(model, data, seed)] if data and model.k > 1 else []
    return [_scree(model), *rows, _loadings(model)]


def _scree(model: PCA) -> Chart:
    shares = 100 * np.nan_to_num(model.shares[:_BARS])
    places = np.arange(1, len(shares) + 1)

    def draw(ax: Any) -> None:
        bars = ax.bar(places, shares, color=[LINE if at <= model.k else FAINT for at in places])
        line = ax.plot(places, shares.cumsum(), "o-", color=ALERT, ms=3.5, lw=1.3)[0]
        ax.set_ylim(0, 104)
        ax.set_xticks(places[:: -(-len(places) // 10)])
        ax.grid(False, axis="x")
        name_axes(ax, tr("Component"), tr("Share of the variance (%)"))
        legend(ax, [(bars[0], tr("share")), (line, tr("cumulative"))])

    note = tr("Components after the bars level off add little. Blue ones are kept.")
    return Chart("scree", tr("Scree plot"), note, draw)


def _rows(model: PCA, data: Dataset, seed: int) -> Chart:
    rows = sampled(model, data, seed)

    def draw(ax: Any) -> None:
        dots(ax, *rows.columns["output"].T[:2])
        name_axes(ax, *(f"{model.names[at]} ({percent(model.shares[at])})" for at in (0, 1)))

    note = sentences(tr("Rows that are alike lie close together."), sampling_note(rows))
    return Chart("rows", tr("The rows, along the first two components"), note, draw)


def _loadings(model: PCA) -> Chart:
    weights = model.components[:2]
    shown = np.sort(np.argsort(-(weights**2).sum(0), kind="stable")[:_FEATURES])

    def draw(ax: Any) -> None:
        places, height = np.arange(len(shown)), 0.8 / len(weights)
        entries = [
            (
                ax.barh(places + (at + 0.5) * height - 0.4, each[shown], height, color=PALETTE[at]),
                name,
            )
            for at, (each, name) in enumerate(zip(weights, model.names, strict=False))
        ]
        ax.axvline(0, color=MUTED, lw=0.8)
        ax.set_yticks(places, [label(model.features[at], 18) for at in shown])
        ax.invert_yaxis()
        ax.grid(False, axis="y")
        ax.set_xlabel(tr("Weight in the component"))
        legend(ax, entries)

    counts = {"shown": len(shown), "total": len(model.features)}
    few = tr("These are the largest {shown} of {total:,}.", **counts)
    note = few if len(shown) < len(model.features) else ""
    return Chart("loadings", tr("What the components are made of"), note, draw)


classic.register(PCA, charts)
