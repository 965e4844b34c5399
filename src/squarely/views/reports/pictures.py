"""Charts as parts of a page: inline SVG, whose words are real text in the reader's own fonts."""

import io
import json
import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure

from squarely.views.blocks import escaped
from squarely.views.plots.canvas import NO_GLYPH, Chart, Moving, draw
from squarely.views.plots.style import styled

# In inches. A half of the page is as wide as a phone, so its words are as legible on either.
_WHOLE, _HALF = (8.0, 4.0), (3.9, 3.2)
_SETTINGS = {
    "savefig.bbox": "standard",
    "svg.fonttype": "none",
    "svg.hashsalt": "squarely",
    "svg.image_inline": True,
}
_NO_METADATA = dict.fromkeys(["Creator", "Date", "Format", "Type"])


@dataclass(frozen=True)
class Gallery:
    """Charts two abreast. One alone spans the page, and is drawn again narrow for phones."""

    charts: Sequence[Chart]

    def html(self) -> str:
        alone = len(self.charts) == 1
        return f'<div class="gallery">{"".join(_figure(c, alone) for c in self.charts)}</div>'


def _figure(chart: Chart, alone: bool) -> str:
    sizes = {"wide": _WHOLE, "narrow": _HALF} if alone else {"half": _HALF}
    drawings = "".join(f'<div class="{name}">{_svg(chart, *sizes[name])}</div>' for name in sizes)
    caption = f"<figcaption><b>{escaped(chart.title)}</b> {escaped(chart.note)}</figcaption>"
    return f'<figure class="{"alone" * alone}">{caption}{drawings}</figure>'


def _svg(chart: Chart, width: float, height: float) -> str:
    size, stream = (width, max(height, chart.height)), io.StringIO()
    with styled(_SETTINGS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", NO_GLYPH)  # the browser draws the letters, not we
        picture = FigureCanvasSVG(Figure(size, dpi=72, layout="constrained")).figure
        ax = picture.add_subplot(projection="3d" if chart.solid else None)
        if chart.solid:  # whose labels the layout does not see
            ax.set_position((0.0, 0.06, 1.0, 0.94))
        moving = draw(ax, chart) or ()
        for at, each in enumerate(moving):
            each.line.set_gid(f"moving-{at}")
        picture.savefig(stream, format="svg", dpi=160, metadata=_NO_METADATA, transparent=True)
    # Users' text has no bare < or >, so these patterns match only what Matplotlib wrote.
    svg = re.sub(
        r"(?s)^.*?<svg [^>]*(viewBox=\"[^\"]*\")[^>]*>", r"\1>", stream.getvalue(), count=1
    )
    svg = re.sub(r'<g id="moving-(\d+)"', lambda m: _frames(moving[int(m[1])], 72 * size[1]), svg)
    svg = re.sub(r'(?<=<g) id="[^"]*"|(?s:<style.*?</style>)|(?<=>)\n +(?=<)', "", svg)
    return f'<svg role="img" aria-label="{escaped(chart.title)}" {svg}'


def _frames(moving: Moving, height: float) -> str:
    """The SVG attributes of a line or a dot at each step, for the page's script to set."""

    def attributes(points: Any) -> dict[str, str]:
        xy = np.clip(np.nan_to_num(moving.line.get_transform().transform(points)), -1e5, 1e5)
        pairs = [(f"{x:.1f}", f"{height - y:.1f}") for x, y in xy]
        if len(pairs) == 1:
            return dict(zip("xy", pairs[0], strict=True))
        return {"d": "M" + "L".join(map(" ".join, pairs))}

    frames = json.dumps([attributes(points) for points in moving.frames], separators=(",", ":"))
    return f"<g data-frames='{frames}'"
