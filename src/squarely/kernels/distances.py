"""Squared distances, 32 at a time.

They are sums of squared differences. The usual `|a|² - 2a·b + |b|²` is hardly quicker in lanes,
and loses every digit far from the origin. Scaling the differences, and not the values, keeps rows
that are equally far exactly so.
"""

from typing import Any

from squarely.kernels.jit import helper
from squarely.kernels.lanes import Floats, Lanes, load, spread


def frozen(array: Any) -> Any:
    """A read-only view, so that one compile serves users' arrays whether or not they are so."""
    view = array.view()
    view.setflags(write=False)
    return view


@helper
def squares(tile: Floats, top: int, at: int, points: Floats, point: int, scale: Floats) -> Lanes:
    """From a point to 32 columns of `tile` from `at`, with a feature in each row from `top`."""
    total = spread(0.0)
    for j in range(len(scale)):
        gap = (load(tile, top + j, at) - points[point, j]) * scale[j]
        total = total + gap * gap
    return total
