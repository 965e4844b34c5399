"""A design's columns and their names, for the levels that the data has. The rules are R's."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import product
from typing import Any

import numpy as np

from squarely.design.design import Design, Shape
from squarely.design.spellings import Spellings
from squarely.errors import DataError, FormulaError
from squarely.formula import Factor, Term, term_label
from squarely.kernels.tiles import Codes
from squarely.moments import Basis, Category, Moments
from squarely.moments.basis import ONES, Column
from squarely.moments.layout import check_width
from squarely.sources.base import Labels, Level
from squarely.sources.columns import tidy_level

UNSEEN = -2  # the code of a level that the model does not have

Levels = tuple[tuple[Level, ...], ...]


class Coding:
    """`levels` has those of each category, the baseline first. `only` leaves out other terms."""

    def __init__(self, design: Design, levels: Levels, only: frozenset[Term] | None = None) -> None:
        self.design, self.levels, self._only = design, levels, only
        intercept = design.formula.intercept
        picks = [
            {f: range(0 if f in whole else 1, len(levels[c])) for f, c in shape.categories.items()}
            for shape, whole in zip(design.shapes, _with_all_levels(design), strict=True)
        ]
        counts = [math.prod(map(len, each.values())) for each in picks]
        check_width(intercept + sum(counts), "Merge rare levels, or leave out an interaction.")
        columns, names = [ONES] * intercept, ["Intercept"] * intercept
        self.spans: dict[str, range] = {}  # the columns of each term that has any
        for shape, ranges, count in zip(design.shapes, picks, counts, strict=True):
            if only is not None and shape.term not in only:
                continue
            if count:
                self.spans[term_label(shape.term)] = range(len(columns), len(columns) + count)
            for column, name in self._columns(shape, ranges):
                columns.append(column)
                names.append(name)
        if not columns:
            raise FormulaError("The model has no columns. Give it an intercept or a predictor.")
        self.terms = tuple(names)
        self.basis = Basis(design.layout, levels, columns)

    def __reduce__(self) -> tuple[object, ...]:
        return Coding, (self.design, self.levels, self._only)

    @staticmethod
    def of(design: Design, moments: Moments, only: frozenset[Term] | None = None) -> "Coding":
        """The coding for the levels that these Moments have seen."""
        if not design.categories:
            return _coding(design, (), only)
        each = enumerate(moments.categories)
        return Coding(design, tuple(in_order(design, at, category) for at, category in each), only)

    def _columns(self, shape: Shape, ranges: dict[Factor, range]) -> Iterator[tuple[Column, str]]:
        for backwards in product(*reversed(ranges.values())):  # the first factor varies fastest
            picked = dict(zip(reversed(ranges), backwards, strict=True))
            cell = sorted((shape.categories[factor], at) for factor, at in picked.items())
            name = ":".join(
                f"{f.label}[{'T.' * ranges[f].start}{self.levels[shape.categories[f]][picked[f]]}]"
                if f in picked
                else f.label
                for f in shape.term
            )
            among, places = tuple(c for c, _ in cell), tuple(at for _, at in cell)
            yield Column(among, places, shape.monomial), name


_coding = lru_cache(Coding)


def sorted_levels(levels: Sequence[Any], declared: Sequence[Level] = ()) -> list[Any]:
    """In the declared order; or else numbers by value, and then text by code point."""
    if not declared:
        with suppress(TypeError):  # numbers and text are mixed
            return sorted(levels)
    rank = {level: at for at, level in enumerate(declared)}
    return sorted(levels, key=lambda one: (rank.get(one, len(rank)), _key(one)))


def _key(level: Any) -> Any:
    return tuple(map(_key, level)) if isinstance(level, tuple) else (isinstance(level, str), level)


def recode(levels: Sequence[Level], labels: Labels) -> Codes:
    """Each row's place among `levels`: -1 for a gap, or UNSEEN."""
    if labels.levels == levels:
        return labels.codes
    # A file of new rows may have only "1" and "2" of the levels "1", "2" and "3a".
    places: dict[Level, int] = {level: at for at, level in enumerate(levels)}
    if not all(level in places for level in labels.levels):
        places = {_spelling(level): at for at, level in enumerate(levels)} | places
        if numbers := [level for level in labels.levels if not isinstance(level, str)]:
            text = Spellings(levels).text
            places = {one: places[text(one)] for one in numbers if text(one) in places} | places
    moves = [places.get(level, places.get(_spelling(level), UNSEEN)) for level in labels.levels]
    return np.array([*moves, -1], np.int32).take(labels.codes)


def unseen_level(name: object, level: Level, where: str, known: Sequence[Level]) -> DataError:
    listed = ", ".join(f"{each!r:.40}" for each in known[:8]) + ", …" * (len(known) > 8)
    return DataError(
        f"{name} is {level!r:.80} at {where}, a level that the model has not seen. Use one of "
        f"{listed}; or fit again with rows of that level."
    )


def _spelling(level: Level) -> str:
    return str(level).lower() if str(level).lower() in ("true", "false") else str(level)


def check_baseline(design: Design, category: int, levels: Sequence[Level]) -> None:
    if category in design.baselines and not _baseline(design, category, levels):
        raise FormulaError(
            f"{design.categories[category]} has no level {design.baselines[category]!r} to be the "
            f"baseline. Choose one of its levels, such as {', '.join(map(repr, levels[:8]))}."
        )


def _baseline(design: Design, category: int, levels: Sequence[Level]) -> list[Level]:
    """The level that the formula chose, if there is one. A fold of the rows may lack it."""
    if (wanted := tidy_level(design.baselines.get(category))) is None:
        return []
    return [each for each in levels if each == wanted or _spelling(each) == _spelling(wanted)][:1]


def in_order(design: Design, at: int, category: Category) -> tuple[Level, ...]:
    levels = sorted_levels(category.levels, category.declared)
    return tuple(dict.fromkeys([*_baseline(design, at, levels), *levels]))


def _with_all_levels(design: Design) -> Iterator[set[Factor]]:
    """For each term, its categories that keep their baseline.

    One loses it if the rest of the term is within an earlier term. With no intercept, the first
    that would lose it does not.
    """
    earlier: dict[Factor, set[int]] = {}
    spare = not design.formula.intercept
    for at, shape in enumerate(design.shapes):
        whole = set()
        for factor in shape.categories:
            rest = [earlier.get(other, set()) for other in shape.term if other != factor]
            if rest and not set.intersection(*rest):
                whole.add(factor)
            elif spare:
                whole.add(factor)
                spare = False
        for factor in shape.term:
            earlier.setdefault(factor, set()).add(at)
        yield whole
