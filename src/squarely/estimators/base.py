"""What the regressors share: scikit-learn's contract, around one Squarely model for each target."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from squarely.design import Dataset
from squarely.errors import DataError, OptionError
from squarely.estimators.inputs import checked_weights, complete_moments, dataset
from squarely.kernels.lanes import Floats
from squarely.linear.model import LinearModel
from squarely.moments import Moments


class Regressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """A subclass stores its parameters, and says in `_model` how to fit one target."""

    fit_intercept: bool
    _keeps_column = True  # whether a y of one column gives 2-D coefficients and predictions

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """`X` is (rows, features), dense or sparse; `y` is (rows,) or (rows, targets)."""
        targets, flat = self._read(X, y, sample_weight, reset=True)
        models = [
            self._model(data, _counted(complete_moments(data)), at)
            for at, data in enumerate(targets)
        ]
        return self._keep(models, flat)

    def predict(self, X: Any) -> Floats:
        return self._new(X) @ self.coef_.T + self.intercept_  # type: ignore[no-any-return]

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coef_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.target_tags.multi_output = True
        return tags

    def _model(self, data: Dataset, moments: Moments, target: int) -> LinearModel:
        raise NotImplementedError

    def _check_parameters(self, targets: int) -> None:
        for name in ("fit_intercept", "positive"):
            if not isinstance(value := getattr(self, name, False), bool | np.bool_):
                raise OptionError(f"{name} must be True or False, not {value!r:.40}.")

    def _read(self, X: Any, y: Any, weights: Any, reset: bool) -> tuple[list[Dataset], bool]:
        """A dataset for each target, and whether y is 1-D."""
        loose = {"accept_sparse": "csr", "ensure_all_finite": False, "multi_output": True}
        X, y = validate_data(self, X, y, reset=reset, y_numeric=True, **loose)
        y = y.toarray() if hasattr(y, "toarray") else y
        columns, weights = np.atleast_2d(y.T), checked_weights(weights, len(y))
        self._check_parameters(len(columns))
        names = getattr(self, "feature_names_in_", None)
        options = {"degree": getattr(self, "degree", 1), "intercept": self.fit_intercept}
        return [dataset(X, column, weights, names, **options) for column in columns], y.ndim == 1

    def _keep(self, models: Sequence[LinearModel], flat: bool) -> Self:
        coef = np.array([model.coef for model in models])
        coef[np.isnan(coef)] = 0.0
        single = flat or (len(models) == 1 and not self._keeps_column)
        self.coef_ = coef[0 if single else slice(None), int(self.fit_intercept) :].copy()
        self.intercept_ = coef[0 if flat else slice(None), 0].copy() if self.fit_intercept else 0.0
        self.fit_ = models[0] if flat else list(models)
        return self

    def _models(self) -> list[Any]:
        return self.fit_ if isinstance(self.fit_, list) else [self.fit_]

    def _new(self, X: Any) -> Any:
        check_is_fitted(self)
        return validate_data(self, X, accept_sparse="csr", reset=False)


def _counted(moments: Moments) -> Moments:
    if not moments.n:
        raise DataError("Every sample weight is zero. Give some rows a weight above 0.")
    return moments
