"""Decision trees: predict by asking one question of a row after another."""

from squarely.models.tree.fitting import tree
from squarely.models.tree.result import Tree

__all__ = ["Tree", "tree"]
