"""One level may be text in one file, and a number or a Boolean in another."""

import re
from collections.abc import Iterable
from contextlib import suppress

from squarely.sources.base import Level

# A code with a leading zero, such as 01, is never read as a number.
_NUMBER = re.compile(r"[-+]?(0|[1-9]\d{0,199})(\.\d*)?([eE][-+]?\d+)?", re.ASCII)


class Spellings:
    """The text that stands for each number or Boolean: the shortest, of "1.0" and "1"."""

    def __init__(self, levels: Iterable[Level]) -> None:
        self._texts: dict[tuple[bool, Level], str] = {}
        texts = sorted(level for level in levels if isinstance(level, str))
        for text in sorted(texts, key=len):
            if (value := _value(text)) is not None:
                self._texts.setdefault((isinstance(value, bool), value), text)

    def text(self, level: Level) -> str:
        if isinstance(level, str):
            return level
        return self._texts.get((isinstance(level, bool), level), str(level))


def _value(text: str) -> bool | float | None:
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    if _NUMBER.fullmatch(text):
        return int(text) if text.lstrip("+-").isdecimal() else float(text)
    return _amount(text)


def _amount(text: str) -> float | None:
    """What a file of numbers would have read for such as 12%, $5 or 1,000. "3h" may be a code."""
    from squarely.sources.files.numbers import form_of
    from squarely.sources.files.shapes import shapes_of

    form = form_of(shapes_of([text])[0])
    if not form or not (form.money or (not form.unit and (form.power or "," in form.marks))):
        return None
    digits = re.sub(rf"[^\w{form.decimals[0]}]", "", text[slice(*form.span)]).replace(",", ".")
    with suppress(ValueError):  # it has an exponent of its own
        return float(f"{'-' * form.negative}{digits}e{form.power}")
    return None
