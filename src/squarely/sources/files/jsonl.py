"""JSON Lines: one object on each line."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl

from squarely import limits
from squarely.errors import DataError, LimitError
from squarely.sources.files import blocks, decoding
from squarely.sources.files.blocks import Block
from squarely.sources.files.inputs import Input
from squarely.sources.files.layout import SAMPLE_ROWS, check_width, tidy
from squarely.sources.files.notes import Notes
from squarely.sources.files.options import Options
from squarely.sources.files.styles import styles_of
from squarely.sources.files.table import Batch, Table, Wanted, text_frame

_MATCHED_KEYS, _MATCHED_DEPTH = 1000, 4  # past these, Python looks through each line for new keys


class _Number(str):
    """A JSON number, as it was written."""


_DECODER = json.JSONDecoder(parse_float=_Number, parse_int=_Number, parse_constant=_Number)


@dataclass(frozen=True)
class JsonLines(Table):
    encoding: str | None
    decimal: str | None
    complete: bool  # whether every line's keys are known to be among the headings

    def batches(self, wanted: Wanted, notes: Notes, keep: bool = True) -> Iterator[Batch]:
        def parse(block: Block) -> tuple[Batch, bool]:
            more = not self.complete and self._new_columns(block)
            return self._parse(block, wanted or {0: pl.String}), bool(more)

        for batch, more in blocks.ahead(parse, self._blocks(keep)):
            if more:
                notes.add("left out keys that came too late for one pass over a stream")
            yield batch

    def surveyed(self) -> Self:
        if self.complete:
            return self
        table = self
        # Each block is held against the keys that are known by the time that it is reached.
        for columns in blocks.ahead(lambda block: table._new_columns(block), self._blocks()):  # noqa: B023
            table = table._wider(columns)
        return replace(table, complete=True)

    def _blocks(self, keep: bool = True) -> Iterator[Block]:
        return blocks.blocks(self.input, self.encoding, blocks.BLOCK_BYTES, keep)

    def _new_columns(self, block: Block) -> dict[str, list[Any]]:
        """The first values under each key that is not a heading."""
        known = set(self.headings)
        if 0 < len(known) <= _MATCHED_KEYS and blocks.contains(block.data, _objects_of(known)):
            return {}
        columns: dict[str, list[Any]] = {}
        for _, record in _records(block.data, block.line, self.title):
            for key, value in record.items():
                if key not in known:
                    values = columns.setdefault(key, [])
                    if value is not None and len(values) < SAMPLE_ROWS:
                        values.append(value)
        return columns

    def _wider(self, columns: dict[str, list[Any]]) -> Self:
        known = set(self.headings)
        columns = {key: values for key, values in columns.items() if key not in known}
        keys = (*self.headings, *columns)
        check_width(len(keys), self.title)
        typed = [any(isinstance(v, _Number) for v in values) for values in columns.values()]
        texts = [[_text(value) or "" for value in values] for values in columns.values()]
        styles = styles_of(texts, ["." if is_typed else self.decimal for is_typed in typed])
        # Polars reads no number that is in quotes.
        styles = tuple(
            style._replace(dtype=pl.String) if style.gap or not is_typed else style
            for style, is_typed in zip(styles, typed, strict=True)
        )
        return replace(
            self, headings=keys, names=tuple(map(tidy, keys)), styles=self.styles + styles
        )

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


def open_jsonl(source: Input, head: Block, options: Options) -> JsonLines:
    empty = JsonLines(source, (), (), (), Notes(), head.encoding, options.decimal, head.last)
    table = empty._wider(empty._new_columns(head))
    if not table.headings:
        raise DataError(f"{source.name} has only empty objects, so no columns. Export it again.")
    return table


def _objects_of(keys: set[str]) -> str:
    """A pattern for objects that have only these keys, far quicker to match than JSON to parse."""
    spellings = {json.dumps(key, ensure_ascii=plain) for key in keys for plain in (True, False)}
    known = "|".join(pl.escape_regex(_text(spelling) or "") for spelling in spellings)
    text = r'"(?:[^"\\]|\\.)*"'
    nested = rf'\{{(?:[^"{{}}]|{text})*\}}'
    for _ in range(_MATCHED_DEPTH):
        nested = rf'\{{(?:[^"{{}}]|{text}|{nested})*\}}'
    return rf'\A(?:\s*\{{(?:[^"{{}}:]|(?:{known}) *:|{text}|{nested})*\}})*\s*\z'


def _records(data: bytes, first: int, name: str) -> Iterator[tuple[int, dict[str, Any]]]:
    for line, text in enumerate(decoding.decode(data, first, name).split("\n"), first):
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
