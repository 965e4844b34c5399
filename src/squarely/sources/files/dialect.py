"""What parts the cells of a text file, and the patient way to split its rows."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import polars as pl

from squarely import limits
from squarely.sources.files.blocks import unclosed
from squarely.sources.files.layout import Row, is_blank
from squarely.sources.files.styles import VALUES, sorts_of

_SEPARATORS = "\t;|,，；"  # a tie goes to the one that is rarer inside cells
_ANY_SEPARATOR = re.compile(f"[{_SEPARATORS}]")
_JUDGED_ROWS = 60


class Dialect(NamedTuple):
    separator: str
    aligned: bool = False  # with runs of spaces, each of which counts as one separator

    def squeeze(self, text: str) -> str:
        """Aligned text with one separator between cells."""
        if not self.aligned:
            return text
        trimmed = pl.Series([text]).str.replace_all(r"(?m)^[ \t]+|[ \t\r]+$", "")
        return str(trimmed.str.replace_all(r"[ \t]{2,}|\t", self.separator)[0])

    def rows(self, text: str, line: int, name: str | None = None) -> Iterator[Row]:
        """The rows that are not blank. Bad quotes are an error if the file's `name` is given."""
        if csv.field_size_limit() < limits.MAX_LINE_BYTES:
            csv.field_size_limit(limits.MAX_LINE_BYTES)
        padding = rf'(?<=[^"{re.escape(self.separator)}\n])" +(?={re.escape(self.separator)}|\r?$)'
        if '" ' in text and self.separator != " ":
            text = re.sub(padding, '"', text, flags=re.MULTILINE)
        reader = csv.reader(
            io.StringIO(text), delimiter=self.separator, skipinitialspace=True, strict=bool(name)
        )
        read = 0
        try:
            for cells in reader:
                if cells and (cells[0].strip() or not is_blank(cells)):
                    yield Row(line + read, cells)
                read = reader.line_num
        except csv.Error:
            if name:
                raise unclosed(name, line + read) from None


_WORDS = Dialect(" ", aligned=True)
_PHRASES = Dialect("\t", aligned=True)  # at least two spaces apart, so "New York" is one cell
_ONE_COLUMN = Dialect("\x1f")


def given(separator: str) -> Dialect:
    return _WORDS if separator == " " else Dialect(separator)


def sniff(text: str) -> Dialect:
    """The dialect under which the most rows are of one width, with cells that make sense."""
    lines = [line for line in text.split("\n") if line.strip()]
    present = [Dialect(separator) for separator in _SEPARATORS if separator in text]
    if len(present) == 1 and not any(line.startswith(" ") for line in lines[:3]):
        counts = {line.count(present[0].separator) for line in lines}
        if len(counts) == 1:
            return present[0]
    # A name above whole values, such as "1,5" or "4 Mar 2024".
    sorts = sorts_of(lines[1:_JUDGED_ROWS])
    if set(sorts) & set(VALUES) and "word" not in sorts and not re.search(r"[\t;|,， ]", lines[0]):
        return _ONE_COLUMN
    text = "\n".join(lines[:_JUDGED_ROWS] + lines[_JUDGED_ROWS:][-_JUDGED_ROWS:]) + "\n"
    scores = {dialect: _score(dialect, text) for dialect in (*present, _WORDS, _PHRASES)}
    if Dialect("\t") in scores:  # tabs keep the place of empty cells, and runs of spaces do not
        scores[Dialect("\t")] *= 1.5
    best = max(scores, key=scores.__getitem__)
    return best if scores[best] else _ONE_COLUMN


def _score(dialect: Dialect, text: str) -> float:
    rows = list(islice(dialect.rows(dialect.squeeze(text), 1), 2 * _JUDGED_ROWS))
    widths = Counter(len(row.cells) for row in rows)
    scores: Counter[int] = Counter()
    any_values = False
    for _, cells in rows:
        judged = cells[:50]
        values = [sort in VALUES for sort in sorts_of(judged)]
        clean = [v or not _ANY_SEPARATOR.search(c) for v, c in zip(values, judged, strict=True)]
        scores[len(cells)] += 100 + 100 * (sum(values) + sum(clean)) // len(judged)
        any_values |= any(values)
    # A lone column of text may have a comma or a space here and there.
    last_values = max((sum(s in VALUES for s in sorts_of(r.cells)) for r in rows[-2:]), default=0)
    alone = widths[1] > len(rows) / 2 and last_values < 2
    if alone or (dialect.aligned and not any_values and len(rows) > 1):
        return 0
    return max((score for width, score in scores.items() if width > 1), default=0)
