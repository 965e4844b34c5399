"""What the regressors share: scikit-learn's contract, around one Squarely model for each target."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils.validation import assert_all_finite, check_is_fitted, validate_data

from squarely import metrics
from squarely.design import Batch, Dataset
from squarely.errors import DataError, OptionError
from squarely.estimators.inputs import checked_weights, complete, dataset, is_finite, plain
from squarely.kernels.lanes import Floats
from squarely.linear.model import LinearModel
from squarely.moments import Moments, merge

_LOOSE = {"accept_sparse": "csr", "ensure_all_finite": False}


class Regressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """A subclass stores its parameters, and says in `_model` how to fit one target."""

    fit_intercept: bool
    _keeps_column = True  # whether a y of one column gives 2-D coefficients and predictions

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """`X` is (rows, features), dense or sparse; `y` is (rows,) or (rows, targets).

        >>> from squarely.estimators import LinearRegression
        >>> LinearRegression().fit([[1], [2], [3]], [[5, 1], [7, 0], [9, -1]]).coef_.tolist()
        [[2.0], [-1.0]]
        """
        targets, flat = self._read(X, y, sample_weight, reset=True)
        models = [
            self._model(data, _counted(self._moments(data)), at) for at, data in enumerate(targets)
        ]
        return self._keep(models, flat)

    def predict(self, X: Any) -> Floats:
        """One value for each row of `X`, or a row of them if there are several targets.

        >>> from squarely.estimators import LinearRegression
        >>> LinearRegression().fit([[1], [2], [3]], [5, 7, 9]).predict([[10]]).tolist()
        [23.0]
        """
        X = self._new(X)
        with np.errstate(invalid="ignore"):
            values: Floats = X @ self.coef_.T + self.intercept_
        # A NaN or infinity shows in the values, unless BLAS has skipped it for a coefficient of 0.
        if not (self.coef_.all() and is_finite(values)):
            assert_all_finite(X, estimator_name=type(self).__name__, input_name="X")
        return values

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R², as scikit-learn defines it.

        >>> from squarely.estimators import LinearRegression
        >>> LinearRegression().fit([[1], [2], [3]], [5, 7, 9]).score([[1], [2], [3]], [5, 7, 9])
        1.0
        """
        values = self.predict(X)
        if values.ndim == 1 and len(values) > 1 and plain(y, 1) is not None:
            return float(
                metrics.r2_score(y, values, sample_weight=sample_weight, force_finite=True)
            )
        return float(r2_score(y, values, sample_weight=sample_weight))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coef_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.target_tags.multi_output = True
        return tags

    def _moments(self, data: Dataset) -> Moments:
        return complete(data, data.fold(Batch.moments, merge))

    def _model(self, data: Dataset, moments: Moments, target: int) -> LinearModel:
        raise NotImplementedError

    def _check_parameters(self, targets: int) -> None:
        for name in ("fit_intercept", "positive"):
            if not isinstance(value := getattr(self, name, False), bool | np.bool_):
                raise OptionError(f"{name} must be True or False, not {value!r:.40}.")

    def _read(self, X: Any, y: Any, weights: Any, reset: bool) -> tuple[list[Dataset], bool]:
        """A dataset for each target, and whether y is 1-D."""
        matrix, target = plain(X, 2), plain(y, 1, 2)
        if matrix is None or target is None or len(matrix) != len(target) or not is_finite(target):
            X, y = validate_data(self, X, y, reset, y_numeric=True, multi_output=True, **_LOOSE)
        else:
            validate_data(self, X, target, reset, skip_check_array=True)
            X, y = matrix, target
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
        """New rows, which may still hold NaN or infinity."""
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        matrix = plain(X, 2)
        X = validate_data(self, X, reset=False, skip_check_array=matrix is not None, **_LOOSE)
        return X if matrix is None else matrix


def _counted(moments: Moments) -> Moments:
    if not moments.n:
        raise DataError("Every sample weight is zero. Give some rows a weight above 0.")
    return moments
