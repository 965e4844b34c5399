"""`PCA`."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_array, check_is_fitted

from squarely.estimators.classic import Classic
from squarely.kernels.lanes import Floats
from squarely.models.pca import fit_dataset


class PCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Classic):  # type: ignore[misc]
    """Principal component analysis. `n_components` is a number, a share of the variance, or None.

    `whiten` gives each component a variance of 1. `copy`, `svd_solver` and `random_state` are
    accepted so that existing code runs, and have no effect: the answer is always exact.

    >>> PCA(1).fit([[0, 0], [3, 4], [6, 8]]).explained_variance_.round(9).tolist()
    [25.0]
    """

    def __init__(
        self,
        n_components: int | float | None = None,
        *,
        whiten: bool = False,
        copy: bool = True,
        svd_solver: str = "auto",
        random_state: Any = None,
    ) -> None:
        self.n_components, self.whiten = n_components, whiten
        self.copy, self.svd_solver, self.random_state = copy, svd_solver, random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find `components_`, and the variance along each."""
        self.fit_ = model = fit_dataset(
            self._dataset(self._checked(X), "unsupervised"), self.n_components
        )
        self.components_, self.mean_ = model.components.copy(), model.mean.copy()
        self.explained_variance_ = model.explained_variance
        self.explained_variance_ratio_ = model.explained_variance_ratio
        self.singular_values_ = model.deviations[: model.k] * (model.n - 1) ** 0.5
        self.n_components_, self.n_samples_ = model.k, model.n
        rest = model.deviations[model.k :]
        self.noise_variance_ = float(rest @ rest) / max(len(rest), 1)
        return self

    def transform(self, X: Any) -> Floats:
        """Each row's place along each component."""
        places: Floats = self._evaluated(X, "outputs")
        return places / self._spreads() if self.whiten else places

    def inverse_transform(self, X: Any) -> Floats:
        """The rows at these places."""
        check_is_fitted(self)
        places = check_array(X, dtype=np.float64)
        return self.fit_.inverse_transform(places * self._spreads() if self.whiten else places)  # type: ignore[no-any-return]

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def _spreads(self) -> Floats:
        """A component with no variance but rounding's is left as it is."""
        spreads = self.fit_.deviations[: self.n_components_]
        return np.where(spreads > 1e-14 * spreads[0], spreads, 1.0)
