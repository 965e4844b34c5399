"""Choose the values that cross-products are taken about, and the units that they are taken in."""

import math

import numpy as np

from squarely.kernels.across import total
from squarely.kernels.inputs import Inputs, read
from squarely.kernels.jit import Kernel, helper, maker
from squarely.kernels.lanes import WIDTH, Floats, if_nan, load, spread
from squarely.kernels.tiles import (
    COUNTED,
    HIGHEST,
    LOWEST,
    SCALE,
    SHIFT,
    Codes,
    Recipe,
    new_census,
    new_tile,
    screen,
)

_SAMPLE = 64


@maker
def set_shifts(inputs: Inputs, codes: Codes, first: int, stop: int, recipe: Recipe) -> None:
    """Set each variable's shift to a central value of the rows that count.

    That is the value of an even sample that is nearest the sample's mean. An outlier cannot drag
    it far, and a constant column less its shift is exactly zero.
    """
    tile, census = new_tile(recipe, _SAMPLE), new_census(recipe)
    values, probe = tile[0], len(tile[0]) - 1
    step = (stop - first + _SAMPLE - 1) // _SAMPLE
    count = 0
    for start in range(first, first + step):
        count = (stop - start + step - 1) // step
        read(inputs, start, step, count, tile, 0 if recipe.weighted else 1)
        screen(values, count, codes, start, step, recipe.weighted, census)
        if census[COUNTED, 0]:
            break
    else:
        return
    heaviest, weight = 0.0, 0.0
    for r in range(count):
        values[0, r] = 0.0 if values[probe, r] else values[0, r] if recipe.weighted else 1.0
        heaviest = max(heaviest, values[0, r])
    for r in range(count):
        values[0, r] /= heaviest
        weight += values[0, r]
    for v in range(1, recipe.form.shape[1]):
        shares = spread(0.0)
        for at in range(0, count, WIDTH):
            share = load(values, v, at) * (load(values, 0, at) / weight) + load(values, probe, at)
            shares = shares + if_nan(share, 0.0, share)
        mean, nearest = total(shares), np.inf
        for r in range(count):
            distance = abs(values[v, r] / 2 - mean / 2) + values[probe, r]
            if distance < nearest:
                nearest, recipe.form[SHIFT, v] = distance, values[v, r]


@helper
def set_scales(form: Floats, census: Floats, degree: int) -> bool:
    """Scale by a power of two each variable whose powers could overflow or underflow.

    Returns whether any scale has changed.
    """
    changed = False
    for v in range(form.shape[1]):
        lowest, highest = census[LOWEST, v], census[HIGHEST, v]
        size = highest / 2 - lowest / 2 if v and lowest < highest else abs(highest)
        exponent = max(-1000, min(1000, math.frexp(size)[1])) if lowest <= highest else 0
        if abs(exponent) * (degree if v else 1) <= 120:
            exponent = 0
        scale = math.ldexp(1.0, -(exponent // 2 * 2))  # even, so that a weight's has a root
        changed |= scale != form[SCALE, v]
        form[SCALE, v] = scale
    return changed


choose_shifts = Kernel(set_shifts)
choose_scales = Kernel(set_scales)
