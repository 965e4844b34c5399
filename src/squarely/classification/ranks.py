"""How well a score ranks one class above the rest: the ROC curve and the area under it."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from squarely.kernels.lanes import Floats, Indices

_HALF = np.float64(0.5).view(np.int64)


class Ranks(NamedTuple):
    """The weight of the class, and of the rest, at each distinct score.

    Scores are kept as integers in the same order. Past a limit on how many there are, their last
    `coarse` bits go, so close ones tie. The result is the same however the rows were cut.
    """

    keys: Indices
    inside: Floats
    outside: Floats
    coarse: int = 0

    @staticmethod
    def of(keys: Indices, inside: NDArray[np.bool_], weights: Floats | None = None) -> "Ranks":
        if weights is None:  # sorting values is far quicker than finding their order
            sides = [np.unique(keys[side], return_counts=True) for side in (inside, ~inside)]
            (a, ins), (b, outs) = ((keys, counts.astype(float)) for keys, counts in sides)
            return Ranks(a, ins, np.zeros(len(a))).merge(Ranks(b, np.zeros(len(b)), outs))
        order = keys.argsort()
        return Ranks(keys[order], (weights * inside)[order], (weights * ~inside)[order])._tied(0)

    def merge(self, more: "Ranks") -> "Ranks":
        coarse = max(self.coarse, more.coarse)
        keys = np.concatenate([each.keys >> (coarse - each.coarse) for each in (self, more)])
        order = keys.argsort(kind="stable")  # which merges the two runs in linear time
        inside, outside = (np.concatenate([self[k], more[k]])[order] for k in (1, 2))
        return Ranks(keys[order], inside, outside, coarse)._tied(0)

    def within(self, limit: int) -> "Ranks":
        if len(self.keys) <= limit:
            return self
        # Neighbours stay apart until the highest bit in which they differ has gone.
        differences = self.keys[1:] ^ self.keys[:-1]
        return self._tied(int(np.partition(differences, -limit)[-limit]).bit_length())

    @property
    def area(self) -> float:
        """The chance that a row of the class outranks one of the rest; a tie counts half."""
        inside, outside = self.inside.sum(), self.outside.sum()
        if not inside or not outside:
            return math.nan
        below = (self.outside.cumsum() - self.outside / 2) / outside
        return float((self.inside * below).sum() / inside)

    def curve(self, points: int = 400) -> Floats:
        """False and true positive rates as the threshold falls, at about so many points."""
        rates = np.pad([self.outside[::-1].cumsum(), self.inside[::-1].cumsum()], ((0, 0), (1, 0)))
        rates /= np.where(rates[:, -1:] > 0, rates[:, -1:], np.nan)
        if rates.shape[1] <= points:
            return rates
        picks = np.nansum(rates, 0).searchsorted(np.linspace(0, 2, points))
        return rates[:, np.unique(picks.clip(max=rates.shape[1] - 1))]

    def _tied(self, bits: int) -> "Ranks":
        keys = self.keys >> bits
        starts = np.flatnonzero(np.concatenate([keys[:1] == keys[:1], keys[1:] != keys[:-1]]))
        if len(starts) == len(keys):
            return self._replace(keys=keys, coarse=self.coarse + bits)
        inside, outside = (np.add.reduceat(each, starts) for each in (self.inside, self.outside))
        return Ranks(keys[starts], inside, outside, self.coarse + bits)


def probability_keys(probabilities: Floats) -> Indices:
    """Integers in the same order, whose leading bits are as fine near 1 as they are near 0."""
    bits = np.minimum(probabilities + 0.0, 1 - probabilities).view(np.int64)
    return np.where(probabilities > 0.5, 2 * _HALF - bits, bits)
