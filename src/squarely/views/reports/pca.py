"""The report of a principal component analysis."""

from squarely.language import tr
from squarely.models.pca import PCA
from squarely.views.plots.pca import charts
from squarely.views.reports import classic
from squarely.views.summaries.pca import finding

classic.register(PCA, charts, lambda _: tr("Principal component analysis"), finding)
