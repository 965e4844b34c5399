"""A linear model's picture: the line or plane through the points, or else how well it predicts."""

import re
import textwrap
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

import numpy as np

from squarely.design.fitted import rows_for
from squarely.errors import DataError
from squarely.language import sentences, tr
from squarely.linear.estimate import Estimate
from squarely.linear.intervals import Interval
from squarely.linear.model import LinearModel
from squarely.linear.portrait import Curve, Portrait, steps
from squarely.linear.result import Fit
from squarely.views.dispatch import plot
from squarely.views.plots.canvas import (
    Chart,
    as_dates,
    dots,
    figure,
    label,
    legend,
    name_axes,
    rings,
    sampling_note,
)
from squarely.views.plots.style import FAINT, INK, LINE, MUTED, PALETTE
from squarely.views.summaries.linear import equation, row_count
from squarely.views.tables import cell
from squarely.views.text import number

Model = TypeVar("Model", bound=LinearModel)

_TERMS = 20  # coefficients drawn, past which only the largest are
_LEVELS = 12  # of a category along an axis


def charts(model: LinearModel, portrait: Portrait | None, every: bool = False) -> list[Chart]:
    """Those that show the model best; or `every` one that it can have."""
    if portrait is None:
        return [coefficients(model)]
    own, accuracy = through_points(portrait), predicted(portrait)
    if own is None:
        return [accuracy, coefficients(model)] if model.design.formula.terms else [accuracy]
    if every:
        return [own, accuracy, coefficients(model)]
    return [own, accuracy] if own.solid else [own]


def through_points(portrait: Portrait) -> Chart | None:
    """The model drawn through its points, if it has few enough features for that."""
    model, numbers = portrait.model, portrait.numbers
    if numbers is None:
        return None
    levels, notes = [len(each) for each in model.coding.levels], [sampling_note(portrait.sample)]
    chart = partial(Chart, "data", short_equation(model))
    scores = scores_note(model)
    with suppress(DataError):  # between the points, a term such as 1 / x may have no value
        if len(numbers) == 2:
            grid = [each.ravel() for each in np.meshgrid(*(portrait.span(k, 15) for k in (0, 1)))]
            draw = partial(_plane, portrait, [*grid, portrait.predict(*grid)])
            return chart(sentences(scores, *notes), draw, solid=True)
        if len(numbers) == 1 and sum(levels) <= len(PALETTE):
            curves = portrait.curves()
            banded = any(curve.confidence for _, curve in curves.values())
            if levels and banded:
                notes.insert(0, tr("Bands are 95% confidence intervals."))
            elif model.design.weights is not None and banded:
                notes.insert(0, tr("The prediction band is for a row of average weight."))
            return chart(sentences(scores, *notes), partial(_lines, portrait, curves))
    if not numbers and len(levels) == 1 and levels[0] <= _LEVELS:
        means = portrait.curve(level=np.arange(levels[0]))
        return chart(sentences(scores, *notes), partial(_means, portrait, means))
    return None


def predicted(portrait: Portrait) -> Chart:
    def draw(ax: Any) -> None:
        fitted, observed = portrait["fitted"], portrait["observed"]
        target = portrait.model.design.formula.target
        points(ax, portrait, fitted, observed)
        ends = [fitted.min(), fitted.max()]
        ax.plot(ends, ends, color=LINE, lw=1.5)
        name_axes(ax, tr("Predicted {name}", name=target), tr("Observed {name}", name=target))
        _dates(portrait, observed=[ax.xaxis, ax.yaxis])

    note = tr("A perfect model would put every point on the line.")
    title = tr("Observed against predicted")
    return Chart("predicted", title, sentences(note, sampling_note(portrait.sample)), draw)


def coefficients(model: LinearModel) -> Chart:
    """Raw coefficients have different units, so each is drawn for a like step in its term."""
    step, first = steps(model), int(model.design.formula.intercept and len(model.coef) > 1)
    known = np.flatnonzero(~np.isnan(model.coef[first:])) + first
    shown = np.sort(known[np.argsort(-abs(model.coef * step)[known], kind="stable")[:_TERMS]])
    ends = model.conf_int() if isinstance(model, Fit) and model.df_resid else None

    def draw(ax: Any) -> None:
        rows, colours = np.arange(len(shown)), np.full(len(shown), LINE)
        ax.axvline(0, color=MUTED, lw=0.9)
        if ends is not None:
            lower, upper = (ends[end][shown] * step[shown] for end in ("lower", "upper"))
            colours[(lower <= 0) & (upper >= 0)] = FAINT
            ax.hlines(rows, lower, upper, colors=colours, lw=2.2, capstyle="round")
        ax.scatter((model.coef * step)[shown], rows, 42, colours, edgecolors="white", zorder=3)
        ax.set_yticks(rows, [label(cell("term", model.terms[at]), 24) for at in shown], color=INK)
        ax.set_ylim(len(shown) - 0.4, -0.6)
        ax.spines["left"].set_visible(False)
        ax.locator_params("x", nbins=5)
        ax.set_xlabel(label(tr("Change in {name}", name=model.design.formula.target)))
        beside = {"xycoords": ax.get_yaxis_transform(), "textcoords": "offset points"}
        beside["annotation_clip"] = False
        for row, coef in enumerate(model.coef[shown]):
            ax.annotate(number(coef, 4), (1, row), (6, 0), va="center", size=9, **beside)
        ax.annotate(tr("estimate"), (1, -0.6), (6, 0), va="center", size=8, color=MUTED, **beside)

    note = sentences(
        tr("For one standard deviation more of a term, or for a level against its baseline.")
        if model.design.categories
        else tr("For one standard deviation more of each term."),
        tr("Bars are 95% intervals, grey if they include 0.") if ends is not None else "",
        tr("These are the largest {shown} of {total:,}.", shown=len(shown), total=len(known))
        if len(shown) < len(known)
        else "",
    )
    return Chart("coefficients", tr("Coefficients"), note, draw, height=1.0 + 0.22 * len(shown))


def short_equation(model: LinearModel) -> str:
    """For a title. One that needs many digits or terms gives way to the formula."""
    digits = model.digits - 2
    written = [number(each, digits) for each in model.coef[~np.isnan(model.coef)]]
    target, *terms = equation(model, written).pieces
    whole = (re.sub("^-", "−", term).replace(" ", "\N{NO-BREAK SPACE}") for term in terms)
    text = " ".join([target, *whole])
    return text if len(text) <= 84 else textwrap.shorten(model.formula, 120)


def scores_note(model: LinearModel) -> str:
    if not isinstance(model, Estimate):
        return tr("{rows}.", rows=row_count(model.n))
    name = "R²" if model.design.formula.intercept else tr("Uncentred R²")
    r2 = "> 0.999" if 0.999 < model.r2 < 1 else f"= {number(model.r2, 3)}"
    return tr("{name} {value}, from {rows}.", name=name, value=r2, rows=row_count(model.n))


def points(ax: Any, portrait: Portrait, *columns: Any, **look: Any) -> Any:
    """The sample, larger for more weight but never hidden by a line; influential rows ringed."""
    weights, notable = portrait["weight"], portrait.sample.notable
    sizes = np.clip(weights / weights.mean(), 0.2, 6) + 0.6 if np.ptp(weights) else 1.0
    drawn = dots(ax, *columns, sizes=sizes, **look)
    if notable.any():
        rings(ax, *(each[notable] for each in columns))
    return drawn


def scatter(ax: Any, portrait: Portrait, **look: Any) -> Any:
    """The target against the first numeric feature."""
    assert portrait.numbers
    drawn = points(ax, portrait, portrait["x0"], portrait["observed"], **look)
    name_axes(ax, portrait.numbers[0], portrait.model.design.formula.target)
    _dates(portrait, x0=[ax.xaxis], observed=[ax.yaxis])
    return drawn


def _lines(portrait: Portrait, curves: Mapping[int, tuple[Any, Curve]], ax: Any) -> None:
    """A line and its bands; or one for each level of the category."""

    def band(xs: Any, ends: Interval, **look: Any) -> Any:
        return ax.fill_between(xs, ends.lower, ends.upper, lw=0, zorder=0.4, **look)

    model = portrait.model
    if model.design.categories:
        scatter(ax, portrait, colour=np.array(PALETTE)[portrait.sample.columns["level"]])
        entries = []
        for at, (xs, curve) in curves.items():
            line = ax.plot(xs, curve.fitted, color=PALETTE[at], lw=2)[0]
            entries.append((line, str(model.coding.levels[0][at])))
            if curve.confidence:
                band(xs, curve.confidence, color=PALETTE[at], alpha=0.15)
        legend(ax, entries, model.design.categories[0])
        return
    xs, (fitted, mean, new) = curves[0]
    scatter(ax, portrait)
    entries = [(ax.plot(xs, fitted, color=LINE, lw=2.2, zorder=4)[0], tr("Fitted"))]
    if mean and new:
        outer, inner = band(xs, new, color="#e6f0fa"), band(xs, mean, color="#b9d6f2")
        entries += [(inner, tr("95% confidence band")), (outer, tr("95% prediction band"))]
        legend(ax, entries)


def _means(portrait: Portrait, means: Curve, ax: Any) -> None:
    design, levels = portrait.model.design, portrait.model.coding.levels[0]
    places, golden = np.arange(len(levels)), 0.6180339887  # spreads the points without chance
    jitter = (portrait.sample.places * golden % 1 - 0.5) * 0.3
    points(ax, portrait, portrait["level"] - 0.1 + jitter, portrait["observed"])
    entries = [(ax.plot(places + 0.2, means.fitted, "o", color=LINE, ms=7)[0], tr("Fitted"))]
    if mean := means.confidence:
        bars = ax.vlines(places + 0.2, mean.lower, mean.upper, color=LINE, lw=2)
        entries.append((bars, tr("95% confidence interval")))
    names = [label(level, 16) for level in levels]
    slanted = {"rotation": 35, "ha": "right"} if sum(map(len, names)) > 30 else {}
    ax.set_xticks(places, names, **slanted)
    ax.set_xlim(-0.6, len(levels) - 0.4)
    ax.xaxis.grid(False)
    name_axes(ax, design.categories[0], design.formula.target)
    _dates(portrait, observed=[ax.yaxis])
    legend(ax, entries)


def _plane(portrait: Portrait, grid: list[Any], ax: Any) -> None:
    assert portrait.numbers
    x0, x1, observed, fitted = (portrait[each] for each in ("x0", "x1", "observed", "fitted"))
    ax.computed_zorder = False
    surface = [each.reshape(15, 15) for each in grid]
    ax.plot_surface(*surface, color=LINE, alpha=0.16, shade=False, lw=0, zorder=1)
    ax.plot_wireframe(*surface, rstride=2, cstride=2, color=LINE, alpha=0.45, lw=0.5, zorder=1)
    if len(x0) <= 200:  # each point hangs from the plane by its residual
        gaps = np.full(len(x0), np.nan)
        ends = (x0, x0), (x1, x1), (observed, fitted)
        ax.plot(*(np.ravel([*each, gaps], "F") for each in ends), color=MUTED, lw=0.7)
    points(ax, portrait, x0, x1, observed)
    # Look from the plane's low corner, a little to one side, so that it never shows edge on.
    rises = [surface[2][:, -1].sum() - surface[2][:, 0].sum(), np.diff(surface[2][[0, -1]].sum(1))]
    low = np.degrees(np.arctan2(-1.0 if rises[1][0] >= 0 else 1.0, -1.0 if rises[0] >= 0 else 1.0))
    ax.view_init(elev=20, azim=low + 14)
    ax.set_box_aspect((4, 4, 3), zoom=0.95)
    ax.tick_params(pad=1, labelsize=8)
    ax.set_xlabel(label(portrait.numbers[0], 24), labelpad=3)
    ax.set_ylabel(label(portrait.numbers[1], 24), labelpad=3)
    ax.zaxis.set_rotate_label(False)
    ax.set_zlabel(label(portrait.model.design.formula.target, 24), labelpad=3, rotation=90)
    _dates(portrait, x0=[ax.xaxis], x1=[ax.yaxis], observed=[ax.zaxis])


def _dates(portrait: Portrait, **axes: list[Any]) -> None:
    for column, own in axes.items():
        for axis in own if portrait.is_date(column) else ():
            as_dates(axis)


def register(
    type_: type[Model], picture: Callable[[Model, Portrait | None, bool], list[Chart]]
) -> None:
    """Give a kind of linear model its `plot`, from a function that is like `charts`."""

    def view(
        model: Model,
        x: Any = None,
        y: Any = None,
        *,
        ax: Any = None,
        kind: str | None = None,
        seed: int = 0,
        weights: Any = True,
    ) -> Any:
        data = rows_for(model, x, y, weights)
        portrait = data and Portrait.of(model, data, seed)
        return figure(picture(model, portrait, kind is not None), ax, kind)

    plot.register(type_, view)


register(Fit, charts)
