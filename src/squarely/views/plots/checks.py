"""The four plots of a fit's residuals, each with what to look for in it."""

from functools import partial
from typing import Any

import numpy as np

from squarely.language import tr
from squarely.linear.checks import Check
from squarely.linear.portrait import normal_scores, trend
from squarely.views.dispatch import plot
from squarely.views.plots.canvas import Chart, dots, figure, name_axes, rings
from squarely.views.plots.style import DASHED, LINE


@plot.register
def check(found: Check, **layout: Any) -> Any:
    return figure(charts(found), **layout)


def charts(found: Check) -> list[Chart]:
    rows = found.sample
    known = np.isfinite(rows.standardized)  # a row of leverage 1 has no residual to standardise
    fitted, sizes, drawn = rows.fitted[known], rows.standardized[known], rows.drawn[known]
    flagged = np.isin(rows.rows[known], found.influential["row"])
    fitted_name, size_name = tr("Fitted value"), tr("Standardised residual")

    def points(ax: Any, x: Any, y: Any, names: tuple[str, str], smooth: bool = False) -> None:
        dots(ax, x, y)
        rings(ax, x[flagged], y[flagged])
        if smooth and drawn.sum() >= 10:
            ax.plot(*trend(x[drawn], y[drawn]), color=LINE, lw=1.8)
        name_axes(ax, *names)

    def residuals(ax: Any) -> None:
        ax.axhline(0, **DASHED)
        points(ax, fitted, rows.residuals[known], (fitted_name, tr("Residual")), smooth=True)

    def quantiles(ax: Any) -> None:
        ax.axline((0, 0), (1, 1), **DASHED)
        scores = normal_scores(sizes, drawn, found.n - int((~known).sum()))
        points(ax, scores, sizes, (tr("Normal quantile"), size_name))

    def leverage(ax: Any) -> None:
        ax.axhline(0, **DASHED)
        points(ax, rows.leverage[known], sizes, (tr("Leverage"), size_name))
        ax.set_xlim(left=0)

    names = fitted_name, f"√|{size_name}|"
    return [
        Chart(
            "residuals",
            tr("Residuals against fitted"),
            tr("Look for a level cloud. A bend means that the model misses a curve."),
            residuals,
        ),
        Chart(
            "qq",
            tr("Normal Q-Q"),
            tr("Normal residuals follow the dashed line."),
            quantiles,
        ),
        Chart(
            "scale",
            tr("Scale-location"),
            tr("A level line means that the spread is even."),
            partial(points, x=fitted, y=np.sqrt(abs(sizes)), names=names, smooth=True),
        ),
        Chart(
            "leverage",
            tr("Residuals against leverage"),
            tr("A point far to the right and far from 0 sways the fit."),
            leverage,
        ),
    ]
