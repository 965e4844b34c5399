"""Messages in the reader's language. The English is the key to `messages/<language>/*.toml`."""

import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path

from squarely.errors import OptionError

LANGUAGES = ("en", "zh")

current: ContextVar[str] = ContextVar("language", default="en")


def tr(english: str, /, **values: object) -> str:
    """The message in the current language, with `values` in its braces."""
    return catalogue(current.get()).get(english, english).format(**values)


@contextmanager
def speaking(language: str) -> Iterator[None]:
    if language not in LANGUAGES:
        raise OptionError(f"lang cannot be {language!r}. Choose en for English or zh for Chinese.")
    token = current.set(language)
    try:
        yield
    finally:
        current.reset(token)


@cache
def catalogue(language: str) -> dict[str, str]:
    files = sorted(Path(__file__).with_name("messages").glob(f"{language}/*.toml"))
    return {k: v for file in files for k, v in tomllib.loads(file.read_text("utf-8")).items()}
