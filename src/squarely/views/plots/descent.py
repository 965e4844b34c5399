"""Gradient descent: its loss step by step and, for one feature, its path and its moving line."""

from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from matplotlib.colors import LinearSegmentedColormap

from squarely.errors import DataError
from squarely.language import sentences, tr
from squarely.linear.descent import Descent
from squarely.linear.descent.portrait import Landscape, frames, landscape, predictions
from squarely.linear.portrait import Portrait
from squarely.views.plots import linear
from squarely.views.plots.canvas import (
    Chart,
    Moving,
    name_axes,
    plain_ticks,
    sampling_note,
)
from squarely.views.plots.style import ALERT, DASHED, INK, LINE
from squarely.views.text import number

_SHADES = LinearSegmentedColormap.from_list("loss", ["#a9cdf0", "#fbfdff"])


def picture(found: Descent, portrait: Portrait | None, every: bool) -> list[Chart]:
    shown = [loss(found), *walk(found, portrait)]
    if every:
        drawn = {chart.kind for chart in shown}
        return shown + [c for c in linear.charts(found, portrait, every) if c.kind not in drawn]
    return [*shown, linear.predicted(portrait)] if portrait and shown[-1].kind != "data" else shown


def loss(found: Descent) -> Chart:
    history = found.history

    def draw(ax: Any) -> list[Moving]:
        ax.axhline(found.least_mse, **DASHED)
        ax.plot(history.step, history.loss, color=LINE, lw=1.8, marker="." * (len(history) < 40))
        if found.steps > 40:  # or all that happens would be squeezed against the axis
            ax.set_xscale("symlog", linthresh=1, linscale=0.3)
            ax.set_xlim(left=-0.2)
            plain_ticks(ax.xaxis)
        else:
            ax.locator_params("x", integer=True)
        name_axes(ax, tr("Step"), tr("Loss (MSE)"))
        return [_marker(ax, np.c_[history.step, history.loss][frames(found)])]

    note = tr("The dashed line is the least possible, {mse}.", mse=number(found.least_mse, 4))
    return Chart("loss", tr("The loss, step by step"), note, draw)


def walk(found: Descent, portrait: Portrait | None) -> list[Chart]:
    """For one feature: the path over the loss contours, and the line that it moves."""
    charts = []
    if ground := landscape(found):
        note = tr("The loss is level along a ring, and least at the cross.")
        charts.append(Chart("path", tr("The path downhill"), note, partial(_path, found, ground)))
    if portrait and len(portrait.numbers or ()) == 1 and not found.design.categories:
        with suppress(DataError):  # between the points, a term such as 1 / x may have no value
            xs = portrait.span(0, 60)
            lines = predictions(found, portrait, xs)[frames(found)]
            note = sentences(tr("Faint lines are earlier steps."), sampling_note(portrait.sample))
            draw = partial(_line, portrait, xs, lines)
            charts.append(Chart("data", tr("The line through the points"), note, draw))
    return charts


def _path(found: Descent, ground: Landscape, ax: Any) -> list[Moving]:
    # The root of the excess loss rises evenly, so its contours are evenly spaced.
    height = np.sqrt(ground.losses - ground.losses.min())
    grid = ground.slopes, ground.heights, height, height.max() * np.linspace(0, 1, 13) ** 1.6
    ax.contourf(*grid, cmap=_SHADES)
    ax.contour(*grid, colors="white", linewidths=0.8)
    ax.grid(False)
    ax.plot(*ground.path.T, color=INK, lw=1, marker="." * (len(ground.path) < 200), ms=4)
    ax.plot(*ground.best, "+", color=INK, ms=15, mew=1.2)
    ax.locator_params(nbins=5)
    at = tr("Height at the mean of {name}", name=found.terms[1])
    name_axes(ax, tr("Slope"), at if ground.origin else tr("Intercept"))
    return [_marker(ax, ground.path[frames(found)])]


def _line(portrait: Portrait, xs: Any, lines: Any, ax: Any) -> list[Moving]:
    linear.scatter(ax, portrait)
    ax.plot(xs, lines[:: 1 + len(lines) // 16].T, color=ALERT, lw=0.8, alpha=0.35)
    (line,) = ax.plot(xs, lines[-1], color=ALERT, lw=2.4, zorder=4)
    return [Moving(line, [np.c_[xs, each] for each in lines])]


def _marker(ax: Any, places: Any) -> Moving:
    (dot,) = ax.plot(*places[-1], "o", color=ALERT, mec="white", ms=10, zorder=5)
    return Moving(dot, places[:, None])


linear.register(Descent, picture)
