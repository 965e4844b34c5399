"""F tests: of equations in one fit's coefficients, and between nested fits."""

from squarely.linear.hypotheses.comparing import compare
from squarely.linear.hypotheses.testing import Test, test

__all__ = ["Test", "compare", "test"]
