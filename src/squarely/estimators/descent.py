"""Gradient descent, for scikit-learn."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, Self

from sklearn.utils import check_random_state

from squarely.design import Dataset
from squarely.estimators.base import Regressor
from squarely.linear.descent import Settings, descend_dataset
from squarely.linear.least_squares import from_moments
from squarely.linear.model import LinearModel
from squarely.moments import Moments


class GradientDescentRegressor(Regressor):
    """Least squares by gradient descent, which needs no scaler before it and no tuning.

    The parameters are those of `squarely.descend`, with `random_state` for its `seed`.

    Attributes:
        coef_, intercept_: As for `LinearRegression`.
        n_iter_: The steps taken; the most of any target.
        fit_: The result of `descend`, with its `history`; a list of them if y is 2-D.

    >>> model = GradientDescentRegressor().fit([[1], [2], [3], [4]], [3, 5, 6, 9])
    >>> model.coef_.round(6).tolist(), model.fit_.converged
    ([1.9], True)
    """

    def __init__(
        self,
        *,
        batch_size: int | None = None,
        learning_rate: float | None = None,
        momentum: float | None = None,
        schedule: str | None = None,
        max_steps: int | None = None,
        tol: float | None = None,
        fit_intercept: bool = True,
        random_state: Any = 0,
    ) -> None:
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.momentum = momentum
        self.schedule = schedule
        self.max_steps = max_steps
        self.tol = tol
        self.fit_intercept = fit_intercept
        self.random_state = random_state

    def _model(self, data: Dataset, moments: Moments, target: int) -> LinearModel:
        options = self.get_params(deep=False)
        del options["fit_intercept"]
        seed = options.pop("random_state")
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31 - 1)
        settings = Settings(**options, seed=seed)
        return descend_dataset(data, settings, from_moments(data.design, moments))

    def _keep(self, models: Sequence[Any], flat: bool) -> Self:
        self.n_iter_ = max(model.steps for model in models)
        return super()._keep(models, flat)
