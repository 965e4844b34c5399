"""The model to beat: always guessing the target's mean."""

from typing import NamedTuple

from squarely.design.batch import as_floats
from squarely.kernels.inputs import Array
from squarely.kernels.lanes import Floats
from squarely.kernels.tiles import SCALE, SHIFT
from squarely.moments import Moments


class Baseline(NamedTuple):
    """The mean is in two parts, since one float64 is too coarse for a large offset."""

    shift: float
    rest: float

    @staticmethod
    def of(moments: Moments) -> "Baseline":
        target = moments.layout.variables
        rest = moments.sums[0, target, 0] / moments.sums[0, 0, 0] / moments.form[SCALE, target]
        return Baseline(float(moments.form[SHIFT, target]), float(rest))

    def residuals(self, target: Array) -> Floats:
        if target.dtype.kind in "iu" and target.itemsize == 8:
            low = target & 2047  # what is left is exact as a float
            return (as_floats(target - low) - self.shift) + (low - self.rest)
        return (as_floats(target) - self.shift) - self.rest
