"""Groups as small multiples: the same chart for each, on the same scales."""

from collections.abc import Collection
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from squarely.design import Dataset, bind_new
from squarely.errors import DataError, OptionError
from squarely.language import listed, sentences, tr
from squarely.linear.groups import Groups
from squarely.linear.portrait import Portrait
from squarely.views.dispatch import plot
from squarely.views.plots import linear
from squarely.views.plots.canvas import Chart, figure, sampling_note

_MOST = 12  # groups drawn


@plot.register
def groups(fits: Groups, x: Any = None, y: Any = None, *, ax: Any = None, **options: Any) -> Any:
    if ax is not None:
        raise OptionError("Groups need axes of their own. To draw on ax, plot one group's fit.")
    return figure(charts(fits, x, y, **options), footnote=omitted(fits))


def charts(
    fits: Groups, x: Any, y: Any = None, *, by: Any = None, weights: Any = True, seed: int = 0
) -> list[Chart]:
    if not fits:
        raise DataError("There is nothing to draw: no group has enough rows to be fitted.")
    if not isinstance(x, Dataset):
        if x is None or (by is None and not fits.by_columns):
            raise OptionError("To draw groups, give their rows; and by=, if it was not a column.")
        by = list(fits.by_columns) if by is None else by
        x = bind_new(fits.design, x, y, target=True, weights=weights, groups=by)
    portraits = Portrait.of_each({key: fits[key] for key in islice(fits, _MOST)}, x, seed)
    found: list[Chart] = []
    for key, portrait in portraits.items():
        chart = linear.through_points(portrait)
        if chart is None or chart.solid:
            note = linear.scores_note(portrait.model), sampling_note(portrait.sample)
            chart = linear.predicted(portrait)._replace(note=sentences(*note))
        else:
            chart = chart._replace(note=f"{chart.title}\N{EM SPACE}{chart.note}")
        draw = partial(_alike, chart, portraits.values(), not found or bool(fits.design.categories))
        name = listed(key) if isinstance(key, tuple) else key
        found.append(chart._replace(title=f"{fits.by} = {name}", draw=draw))
    return found


def omitted(fits: Groups) -> str:
    if len(fits) <= _MOST:
        return ""
    return tr("These are the first {shown} of {total:,} groups.", shown=_MOST, total=len(fits))


def _alike(chart: Chart, portraits: Collection[Portrait], has_legend: bool, ax: Any) -> None:
    chart.draw(ax)
    across = "fitted" if chart.kind == "predicted" else "x0"
    for limit, column in ((ax.set_xlim, across), (ax.set_ylim, "observed")):
        if column in next(iter(portraits)).sample.columns:
            values = np.concatenate([portrait[column] for portrait in portraits])
            if margin := 0.07 * np.ptp(values):
                limit(values.min() - margin, values.max() + margin)
    if ax.get_legend() and not has_legend:
        ax.get_legend().remove()
