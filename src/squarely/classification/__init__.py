"""How well labels are predicted, from counts that merge."""

from squarely.classification.scores import ClassScores
from squarely.classification.tally import Tally

__all__ = ["ClassScores", "Tally"]
