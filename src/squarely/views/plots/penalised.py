"""Ridge and lasso: how the coefficients shrink, and how cross-validation chose the penalty."""

from typing import Any

import numpy as np

from squarely.language import sentences, tr
from squarely.linear.penalised import Penalised
from squarely.linear.portrait import Portrait, rows_for
from squarely.views.dispatch import plot
from squarely.views.plots import linear
from squarely.views.plots.canvas import Chart, figure, legend, name_axes, plain_ticks
from squarely.views.plots.style import DASHED, FAINT, LINE, PALETTE
from squarely.views.text import number

_LINES = 60  # of the path, past which only the largest are drawn


@plot.register
def penalised(
    found: Penalised,
    x: Any = None,
    y: Any = None,
    *,
    ax: Any = None,
    kind: str | None = None,
    seed: int = 0,
    weights: Any = True,
) -> Any:
    data = rows_for(found, x, y, weights)
    fit = linear.charts(found, data and Portrait.of(found, data, seed), every=True)
    return figure([*charts(found), *(fit if kind else fit[: x is not None])], ax, kind)


def charts(found: Penalised) -> list[Chart]:
    path, first = found.path, int(found.design.formula.intercept)
    sizes = abs(np.nan_to_num(path.standardized[:, first:]))
    # Those that matter most in this fit come first; and of the rest, those that matter most at all.
    order = first + np.lexsort((-sizes.max(0), -sizes[abs(path.alphas - found.alpha).argmin()]))

    def shrinking(ax: Any) -> None:
        named, others = order[: len(PALETTE)], order[len(PALETTE) : _LINES]
        if len(others):
            ax.plot(path.alphas, path.standardized[:, others], color=FAINT, lw=0.7)
        entries = [
            (ax.plot(path.alphas, path.standardized[:, at], color=colour)[0], path.terms[at])
            for at, colour in zip(named, PALETTE, strict=False)
        ]
        _alpha_axis(ax, found, tr("Coefficient, for one standard deviation"))
        legend(ax, entries)

    def validation(ax: Any) -> None:
        assert path.cv_mse is not None and path.cv_se is not None
        ends = path.cv_mse - path.cv_se, path.cv_mse + path.cv_se
        ax.fill_between(path.alphas, *ends, color=LINE, alpha=0.15, lw=0)
        ax.plot(path.alphas, path.cv_mse, color=LINE, lw=2)
        ax.plot(found.alpha, found.cv_mse, "o", color=LINE, mec="white", ms=8)
        _alpha_axis(ax, found, tr("Held-out MSE"))

    mark = tr("The dashed line is this fit's alpha, {alpha}.", alpha=number(found.alpha, 3))
    few = tr("These are the largest {shown} of {total:,}.", shown=_LINES, total=len(order))
    note = sentences(mark if found.alpha else "", few if len(order) > _LINES else "")
    shown = [Chart("path", tr("How the coefficients shrink"), note, shrinking)]
    if found.curve:
        note = tr("Over {k} folds, with one standard error either side.", k=found.curve.folds)
        shown.append(Chart("validation", tr("Choosing the penalty"), note, validation))
    return shown


def _alpha_axis(ax: Any, found: Penalised, name: str) -> None:
    if (found.path.alphas > 0).any():
        ax.set_xscale("log", nonpositive="mask")
        ax.xaxis.get_major_locator().set_params(numticks=6)
        plain_ticks(ax.xaxis)
    if found.alpha:
        ax.axvline(found.alpha, **DASHED)
    name_axes(ax, tr("Penalty (alpha)"), name)
