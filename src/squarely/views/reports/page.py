"""One HTML file that needs nothing else: a finding, then sections, then how to reproduce it."""

import base64
import hashlib
import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import jinja2
from markupsafe import Markup

from squarely.atomic import expanded, replacing
from squarely.errors import OptionError
from squarely.language import current, sentences, tr
from squarely.version import __version__
from squarely.views.blocks import Grid
from squarely.views.summaries.linear import r2_figure
from squarely.views.text import number, safe

_FILES = Path(__file__).with_name("templates")
_ROWS = 300  # of a table


class Part(Protocol):
    """A block of a summary, a `Gallery` or a `Widget`."""

    def html(self) -> str: ...


class Section(NamedTuple):
    """One with no parts is left out."""

    title: str
    parts: Sequence[Part]


@dataclass(frozen=True)
class Widget:
    """A macro of templates/widgets.html, and what to call it with."""

    name: str
    values: Sequence[Any]

    def html(self) -> str:
        return str(
            getattr(_templates().get_template("widgets.html").module, self.name)(*self.values)
        )


class Page(NamedTuple):
    """`method` stands above the title, and `command` reproduces the result."""

    method: str
    title: str
    opening: Sequence[Part]
    sections: Sequence[Section]
    command: str


class Card(NamedTuple):
    """A score beside its baseline's, for the widget `cards`. Bars are in percent."""

    name: str
    value: str
    baseline: str
    bars: list[float]
    meaning: str

    @staticmethod
    def of(name: str, value: float, baseline: float, meaning: str, share: bool = False) -> "Card":
        """The bars of a `share`, such as R², are full at 1."""
        full = 1.0 if share else max(value, baseline)
        bars = [100 * each / full if 0 < each < math.inf else 0.0 for each in (value, baseline)]
        written = r2_figure(value) if share and value > 0.999 else number(value, 4)
        return Card(name, written, number(baseline, 4), bars, meaning)


def write(path: str | os.PathLike[str], page: Page, command: str | None = None) -> None:
    """`command` is the command line that asked for it, which takes the place of the page's own."""
    target = expanded(path)
    # With the arguments swapped, `path` is the data itself.
    if target.is_file() and target.suffix.lower() not in ("", ".html", ".htm"):
        raise OptionError(f"A report would overwrite {path}. End the name with .html.")
    closing = Section(tr("To reproduce this"), [Widget("code", [command or page.command])])
    bodies = [(each.title, _joined(each.parts)) for each in (*page.sections, closing) if each.parts]
    moves = any('<div class="player"' in body for _, body in bodies)
    script = (_FILES / "player.js").read_text("utf-8") * moves
    template = _templates().get_template("page.html")
    text = template.render(
        lang={"zh": "zh-Hans"}.get(current.get(), current.get()),
        method=page.method,
        title=page.title,
        opening=_joined(page.opening),
        sections=bodies,
        footer=tr("Made with Squarely {version}.", version=__version__),
        style=Markup((_FILES / "page.css").read_text("utf-8")),
        script=Markup(script),
        digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    with replacing(path) as stream:
        stream.write(text.encode())


def _shortened(table: Part) -> Part:
    """A table's first rows, if it has more than a page should."""
    if not isinstance(table, Grid) or len(table.rows) <= _ROWS:
        return table
    note = tr("These are the first {shown} of {total:,}.", shown=_ROWS, total=len(table.rows))
    return replace(table, rows=table.rows[:_ROWS], note=sentences(note, table.note))


def _joined(parts: Sequence[Part]) -> Markup:
    return Markup("\n".join(_shortened(part).html() for part in parts))


def _printable(value: object) -> object:
    return value if isinstance(value, Markup) else safe(value, keep="\n")


@cache
def _templates() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.FileSystemLoader(_FILES),
        autoescape=True,
        finalize=_printable,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
