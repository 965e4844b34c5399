"""The labels that people give to rows of totals and statistics."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from squarely.sources.files.blocks import contains
from squarely.sources.files.styles import Style

_TOTAL = (
    r"(?i)^\W*((.* )?(sub-?)?totaa?l(s|e|es)?(\W.*)?|sum(me|ma|a)?( of .*)?|(ins)?gesamt\w*|all|"
    r"overall|(\w+ )?ergebnis|zwischensumme|somm[ae]|razem|celkem|итого|всего|"
    r".*([合总總小共累]\s*[计計]|汇总|[总總][和数數额額分量]|总成绩).*|全部|全国)\W*$"
)
STATISTICS = {
    "average": r"(.* )?average|mean|avg|mittel(wert)?|durchschnitt|moyenne|m[eé]dia|promedio|"
    r"gemiddelde|średnia|среднее|(.* |\w{0,4})平均\w{0,3}|均[值分价]",
    "median": r"m[eé]dian[ae]?|中位[数數值]",
    "min": r"m[ií]n(imum|imo)?|lowest|最[小低少]\w{0,3}",
    "max": r"m[aá]x(imum|imo)?|highest|最[大高多]\w{0,3}",
    "sd": r"s\.?d|std|st(d|andard)?\.? ?dev(iation)?|standardabweichung|[eé]cart.type|"
    r"标准[偏]?差|標準差",
    "variance": r"var(iance|ianz)?|方差",
    "count": r"count|anzahl|[计人个]数",
}
_STATISTIC = rf"(?i)^\W*({'|'.join(STATISTICS.values())})\W*$"
# What each total or average has, in few enough spellings for a quick search of a whole block.
_STEMS = (
    r"otaa?l|OTAA?L|(?-u:\b)(sum|Sum|SUM|all|All|ALL)|umme|UMME|r[aA]ll|RALL|omm[ae]|OMM[AE]|"
    r"samt|SAMT|rgebn|RGEBN|azem|AZEM|lkem|LKEM|того|ТОГО|сего|СЕГО|[计計总總]|全[部国]|"
    r"verage|VERAGE|Mean|mean|MEAN|Avg|avg|AVG|均|ittelw|chschn|oyenne|romedio"
)
_LETTERS = b"lLmMgG"  # each stem in ASCII has one, and neither NA nor 1e5 does


def may_have_label(data: bytes) -> bool:
    """Whether some text may have the label of a total or an average."""
    highest = np.frombuffer(data, np.uint8).max(initial=0)
    lettered = highest > 127 or (highest >= ord("A") and any(each in data for each in _LETTERS))
    return bool(lettered) and contains(data, _STEMS)


def names_statistic(cells: Iterable[str]) -> bool:
    return any(re.match(_STATISTIC, cell) for cell in cells if not cell[-1:].isdigit())


def captions_of(
    frame: pl.DataFrame, styles: Sequence[Style]
) -> tuple[NDArray[np.uint64], NDArray[Any]]:
    """Each row's label as a hash, and its kind: "total", the name of a statistic, or ""."""
    labels, kinds = np.zeros(frame.height, np.uint64), np.zeros(frame.height, "U8")
    # Among many columns, labels are in the first or in text.
    pairs = enumerate(zip(frame.dtypes, styles, strict=True))
    keys = [str(k) for k, (t, s) in pairs if t == pl.String and (k < 20 or s.kind != "number")]
    if not keys:
        return labels, kinds
    cells = pl.col(keys)
    named = pl.when(cells.str.contains(f"{_TOTAL}|{_STATISTIC}")).then(cells)
    text = frame.select(pl.coalesce(named)).to_series()
    if text.null_count() < len(text):
        rows, text = text.is_not_null().to_numpy(), text.drop_nulls()
        distinct = text.unique()
        found = np.full(len(distinct), "total", kinds.dtype)
        if distinct.str.contains(_STATISTIC).any():
            for kind, pattern in STATISTICS.items():
                found[distinct.str.contains(rf"(?i)^\W*({pattern})\W*$").to_numpy()] = kind
        labels[rows] = text.hash().to_numpy()
        kinds[rows] = found[text.cast(pl.Enum(distinct)).to_physical().to_numpy()]
    return labels, kinds
