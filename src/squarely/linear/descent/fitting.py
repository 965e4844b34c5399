"""Fit by gradient descent."""

from typing import Any

import numpy as np

from squarely.design import Dataset, bind
from squarely.errors import ConvergenceWarning, warn
from squarely.linear.aliasing import warn_of_aliases
from squarely.linear.descent.result import Descent
from squarely.linear.descent.scaling import Scaling
from squarely.linear.descent.walking import Settings, Walker
from squarely.linear.least_squares import from_moments
from squarely.linear.result import Fit
from squarely.linear.surface import Surface


def descend(
    x: Any,
    y: Any = None,
    *,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    momentum: float | None = None,
    schedule: str | None = None,
    max_steps: int | None = None,
    tol: float | None = None,
    seed: int = 0,
    degree: int = 1,
    intercept: bool = True,
    weights: Any = None,
    data: Any = None,
) -> Descent:
    """Fit a linear model by gradient descent: `descend(x, y)`, or `descend("y ~ x", data)`.

    The data, `degree`, `intercept` and `weights` are as for `fit`. The rest need no tuning.

    Args:
        batch_size: The rows in each step: 1 for stochastic descent, and None for all of them.
        learning_rate: Multiplies the gradient of the MSE, on columns of mean 0 and variance 1.
        momentum: The share of each step that carries over into the next.
        schedule: "constant", the default for all rows. Or "decay", the default for fewer, which
            lowers the rate as it goes and then averages their noisy steps.
        max_steps: When to give up, with a `ConvergenceWarning`.
        tol: When to stop. With all rows, the distance left in standardised coefficients (1e-14);
            with fewer, the share by which the MSE exceeds the least (1e-5).
        seed: Decides the order of the rows.

    A rate that is too high raises a `DivergenceError`, which gives the largest stable one.

    >>> found = descend([1, 2, 3, 4], [3, 5, 6, 9], learning_rate=0.25)
    >>> found.history.coef[:3].round(3).tolist()
    [[5.75, 0.0], [3.375, 0.95], [2.188, 1.425]]
    """
    settings = Settings(batch_size, learning_rate, momentum, schedule, max_steps, tol, seed)
    rows = bind(x, data if y is None else y, degree=degree, intercept=intercept, weights=weights)
    if batch_size is None:
        rows.source.expect_one_pass()
    return descend_dataset(rows, settings)


def descend_dataset(data: Dataset, settings: Settings, least: Fit | None = None) -> Descent:
    """`least` tells which columns are aliased, and how far there is to go. No step uses it."""
    if least is None:
        least = from_moments(data.design, data.moments())
        warn_of_aliases(least)
    surface = Surface(least.coding, least.moments)
    scaling = Scaling(surface, np.flatnonzero(least.solution.pivots))
    walker = Walker(scaling, settings)
    converged = walker.run(data, least.solution.loss / surface.weight / scaling.unit**2)
    marks, points = walker.trail()
    centred = scaling.centred(points[-1:])
    result = Descent(
        least.coding,
        least.moments,
        centred[:, 0],
        surface.for_user(surface.raw(centred)[0], least.solution)[0],
        data.source.notes,
        converged=converged,
        learning_rate=walker.rule.rate,
        momentum=walker.rule.momentum,
        schedule="decay" if walker.rule.decay else "constant",
        batch_size=walker.batch_size,
        marks=marks,
        trail=scaling.roughly_centred(points),
    )
    if not converged:
        warn(ConvergenceWarning(_unfinished(result, settings, scaling)))
    return result


def _unfinished(result: Descent, settings: Settings, scaling: Scaling) -> str:
    if scaling.steepest > 1e4 * scaling.flattest:
        remedy = "The columns are so nearly collinear that descent crawls: use fit, which is exact"
    elif result.batch_size and result.schedule == "constant":
        remedy = "At a constant rate the steps keep jittering: lower it, or let it decay"
    elif settings.learning_rate:
        remedy = "Allow more steps, or leave the learning rate out to have it chosen"
    else:
        remedy = "Allow more steps"
    return (
        f"Gradient descent had not converged by step {result.steps:,}: its MSE is "
        f"{result.gap:.3g} above the least, {result.least_mse:.6g}. {remedy}."
    )
