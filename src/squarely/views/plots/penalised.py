"""Ridge and lasso: how the coefficients shrink, and how cross-validation chose the penalty."""

from typing import Any

import numpy as np

from squarely.language import sentences, tr
from squarely.linear.penalised import Penalised
from squarely.linear.portrait import Portrait
from squarely.views.plots import linear
from squarely.views.plots.canvas import Chart, legend, name_axes, plain_ticks
from squarely.views.plots.style import DASHED, FAINT, LINE, PALETTE
from squarely.views.text import number

_LINES = 60  # of the path, past which only the largest are drawn
_NAMED = 6


def picture(found: Penalised, portrait: Portrait | None, every: bool) -> list[Chart]:
    fit = linear.charts(found, portrait, every)
    return charts(found) + (fit if every else fit[:1] if portrait else [])


def charts(found: Penalised) -> list[Chart]:
    path, first = found.path, int(found.design.formula.intercept)
    sizes = abs(np.nan_to_num(path.standardized[:, first:]))
    # Those that matter most in this fit come first; and of the rest, those that matter most at all.
    order = first + np.lexsort((-sizes.max(0), -sizes[abs(path.alphas - found.alpha).argmin()]))

    def shrinking(ax: Any) -> None:
        named, others = order[:_NAMED], order[_NAMED:_LINES]
        if len(others):
            ax.plot(path.alphas, path.standardized[:, others], color=FAINT, lw=0.7)
        entries = [
            (ax.plot(path.alphas, path.standardized[:, at], color=colour)[0], path.terms[at])
            for at, colour in zip(named, PALETTE, strict=False)
        ]
        _alpha_axis(ax, found, tr("Standardised coefficient"))
        legend(ax, entries, below=True)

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
    if found.curve and np.isfinite(found.curve.se).any():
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


linear.register(Penalised, picture)
