"""k-nearest neighbours: predict from the training rows that are most like a new one."""

from squarely.models.knn.fitting import knn
from squarely.models.knn.result import Neighbors

__all__ = ["Neighbors", "knn"]
