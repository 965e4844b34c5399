"""JSON Lines: one object on each line."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from squarely import limits
from squarely.errors import DataError, LimitError
from squarely.sources.files import blocks
from squarely.sources.files.blocks import Block
from squarely.sources.files.inputs import Input
from squarely.sources.files.layout import SAMPLE_ROWS, check_width, tidy
from squarely.sources.files.notes import Notes
from squarely.sources.files.options import Options
from squarely.sources.files.styles import styles_of
from squarely.sources.files.table import Batch, Table, Wanted, text_frame


class _Number(str):
    """A JSON number, as it was written."""


_DECODER = json.JSONDecoder(parse_float=_Number, parse_int=_Number, parse_constant=_Number)


@dataclass(frozen=True)
class JsonLines(Table):
    encoding: str | None

    def batches(self, wanted: Wanted, notes: Notes, keep: bool = True) -> Iterator[Batch]:
        stream = blocks.blocks(self.input, self.encoding, blocks.BLOCK_BYTES, keep)
        return blocks.ahead(lambda block: self._parse(block, wanted or {0: pl.String}), stream)

    def _parse(self, block: Block, wanted: Wanted) -> Batch:
        keys = {self.headings[position]: position for position in wanted}
        for dtypes in (wanted, dict.fromkeys(wanted, pl.String)):
            schema = {key: dtypes[position] for key, position in keys.items()}
            try:
                frame = pl.read_ndjson(block.data, schema=schema)
            except (pl.exceptions.PolarsError, OSError):
                continue
            if frame.height == block.lines:
                frame.columns = list(map(str, wanted))
                lines = np.arange(block.line, block.line + block.lines)
                return Batch(frame, lines, block.last, block.done)
        # Blank lines, Python's NaN, or a fault to be named.
        records = dict(_records(block.data, block.line, self.title))
        columns = {
            position: [_text(record.get(key)) for record in records.values()]
            for key, position in keys.items()
        }
        return Batch(text_frame(columns), np.array(list(records), np.int64), block.last, block.done)


def open_jsonl(source: Input, head: bytes, encoding: str | None, options: Options) -> JsonLines:
    records = [record for _, record in _records(head, 1, source.name)]
    keys = tuple(dict.fromkeys(key for record in records for key in record))
    if not keys:
        raise DataError(f"{source.name} has only empty objects, so no columns. Export it again.")
    check_width(len(keys), source.name)
    values = [[record.get(key) for record in records[:SAMPLE_ROWS]] for key in keys]
    typed = [any(isinstance(value, _Number) for value in column) for column in values]
    columns = [[_text(value) or "" for value in column] for column in values]
    styles = styles_of(columns, ["." if is_typed else options.decimal for is_typed in typed])
    return JsonLines(source, keys, tuple(map(tidy, keys)), styles, Notes(), encoding)


def _records(data: bytes, first: int, name: str) -> Iterator[tuple[int, dict[str, Any]]]:
    for line, text in enumerate(blocks.decode(data, first, name).split("\n"), first):
        if not text.strip():
            continue
        if len(text) > limits.MAX_JSON_VALUES and text.count(",") > limits.MAX_JSON_VALUES:
            raise LimitError(
                f"Line {line} of {name} has over {limits.MAX_JSON_VALUES:,} values. "
                "Write one row of the table on each line (JSON Lines)."
            )
        try:
            record = _DECODER.decode(text)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise DataError(
                f"Line {line} of {name} is not a whole JSON object: {text.strip()!r:.80}. "
                "Write one object on each line, with no commas between them (JSON Lines)."
            )
        yield line, record


def _text(value: object) -> str | None:
    if value is None:
        return None
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text.encode(errors="replace").decode()  # JSON can spell half of a surrogate pair
