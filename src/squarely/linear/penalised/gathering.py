"""Keep rows that are fewer than their columns, since they are smaller than their sums."""

from collections.abc import Callable
from functools import cached_property, partial, reduce
from typing import Any, TypeVar

import numpy as np

from squarely.design import Batch, Dataset
from squarely.kernels.factor import fill_whole
from squarely.kernels.inputs import inputs_for, readable, run
from squarely.kernels.lanes import Floats
from squarely.kernels.shifts import choose_shifts
from squarely.kernels.tiles import Codes, Recipe, new_tile
from squarely.moments import Moments, merge
from squarely.moments.accumulate import NO_CODES, form_of
from squarely.moments.moments import rescale
from squarely.sources.joining import stacked

T = TypeVar("T")

_NARROW = 100  # columns, up to which their sums cost next to nothing


class Unsummed(Moments):
    """The Moments of a batch, whose sums are made only if something asks for them."""

    batch: Batch

    @staticmethod
    def of(batch: Batch) -> "Unsummed":
        used, layout = batch.grouped(), batch.design.layout
        codes, categories = used.coded() if used.labels else (NO_CODES, ())
        form = form_of(list(map(readable, used.arrays)), used.weights is not None)
        tile, census = tile_of(used, codes, form, shift=True)
        rescale(form, census, layout.degree)
        categories = tuple(
            each._replace(levels=tuple(each.levels[at] for at in np.unique(own[tile[0, -1] == 0])))
            for each, own in zip(categories, codes, strict=True)
        )
        ungrouped = batch.rows - used.rows
        found = Unsummed(layout, form, census, batch.rows, np.empty(0), (), categories, ungrouped)
        found.batch = batch
        return found

    @cached_property
    def summed(self) -> Moments:
        return self.batch.moments()

    @property
    def sums(self) -> Floats:
        return self.summed.sums

    @property
    def tables(self) -> tuple[Floats, ...]:
        return self.summed.tables

    def _replace(self, **changes: Any) -> Moments:  # type: ignore[override]
        return self.summed._replace(**changes)


def tile_of(batch: Batch, codes: Codes, form: Floats, shift: bool = False) -> tuple[Floats, Floats]:
    """A batch as one of `kernels.tiles`, and its census. With `shift`, set the form's first."""
    arrays, rows = list(map(readable, batch.arrays)), batch.rows
    recipe = Recipe(form, batch.design.layout.products, batch.weights is not None)
    tile = new_tile(recipe, rows)
    inputs = inputs_for(arrays, 1e-6 * tile.size + 1e-4 * tile.shape[1])
    if shift:
        run(choose_shifts, inputs, codes, 0, rows, recipe)
    return tile[:, :, :rows], run(fill_whole, inputs, codes, rows, recipe, tile)


def moments_of(data: Dataset) -> Moments:
    """From one pass, and `Unsummed` if the rows are few."""
    return gathered(partial(data.fold, placed=False), Batch.moments, merge)


def gathered(
    fold: Callable[..., Any], function: Callable[[Batch], T], merge: Callable[[T, T], T]
) -> T | Unsummed:
    """`fold(function, merge)`, unless the rows prove few."""
    found = fold(partial(_kept, function), partial(_merged, function, merge))
    return Unsummed.of(_joined(found)) if isinstance(found, list) else found


def _are_few(batches: list[Batch]) -> bool:
    columns = len(batches[0].design.layout.monomials) - 2
    return columns > max(_NARROW, sum(batch.rows for batch in batches))


def _kept(function: Callable[[Batch], T], batch: Batch) -> T | list[Batch]:
    if not _are_few([batch]):
        return function(batch)
    used = batch.grouped()
    if any(np.isinf(each).any() for each in used.arrays if each.dtype.kind == "f") or (
        used.weights is not None and (used.weights < 0).any()
    ):
        used.refuse_invalid()
    return [batch.take(np.arange(batch.rows))._replace(locate=str)]  # a copy, free of its source


def _merged(function: Callable[[Batch], T], merge: Callable[[T, T], T], a: Any, b: Any) -> Any:
    if isinstance(a, list) and isinstance(b, list) and _are_few(a + b):
        return a + b
    return merge(*(reduce(merge, map(function, x)) if isinstance(x, list) else x for x in (a, b)))


def _joined(batches: list[Batch]) -> Batch:
    def joined(*parts: Any) -> Any:
        return None if parts[0] is None else stacked(list(parts))

    if len(batches) == 1:
        return batches[0]
    design, _, labels, *rest, _, _ = zip(*batches, strict=True)
    predictors = list(map(joined, *(batch.columns() for batch in batches)))
    target, weights, groups, places = (joined(*each) for each in rest)
    labelled = list(map(joined, *labels))
    return Batch(design[0], predictors, labelled, target, weights, groups, places, str)
