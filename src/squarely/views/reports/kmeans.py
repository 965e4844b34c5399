"""The report of k-means."""

from squarely.models.kmeans import KMeans
from squarely.views.plots.kmeans import charts
from squarely.views.reports import classic
from squarely.views.summaries.kmeans import finding, method

classic.register(KMeans, charts, method, finding)
