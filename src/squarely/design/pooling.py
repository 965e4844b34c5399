"""What must agree before sums that were made apart can be added."""

import hashlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from squarely.design.design import Design, raised
from squarely.design.spellings import Spellings
from squarely.errors import DataTypeError, FormulaError, OptionError
from squarely.formula import Formula, parse
from squarely.formula.names import fold
from squarely.moments import Moments
from squarely.sources.base import PLURALS


def common_design(designs: Sequence[Design], names: Sequence[str]) -> Design:
    """The one design that all these are, but for the case of their columns' names."""
    first = designs[0]
    for design, name in zip(designs[1:], names[1:], strict=True):
        if not _is_same(first.formula, design.formula):
            raise FormulaError(
                f"The formulas differ: {names[0]} has {str(first.formula)!r:.300} but {name} has "
                f"{str(design.formula)!r:.300}. Fit each part with the same one."
            )
        for ours, theirs in zip(first.formula.columns, design.formula.columns, strict=True):
            kinds = [first.kinds.get(ours, "label"), design.kinds.get(theirs, "label")]
            if kinds[0] != kinds[1]:
                raise DataTypeError(
                    f"Column {ours!r} holds {PLURALS[kinds[0]]} in {names[0]} but "
                    f"{PLURALS[kinds[1]]} in {name}. Make the data agree; or, if it is a "
                    f"category, fit both with C({ours})."
                )
        if (first.weights is None) != (design.weights is None):
            which = (name, names[0]) if first.weights is None else (names[0], name)
            raise OptionError(
                f"The weights differ: {which[0]} has them but {which[1]} has none. "
                "Fit all with weights, or none."
            )
    weights = {fold(design.weights): design.weights for design in designs[::-1] if design.weights}
    if len(weights) > 1:
        raise OptionError(
            f"The weights differ: they are the columns {' and '.join(map(repr, weights.values()))}."
            " Fit all with the same one."
        )
    named = any(design.named for design in designs)
    return Design(first.formula, first.kinds, next(iter(weights.values()), first.weights), named)


def require_formula(design: Design, text: str) -> None:
    """Refuse a formula that the design did not come from, whatever its degree and intercept."""
    with suppress(FormulaError):
        given = parse(text, design.formula.columns)
        given = replace(given, intercept=given.intercept and design.formula.intercept)
        for degree in {1, design.layout.degree}:
            if _is_same(raised(given, design.kinds, degree), design.formula):
                return
    raise FormulaError(
        f"The model's formula is {str(design.formula)!r:.300}, not {text!r:.300}. Give just the "
        "new rows; another formula needs a new fit of all the rows."
    )


def common_levels(parts: Sequence[Moments]) -> list[Moments]:
    """Spell each level in one way.

    A file that has only the levels 1 and 2 reads them as numbers, and one that also has 3a as text.
    Then all become text.
    """
    found = list(parts)
    for at in range(len(parts[0].categories)):
        every = {level for part in parts for level in part.categories[at].levels}
        if len({isinstance(level, str) for level in every}) > 1:
            spellings = Spellings(every)
            found = [_as_text(part, at, spellings) for part in found]
    return found


def part_of(fingerprint: str, group: object) -> str:
    """The fingerprint of the rows of a file that are in one group."""
    return f"{fingerprint}/{hashlib.sha256(repr(group).encode()).hexdigest()[:16]}"


class Holders:
    """Who holds the rows of each file, or those of some of its groups."""

    def __init__(self) -> None:
        self._files: dict[str, dict[str, str]] = {}

    def add(self, fingerprints: Iterable[str], holder: str) -> str | None:
        """Return an earlier holder of any of the same rows."""
        pairs, found = [each.partition("/")[::2] for each in fingerprints], None
        for file, group in pairs:
            if groups := self._files.get(file):
                same = groups.get(group, groups.get("")) if group else next(iter(groups.values()))
                found = found or same
        for file, group in pairs:
            self._files.setdefault(file, {})[group] = holder
        return found


def _is_same(a: Formula, b: Formula) -> bool:
    if str(a) == str(b):
        return True
    distinct = all(len(set(map(fold, each.columns))) == len(each.columns) for each in (a, b))
    return distinct and fold(str(a)) == fold(str(b))


def _as_text(part: Moments, at: int, spellings: Spellings) -> Moments:
    categories = list(part.categories)
    levels, declared = (tuple(map(spellings.text, each)) for each in categories[at][:2])
    if len(set(levels)) < len(levels):
        raise DataTypeError(
            "A category has the same level both as a number and as text. "
            "Give its column one dtype, and fit again."
        )
    categories[at] = categories[at]._replace(levels=levels, declared=declared)
    return part._replace(categories=tuple(categories))
