"""The look that all pictures share: colours, fonts and Matplotlib's settings."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

import matplotlib
from matplotlib import font_manager

INK, MUTED, FAINT, RULE = "#1b2733", "#566573", "#9aa7b4", "#e4e9ee"
POINT, LINE, ALERT = "#34566f", "#0f6fc6", "#d1551a"
# After Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6a51a3", "#444444")
DASHED: dict[str, Any] = {"color": MUTED, "lw": 0.9, "ls": (0, (4, 3))}

_LATIN = ("Arial", "Liberation Sans", "Helvetica")  # of equal widths, so a browser may swap them
_CHINESE = ("Noto Sans CJK SC", "Source Han Sans SC", "PingFang SC", "Microsoft YaHei", "SimHei")
_SETTINGS: dict[Any, Any] = {
    "axes.axisbelow": True,
    "axes.edgecolor": FAINT,
    "axes.facecolor": "white",
    "axes.formatter.limits": (-4, 9),
    "axes.formatter.offset_threshold": 6,
    "axes.grid": True,
    "axes.labelcolor": INK,
    "axes.labelpad": 6,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes3d.xaxis.panecolor": "#f7f9fb",
    "axes3d.yaxis.panecolor": "#f7f9fb",
    "axes3d.zaxis.panecolor": "#f1f4f7",
    "font.size": 10,
    "grid.color": RULE,
    "legend.fontsize": 9,
    "legend.edgecolor": "none",
    "legend.framealpha": 0.85,
    "text.color": INK,
    "text.parse_math": True,  # which is what turns the \$ of `canvas.label` back into $
    "text.usetex": False,
    **{f"{axis}tick.color": MUTED for axis in "xy"},
    **{f"{axis}tick.labelsize": 9 for axis in "xy"},
    **{f"{axis}tick.major.size": 0 for axis in "xy"},
    **{f"{axis}tick.major.pad": 5 for axis in "xy"},
}

_drawing = threading.RLock()  # Matplotlib has one set of settings for all threads


@contextmanager
def styled(more: dict[Any, Any] | None = None) -> Iterator[None]:
    """Our settings, for the block only: the user's other figures keep theirs."""
    settings: Any = _SETTINGS | {"font.family": fonts()} | (more or {})
    with _drawing, matplotlib.rc_context(settings):
        yield


@cache
def fonts() -> list[str]:
    """Families to try in turn for each character."""
    known = {font.name for font in font_manager.fontManager.ttflist}
    latin = [name for name in _LATIN if name in known][:1]
    chinese = [name for name in _CHINESE if name in known][:1] or _any_chinese()
    for family in chinese:
        _accept_any_weight(family)
    return [*latin, "DejaVu Sans", *chinese]


def _any_chinese() -> list[str]:
    """Matplotlib's list of fonts misses those installed after it was made, so look afresh."""
    for path in sorted(font_manager.findSystemFonts(), key=lambda one: ("Bold" in one, one)):
        with suppress(OSError, RuntimeError):  # not every file there is a font that it can read
            font = font_manager.get_font(path)
            if font.get_char_index(ord("归")) and "LastResort" not in path:
                font_manager.fontManager.addfont(path)
                return [font.family_name]
    return []


def _accept_any_weight(family: str) -> None:
    """The font may have no bold, which Matplotlib would complain of whenever a title is drawn."""
    logging.getLogger(font_manager.__name__).addFilter(
        lambda record: not ("font weight" in (text := record.getMessage()) and family in text)
    )
