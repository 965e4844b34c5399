"""scikit-learn's contract, around one of the classic models. That model is `fit_`."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import assert_all_finite, check_is_fitted, validate_data

from squarely.design import Dataset
from squarely.design.binding import of_columns
from squarely.design.dataset import Reading
from squarely.design.design import Task
from squarely.errors import DataError, LimitError
from squarely.estimators.inputs import checked_weights
from squarely.kernels import jit
from squarely.kernels.lanes import Floats
from squarely.models.holding import free_memory
from squarely.sources.arrays import LOOSE, Matrix, default_names
from squarely.sources.base import Field, Labels
from squarely.sources.columns import tidy_level

_WEIGHTS = Field(f"{LOOSE}weights", "number")


class Classic(BaseEstimator):  # type: ignore[misc]
    """NaN in X is refused, unless the tags allow it. A sparse X is made dense, if that fits."""

    fit_: Any

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "fit_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _checked(self, X: Any, y: Any = "no_validation", **checks: Any) -> Any:
        """As `validate_data`, with X made dense."""
        gaps = self.__sklearn_tags__().input_tags.allow_nan
        checks = {"ensure_all_finite": "allow-nan" if gaps else True, **checks}
        found = validate_data(self, X, y, accept_sparse="csr", **checks)
        return (_dense(found[0]), found[1]) if isinstance(found, tuple) else _dense(found)

    def _dataset(self, X: Any, task: Task, y: Any = None, weights: Any = None) -> Dataset:
        jit.count_job()
        names = tuple(getattr(self, "feature_names_in_", ()))
        if not (named := len(set(names)) == X.shape[1]):
            names = default_names(X.shape[1])
        weights = checked_weights(weights, len(X))
        if weights is not None and not weights.any():
            raise DataError("Every sample weight is zero. Give some rows a weight above 0.")
        target = Field(f"{LOOSE}y", "label" if task == "classification" else "number")
        loose = {f: each for f, each in ((target, y), (_WEIGHTS, weights)) if each is not None}
        key: Any = names, ("number",) * (len(names) if named else 1), ("y", target.kind), named
        intercept, weighted = bool(getattr(self, "fit_intercept", True)), _WEIGHTS in loose
        design = of_columns(*key, 1, intercept, "" if weighted else None, task)
        reading = Reading(design, {}, y is not None and target, _WEIGHTS if weighted else None)
        return Dataset(reading, Matrix(X, names, loose))

    def _evaluated(self, X: Any, method: str | Callable[[Floats], Any]) -> Any:
        """A function of new rows, or the model's method of that name. It finds any NaN itself."""
        check_is_fitted(self)
        x = validate_data(self, X, reset=False, accept_sparse="csr", ensure_all_finite=False)
        function = getattr(self.fit_, method) if isinstance(method, str) else method
        found = self.fit_.evaluated(x := _dense(x), function)
        if found.dtype.kind == "f" and np.isnan(found.reshape(len(x), -1)[:, 0]).any():
            assert_all_finite(x, estimator_name=type(self).__name__, input_name="X")
        return found


class Supervised(Classic):
    """A subclass stores its parameters, and says in `_model` how to fit."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """`X` is (rows, features), and `y` has a value for each row."""
        return self._fit(X, y, sample_weight)

    def _fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        raise NotImplementedError

    def _model(self, data: Dataset) -> Any:
        raise NotImplementedError


class PlainRegressor(RegressorMixin, Supervised):  # type: ignore[misc]
    def predict(self, X: Any) -> Floats:
        """A number for each row of X."""
        return self._evaluated(X, "outputs")  # type: ignore[no-any-return]

    def _fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X, y = self._checked(X, y, y_numeric=True)
        self.fit_ = self._model(self._dataset(X, "regression", y, sample_weight))
        return self


class Classifier(ClassifierMixin, Supervised):  # type: ignore[misc]
    def predict(self, X: Any) -> Any:
        """The likeliest of `classes_` for each row of X."""
        places = self._evaluated(X, "choices")
        return self.classes_[self._places].take(places)

    def predict_proba(self, X: Any) -> Floats:
        """A row for each of X's, with the probability of each of `classes_`."""
        return self._for_all_classes(self._evaluated(X, "outputs"), 0.0)

    def predict_log_proba(self, X: Any) -> Floats:
        """The logarithms of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def _for_all_classes(self, found: Floats, otherwise: float) -> Floats:
        """The model lacks a class whose rows all have a weight of 0."""
        if len(self._places) == len(self.classes_):
            return found
        whole = np.full((len(found), len(self.classes_)), otherwise)
        whole[:, self._places] = found
        return whole

    def _fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X, y = self._checked(X, y)
        if y.dtype.kind not in "biuU":  # which are always labels
            check_classification_targets(y)
        classes, codes = np.unique(y, return_inverse=True)
        # Our own labels are tidied, but scikit-learn tells "a" from "a ".
        levels = tuple(
            each if isinstance(each, str) else tidy_level(each) for each in classes.tolist()
        )
        labels: Any = Labels(codes.astype(np.int32), levels, True)  # type: ignore[arg-type]
        self.classes_ = classes
        weights = self._weights(codes, sample_weight)
        self.fit_ = self._model(self._dataset(X, "classification", labels, weights))
        self._places = np.array([levels.index(each) for each in self.fit_.schema.classes])
        return self

    def _weights(self, codes: Any, sample_weight: Any) -> Any:
        """With `class_weight` multiplied in, for an estimator that has it."""
        if (by_class := getattr(self, "class_weight", None)) is None:
            return sample_weight
        from sklearn.utils.class_weight import compute_class_weight

        own = checked_weights(1.0 if sample_weight is None else sample_weight, len(codes))
        given = {"classes": self.classes_, "y": self.classes_[codes], "sample_weight": own}
        return compute_class_weight(by_class, **given)[codes] * own


def _dense(x: Any) -> Any:
    if not sparse.issparse(x):
        return x
    if (size := 8 * x.shape[0] * x.shape[1]) > 1 << 26 and 2 * size > free_memory():
        raise LimitError(
            f"This estimator makes a sparse X dense, and at {size / 1e9:.1f} GB there is no room "
            "for that. Use fewer rows or columns, or scikit-learn's own estimator."
        )
    return x.toarray()
