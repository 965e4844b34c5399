"""What users can say about a file, where it does not speak for itself."""

import codecs
from dataclasses import dataclass

from squarely.errors import OptionError

ORDERS = ("dmy", "mdy", "ymd")

_SPELLINGS = {
    "separator": {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"},
    "decimal": {"point": ".", "comma": ","},
    "dates": {"day-first": "dmy", "month-first": "mdy", "year-first": "ymd"},
}


def option(name: str, value: object) -> str:
    """An option as it is typed on the command line and in Python, for a remedy."""
    typed = value if str(value).replace("-", "").isalnum() else repr(value)
    return f"--{name} {typed} ({name}={value!r})"


@dataclass(frozen=True)
class Options:
    """The options of `read`. None leaves the matter to be worked out from the file."""

    sheet: str | int | None = None
    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    dates: str | None = None
    header: int | None = None  # the line of the column names, or 0 for none

    def __post_init__(self) -> None:
        for name, spellings in _SPELLINGS.items():
            value = getattr(self, name)
            object.__setattr__(self, name, spellings.get(str(value).lower(), value))
        separator = self.separator
        if separator is not None and (
            not isinstance(separator, str) or len(separator) != 1 or separator in '"\r\n'
        ):
            raise _wrong("separator", separator, "one character, 'tab' or 'space'")
        if self.decimal not in (None, ".", ","):
            raise _wrong("decimal", self.decimal, "'.' or ','")
        if self.dates not in (None, *ORDERS):
            raise _wrong("dates", self.dates, "'dmy', 'mdy' or 'ymd'")
        if self.header is not None and not (
            isinstance(self.header, int) and 0 <= self.header < 2**31
        ):
            raise _wrong("header", self.header, "the line of the column names, or 0 for none")
        if self.encoding is not None:
            try:
                "".encode(self.encoding)
                codecs.getincrementaldecoder(self.encoding)
            except (LookupError, TypeError, ValueError):
                raise _wrong("encoding", self.encoding, "a name such as 'utf-8' or 'gbk'") from None


def _wrong(name: str, value: object, wanted: str) -> OptionError:
    return OptionError(f"--{name} ({name}=) must be {wanted}, not {value!r}.")
