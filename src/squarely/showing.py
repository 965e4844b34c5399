"""The one upward reference: results show themselves through `squarely.views`."""

import os
from importlib import import_module
from typing import Any


def view(name: str) -> Any:
    """A module of `squarely.views`, imported only when something is to be shown."""
    return import_module(f"squarely.views.{name}")


class Text(str):
    """A document as a terminal shows it. A prompt prints it bare, and a notebook as tables."""

    blocks: Any

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return str(view("notebook").page(self.blocks))


class Summarised:
    """A result that can say what it is."""

    __slots__ = ()

    def summary(self, lang: str = "en", **options: Any) -> Text:
        """In words and figures, in English or with lang="zh" in Chinese. `print` shows the same.

        >>> import squarely as sq
        >>> sq.fit("dist ~ speed", "examples/cars.csv").summary()
        dist = -17.5791 + 3.93241 × speed
        ...
        """
        blocks = view("dispatch").show("summary", self, lang=lang, **options)
        text: Text = view("blocks").as_text(blocks)
        return text

    def __repr__(self) -> str:
        return str(self.summary())

    def _repr_html_(self) -> str:
        return str(view("notebook").html(self))


class Shown(Summarised):
    """A result that also has a picture and a report. Both take the data in either call form."""

    def plot(self, x: Any = None, y: Any = None, *, lang: str = "en", **options: Any) -> Any:
        """A Matplotlib figure. `kind=` picks one chart, and `ax=` draws it on your own axes.

        >>> import squarely as sq
        >>> fit = sq.fit("dist ~ speed", "examples/cars.csv")
        >>> fit.plot("examples/cars.csv").savefig("fit.png")
        """
        return view("dispatch").show("plot", self, x, y, lang=lang, **options)

    def report(
        self,
        path: str | os.PathLike[str],
        x: Any = None,
        y: Any = None,
        *,
        lang: str = "en",
        **options: Any,
    ) -> None:
        """Write one HTML file that works offline. Without the data, it omits what needs rows.

        >>> import squarely as sq
        >>> fit = sq.fit("dist ~ speed", "examples/cars.csv")
        >>> fit.report("report.html", "examples/cars.csv")
        """
        view("dispatch").show("report", self, path, x, y, lang=lang, **options)
