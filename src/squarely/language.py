"""Messages in the reader's language. The English is the key to `messages/<language>/*.toml`."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path

from squarely.errors import OptionError

LANGUAGES = ("en", "zh")
_HAN = "[一-鿿（）【】《》]"

current: ContextVar[str] = ContextVar("language", default="en")


def tr(english: str, /, **values: object) -> str:
    """The message in the current language, with `values` in its braces."""
    spelled = {name: said(v) if isinstance(v, Message) else v for name, v in values.items()}
    template = catalogue(current.get()).get(english, english)
    if template is not english:  # Chinese has spaces around other scripts, but not around its own
        for name, value in spelled.items():
            if re.match(_HAN, str(value)):
                template = re.sub(rf"(?<={_HAN}) (?=\{{{name}\}})", "", template)
            if re.match(_HAN, str(value)[-1:]):
                template = re.sub(rf"(?<=\{{{name}\}}) (?={_HAN})", "", template)
    return template.format(**spelled)


class Message(str):
    """English text that remembers how it was made, so that a view can say it in any language."""

    english: str
    values: dict[str, object]


def later(english: str, /, **values: object) -> Message:
    """As `tr`, for a result to hold before its reader's language is known."""
    message = Message(english.format(**values))
    message.english, message.values = english, values
    return message


def said(text: str) -> str:
    """A `Message` in the current language. Any other text may be a user's, and stays as it is."""
    return tr(text.english, **text.values) if isinstance(text, Message) else text


def listed(items: Iterable[object]) -> str:
    return ("、" if current.get() == "zh" else ", ").join(map(str, items))


def sentences(*parts: str) -> str:
    """Those that are not empty, one after another."""
    return ("" if current.get() == "zh" else " ").join(said(part) for part in parts if part)


def require_language(language: str) -> str:
    if language not in LANGUAGES:
        raise OptionError(f"lang cannot be {language!r}. Choose en for English or zh for Chinese.")
    return language


@contextmanager
def speaking(language: str) -> Iterator[None]:
    token = current.set(require_language(language))
    try:
        yield
    finally:
        current.reset(token)


@cache
def catalogue(language: str) -> dict[str, str]:
    if language == "en":
        return {}
    import tomllib

    files = sorted(Path(__file__).with_name("messages").glob(f"{language}/*.toml"))
    return {k: v for file in files for k, v in tomllib.loads(file.read_text("utf-8")).items()}
