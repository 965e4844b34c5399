"""Nearest neighbours. As in scikit-learn, and unlike `squarely.knn`, features are not rescaled."""

from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from squarely.design import Dataset
from squarely.design.options import check_number
from squarely.estimators.classic import Classifier, PlainRegressor, Supervised
from squarely.models.knn.fitting import check_options, fit_knn


class _Neighbors(Supervised):
    def __init__(
        self, n_neighbors: int = 5, *, weights: str = "uniform", standardize: bool = False
    ) -> None:
        self.n_neighbors, self.weights, self.standardize = n_neighbors, weights, standardize

    def fit(self, X: Any, y: Any) -> Self:  # type: ignore[override]
        """Keep a copy of the rows, arranged for searching."""
        check_options(self.n_neighbors, self.weights)
        self._fit(X, y)
        self.n_samples_fit_ = self.fit_.n
        return self

    def kneighbors(
        self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        """The distances and rows of the nearest training rows; with no X, to each of the others.

        >>> model = KNeighborsRegressor(1).fit([[0], [1], [9]], [1, 2, 7])
        >>> [each.tolist() for each in model.kneighbors([[7]])]
        [[[2.0]], [[2]]]
        """
        check_is_fitted(self)
        k, most = self.fit_.k if n_neighbors is None else n_neighbors, self.fit_.n - (X is None)
        check_number("n_neighbors", k, f"a whole number from 1 to {most:,}", 1, most)
        if X is None:
            found = self.fit_.among_others(np.arange(self.fit_.n), k)
        else:
            found = self.fit_.nearest(self._checked(X, reset=False, dtype=np.float64), k)
        return found if return_distance else found[1]

    def _model(self, data: Dataset) -> Any:
        return fit_knn(data, self.n_neighbors, self.weights, self.standardize)


class KNeighborsClassifier(_Neighbors, Classifier):
    """A vote of the nearest rows, by Euclidean distance.

    >>> KNeighborsClassifier(1).fit([[0], [9]], ["a", "b"]).predict([[2]]).tolist()
    ['a']
    """


class KNeighborsRegressor(_Neighbors, PlainRegressor):
    """The mean of the nearest rows, by Euclidean distance.

    >>> KNeighborsRegressor(2).fit([[0], [1], [9]], [1, 2, 7]).predict([[2]]).tolist()
    [1.5]
    """
