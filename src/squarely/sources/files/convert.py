"""One column of one file, from text to numbers, times or labels."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from squarely.errors import DataError, DataTypeError
from squarely.sources.base import Column, Kind, Labels, Level
from squarely.sources.columns import Locate, tidy_labels
from squarely.sources.files import numbers, times
from squarely.sources.files.layout import SAMPLE_ROWS, tidy
from squarely.sources.files.notes import Notes
from squarely.sources.files.options import Options, option
from squarely.sources.files.scales import Cell
from squarely.sources.files.shapes import Shaped
from squarely.sources.files.styles import Style, is_missing_label, sort_of, style_of
from squarely.sources.series import to_column

# Puts a question to the column's text in every file, until some batch has the answer.
Ask: TypeAlias = Callable[[str, Callable[[pl.Series], str | None]], str | None]

_ORDER_WORDS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
_WHOLE_LEVEL = re.compile(r"[-+]?[0-9]{1,200}")
_WATCHED_LEVELS = 1000
_FEW_ROWS = 1000


class Converter:
    """Reads a column batch by batch, and remembers how it turned out to be written."""

    def __init__(
        self, name: str, style: Style, options: Options, usual_point: bool, ask: Ask, notes: Notes
    ) -> None:
        self.name, self.style, self.usual_point = name, style, usual_point
        self.order, self.ask, self.notes = options.dates, ask, notes
        self.decimal_given = bool(options.decimal)
        self.currency, self.scales = "", notes.scales(name)
        self.spellings: dict[str, str] = {}

    def convert(self, series: pl.Series, kind: Kind, locate: Locate) -> Column:
        if series.dtype != pl.String:  # the reader has made numbers of it
            if self.style.point == ",":
                self.notes.add("read decimal commas", self.name)
            if self.style.gap:
                self._note_missing(self.style.gap)
            column = to_column(series, kind, locate) if series.has_nulls() else series.to_numpy()
            if kind == "number" and isinstance(column, np.ndarray):
                self.scales.add_bare(column, locate)
            return column
        if self.style.kind is None:
            self.style = late_style(series, self.style.decimal, self.usual_point)
        if kind == "label":
            return self._labels(series, locate)
        if kind == "time":
            return self._times(series, locate)
        if self.style.months and not self.decimal_given:
            self._refuse_months(series, locate)
        if self.style.levels == "boolean":
            series = series.str.replace(r"(?i)^\s*true\s*$", "1")
            series = series.str.replace(r"(?i)^\s*false\s*$", "0")
        values = self._numbers(series, locate)
        if self.style.dtype == pl.Int64 and not values.has_nulls():  # as Polars would have read it
            whole = series.cast(pl.Int64, strict=False)
            values = values if whole.has_nulls() else whole
        return to_column(values.alias(self.name), kind, locate)

    def loose_numbers(self, text: pl.Series) -> NDArray[np.float64]:
        """The cells that are numbers, and NaN for any others."""
        values = self._numbers(text, None) if text.dtype == pl.String else text
        return values.cast(pl.Float64).to_numpy()

    def with_points(self, text: pl.Series, locate: Locate) -> pl.Series:
        """The cells, so written that they mean the same in a file of commas and decimal points."""
        if self.style.kind is None:
            self.style = late_style(text, self.style.decimal, self.usual_point)
        if self.style.kind != "number":
            return text
        if not self.style.decimal and not self.usual_point and text.str.contains("[.,]").any():
            self._settle_decimal(text, locate)
        return numbers.with_points(text) if self.style.decimal == "," else text

    def _numbers(self, text: pl.Series, locate: Locate | None) -> pl.Series:
        """Without `locate`, nothing is an error and nothing is noted."""
        values = numbers.plain_numbers(text, self.style.decimal)
        if self.style.unit:
            values = values.clear(len(values))
        if self.style.decimal == "," and locate:
            self._note_marks(text)
        if values.null_count() == text.null_count():
            if locate:
                self.scales.add_bare(values.to_numpy(), locate)
            return numbers.exact(values, text)
        rows = (values.is_null() & text.is_not_null()).arg_true()
        cells = Shaped(text.gather(rows))
        where = locate and (lambda row: locate(rows[row]))
        forms = [numbers.form_of(shape) for shape in cells.shapes]
        if not self.style.decimal and any(form and form.marks for form in forms):
            self._settle_decimal(text, locate)
        decimal = self.style.decimal or "."
        forms = [form if self._fits(form, decimal, bool(locate)) else None for form in forms]
        spelled = numbers.spell_plainly(cells, forms, decimal)
        parsed = spelled.cast(pl.Float64, strict=False)
        if where:
            self._judge(cells, parsed.is_null().to_numpy(), "number", where)
            for form in filter(None, forms):
                self._note_form(form, decimal)
        if locate and where:
            # The usual way of writing comes first, so that the odd cell is blamed.
            steps = [
                partial(self.scales.add_bare, values.to_numpy(), locate),
                partial(self._add_scales, cells, forms, parsed, where),
            ]
            for step in steps[:: 1 if 2 * len(rows) < text.count() else -1]:
                step()
        return numbers.exact(values.scatter(rows, parsed), text.clone().scatter(rows, spelled))

    def _refuse_months(self, text: pl.Series, locate: Locate) -> None:
        if len(rows := text.str.contains(".", literal=True).arg_true()):
            raise DataError(
                f"Column {self.name!r} has {text[rows[0]]!r} at {locate(rows[0])}, and others like "
                "it, which may be months or quarters. Write months as in 2024-01, or give "
                f"{option('decimal', '.')} if they are decimal numbers."
            )

    def _add_scales(
        self, cells: Shaped, forms: list[numbers.Form | None], parsed: pl.Series, where: Locate
    ) -> None:
        for power, unit, money in dict.fromkeys((f.power, f.unit, f.money) for f in forms if f):
            alike = cells.spread([bool(f and (f.power, f.unit) == (power, unit)) for f in forms])
            sizes = np.where(alike, parsed.abs().fill_null(0).to_numpy() / 10.0**power, -1)
            row = int(sizes.argmax() if power > 0 else alike.argmax())
            cell = Cell(sizes[row], cells.text[row], where(row))
            if unit:
                self.scales.add("money" if money else "unit", cell._replace(unit=unit))
            if power:
                self.scales.add("scaled" if power > 0 else "percent", cell)

    def _fits(self, form: numbers.Form | None, decimal: str, remember: bool) -> bool:
        if form is None or decimal not in form.decimals:
            return False
        if form.money and not self.style.unit:
            if remember:
                self.currency = self.currency or form.unit
            return self.currency in ("", form.unit)
        return form.unit == self.style.unit

    def _settle_decimal(self, text: pl.Series, where: Locate | None) -> None:
        def shown(more: pl.Series) -> str | None:
            return numbers.decimal_mark(Shaped(more).counts(), usual_point=False)

        cells = Shaped(text.fill_null(""))
        decimal = numbers.decimal_mark(cells.counts(), self.usual_point)
        if where is None:
            self.style = self.style._replace(decimal=decimal)
            return
        self.style = self.style._replace(decimal=decimal or self.ask("decimal", shown))
        unsure = [bool((f := numbers.form_of(s)) and f.marks and f.known) for s in cells.shapes]
        if self.style.decimal is None and any(unsure):
            row = int(cells.spread(unsure).argmax())
            raise DataError(
                f"Column {self.name!r} has {cells.text[row]!r} at {where(row)}, which is "
                "ambiguous: its mark may be a decimal or a thousands separator. Give the file's "
                f"decimal mark: {option('decimal', '.')} or {option('decimal', ',')}."
            )

    def _note_marks(self, text: pl.Series) -> None:
        if text.head(SAMPLE_ROWS).str.contains(",", literal=True).any():
            self.notes.add("read decimal commas", self.name)

    def _note_form(self, form: numbers.Form, decimal: str) -> None:
        for remark in form.remarks:
            self.notes.add(remark, self.name)
        if grouping := form.marks.replace(decimal, ""):
            self.notes.add(f"read {grouping!r} as a thousands separator", self.name)
        if decimal == "," and decimal in form.marks:
            self.notes.add("read decimal commas", self.name)

    def _times(self, text: pl.Series, locate: Locate) -> NDArray[Any]:
        if (quick := times.iso_times(text, self.style.example)) is not None:
            return quick
        text = text.fill_null("")
        if len(text) > _FEW_ROWS and 2 * len(firsts := text.arg_unique()) < len(text):
            distinct = text.gather(firsts)  # many rows share a day, which is then read once
            codes = text.cast(pl.Enum(distinct)).to_physical().to_numpy()
            return self._times(distinct, lambda row: locate(firsts[row])).take(codes)
        cells = Shaped(text)
        usual = times.form_of(self.style.example)
        parts = times.Times(cells, dated=usual is None or usual.dated)
        values = parts.read(self._order(parts, locate) if parts.orders else "ymd")
        self._judge(cells, np.isnat(values), "time", locate)
        if any(2 in (form.digits("y"), form.digits("c")) for form in parts.forms):
            self.notes.add("read years of two digits as 1950 to 2049", self.name)
        if not parts.dated and any(form.spans and "S" not in form.spans for form in parts.forms):
            self.notes.add("read times as hours and minutes", self.name)
        return values

    def _order(self, parts: times.Times, locate: Locate) -> str:
        """Whether the day or the month comes first, from a date that can only be one."""

        def shown(text: pl.Series) -> str | None:
            best = times.Times(Shaped(text), dated=True).best_orders()
            return best[0] if len(best) == 1 else None

        if self.order is None:
            best = parts.best_orders()
            readings = [parts.read(order).view(np.int64) for order in best]
            differs = np.any(readings != readings[0], axis=0)
            if len(best) > 1 and not differs.any():
                return best[0]
            self.order = best[0] if len(best) == 1 else self.ask("dates", shown)
            if self.order not in best:
                row = int(differs.argmax())
                choices = [f"{option('dates', order)} for {_ORDER_WORDS[order]}" for order in best]
                raise DataError(
                    f"Column {self.name!r} has the date {parts.cells.text[row]!r} at "
                    f"{locate(row)}, which is ambiguous. Give the order: {', or '.join(choices)}."
                )
        assert self.order
        self.notes.add(f"read dates with the {_ORDER_WORDS[self.order]}", self.name)
        return self.order

    def _judge(self, cells: Shaped, unread: NDArray[np.bool_], kind: Kind, where: Locate) -> None:
        """Cells that could not be read must be marks of a missing value."""
        sorts = [sort_of(shape) for shape in cells.shapes]
        wrong = unread & (cells.spread([sort not in ("blank", "missing") for sort in sorts]) == 1)
        if wrong.any():
            row = int(wrong.argmax())
            raise DataTypeError(
                f"Column {self.name!r} has {cells.text[row].strip()!r:.80} at {where(row)}, "
                + self._complaint(cells.shapes[cells.codes[row]], kind)
            )
        for code in (code for code, sort in enumerate(sorts) if sort == "missing"):
            self._note_missing(cells.text[int((cells.codes == code).argmax())])

    def _complaint(self, shape: str, kind: Kind) -> str:
        form, decimal = numbers.form_of(shape), self.style.decimal or "."
        if kind == "number" and form and form.known:
            if decimal not in form.decimals:
                return (
                    f"but its decimal mark is {decimal!r}. Correct the value, "
                    f"or use {option('decimal', form.decimals)}."
                )
            return "whose unit is not that of the other cells. Write them all in one unit."
        wanted = "a number" if kind == "number" else "a date or time like the others"
        if kind == "time" and self.order and times.form_of(shape):
            wanted = f"a possible date with the {_ORDER_WORDS[self.order]}"
        remedy = "Correct the value or leave it empty"
        if self.style.kind != "label":
            remedy += f"; if the column holds categories, write C({self.name})"
        return f"which is not {wanted}. {remedy}."

    def _note_missing(self, mark: str) -> None:
        self.notes.add("read as missing", repr(mark.strip()))

    def _labels(self, text: pl.Series, locate: Locate) -> Labels:
        labels = to_column(text, "label", locate)
        assert isinstance(labels, Labels)
        texts = [tidy(str(level)) for level in labels.levels]
        missing = [is_missing_label(text, self.style) for text in texts]
        levels: list[Level] = list(texts)
        if self.style.levels == "boolean":
            levels = [{"true": True, "false": False}.get(text.lower(), text) for text in texts]
        elif self.style.levels == "number":
            levels = list(self._numeric_levels(texts))
        elif len(self.spellings) < _WATCHED_LEVELS:
            self._note_look_alikes([t for t, gone in zip(texts, missing, strict=True) if not gone])
        for mark in (text for text, gone in zip(texts, missing, strict=True) if gone and text):
            self._note_missing(mark)
        kept = [None if gone else level for level, gone in zip(levels, missing, strict=True)]
        return tidy_labels(labels.codes, kept, declared=False)

    def _numeric_levels(self, texts: list[str]) -> Iterator[Level]:
        values = self.loose_numbers(pl.Series(texts, dtype=pl.String)).tolist()
        for text, value in zip(texts, values, strict=True):
            if _WHOLE_LEVEL.fullmatch(text):
                yield int(text)
            else:
                yield value if np.isfinite(value) else text

    def _note_look_alikes(self, labels: list[str]) -> None:
        for label in labels[:_WATCHED_LEVELS]:
            key = unicodedata.normalize("NFKC", label).casefold().rstrip(".。")
            if (twin := self.spellings.setdefault(key, label)) != label:
                pair = " and ".join(sorted(map(repr, (twin, label))))
                self.notes.add(f"kept apart labels of {self.name} that are nearly alike", pair)


def late_style(text: pl.Series, decimal: str | None, usual_point: bool) -> Style:
    """The style of a column whose first rows were empty, from a later batch."""
    cells = text.drop_nulls().unique(maintain_order=True).head(SAMPLE_ROWS).to_list()
    return style_of(cells, decimal, usual_point and not decimal)._replace(dtype=pl.String)
