"""Charts, and how they become a figure. A model's picture is a list of them."""

import io
import math
import os
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from rich.cells import cell_len, set_cell_size

from squarely.atomic import replacing
from squarely.design.sampling import Sample
from squarely.errors import OptionError, SquarelyWarning, warn
from squarely.language import tr
from squarely.views.plots.style import ALERT, MUTED, POINT, fonts, styled
from squarely.views.text import number, paragraph, safe

NO_GLYPH = "Glyph .* missing from"

_CROWD = 300  # points, from which a vector file holds them as an image, to stay small


class Moving(NamedTuple):
    """A line or a dot that a report's slider moves, and its rows of x and y at each step."""

    line: Any
    frames: Sequence[Any] | Any


class Chart(NamedTuple):
    """`draw` takes Matplotlib axes, which are 3-D if it is `solid`. `kind` is how users pick it."""

    kind: str
    title: str
    note: str
    draw: Callable[[Any], Sequence[Moving] | None]
    solid: bool = False
    height: float = 0.0  # the least that it needs, in inches


class Picture(Figure):
    """A figure that a notebook shows even if pyplot was never imported."""

    def _repr_png_(self) -> bytes:
        stream = io.BytesIO()
        self.savefig(stream, format="png")
        return stream.getvalue()


def figure(
    charts: Sequence[Chart], ax: Any = None, kind: str | None = None, footnote: str = ""
) -> Any:
    """The charts side by side, or just those of one `kind`; or on `ax`, the first that suits it."""
    if kind is not None:
        kinds = dict.fromkeys(chart.kind for chart in charts)
        if kind not in kinds:
            raise OptionError(f"There is no {kind!r} plot here. Choose from {', '.join(kinds)}.")
        charts = [chart for chart in charts if chart.kind == kind]
    with styled():
        if ax is None:
            return _side_by_side(charts, footnote)
        if not hasattr(ax, "get_subplotspec"):
            raise OptionError(f"ax must be one Matplotlib Axes, not {type(ax).__name__}.")
        suited = [chart for chart in charts if chart.solid == (ax.name == "3d")]
        if not suited:
            needs = 'with projection="3d"' if charts[0].solid else "that are flat"
            raise OptionError(f"This plot needs axes {needs}.")
        _titled(ax, suited[0], ax.get_position().width * ax.figure.bbox.width / ax.figure.dpi)
        return ax.figure.figure


def draw(ax: Any, chart: Chart) -> Sequence[Moving] | None:
    for axis in (ax.xaxis, ax.yaxis, *([ax.zaxis] if chart.solid else [])):
        axis.set_major_locator(MaxNLocator(5 if chart.solid else "auto", steps=[1, 2, 5, 10]))
    ax.tick_params(labelfontfamily=fonts())  # ticks are made later, when our settings are gone
    return chart.draw(ax)


def save(picture: Figure, path: str | os.PathLike[str]) -> None:
    """Write it atomically, in the format that the name ends with."""
    with warnings.catch_warnings(record=True) as caught, replacing(path) as stream:
        warnings.filterwarnings("always", NO_GLYPH)
        picture.savefig(stream, format=Path(path).suffix[1:].lower(), dpi=200)
    if any("Glyph" in str(each.message) for each in caught):
        advice = "Install one that has them: for Chinese, Noto Sans CJK."
        warn(SquarelyWarning(f"No font here has some characters in the plot. {advice}"))


def label(text: object, width: int = 48) -> str:
    """Users' text as Matplotlib will draw it, letter for letter, cut short if it is long."""
    shown = safe(text)
    if cell_len(shown) > width:
        shown = set_cell_size(shown, width - 1).rstrip() + "…"
    return shown.replace("$", r"\$")


def name_axes(ax: Any, x: object, y: object) -> None:
    ax.set_xlabel(label(x))
    ax.set_ylabel(label(y, 40))


def as_dates(axis: Any) -> None:
    """Label an axis of days since 1970, which is also how Matplotlib counts."""
    from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

    locator = AutoDateLocator(minticks=3, maxticks=7)  # type: ignore[no-untyped-call]
    axis.set_major_locator(locator)
    months = ["%Y", "%Y-%m", "%m-%d", "%H:%M", "%H:%M", "%S.%f"]  # figures suit every language
    firsts = ["", "%Y-%m", "%m-%d", "%m-%d", "%H:%M", "%H:%M"]
    offsets = ["", "", "%Y", "%Y-%m-%d", "%Y-%m-%d", "%Y-%m-%d %H:%M"]
    formatter = ConciseDateFormatter(locator, None, months, offsets, firsts)  # type: ignore[no-untyped-call]
    axis.set_major_formatter(formatter)
    axis.set_tick_params(labelsize=8)


def plain_ticks(axis: Any) -> None:
    """Label a logarithmic axis with numbers as they are usually written."""
    axis.set_major_formatter(lambda value, _: number(value, 4))
    axis.set_minor_formatter(lambda *_: "")


def dots(ax: Any, *columns: Any, colour: Any = POINT, sizes: Any = 1.0, among: int = 0) -> Any:
    """Points, smaller and fainter the more there are: `among` so many, or else just these."""
    count = among or len(columns[0])
    crowding = min(1.0, (60 / max(count, 1)) ** 0.35)
    look = {"s": 28 * crowding * sizes, "alpha": 0.15 + 0.6 * crowding, "linewidths": 0}
    if ax.name == "3d":
        look["depthshade"] = False
    cost = 1 if isinstance(sizes, float) else 5  # points of one size share an outline
    many = count * cost > _CROWD
    return ax.scatter(*columns, color=colour, rasterized=many, zorder=2, **look)


def rings(ax: Any, *columns: Any) -> Any:
    """Mark points that matter more than the rest."""
    return ax.plot(*columns, "o", ms=6, mfc="none", mec=ALERT, mew=0.9, zorder=3)[0]


def legend(
    ax: Any, entries: Sequence[tuple[Any, str]], title: object = None, below: bool = False
) -> None:
    """In the emptiest corner, or else `below` the axes."""
    under = {"loc": "upper center", "bbox_to_anchor": (0.45, -0.2), "ncols": 3, "columnspacing": 1}
    box = ax.legend(
        [handle for handle, _ in entries],
        ["-"] * len(entries),  # for now, since a label that began with _ would be left out
        title=title and label(title, 24),
        title_fontsize=9,
        alignment="left",
        handlelength=1.4,
        **(under if below else {"loc": "best"}),
    )
    for text, (_, name) in zip(box.get_texts(), entries, strict=True):
        text.set_text(label(name, 14 if below else 30))
    box.set_in_layout(below)


def sampling_note(rows: Sample) -> str:
    if rows.is_whole:
        return ""
    counts = {"shown": len(rows.places), "total": rows.total}
    if not rows.notable.any():
        return tr("Showing a random sample of {shown:,} of the {total:,} rows.", **counts)
    return tr(
        "Showing {shown:,} of {total:,} rows: a random sample, and the {notable} most influential "
        "(ringed).",
        notable=rows.notable.sum(),
        **counts,
    )


def _side_by_side(charts: Sequence[Chart], footnote: str) -> Figure:
    across = min(len(charts), 2 if len(charts) == 4 else 3 if len(charts) <= 9 else 4)
    down = math.ceil(len(charts) / across)
    width, height = (7.2, 4.8) if across == 1 else (5.4, 4.5) if len(charts) == 2 else (4.3, 3.7)
    height = max(height, *(chart.height + 0.8 for chart in charts))
    picture = Picture((width * across, height * down), layout="constrained", facecolor="white")
    picture.get_layout_engine().set(w_pad=0.14, h_pad=0.12)  # type: ignore[call-arg, union-attr]
    rooms = [width - (2.0 if chart.height else 1.0) for chart in charts]
    lines = max(len(_wrapped(c.note, 17.5 * room)) for c, room in zip(charts, rooms, strict=True))
    for at, (chart, room) in enumerate(zip(charts, rooms, strict=True), 1):
        ax = picture.add_subplot(down, across, at, projection="3d" if chart.solid else None)
        _titled(ax, chart, room, lines)
    if footnote:
        picture.supxlabel(label(footnote, 200), fontsize=9, color=MUTED)
    return picture


def _titled(ax: Any, chart: Chart, inches: float, lines: int = 0) -> None:
    """Room for as many `lines` of note as its neighbours have keeps their titles level."""
    draw(ax, chart)
    title, note = _wrapped(chart.title, 12.5 * inches)[:3], _wrapped(chart.note, 17.5 * inches)
    pad = 8 + 11.5 * max(lines, len(note))
    ax.set_title("\n".join(title), loc="left", fontsize=12, fontweight="bold", pad=pad)
    place = {"xycoords": "axes fraction", "textcoords": "offset points", "va": "top"}
    ax.annotate("\n".join(note), (0, 1), (0, pad - 6), fontsize=9, color=MUTED, **place)


def _wrapped(text: str, cells: float) -> list[str]:
    return [label(line, 999) for line in paragraph(text, width=max(24, int(cells))) if line]
