"""The report of a decision tree."""

from squarely.models.tree import Tree
from squarely.views.plots.tree import charts
from squarely.views.reports import classic
from squarely.views.summaries.tree import finding, method

classic.register(Tree, charts, method, finding)
