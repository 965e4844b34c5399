"""Principal component analysis."""

from squarely.models.pca.fitting import fit_dataset, pca
from squarely.models.pca.result import PCA

__all__ = ["PCA", "fit_dataset", "pca"]
