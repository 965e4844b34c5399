"""Least squares, for scikit-learn."""

from copy import deepcopy
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import assert_all_finite

from squarely.design import Dataset, Design, bind_new
from squarely.errors import DataError
from squarely.estimators.base import Regressor
from squarely.estimators.inputs import blocks
from squarely.kernels.lanes import Floats
from squarely.kernels.tiles import SCALE
from squarely.linear.least_squares import from_moments
from squarely.linear.model import LinearModel
from squarely.linear.penalised import Penalty, penalise
from squarely.linear.penalised.sums import Sums
from squarely.linear.surface import Surface
from squarely.moments import Moments, merge


class _LeastSquares(Regressor):
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Add rows. The result is that of one `fit` to all the rows so far, not a step to it.

        >>> model = LinearRegression().fit([[1], [2]], [3, 5])
        >>> model.partial_fit([[3], [4]], [6, 9]).coef_.tolist()
        [1.9]
        """
        if not hasattr(self, "fit_"):
            return self.fit(X, y, sample_weight)
        targets, _ = self._read(X, y, sample_weight, reset=False)
        if len(targets) != len(olds := self._models()):
            raise DataError(
                f"y has {len(targets)} targets, but had {len(olds)}. Give the same ones."
            )
        models = []
        for at, (data, old) in enumerate(zip(targets, olds, strict=True)):
            design = data.design
            if design.layout.monomials != old.design.layout.monomials:
                raise DataError(
                    "The degree has changed since the last fit. Use fit to start again."
                )
            if design.weights is None and old.design.weights is not None:
                weighted = Design(design.formula, design.kinds, "", design.named)
                data = data._replace(reading=data.reading._replace(design=weighted))
            models.append(self._model(data, merge(old.moments, self._moments(data)), at))
        return self._keep(models, not isinstance(self.fit_, list))

    def _model(self, data: Dataset, moments: Moments, target: int) -> LinearModel:
        if getattr(self, "positive", False):
            return penalise(data.design, moments, Penalty(True, 0.0, positive=True), 0.0)
        return from_moments(data.design, moments)


class LinearRegression(_LeastSquares):
    """Ordinary least squares, with the parameters of scikit-learn's class of this name.

    `copy_X`, `tol` and `n_jobs` have no effect: X is never copied or changed, the solution is
    direct, and threads are used by default.

    Attributes:
        coef_: Of shape (features,), or (targets, features). An aliased column's is 0.
        intercept_: A number, or one for each target.
        fit_: The `squarely.Fit`, with errors, tests and plots; a list of them if y is 2-D. With
            `positive`, it is a `Penalised`, since the usual errors do not hold at a bound.

    >>> model = LinearRegression().fit([[1], [2], [3], [4]], [3, 5, 6, 9])
    >>> model.coef_.tolist(), model.fit_.std_err.round(3).tolist()
    ([1.9], [0.725, 0.265])
    """

    def __init__(
        self,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        tol: float = 1e-6,
        n_jobs: int | None = None,
        positive: bool = False,
    ) -> None:
        self.fit_intercept = fit_intercept
        self.copy_X = copy_X
        self.tol = tol
        self.n_jobs = n_jobs
        self.positive = positive

    @property
    def rank_(self) -> int:
        """Of X, once centred."""
        model = self._models()[0]
        return from_moments(model.design, model.moments).df_model

    @property
    def singular_(self) -> Floats:
        """Of X, once centred. From its cross-products, so good to 1e-8 of the largest."""
        model = self._models()[0]
        surface = Surface(model.coding, model.moments)
        first = int(model.design.formula.intercept)
        weight, *scales, _ = surface.form[SCALE]
        sizes = 1 / np.sqrt(weight) / np.array(scales)
        cross = Sums.of(model.coding, [surface.moments]).cross[0, 0, first:-1, first:-1]
        values = np.linalg.eigvalsh(cross * sizes * sizes[:, None])[::-1]
        return np.sqrt(np.maximum(values, 0.0))[: model.moments.rows]


class PolynomialRegression(_LeastSquares):
    """Least squares on the powers and products of the features, up to `degree`.

    Unlike a pipeline of `PolynomialFeatures`, it keeps its digits when a feature is far from 0.
    `coef_` is in the order of `terms_`; the other attributes are as for `LinearRegression`.

    >>> model = PolynomialRegression().fit([[1], [2], [3], [4]], [2, 5, 10, 17])
    >>> model.terms_, model.coef_.tolist()
    (['x', 'x^2'], [0.0, 1.0])
    """

    def __init__(self, degree: int = 2, *, fit_intercept: bool = True) -> None:
        self.degree = degree
        self.fit_intercept = fit_intercept

    @property
    def terms_(self) -> list[str]:
        """The name of each entry of `coef_`."""
        model: LinearModel = self._models()[0]
        return model.terms[model.design.formula.intercept :]

    def __setstate__(self, state: dict[str, Any]) -> None:
        # joblib may map arrays read-only, and a kernel would be compiled anew for those.
        super().__setstate__(deepcopy(state))

    def predict(self, X: Any) -> Floats:
        """From powers about the centre of the fitted rows, which `coef_` could not match.

        >>> model = PolynomialRegression().fit([[2021], [2022], [2023], [2024]], [2, 5, 10, 17])
        >>> model.predict([[2025]]).tolist()
        [26.0]
        """
        X = self._new(X)
        assert_all_finite(X, estimator_name=type(self).__name__, input_name="X")
        values = np.empty((X.shape[0], len(self._models())))
        for rows, block in blocks(X):
            for at, model in enumerate(self._models()):
                batches = bind_new(model.design, block).batches()
                values[rows, at] = np.concatenate([model.predictor.rows(b).fitted for b in batches])
        return values if self.coef_.ndim == 2 else values[:, 0]
