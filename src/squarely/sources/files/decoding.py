"""From a file's encoding to UTF-8."""

import codecs
import re

import numpy as np

from squarely.errors import DataError
from squarely.sources.files.options import option

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gb18030", "cp1252")
# Accented letters in a row that are part of no Latin word, as 男 is in Windows-1252.
_NOT_LATIN = re.compile(rb"(?<![a-z\x80-\xff])[\xa1-\xfe]{2,}+(?![A-Za-z])")


class Decoder:
    """Bytes to UTF-8. ASCII is the same in any encoding, so the choice waits for what is not."""

    def __init__(self, name: str, encoding: str | None) -> None:
        self.name, self.encoding = name, encoding
        self._decoder: codecs.IncrementalDecoder | None = None
        self._started = False

    def utf8(self, piece: bytes, last: bool, line: int) -> bytes:
        if self.encoding is None and not _is_ascii(piece):
            self.encoding = self._detect(piece)
        if self.encoding and not is_utf8(self.encoding):  # UTF-8 is checked as it is parsed
            self._decoder = self._decoder or codecs.getincrementaldecoder(self.encoding)()
            try:
                piece = self._decoder.decode(piece, last).encode()
            except UnicodeError as error:
                good = piece[: getattr(error, "start", 0)].decode("latin-1")
                raise _undecodable(self.name, line + good.count("\n"), self.encoding) from None
        if not self._started:
            piece, self._started = piece.removeprefix(codecs.BOM_UTF8), True
        return piece

    def _detect(self, piece: bytes) -> str:
        import chardet

        telling = int((np.frombuffer(piece, np.int8) <= 0).argmax())
        sample = piece[piece.rfind(b"\n", 0, telling) + 1 :][: 1 << 16]
        encoding = chardet.detect(sample, include_encodings=_ENCODINGS)["encoding"]
        if encoding is None:
            raise DataError(
                f"{self.name} is a binary file, not a table. Give CSV or other text (plain or "
                "gzip), Parquet, JSON Lines or xlsx. If it is text, name its encoding, "
                f"as in {option('encoding', 'utf-8')}."
            )
        name = codecs.lookup(encoding).name
        # chardet needs more Chinese than a table with English headings may have.
        doubtful = name == "cp1252" and _NOT_LATIN.search(sample)
        if doubtful and "\ufffd" not in sample.decode("gb2312", "replace")[:-1]:
            return "GB18030"
        if doubtful or (name == "gb18030" and _is_not_gb(sample.decode(name, "replace"))):
            raise DataError(
                f"The encoding of {self.name} is ambiguous. Name it, as in "
                f"{option('encoding', 'gbk')}, big5 or cp1252, or save the file as UTF-8."
            )
        return encoding


def _is_not_gb(text: str) -> bool:
    """Whether many characters are for private use, as when Big5 is taken for GB18030."""
    return 20 * len(re.findall("[\ue000-\uf8ff]", text)) > len(re.findall("[^\0-\x7f]", text))


def _is_ascii(piece: bytes) -> bool:
    """Whether a piece is plain ASCII, and not UTF-16 with its zeros."""
    return bool(np.frombuffer(piece, np.int8).min(initial=0) == 0) and b"\0" not in piece[:4]


def is_utf8(encoding: str) -> bool:
    return codecs.lookup(encoding).name.startswith("utf-8")


def _undecodable(name: str, line: int, encoding: str) -> DataError:
    return DataError(
        f"Line {line} of {name} is not {encoding} text. "
        f"Name the file's encoding, as in {option('encoding', 'gbk')}, or save it as UTF-8."
    )


def decode(data: bytes, line: int, name: str) -> str:
    """A block's text, which starts at `line`."""
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        raise _undecodable(name, line + data.count(b"\n", 0, error.start), "UTF-8") from None
