"""The envelope of a model file: versioned JSON with a checksum. docs/model-file.md describes it."""

import hashlib
import json
import os
import re
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias, TypeVar

from squarely.atomic import expanded, replacing
from squarely.errors import MissingFileError, ModelFileError, SquarelyError

T = TypeVar("T")
Json: TypeAlias = dict[str, Any]
PathName: TypeAlias = str | os.PathLike[str]

FORMAT = "squarely-model"
VERSION = 1


def write(path: PathName, kind: str, body: Json) -> None:
    document = {"format": FORMAT, "version": VERSION, "kind": kind, **body}
    document["checksum"] = _checksum(document)
    # A key to a line: easy to read, without a line for each of a million sums.
    lines = [f"  {_dumps(key)}: {_dumps(value)}" for key, value in document.items()]
    with replacing(path) as stream:
        stream.write(("{\n" + ",\n".join(lines) + "\n}\n").encode(errors="backslashreplace"))


def read(path: PathName, decoders: Mapping[str, Callable[[Json], T]]) -> T:
    """Check the file, and give it to the decoder for its kind of model."""
    remedy = "Restore it from a copy, or fit and save the model again."
    document = _document(path, remedy)
    version, kind = document.get("version"), document.get("kind")
    if isinstance(version, int) and version > VERSION:
        raise ModelFileError(
            f"{path} has format version {version}, from a newer release of Squarely; this one "
            f"reads up to version {VERSION}. Upgrade Squarely."
        )
    try:
        if document.pop("checksum") != _checksum(document):
            raise ValueError("its checksum does not match its contents")
        if isinstance(kind, str) and kind in decoders:
            return decoders[kind](document)
    except (
        SquarelyError,
        ArithmeticError,
        AttributeError,
        LookupError,
        TypeError,
        ValueError,
    ) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise ModelFileError(f"{path} is damaged: {cause}. {remedy}") from error
    raise ModelFileError(
        f"{path} holds a {kind!r:.40} model, which is new to us. Upgrade Squarely."
    )


def _document(path: PathName, remedy: str) -> Json:
    try:
        with expanded(path).open("rb") as stream:
            # Someone may have given a 100 GB table in the model's place.
            head = stream.peek(1)
            is_object = head.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{")
            is_lines = re.search(rb"\}\s*\n\s*\{", head)
            document = json.load(stream) if is_object and not is_lines else {}
    except FileNotFoundError:
        raise MissingFileError(f"There is no model file {path}. Check the path.") from None
    except (ValueError, RecursionError) as error:
        raise ModelFileError(
            f"{path} is damaged: it is not whole JSON ({error}). {remedy}"
        ) from None
    if document.get("format") != FORMAT:
        raise ModelFileError(
            f"{path} is not a Squarely model file, or is damaged. Give one made by save or --save."
        )
    return document


def _dumps(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, allow_nan=False)


def _checksum(document: Json) -> str:
    text = json.dumps(document, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()
