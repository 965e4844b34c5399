"""Diagnostics of a least-squares fit, from one more pass over its rows."""

from squarely.linear.checks.checking import check_on
from squarely.linear.checks.result import Check, Finding, PerRow, Statistic

__all__ = ["Check", "Finding", "PerRow", "Statistic", "check_on"]
