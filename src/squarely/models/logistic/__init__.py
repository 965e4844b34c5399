"""Logistic regression, by Newton's method over sums that merge."""

from squarely.models.logistic.fitting import fit_dataset, logistic
from squarely.models.logistic.result import Logistic

__all__ = ["Logistic", "fit_dataset", "logistic"]
