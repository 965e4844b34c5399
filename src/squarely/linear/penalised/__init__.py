"""Ridge, lasso and elastic net, from Moments or from a few rows."""

from squarely.linear.penalised.fitting import lasso, penalise, penalise_dataset, ridge
from squarely.linear.penalised.problem import Penalty
from squarely.linear.penalised.result import Path, Penalised

__all__ = ["Path", "Penalised", "Penalty", "lasso", "penalise", "penalise_dataset", "ridge"]
