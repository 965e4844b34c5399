"""The labels that people give to rows of totals and statistics."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from squarely.sources.files.blocks import contains
from squarely.sources.files.styles import Style

TOTAL = (
    r"(?i)^\W*((.* )?(sub-?)?totaa?l(s|e|es)?(\W.*)?|sum(me|ma|a)?( of .*)?|(ins)?gesamt\w*|all|"
    r"overall|(\w+ )?ergebnis|zwischensumme|somm[ae]|razem|celkem|итого|всего|"
    r".*([合总總小共累]\s*[计計]|汇总|[总總][和数數额額分量]|总成绩).*|全部|全国)\W*$"
)
STATISTICS: dict[str, Callable[[NDArray[np.float64]], Any]] = {
    r"average|mean|avg|mittel(wert)?|durchschnitt|moyenne|m[eé]dia|promedio|gemiddelde|średnia|"
    r"среднее|\w{0,4}平均\w{0,3}|均[值分价]": np.mean,
    r"m[eé]dian[ae]?|中位[数數值]": np.median,
    r"m[ií]n(imum|imo)?|lowest|最[小低少]\w{0,3}": np.min,
    r"m[aá]x(imum|imo)?|highest|最[大高多]\w{0,3}": np.max,
    r"s\.?d|std|st(d|andard)?\.? ?dev(iation)?|standardabweichung|[eé]cart.type|标准[偏]?差|"
    r"標準差": partial(np.std, ddof=1),
    r"var(iance|ianz)?|方差": partial(np.var, ddof=1),
    r"count|anzahl|[计人个]数": len,
}
STATISTIC = rf"(?i)^\W*({'|'.join(STATISTICS)})\W*$"
# What each such label has, in few enough spellings for a quick search of a whole block.
_STEMS = (
    r"otaa?l|OTAA?L|(?-u:\b)(sum|Sum|SUM|all|All|ALL)|umme|UMME|r[aA]ll|RALL|omm[ae]|OMM[AE]|"
    r"samt|SAMT|rgebn|RGEBN|azem|AZEM|lkem|LKEM|того|ТОГО|сего|СЕГО|[计計总總]|全[部国]"
)
_LETTERS = b"lLmMgG"  # each stem in ASCII has one, and neither NA nor 1e5 does


def may_have_label(data: bytes) -> bool:
    """Whether some text may have the label of a total."""
    highest = np.frombuffer(data, np.uint8).max(initial=0)
    lettered = highest > 127 or (highest >= ord("A") and any(each in data for each in _LETTERS))
    return bool(lettered) and contains(data, _STEMS)


def names_statistic(cells: Iterable[str]) -> bool:
    return any(re.match(STATISTIC, cell) for cell in cells if not cell[-1:].isdigit())


def rows_with(pattern: str, frame: pl.DataFrame, styles: Sequence[Style]) -> NDArray[np.bool_]:
    """The rows with a matching cell. Among many columns, labels are in the first or in text."""
    pairs = enumerate(zip(frame.dtypes, styles, strict=True))
    keys = [str(k) for k, (t, s) in pairs if t == pl.String and (k < 20 or s.kind != "number")]
    if not keys:
        return np.zeros(frame.height, np.bool_)
    found = frame.select(pl.any_horizontal(pl.col(keys).str.contains(pattern))).to_series()
    return found.fill_null(False).to_numpy(writable=True)
