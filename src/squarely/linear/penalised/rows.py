"""The loss, from rows that were kept in place of their sums."""

from copy import copy

import numpy as np

from squarely.design import Coding
from squarely.design.coding import recode
from squarely.design.features import Mask
from squarely.kernels.algebra import inner
from squarely.kernels.factor import centred
from squarely.kernels.lanes import Floats, Indices
from squarely.kernels.tiles import SHIFT
from squarely.linear.penalised.gathering import Unsummed, tile_of
from squarely.linear.surface import Surface
from squarely.moments import Moments
from squarely.moments.accumulate import NO_CODES


class Rows(Surface):
    """In place of a `gram`, it has a `factor`: the columns and the target, times the `roots` of the
    weights. `counted` says which rows of `batch` those are."""

    def __init__(self, coding: Coding, moments: Unsummed) -> None:
        basis, form = coding.basis, moments.form.copy()
        form[SHIFT] *= basis.shifted
        self._describe(coding, moments, form)
        self.batch = batch = moments.batch.grouped()
        codes = list(map(recode, coding.levels, batch.labels))
        tile = tile_of(batch, np.array(codes) if codes else NO_CODES, form)[0]
        self.counted = np.flatnonzero(tile[0, -1] == 0)
        picks = [basis.layout.column_of[each.monomial] for each in basis.columns]
        factor = tile[:, np.array([*picks, basis.layout.variables])[basis.order]]
        for at, (among, cell, _) in zip(basis.place, basis.columns if codes else (), strict=False):
            for category, level in zip(among, cell, strict=True):
                factor[:, at] *= codes[category] == level
        self._hold(factor, tile[:, 0], self.counted)

    def take(self, rows: Mask) -> "Rows":
        """The surface of some of the rows that count, about the same shift."""
        part = copy(self)
        part._hold(self.factor, self.roots, np.flatnonzero(rows))
        return part

    @property
    def variance(self) -> float:
        return float((centred(self.factor[:, -1:], self.roots)[0][0] ** 2).sum()) / self.weight

    def _hold(self, factor: Floats, roots: Floats, rows: Indices) -> None:
        self.factor, self.roots, self.n = factor.take(rows, 2), roots[:, rows], len(rows)
        self.weight = float(inner(self.roots[:, None], self.roots[:, None])[0, 0, 0])

    def _mean_squares(self, whole: Floats) -> Floats:
        squares: Floats = (inner(whole, self.factor.swapaxes(1, 2))[0] ** 2).sum(1)
        return squares / self.weight


def surface_of(coding: Coding, moments: Moments) -> Surface:
    return Rows(coding, moments) if isinstance(moments, Unsummed) else Surface(coding, moments)
