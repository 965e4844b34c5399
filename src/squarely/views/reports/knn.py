"""The report of a nearest-neighbours model."""

from squarely.models.knn import Neighbors
from squarely.views.plots.knn import charts
from squarely.views.reports import classic
from squarely.views.summaries.knn import finding, method

classic.register(Neighbors, charts, method, finding)
