"""Which kind of file this is. Its first bytes decide, since names often lie."""

import re
from contextlib import closing

from squarely.errors import DataError
from squarely.sources.files import blocks
from squarely.sources.files.delimited import Delimited, open_delimited
from squarely.sources.files.inputs import Input
from squarely.sources.files.jsonl import open_jsonl
from squarely.sources.files.options import Options
from squarely.sources.files.parquet import open_parquet
from squarely.sources.files.table import Table

_HEAD_BYTES = 1 << 18
_HEAD_LINES = 30  # however long they are, up to a point
_FOREIGN = {
    rb"\s*\[\s*(\{\s*\"|\[|\]\s*$)": "a JSON array. Write one object on each line (JSON Lines)",
    rb"(?i)\s*<(!doctype|html|table|\?xml|meta)": "a web page or XML. Save it as CSV or xlsx",
    rb"%PDF-": "a PDF document. Export the table as CSV or xlsx",
    rb"version https://git-lfs": "only a Git LFS pointer. Fetch the data with `git lfs pull`",
}


def open_table(source: Input, options: Options, first: Table | None = None) -> Table:
    """Learn a file's format and layout from its start, or from the `first` of its kind."""
    with source.open() as stream:
        magic = stream.read(8)
    if magic.startswith(b"PAR1") and not magic[4:5].isalnum() and magic[4:5] not in b",;\t |_":
        return open_parquet(source)
    if magic.startswith(b"PK\x03\x04"):
        from squarely.sources.files.workbook import open_workbook

        return open_workbook(source, options)
    if magic.startswith(b"\xd0\xcf\x11\xe0"):
        raise DataError(
            f"{source.name} is an old .xls workbook, or one with a password. "
            "Save it as xlsx or CSV, without a password."
        )
    head = _head(source, options)
    if isinstance(first, Delimited) and (sibling := first.sibling(source, head)):
        return sibling
    for pattern, what in _FOREIGN.items():
        if re.match(pattern, head.data):
            raise DataError(f"{source.name} is {what}.")
    is_json = re.match(rb'\s*((#|//|```).*\s*)?\{\s*["}]', head.data)
    return (open_jsonl if is_json else open_delimited)(source, head, options)


def _head(source: Input, options: Options) -> blocks.Block:
    """The first whole lines as UTF-8, and the encoding as far as they show it."""
    parts: list[bytes] = []
    size = 0
    with closing(blocks.blocks(source, options.encoding, _HEAD_BYTES)) as stream:
        for block in stream:
            parts.append(block.data)
            size += len(block.data)
            enough = block.line + block.lines > (options.header or 0) + _HEAD_LINES
            if enough or (size > 16 * _HEAD_BYTES and block.line > (options.header or 0) + 3):
                break
    return block._replace(data=b"".join(parts), line=1, lines=block.line + block.lines - 1)
