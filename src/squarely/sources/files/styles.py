"""What a column of text holds, and how it is written, judged from a sample."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

import polars as pl

from squarely.sources.base import Kind
from squarely.sources.files import numbers, times
from squarely.sources.files.shapes import LONGEST, plain, shapes_of
from squarely.sources.values import ERRORS

# What is missing among labels, where `None`, `-` and `?` may well be levels.
_NO_LABEL = re.compile(rf"|(?i:{ERRORS}|n/a)|NA|NaN|nan|NULL|null|<NA>|\\N")
_NO_VALUE = re.compile(
    rf"{ERRORS}|n[/.]?a\.?|[-+]?nan|nat|null|none|nil|missing|unknown|<na>|\(?blank\)?|\\n|"
    r"[-—―.?…]+|/|无|暂无|缺失|未知|空",
    re.IGNORECASE,
)
_DIGITLESS = re.compile(f"{numbers.INFINITY}|{numbers.NIL}")
_WHOLE = re.compile(r"[-+]?[09]{1,19}|")
_FLOATS = {mark: re.compile(rf" *[-+]?[09]*[{mark}]?[09]+([eE][-+]?9+)?|") for mark in ".,"}
_PADDED = re.compile(r" *09+ *")
MONTH = re.compile(r" *(19|20)\d\d\.(0?[1-9]|1[0-2]) *")
_CODE = re.compile(r"[A-Z]{2}|APAC|EMEA|LATAM|ASIA|ROW|MEA|MENA|ANZ")

Sort = Literal["blank", "missing", "number", "time", "word"]
VALUES: tuple[Sort, ...] = ("number", "time")


class Style(NamedTuple):
    """How one column of one file is written."""

    kind: Kind | None  # None if the sample was empty
    example: str = ""  # a shape that is typical of it
    decimal: str | None = None
    unit: str = ""  # that every number must have
    dtype: type[pl.DataType] = pl.String  # as which Polars may be able to read it unaided
    point: str = "."  # the decimal mark that it would then have to be told,
    gap: str = ""  # and the mark of a missing value
    levels: Literal["text", "number", "boolean"] = "text"  # when it is read as labels
    mixed: bool = False  # it has both words and values, or only marks that may be words
    na_is_level: bool = False  # as among the country codes FR, NA and ZA
    months: bool = False  # its numbers may be months or quarters, as in 2024.1 and 2024.10


def sort_of(shape: str) -> Sort:
    """What a cell of this shape is, taken alone."""
    return _sort_of(shape) if len(shape) <= LONGEST else "word" if shape.strip() else "blank"


@lru_cache(1 << 16)
def _sort_of(shape: str) -> Sort:
    text = plain(shape).strip()
    if not text:
        return "blank"
    if _NO_VALUE.fullmatch(text):
        return "missing"
    if ((form := numbers.form_of(shape)) and form.known) or _DIGITLESS.fullmatch(text):
        return "number"
    return "time" if times.form_of(shape) else "word"


def sorts_of(cells: Sequence[str]) -> list[Sort]:
    return list(map(sort_of, shapes_of(cells)))


def is_missing_label(label: str, style: Style) -> bool:
    if style.kind in VALUES:
        return sorts_of([label])[0] in ("blank", "missing")
    return bool(_NO_LABEL.fullmatch(label)) and not (style.na_is_level and label == "NA")


def style_of(cells: Sequence[str], decimal: str | None, usual_point: bool) -> Style:
    """Judge one column. A few words among numbers are typos, so the column is still numbers."""
    shapes = Counter(shapes_of(cells))
    sorts = {shape: sort_of(shape) for shape in shapes}
    unit = _unit(shapes, sorts)
    tally: Counter[Sort] = Counter()
    for shape, sort in sorts.items():
        if unit and (form := numbers.form_of(shape)) and form.unit == unit:
            sort = sorts[shape] = "number"
        tally[sort] += shapes[shape]
    values, words = tally["number"] + tally["time"], tally["word"]
    if not values and not words:
        marks = [shape for shape in shapes if sorts[shape] == "missing"]
        return Style(None, decimal=decimal, mixed=not all(map(_NO_LABEL.fullmatch, marks)))
    if words > values > 0:  # "<0.5" may be most of the cells, but it is one word among many values
        distinct = Counter(sorts[shape] for shape in shapes_of(list(set(cells))))
        words = 0 if distinct["number"] + distinct["time"] > distinct["word"] else words
    if words > values:
        labels = {cell.strip() for cell in cells} - {"NA"}
        labels = {label for label in labels if not _NO_LABEL.fullmatch(label)}
        return Style(
            "label",
            decimal=decimal,
            levels="boolean" if {text.lower() for text in labels} <= {"true", "false"} else "text",
            mixed=values > 0,
            na_is_level=_are_codes(labels),
        )
    kind: Kind = "number" if tally["number"] >= tally["time"] else "time"
    example = max((shape for shape in shapes if sorts[shape] == kind), key=shapes.__getitem__)
    if kind == "time":
        return Style(kind, example, decimal, mixed=tally["word"] > 0)
    decimal = decimal or numbers.decimal_mark(shapes, usual_point=False)
    if decimal == "," and usual_point:
        decimal = numbers.decimal_mark(shapes, usual_point)
    if MONTH.fullmatch(next(filter(None, cells))) and _are_months(cells):
        return Style(kind, example, decimal, mixed=tally["word"] > 0, months=True)
    gap = next((s for s in shapes if sorts[s] == "missing" and not re.search(r"\d|\s", s)), "")
    dtype, point = _plain_type(shapes.keys() - {gap})
    coded = tally["word"] or unit or any(map(_PADDED.fullmatch, shapes))  # 007 is a code, not 7
    style = Style(kind, example, decimal, unit, dtype, point, gap, mixed=tally["word"] > 0)
    return style if coded else style._replace(levels="number")


def _plain_type(shapes: set[str]) -> tuple[type[pl.DataType], str]:
    """The dtype and the decimal mark with which Polars reads all of these."""
    if all(map(_WHOLE.fullmatch, shapes)):
        return pl.Int64, "."
    for point, rule in _FLOATS.items():
        if all(map(rule.fullmatch, shapes)):
            return pl.Float64, point
    return pl.String, "."


def styles_of(
    columns: Sequence[Sequence[str]],
    decimals: Sequence[str | None],
    separator: str = "",
    usual_point: bool = True,
) -> tuple[Style, ...]:
    """Judge a file's columns. One that shows no decimal mark takes that of the others."""
    pairs = list(zip(columns, decimals, strict=True))
    styles = [style_of(cells, given, usual_point and not given) for cells, given in pairs]
    shown = {style.decimal for style, given in zip(styles, decimals, strict=True) if not given}
    shown -= {None}
    shared = shown.pop() if len(shown) == 1 else None
    for index, style in enumerate(styles):
        decimal = style.decimal
        if not decimal and usual_point and (shared is None or separator == ","):
            decimal = numbers.decimal_mark(Counter(shapes_of(columns[index])), usual_point)
        decimal = decimal or shared
        plain_floats = style.dtype != pl.Float64 or decimal == style.point
        styles[index] = style._replace(
            decimal=decimal, dtype=style.dtype if plain_floats else pl.String
        )
    return tuple(styles)


def _unit(shapes: Counter[str], sorts: dict[str, Sort]) -> str:
    """The unit that most cells have. An unknown one needs a space or a fraction, unlike "3B"."""
    units: Counter[str] = Counter()
    likely = set()
    for shape, cells in shapes.items():
        form = numbers.form_of(shape)
        if sorts[shape] not in ("blank", "missing"):
            units[form.unit if form and not form.money else ""] += cells
        if form and (form.known or form.marks or " " in shape.strip()):
            likely.add(form.unit)
    unit, cells = units.most_common(1)[0] if units else ("", 0)
    if not unit or unit not in likely:
        return ""
    forms = (numbers.form_of(shape) for shape in shapes if sorts[shape] == "number")
    return unit if any(f and f.unit == unit for f in forms) or cells > 0.8 * units.total() else ""


def _are_months(cells: Sequence[str]) -> bool:
    values = {cell for cell, sort in zip(cells, sorts_of(cells), strict=True) if sort == "number"}
    ends = {value.strip().partition(".")[2] for value in values}
    telling = ends == set("1234") or any(len(end) == 2 for end in ends)
    return len(values) > 2 and telling and all(map(MONTH.fullmatch, values))


def _are_codes(labels: set[str]) -> bool:
    answers = {"YES", "NO", "TRUE", "FALSE"}
    return bool(labels - answers) and all(map(_CODE.fullmatch, labels))
