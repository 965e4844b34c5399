"""k-means: group rows around the centres that they are nearest to."""

from squarely.models.kmeans.fitting import kmeans
from squarely.models.kmeans.result import KMeans

__all__ = ["KMeans", "kmeans"]
