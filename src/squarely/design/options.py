"""Refuse an option that is out of range, in the same words for every model."""

from numbers import Integral, Real
from typing import Any

import numpy as np

from squarely.errors import OptionError


def check_number(
    name: str, value: Any, wanted: str, low: float, high: float = 1e308, optional: bool = True
) -> None:
    """Refuse all but a number from `low` to `high`, which must be whole if `low` is an int."""
    if value is None and optional:
        return
    number = value.item() if isinstance(value, np.generic) else value  # or float32 would compare
    kind = Integral if isinstance(low, int) else Real
    is_number = isinstance(number, kind) and not isinstance(number, bool)
    if not (is_number and low <= number <= high):
        raise OptionError(f"{name} must be {wanted}, not {value!r:.40}.")


def check_seed(seed: object) -> None:
    check_number("seed", seed, "a whole number, 0 or more", 0, optional=False)
