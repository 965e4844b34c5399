"""k-means: the clusters, and the elbow that helps to choose how many."""

from typing import Any

import numpy as np

from squarely.design import Dataset
from squarely.language import sentences, tr
from squarely.models.kmeans import KMeans
from squarely.models.sampling import sampled
from squarely.views.plots import classic
from squarely.views.plots.canvas import Chart, name_axes, sampling_note
from squarely.views.plots.knn import by_k
from squarely.views.plots.regions import name_features, paint
from squarely.views.plots.style import INK, PALETTE


def charts(model: KMeans, data: Dataset | None, seed: int) -> list[Chart]:
    return [_sizes(model)] if data is None else [_clusters(model, data, seed), _elbow(model, data)]


def _clusters(model: KMeans, data: Dataset, seed: int) -> Chart:
    rows, names = sampled(model, data, seed), model.features
    x, labels = rows.columns["x"], rows.columns["output"]

    def draw(ax: Any) -> None:
        if len(names) == 1:
            points = np.column_stack([x, labels])
            centres = np.column_stack([model.centers, range(model.k)])
            ax.set_yticks(range(0, model.k, -(-model.k // 12)))
            name_features(ax, model, [names[0], tr("cluster")])
        elif len(names) == 2:
            points, centres = x, model.centers
            paint(ax, np.vstack([x, centres]), model.outputs, model.k)
            name_features(ax, model, names)
        else:
            points, centres = model.flattened(x)
            name_axes(ax, tr("Direction of most spread"), tr("Direction of next most"))
        classic.by_label(ax, points[:, 0], points[:, 1], labels, range(model.k), tr("cluster"))
        ax.plot(*centres.T, "X", color=INK, mec="white", ms=10, zorder=4)

    flat = tr("The features are flattened onto a plane.") if len(names) > 2 else ""
    note = sentences(tr("Crosses are the centres."), flat, sampling_note(rows))
    return Chart("clusters", tr("The clusters"), note, draw)


def _elbow(model: KMeans, data: Dataset) -> Chart:
    def draw(ax: Any) -> None:
        table = model.elbow(data)
        by_k(ax, table["k"], table["inertia"], model.k, tr("Inertia"))
        ax.set_ylim(bottom=0)

    note = tr(
        "Look for the elbow, past which more clusters gain little. The dashed line is this k."
    )
    return Chart("elbow", tr("Choosing k"), note, draw)


def _sizes(model: KMeans) -> Chart:
    def draw(ax: Any) -> None:
        ax.bar(range(model.k), model.sizes, color=PALETTE, width=0.6)
        ax.set_xticks(range(0, model.k, -(-model.k // 16)))
        name_axes(ax, tr("cluster"), tr("rows"))

    return Chart(
        "sizes", tr("The clusters"), tr("Give the data to see its rows and the elbow."), draw
    )


classic.register(KMeans, charts)
