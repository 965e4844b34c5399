"""How a command talks: results to stdout, and all else to stderr."""

import json
import math
import sys
from dataclasses import asdict, is_dataclass
from typing import Any


def show(result: object) -> None:
    print(result, flush=True)  # a closed pipe or a full disk must fail here, and not at exit


def show_json(values: object) -> None:
    """At full precision, with null for what is undefined or infinite."""
    show(json.dumps(_plain(values), allow_nan=False))


def say(message: str) -> None:
    from squarely.views.text import safe

    print(safe(message, keep="\n"), file=sys.stderr)


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if hasattr(value, "to_dict"):
        value = value.to_dict()
    elif is_dataclass(type(value)):
        value = asdict(value)
    if hasattr(value, "items"):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
