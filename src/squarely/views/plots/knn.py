"""Nearest neighbours: what they predict, and how much k matters."""

from typing import Any

from matplotlib.ticker import MaxNLocator

from squarely.design import Dataset
from squarely.language import tr
from squarely.models.knn import Neighbors
from squarely.views.plots import classic
from squarely.views.plots.canvas import Chart, name_axes
from squarely.views.plots.regions import prediction_charts
from squarely.views.plots.style import DASHED, LINE


def charts(model: Neighbors, data: Dataset | None, seed: int) -> list[Chart]:
    choice = [_choice(model, seed)] if model.n > 1 else []
    return [
        *prediction_charts(model, data, seed),
        *choice,
        *classic.score_charts(model, data, seed),
    ]


def by_k(ax: Any, ks: Any, values: Any, k: int, name: str) -> None:
    """A figure for each k, with the model's own k marked."""
    ax.plot(ks, values, "o-", color=LINE, lw=1.8, ms=4 if len(ks) <= 40 else 0)
    ax.axvline(k, **DASHED)
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
    name_axes(ax, "k", name)


def _choice(model: Neighbors, seed: int) -> Chart:
    def draw(ax: Any) -> None:
        table = model.by_k(seed=seed)
        name = tr("Accuracy") if model.schema.classes else "RMSE"
        by_k(ax, table["k"], table[table.columns[1]], model.k, name)

    note = tr("Each row is predicted from the others. The dashed line is this model's k.")
    return Chart("k", tr("Choosing k"), note, draw)


classic.register(Neighbors, charts)
