"""Numbers as people write them: 1,234.5, 1.234,5, $(12), 12%, 3.5万, 70 kg."""

import re
from collections import Counter
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import polars as pl

from squarely.sources.files.shapes import LONGEST, WIDE_DIGITS, Shaped, plain

INFINITY = r"(?i:[-+]?inf(inity)?)"
NIL = r"[$€£¥￥]\s*-|-\s*[$€£¥￥]"  # how Excel's accounting format shows 0

_PARTS = re.compile(
    r"(?P<before>[^09.,]*)(?P<number>(?P<digits>[09.,' ]*[09]\.?)(?P<exponent>[eED][-+]?9+)?)"
    r"(?P<after>.*)"
)
_DIGITS = {
    ".": re.compile(r"([09]*|9{1,3}([,' ])999(\2(999))*|99?(,99)+,999)(\.[09]*)?"),
    ",": re.compile(r"([09]*|9{1,3}([.' ])999(\2(999))*)(,[09]+)?"),
}
_NO_CENTS = re.compile(r"(?<=[09])[.,](--?|—)(?![09])")  # as in 200.- and 200,-
_POWERS = {"%": -2, "‰": -3, "十": 1, "百": 2, "千": 3, "万": 4, "萬": 4, "亿": 8, "億": 8}
_SCALE = re.compile(r"[%‰]|[十百千]?[万萬亿億]{1,2}|[百千](?=元|$)|")
_MONEY = re.compile(r"[A-Z]{0,2}[$€£¥₹₩₽₺₫฿₪]|USD|EUR|GBP|JPY|CHF|CAD|AUD|HKD|INR|kr|zł|Kč")
_YUAN = dict.fromkeys(["元", "RMB", "CNY"], "¥")
_UNIT = re.compile(r"(?:[^\W\d]|[°℃℉㎀-㏿])(?:[^\W\d]|[°/·.㎀-㏿]){0,11}(?:(?<=m)9)?")
_KNOWN_UNITS = re.compile(
    r"[kmµμ]?g|lbs?|oz|[kcmµμn]?m[²³9]?|ft|mi|ha|[md][lL]|ms|s|sec|min|h|hrs?|km/h|m/s|mph|"
    r"°[CF]?|[℃℉㎀-㏿]|[kM]Wh?|[kMG]?Hz|[kMh]?Pa|kcal|ppm|[kKMGT]B|"
    r"千?克|公斤|斤|吨|[厘毫千]?米|公里|平方?米|亩|毫?升|岁|天|小时|分钟|秒|个|人|件|次"
)


class Form(NamedTuple):
    """How the cells of one shape write a number."""

    span: tuple[int, int]  # of the digits, with their marks and exponent
    decimals: str  # the decimal marks under which these make sense
    marks: str  # those of "." and "," that they contain
    negative: bool
    power: int  # of ten, from a percent sign or the like
    unit: str
    money: bool
    known: bool  # whether the unit is surely one, unlike the B of "3B"
    remarks: tuple[str, ...]  # on the liberties taken in reading it


@lru_cache(1 << 14)
def form_of(shape: str) -> Form | None:
    """How to read a shape as a number, if it is one."""
    if len(shape) > LONGEST:
        return None
    text, whole = _NO_CENTS.subn(lambda dash: " " * len(dash[0]), plain(shape))
    if not (parts := _PARTS.fullmatch(text)):
        return None
    digits, exponent = parts["digits"].strip(), parts["exponent"] or ""
    before, after = parts["before"].lstrip("'").replace(" ", ""), parts["after"].strip()
    signs = re.sub(r"[^-+(]", "", before) + "9" + after[len(after.rstrip("-)")) :]
    before, after = re.sub(r"[-+(]", "", before), after.rstrip("-) ")
    if after.startswith(")") and signs == "(9":  # (12) €
        signs, after = "(9)", after[1:].strip()
    scale = _SCALE.findall(after)[0]
    power = sum(map(_POWERS.__getitem__, scale))
    after = after.removeprefix(scale).strip()
    before, after = _YUAN.get(before, before), _YUAN.get(after, after)
    unit = before or after
    money = bool(_MONEY.fullmatch(unit))
    decimals = "".join(mark for mark, rule in _DIGITS.items() if rule.fullmatch(digits))
    marks = "".join(mark for mark in ".," if mark in digits)
    if whole:
        decimals = "".join(mark for mark in decimals if mark not in marks)
    if exponent and marks:  # nobody groups the thousands of 1,234E+05
        decimals = marks if marks in decimals and digits.count(marks) == 1 else ""
    if (
        not decimals
        or signs not in ("9", "+9", "-9", "(9)", "9-")
        or (before and after and before != after)
        or (unit and not money and (before or not _UNIT.fullmatch(unit)))
        or (exponent and (scale or (exponent[0] == "D" and not marks)))
    ):
        return None
    remarks = {
        "read numbers in brackets as negative": signs == "(9)",
        "read a trailing minus as negative": signs == "9-",
        f"read 1{scale} as {10**power}": scale,
        f"read numbers without their {unit.replace('9', '#')}": unit,
    }
    return Form(
        parts.span("number"),
        decimals,
        marks,
        negative=signs in ("-9", "(9)", "9-"),
        power=power,
        unit=unit,
        money=money,
        known=not unit or money or bool(_KNOWN_UNITS.fullmatch(unit)),
        remarks=tuple(remark for remark, applies in remarks.items() if applies),
    )


def decimal_mark(shapes: Counter[str], usual_point: bool) -> str | None:
    """The decimal mark that these cells show, if any. 1,234 shows none, and 1,23 does.

    With `usual_point`, 1.234 is a fraction unless there are as many decimal commas, or it is
    money or stands beside a number such as 755, as thousands would.
    """
    usual_point = usual_point and not any(map(_suggests_thousands, shapes))
    votes: Counter[str] = Counter()
    for shape, cells in shapes.items():
        if (form := form_of(shape)) and form.known:
            if len(form.decimals) == 1:
                votes[form.decimals] += 2 * cells + (form.decimals == ",")
            elif usual_point and form.marks == ".":
                votes["."] += 2 * cells
    return max(votes, key=votes.__getitem__) if votes else None


def _suggests_thousands(shape: str) -> bool:
    form = form_of(shape)
    return bool(form and (form.money or plain(shape[slice(*form.span)]).strip() == "999"))


def with_points(text: pl.Series) -> pl.Series:
    """Cells that have decimal commas, with 1.234,5 turned to 1234.5 and all else left alone."""
    cells = Shaped(text.fill_null(""))
    numeric = cells.spread([bool((f := form_of(s)) and "," in f.decimals) for s in cells.shapes])
    pointed = text.str.replace_all(r"[.．](\d)", "$1").str.replace("[,，]", ".")
    return pointed.zip_with(pl.Series(numeric == 1), text)


def plain_numbers(text: pl.Series, decimal: str | None) -> pl.Series:
    """The cells that are plain numbers as floats, and null for the others."""
    if decimal is None:
        text = text.cast(pl.Int64, strict=False)
    elif decimal == ",":
        text = text.set(text.str.contains(".", literal=True), None)
        text = text.str.replace(",", ".", literal=True)
    return text.cast(pl.Float64, strict=False)


def spell_plainly(cells: Shaped, forms: list[Form | None], decimal: str) -> pl.Series:
    """Each cell as a programmer would write it, such as "-12.5e-2". Empty if it is no number."""
    dropped = dict.fromkeys(".,．，'’ \u00a0\u2009\u202f\u3000", "")
    points = dict.fromkeys(".．" if decimal == "." else ",，", ".")
    digits = cells.cut([form.span if form else (0, 0) for form in forms])
    digits = digits.str.replace_many(dropped | points | WIDE_DIGITS | {"D": "e", "−": "-"})
    if any(form and form.negative for form in forms):
        signs = ["-" if form and form.negative else "" for form in forms]
        digits = pl.Series(signs).gather(cells.codes) + digits
    if any(form and form.power for form in forms):  # as an exponent, it is rounded only once
        powers = [f"e{form.power}" if form and form.power else "" for form in forms]
        digits = digits + pl.Series(powers).gather(cells.codes)
    if None in forms:
        text = cells.text.str.strip_chars()
        digits = text.zip_with(text.str.contains(f"^{INFINITY}$"), digits)
        digits = digits.set(text.str.contains(f"^({NIL})$"), "0")
    return digits


def exact(values: pl.Series, text: pl.Series) -> pl.Series:
    """`values` as integers if their `text` is whole numbers, some too long for a float."""
    if not (np.abs(values.to_numpy()) >= 2.0**53).any():
        return values
    for dtype in (pl.Int64, pl.UInt64):
        whole = text.cast(dtype, strict=False)
        if whole.null_count() == values.fill_nan(None).null_count():
            return whole
    return values
