"""The report of a logistic regression."""

from squarely.language import tr
from squarely.models.logistic import Logistic
from squarely.views.plots.logistic import charts
from squarely.views.reports import classic

classic.register(Logistic, charts, lambda _: tr("Logistic regression"))
