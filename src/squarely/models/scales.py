"""What a difference in each feature counts for, in models that measure distances."""

import math
from functools import reduce
from typing import NamedTuple

import numpy as np

from squarely.design.features import Features, Mask
from squarely.kernels import threads
from squarely.kernels.lanes import Floats

JITTER = 2.0**-51  # of a mean: a column that varies no more is a constant, rounded in two ways


class Spread(NamedTuple):
    """The means and standard deviations of some rows. No square overflows on the way."""

    weight: float
    mean: Floats
    deviation: Floats

    @staticmethod
    def of(x: Floats, weights: Floats | None = None) -> "Spread":
        step = 64 + (1 << 17) // x.shape[1]  # rows that stay in the cache
        parts = [slice(at, at + step) for at in range(0, len(x) or 1, step)]

        def part(rows: slice) -> Spread:
            return Spread._of(x[rows], None if weights is None else weights[rows])

        return reduce(Spread.merge, threads.ordered(part, parts))

    @staticmethod
    def _of(x: Floats, weights: Floats | None) -> "Spread":
        if not len(x):
            return Spread(0.0, *np.zeros((2, x.shape[1])))
        shares = np.ones(len(x)) if weights is None else weights
        weight = float(shares.sum())
        shares, gaps = shares / weight, np.subtract(x.T, x[0, :, None], order="C")
        unit = np.maximum(gaps.max(1), -gaps.min(1)).clip(1e-300)
        gaps /= unit[:, None]
        mean = np.einsum("ji,i->j", gaps, shares)
        gaps -= mean[:, None]
        variance = np.einsum("ji,ji,i->j", gaps, gaps, shares)
        return Spread(weight, x[0] + mean * unit, np.sqrt(variance) * unit)

    def merge(self, more: "Spread") -> "Spread":
        if not self.weight or not more.weight:
            return self if self.weight else more
        weight, gap = self.weight + more.weight, more.mean - self.mean
        a, b = math.sqrt(self.weight / weight), math.sqrt(more.weight / weight)
        within = np.hypot(a * self.deviation, b * more.deviation)
        return Spread(weight, self.mean + gap * b * b, np.hypot(within, gap * a * b))

    @property
    def varies(self) -> Mask:
        return self.deviation > 1e-305 + JITTER * abs(self.mean)

    def scale(self, features: Features) -> Floats:
        """One over each standard deviation, and 0 for a constant.

        A level's indicator stays as it is, or a rare level would outweigh everything. Two rows of
        different levels are then as far apart as two rows typically are in a standardised feature.
        """
        scale = 1 / np.where(self.varies, self.deviation, np.inf)
        if features.levels:
            scale[[not column.monomial for column in features.columns]] = 1.0
        return scale
