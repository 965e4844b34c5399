"""Dates and times as people write them: 2024-03-04T10:00Z, 4/3/2024, 2024年3月4日, 4 Mar 2024."""

import re
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from squarely.sources.files.options import ORDERS
from squarely.sources.files.shapes import LONGEST, WIDE_DIGITS, Shaped, plain

_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_NAME = r"(?P<name>[a-z]{3,9})\.?"
_DAY = r"(?P<d>99?)(?:st|nd|rd|th)?"
_DATES = (
    r"(?P<y>9999)(?P<mark>[-/.])(?P<m>99?)(?P=mark)(?P<d>99?)",
    r"(?P<y>9999|99) ?年 ?(?P<m>99?) ?月(?: ?(?P<d>99?) ?[日号]?)?",
    r"(?P<a>99?)(?P<mark>[-/])(?P<b>99?)(?P=mark)(?P<c>9999|99)",
    r"(?P<a>99?)(?P<mark>\.) ?(?P<b>99?)\. ?(?P<c>9999)",
    r"(?P<a>99)(?P<mark>\.)(?P<b>99)\.(?P<c>99)",
    r"(?P<y>9999)[-/](?P<m>99?)",
    r"(?P<m>99?)/(?P<y>9999)",
    r"(?P<y>9999)(?P<m>99)(?P<d>99)(?=[t ]9)",
    rf"{_DAY}[-/. ]*{_NAME}[-/, ]*(?P<y>9999|99)",
    rf"{_NAME}[-/ ]*(?:{_DAY}[-/, ]+)?(?P<y>9999)",
    rf"(?P<y>9999)[-/ ]{_NAME}(?:[-/ ]{_DAY})?",
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_CLOCK = (
    r"(?P<half>上午|下午)? ?(?P<H>9{1,4})[:时点](?P<M>99)"
    r"(?:[:分](?P<S>99)(?:[.,](?P<f>9+))?秒?|分)?"
    r" ?(?P<noon>[ap]\.?m\.?)?"
)
_ZONE = r" ?(?:z|utc|gmt)?(?:(?P<sign>[-+])(?P<zH>99?)(?::?(?P<zM>99))?)?"
_PATTERNS = (
    *(rf" *{_WEEKDAY}{date}(?:(?:t|,? +|(?<=日)){_CLOCK}{_ZONE})? *" for date in _DATES),
    rf" *{_CLOCK} *",
)
_ISO = {
    "9999-99-99": "%Y-%m-%d",
    "9999-99-99 99:99:99": "%Y-%m-%d %H:%M:%S",
    "9999-99-99T99:99:99": "%Y-%m-%dT%H:%M:%S",
    "9999-99-99T99:99:99Z": "%Y-%m-%dT%H:%M:%SZ",
}
_PARTS = ("y", "m", "d", "a", "b", "c", "H", "M", "S", "f", "zH", "zM")
_NOTHING = (0, 0)


class Form(NamedTuple):
    """How the cells of one shape write a time."""

    spans: dict[str, tuple[int, int]]  # a, b and c are the parts of a date such as 03/04/24
    month: int  # from its name
    half: int  # 1 before noon, 2 after it, 0 on a 24-hour clock
    zone: int  # the sign of the offset
    orders: tuple[str, ...]  # in which a, b and c could be

    @property
    def dated(self) -> bool:
        return "y" in self.spans or "c" in self.spans

    def digits(self, part: str) -> int:
        start, end = self.spans.get(part, _NOTHING)
        return end - start


@lru_cache(1 << 14)
def form_of(shape: str) -> Form | None:
    """How to read a shape as a date or a time of day, if it is one."""
    text = plain(shape).replace("0", "9").lower()
    if not 4 <= len(text) <= LONGEST or text.count("9") < 3 or len(text) != len(shape):
        return None
    match = next(filter(None, (re.fullmatch(pattern, text) for pattern in _PATTERNS)), None)
    if match is None:
        return None
    found = {part: value for part, value in match.groupdict().items() if value}
    name = found.get("name", "")
    month = next((i for i, full in enumerate(_MONTHS, 1) if name and full.startswith(name)), 0)
    if name and not month:
        return None
    orders: tuple[str, ...] = ()
    if "c" in found:
        orders = ORDERS if len(found["c"]) == len(found["a"]) == 2 else ORDERS[:2]
        if found["mark"] == ".":  # no country writes the month first with points
            orders = tuple(order for order in orders if order != "mdy")
    half = {"a": 1, "上": 1, "p": 2, "下": 2, "": 0}[found.get("noon", found.get("half", ""))[:1]]
    spans = {part: match.span(part) for part in _PARTS if part in found}
    return Form(spans, month, half, -1 if found.get("sign") == "-" else 1, orders)


def iso_times(text: pl.Series, shape: str) -> NDArray[Any] | None:
    """The quick way, for a column that is all of one ISO shape."""
    if shape not in _ISO or not (text.str.len_bytes() == len(shape)).all():
        return None
    times = text.str.to_datetime(_ISO[shape], time_unit="us", strict=False, cache=False)
    return times.to_numpy() if times.null_count() == text.null_count() else None


class Times:
    """Cells cut into years, months and so on, whose order may still be open."""

    def __init__(self, cells: Shaped, dated: bool) -> None:
        self.cells, self.dated = cells, dated
        forms = [form_of(shape) for shape in cells.shapes]
        self._formed = cells.spread([bool(form and form.dated == dated) for form in forms]) == 1
        self.forms = [form or Form({}, 0, 0, 1, ()) for form in forms]
        self._parts = {part: self._cut(part) for part in _PARTS}
        self.orders = [order for order in ORDERS if any(order in f.orders for f in self.forms)]

    def best_orders(self) -> list[str]:
        """The orders that make sense of the most cells."""
        readings = {order: self.read(order).view(np.int64) for order in self.orders}
        nat = np.iinfo(np.int64).min
        failures = {order: int((times == nat).sum()) for order, times in readings.items()}
        return [order for order in self.orders if failures[order] == min(failures.values())]

    def read(self, order: str) -> NDArray[Any]:
        """As datetime64 in UTC, or timedelta64 if there are no dates. NaT where impossible."""
        part, spread = self._parts, self.cells.spread
        places = spread([min(form.digits("f"), 9) for form in self.forms])
        unit, digits = ("ns", 9) if places.max(initial=0) > 6 else ("us", 6)
        half, hour = spread([form.half for form in self.forms]), part["H"]
        valid = self._formed & (part["M"] < 60) & (part["S"] <= 60) & ((half == 0) | (hour <= 12))
        hour = np.where(half == 0, hour, hour % 12 + 12 * (half - 1))
        offset = spread([form.zone for form in self.forms]) * (part["zH"] * 60 + part["zM"])
        seconds = (hour * 60 + part["M"] - offset) * 60 + part["S"]
        if self.dated:
            days, possible = self._days(order)
            valid &= possible & ((hour < 24) | (hour * 60 + part["M"] == 24 * 60))
            seconds += days * 86_400
        if unit == "ns" and np.abs(seconds[valid]).max(initial=0) > 9e9:  # past the year 2255
            unit, digits = "us", 6
        ticks = seconds * 10**digits + part["f"] * 10 ** (9 - places) // 10 ** (9 - digits)
        ticks[~valid] = np.iinfo(np.int64).min
        return np.asarray(ticks).view(f"{'M' if self.dated else 'm'}8[{unit}]")

    def _days(self, order: str) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
        part, spread = self._parts, self.cells.spread
        # A year of four digits is last, whatever the order.
        year, month, day = (part[key] + part["abc"[order.index(key)]] for key in "ymd")
        year_part = "abc"[order.index("y")]
        short = spread([form.digits("y") + form.digits(year_part) == 2 for form in self.forms])
        year = year + short * np.where(year < 50, 2000, 1900)
        month = month + spread([form.month for form in self.forms])
        day = day + spread([not form.digits("d") and not form.digits("c") for form in self.forms])
        months = ((year - 1970) * 12 + month - 1).astype("M8[M]")
        first, following = (m.astype("M8[D]").view(np.int64) for m in (months, months + 1))
        possible = (month >= 1) & (month <= 12) & (day >= 1) & (day <= following - first)
        return first + day - 1, possible

    def _cut(self, part: str) -> NDArray[np.int64]:
        spans = [form.spans.get(part, _NOTHING) for form in self.forms]
        if set(spans) <= {_NOTHING}:
            return np.zeros(len(self.cells.codes), np.int64)
        text = self.cells.cut([(start, min(end, start + 9)) for start, end in spans])
        numbers = text.cast(pl.Int64, strict=False)
        if numbers.has_nulls():
            numbers = text.str.replace_many(WIDE_DIGITS).cast(pl.Int64, strict=False)
        return numbers.fill_null(0).to_numpy()
