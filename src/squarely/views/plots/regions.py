"""What a model of one or two numbers predicts everywhere, with the rows on top."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.colors import ListedColormap

from squarely.design import Dataset
from squarely.kernels.lanes import Floats
from squarely.language import sentences, tr
from squarely.models.base import Model, Supervised
from squarely.models.sampling import sampled
from squarely.views.plots.canvas import Chart, as_dates, dots, label, name_axes, sampling_note
from squarely.views.plots.classic import by_label
from squarely.views.plots.style import LINE, PALETTE

_STEPS = 160  # along each side of the map


def prediction_charts(model: Supervised, data: Dataset | None, seed: int) -> list[Chart]:
    names, classes = model.features, model.schema.classes
    if data is None or len(names) > 2 or model.design.categories:
        return []
    rows, target = sampled(model, data, seed), model.design.formula.target
    known = ~np.isnan(rows.columns["x"]).any(1)
    x, y = rows.columns["x"][known], rows.columns["y"][known]
    if not len(x):
        return []

    def predicted(grid: Floats) -> Any:
        return model.choices(grid) if classes else model.outputs(grid)

    def line(ax: Any) -> None:
        grid = np.linspace(*_ends(x[:, 0]), 4 * _STEPS)
        dots(ax, x[:, 0], y)
        ax.step(grid, predicted(grid[:, None]), where="mid", color=LINE, lw=1.8)
        if classes:
            ticks = range(0, len(classes), -(-len(classes) // 12))
            ax.set_yticks(ticks, [label(classes[at], 14) for at in ticks])
        name_features(ax, model, [names[0], str(target)])

    def plane(ax: Any) -> None:
        if classes:
            paint(ax, x, predicted, len(classes))
            by_label(ax, x[:, 0], x[:, 1], y, classes, target)
        else:
            image = paint(ax, x, predicted, 0)
            image.set_clim(y.min(), y.max())
            dots(ax, *x.T, colour=image.to_rgba(y)).set(edgecolor="white", linewidth=0.4, alpha=1)
            ax.figure.colorbar(image, ax=ax, label=label(target))
        name_features(ax, model, names)

    meaning = (
        tr("The line is the prediction.")
        if len(names) < 2
        else tr("The background is the prediction.")
    )
    note = sentences(meaning, sampling_note(rows))
    return [
        Chart("predictions", tr("What the model predicts"), note, line if len(names) < 2 else plane)
    ]


def paint(ax: Any, x: Floats, predict: Callable[[Floats], Any], labels: int) -> Any:
    """Shade the plane around the rows: by one of so many labels, or if 0 by a number."""
    across, up = _ends(x[:, 0]), _ends(x[:, 1])
    grid = np.stack(np.meshgrid(np.linspace(*across, _STEPS), np.linspace(*up, _STEPS)), axis=-1)
    values = predict(grid.reshape(-1, 2)).reshape(_STEPS, _STEPS)
    look: dict[str, Any] = {"cmap": "viridis", "alpha": 0.55}
    if labels:
        values = values % len(PALETTE)
        look = {
            "cmap": ListedColormap(PALETTE),
            "vmin": -0.5,
            "vmax": len(PALETTE) - 0.5,
            "alpha": 0.14,
        }
    ax.grid(False)
    frame = {"origin": "lower", "extent": (*across, *up), "aspect": "auto"}
    return ax.imshow(values, interpolation="nearest", **frame, **look)


def name_features(ax: Any, model: Model, names: Sequence[str]) -> None:
    name_axes(ax, *names)
    for axis, name in zip((ax.xaxis, ax.yaxis), names, strict=True):
        if model.design.kinds.get(name) == "time":
            as_dates(axis)


def _ends(values: Floats) -> tuple[float, float]:
    low, high = float(values.min()), float(values.max())
    margin = 0.05 * (high - low) or 0.05 * abs(low) or 1.0
    return low - margin, high + margin
