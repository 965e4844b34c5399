"""Least squares by gradient descent: batch, mini-batch and stochastic."""

from squarely.linear.descent.fitting import descend, descend_dataset
from squarely.linear.descent.result import Descent, History
from squarely.linear.descent.walking import Settings

__all__ = ["Descent", "History", "Settings", "descend", "descend_dataset"]
