"""Moments: the cross-products of `[1, X, y]` about a shift. Accumulate, merge, solve."""

from squarely.moments.accumulate import accumulate
from squarely.moments.basis import Basis
from squarely.moments.layout import Layout
from squarely.moments.moments import Category, Moments, merge
from squarely.moments.solution import Solution, solve

__all__ = ["Basis", "Category", "Layout", "Moments", "Solution", "accumulate", "merge", "solve"]
