"""k-means, with scikit-learn's parameters and defaults."""

import warnings
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from squarely.errors import OptionError
from squarely.estimators.classic import Classic
from squarely.kernels.lanes import Floats, Indices
from squarely.models.kmeans.fitting import Settings, fit_kmeans


class KMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, Classic):  # type: ignore[misc]
    """`init` is "k-means++" or the centres to start from.

    >>> KMeans(2, random_state=0).fit([[1], [2], [8], [9]]).cluster_centers_.tolist()
    [[1.5], [8.5]]
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        n_init: Any = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        random_state: Any = None,
    ) -> None:
        self.n_clusters, self.init, self.n_init = n_clusters, init, n_init
        self.max_iter, self.tol, self.random_state = max_iter, tol, random_state

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find `cluster_centers_`, and each row's cluster in `labels_`."""
        X = self._checked(X, dtype=np.float64, order="C")
        data = self._dataset(X, "unsupervised", None, sample_weight)
        self.fit_ = model = fit_kmeans(data, self._settings())
        self.cluster_centers_, self.labels_ = model.centers.copy(), model.outputs(X)
        self.inertia_, self.n_iter_, self._n_features_out = model.inertia, model.steps, model.k
        if (found := np.count_nonzero(model.sizes)) < model.k:
            message = f"Only {found} of the {model.k} clusters have rows. Some rows may be equal."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def predict(self, X: Any) -> Indices:
        """Each row's nearest centre."""
        return self._evaluated(X, "outputs")  # type: ignore[no-any-return]

    def transform(self, X: Any) -> Floats:
        """Each row's distance to each centre."""
        return self._evaluated(X, "distances")  # type: ignore[no-any-return]

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the inertia of these rows."""
        check_is_fitted(self)
        data = self._dataset(self._checked(X, reset=False), "unsupervised", None, sample_weight)
        return -float(self.fit_.score(data).inertia)

    def _settings(self) -> Settings:
        if (named := isinstance(self.init, str)) and self.init != "k-means++":
            raise OptionError(f"init must be 'k-means++' or the centres, not {self.init!r:.40}.")
        seed: Any = self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31 - 1)
        restarts, start = 1 if self.n_init == "auto" else self.n_init, None if named else self.init
        return Settings(
            self.n_clusters, seed, restarts, self.max_iter, self.tol, False, start
        ).checked()
