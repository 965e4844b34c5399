"""The standardised columns that descent works on, and the way back from them."""

import math

import numpy as np

from squarely.kernels.algebra import doubled, inner
from squarely.kernels.centring import partial_out, symmetric
from squarely.kernels.double import subtract
from squarely.kernels.lanes import Floats, Indices
from squarely.linear.surface import Surface


class Scaling:
    """The loss in standard units is `1 + gradient·w + w·curvature·w / 2`, from a start at w = 0.

    The `kept` columns lose their slopes on the `anchors`, which for the intercept is centring, and
    are divided by their `sizes`. The target loses `start` times each anchor, and is divided by
    `unit`.
    """

    def __init__(self, surface: Surface, kept: Indices) -> None:
        self.surface, self.kept = surface, kept
        basis = surface.basis
        grams = symmetric([basis.sums(surface.moments)], basis.problem.picks[np.append(kept, -1)])
        cross = grams[0, 0]
        self.anchors, constant = _anchors(surface, kept, cross)
        anchors, weights = self.anchors, cross[self.anchors, self.anchors]
        slopes = partial_out(grams, anchors)[:, 0].swapaxes(1, 2)
        self.start = float(slopes[0, -1] @ weights / weights.sum()) if constant else 0.0
        offsets = (slopes[0, -1] - self.start) + slopes[1, -1]
        self.slopes = slopes[:, :-1]
        self.slopes[:, anchors] = 0.0
        cross[anchors, anchors], cross[anchors, -1] = weights, weights * offsets
        cross[-1, -1] = max(cross[-1, -1], 0.0) + weights @ offsets**2
        lengths = np.sqrt(cross.diagonal())
        lengths[-1] = lengths[-1] or 1.0
        cross = 2.0 * cross / lengths / lengths[:, None]
        self.curvature, self.gradient = cross[:-1, :-1], -cross[:-1, -1]
        sizes = lengths / math.sqrt(surface.weight)
        self.sizes, self.unit = sizes[:-1], float(sizes[-1])
        bends = np.linalg.eigvalsh(self.curvature) if len(kept) else [2.0]
        self.steepest = float(bends[-1])
        self.flattest = max(float(bends[0]), 1e-16 * self.steepest)

    def loss(self, point: Floats) -> float:
        return float(1.0 + point @ (self.gradient + 0.5 * (self.curvature @ point)))

    def centred(self, points: Floats) -> Floats:
        """Rows of standardised coefficients as the surface's centred vectors."""
        own = doubled(points * (self.unit / self.sizes))
        taken = subtract(inner(own, self.slopes.swapaxes(1, 2)), (self.start, 0.0))
        own[:, :, self.anchors] = subtract(own[:, :, self.anchors], taken)
        return self._among_all(own)

    def roughly_centred(self, points: Floats) -> Floats:
        """The same in plain float64, for many points."""
        own = points * (self.unit / self.sizes)
        own[:, self.anchors] += self.start - own @ self.slopes[0]
        return self._among_all(own)

    def _among_all(self, own: Floats) -> Floats:
        vectors = np.zeros((*own.shape[:-1], len(self.surface.basis.columns)))
        vectors[..., self.kept] = own
        return vectors


def _anchors(surface: Surface, kept: Indices, gram: Floats) -> tuple[Indices, bool]:
    """The columns to centre the others on, and whether they add up to 1 in every row.

    They are the intercept, or else the levels of a category. Failing both, the column that an
    offset has made most like the others stands in.
    """
    basis = surface.basis
    cells: dict[tuple[int, ...], list[int]] = {}
    for at, place in enumerate(basis.order[kept].tolist()):
        if not (column := basis.columns[place]).monomial:
            cells.setdefault(column.categories, []).append(at)
    for found in cells.values():
        if math.isclose(gram.diagonal()[found].sum(), surface.weight, rel_tol=1e-13):
            return np.array(found), True
    lengths = np.sqrt(gram.diagonal()[:-1])
    likeness = ((gram[:-1, :-1] / lengths / lengths[:, None]) ** 2).sum(1)
    return np.argsort(-likeness.round(9), kind="stable")[:1], False
