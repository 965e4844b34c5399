"""A grown tree, and its file."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from types import MappingProxyType
from typing import Any, ClassVar, Self

import numpy as np

from squarely.design.features import Style
from squarely.design.saving import numbers
from squarely.kernels.growing import CHILD, FEATURE, FIRST, GAPS_LEFT, LAST
from squarely.kernels.lanes import Floats, Indices
from squarely.modelfile import Json
from squarely.models.base import Supervised
from squarely.models.schema import Schema
from squarely.models.tree.nodes import Limits, Nodes
from squarely.showing import Text, view

CRITERIA = {"classification": ("gini", "entropy"), "regression": ("squared_error",)}

_LINKS = {"child": CHILD, "feature": FEATURE, "gaps_left": GAPS_LEFT, "first": FIRST, "last": LAST}


@dataclass(frozen=True, eq=False, repr=False)
class Tree(Supervised):
    """A row goes left if its value is at most the threshold, or is one of the listed levels.

    >>> import squarely as sq
    >>> model = sq.tree("dist ~ speed", "examples/cars.csv", max_depth=1)
    >>> model.depth, model.leaves, dict(model.importances)
    (1, 2, {'speed': 1.0})
    """

    kind: ClassVar[str] = "tree"
    style: ClassVar[Style] = "codes"
    gaps: ClassVar[bool] = True

    criterion: str
    limits: Limits
    nodes: Nodes

    @cached_property
    def depth(self) -> int:
        """The most questions that a row is asked."""
        depth, level = 0, self.nodes.child[:1]
        while len(level := level[level > 0]):
            depth, level = depth + 1, self.nodes.child[np.concatenate([level, level + 1])]
        return depth

    @property
    def leaves(self) -> int:
        """How many leaves, and so rules, there are."""
        return len(self.nodes.links) // 2 + 1

    @property
    def importances(self) -> Mapping[str, float]:
        """Each feature's share of the fall in impurity, in the order of `features`."""
        shares = self.nodes.importances(len(self.features)).tolist()
        return MappingProxyType(dict(zip(self.features, shares, strict=True)))

    @property
    def options(self) -> dict[str, Any]:
        pairs = self.limits._asdict().items()
        changed = {name: v for name, v in pairs if v != Limits._field_defaults[name]}
        entropy = self.criterion if self.criterion == "entropy" else None
        return changed | {"criterion": entropy, "task": self.task}

    def rules(self, lang: str = "en") -> Text:
        """The summary with the rule of every leaf, and not only of the largest.

        >>> import squarely as sq
        >>> model = sq.tree("dist ~ speed", "examples/cars.csv", max_depth=1)
        >>> "speed ≤ 17.5" in model.rules()
        True
        """
        text: Text = view("blocks").as_text(
            view("dispatch").show("summary", self, lang=lang, rules=None)
        )
        return text

    def outputs(self, x: Floats) -> Floats:
        values = self.nodes.values.take(self.nodes.leaves(x), axis=0)
        return values if self.schema.classes else values[:, 0]

    def choices(self, x: Floats) -> Indices:
        return self._likeliest.take(self.nodes.leaves(x))

    @cached_property
    def _likeliest(self) -> Indices:
        return self.nodes.values.argmax(1)  # type: ignore[no-any-return]

    def to_dict(self) -> dict[str, Any]:
        shape = {"depth": self.depth, "leaves": self.leaves, "importances": dict(self.importances)}
        return super().to_dict() | {"criterion": self.criterion, **self.limits._asdict(), **shape}

    def encode(self) -> Json:
        nodes = self.nodes
        columns = {name: nodes.links[:, at] for name, at in _LINKS.items()} | nodes._asdict()
        del columns["links"]
        saved = {name: column.tolist() for name, column in columns.items()}
        return {"criterion": self.criterion, "limits": self.limits._asdict(), "nodes": saved}

    @classmethod
    def restore(cls, schema: Schema, saved: Json) -> Self:
        if saved["criterion"] not in CRITERIA[schema.design.task]:
            raise ValueError("its criterion is unknown")
        own, count = saved["nodes"], len(saved["nodes"]["child"])
        nodes = Nodes(
            np.column_stack([_whole(own[name], count) for name in _LINKS]),
            numbers(own["thresholds"], count),
            _whole(own["members"], len(own["members"])),
            numbers(own["rooms"], count),
            _whole(own["rows"], count),
            numbers(own["weights"], count),
            numbers(own["impurity"], count),
            numbers(own["values"], count, len(schema.classes) or 1),
        )
        _check(nodes, schema)
        return cls(schema, saved["criterion"], Limits(**saved["limits"]).checked(), nodes)


def _whole(saved: Any, count: int) -> Indices:
    values = numbers(saved, count)
    if (values % 1).any() or (abs(values) > 2**53).any():
        raise ValueError("its nodes should hold whole numbers")
    return values.astype(np.int64)


def _check(nodes: Nodes, schema: Schema) -> None:
    """Compiled code follows these links unchecked, so each must be in bounds and lead downward."""
    child, feature, _, first, last = nodes.links.T
    splits, features = np.flatnonzero(child), schema.features
    children = np.sort(child[splits])
    if (child[splits] <= splits).any() or not (
        len(child) % 2 and np.array_equal(children, range(1, len(child), 2))
    ):
        raise ValueError("its nodes do not form a tree")
    if not 0 <= feature.min() <= feature.max() < len(features.names):
        raise ValueError("a node asks about an unknown feature")
    on_levels = np.isin(feature[splits], list(features.categories))
    if (first[splits[~on_levels]] != -1).any():
        raise ValueError("a node lists levels of a number")
    for node in splits[on_levels]:
        listed, size = (
            nodes.members[first[node] : last[node]],
            len(features.categories[feature[node]]),
        )
        within = 0 <= first[node] <= last[node] <= len(nodes.members)
        if not within or (np.diff(listed, prepend=-1, append=size) <= 0).any():
            raise ValueError("a node lists levels that its category lacks")
    if nodes.rows.min() < 1 or nodes.weights.min() < 0 or nodes.rooms.min() < 0:
        raise ValueError("its counts are impossible")
    if schema.classes and not (nodes.values.min() >= 0 and np.allclose(nodes.values.sum(1), 1)):
        raise ValueError("its probabilities are impossible")
