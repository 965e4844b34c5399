"""A decision tree as rules that can be read."""

import math
from typing import Any

import numpy as np

from squarely.language import listed, tr
from squarely.models.tree import Tree
from squarely.models.tree.rules import Condition, rules
from squarely.views.blocks import Block, Grid, Heading, Paragraph
from squarely.views.dispatch import summary
from squarely.views.summaries import classic
from squarely.views.summaries.linear import some
from squarely.views.text import number

_RULES, _FEATURES = 12, 10  # that a summary shows
_DATES = 2_900_000  # days from 1970, past which a year has five digits


@summary.register
def tree(
    model: Tree, scores: Any = None, reading: bool = True, rules: int | None = _RULES
) -> list[Block]:
    blocks: list[Block] = [Heading(method(model)), Paragraph(finding(model)), _rules(model, rules)]
    if used := ranked(model)[:_FEATURES]:
        shares = [f"{share:.1%}" for _, share in used]
        note = tr("Importance is a feature's share of what all the splits gained.")
        blocks.append(
            Grid.of({tr("feature"): [n for n, _ in used], tr("importance"): shares}, note)
        )
    notes = []
    if model.limits == type(model.limits)() and model.leaves > _RULES:
        notes.append(tr("A tree with no limit learns the noise too. Try max_depth or min_leaf."))
    if gaps := [name for name in model.features if name in model.missing]:
        notes.append(
            tr("Rows that lack {names} were kept; the rules say where they go.", names=some(gaps))
        )
    return classic.document(model, blocks, notes, scores, reading)


def method(_: Tree) -> str:
    return tr("Decision tree")


def finding(model: Tree) -> str:
    if model.leaves == 1:
        return tr("The tree has no splits, so it predicts the same for every row.")
    by = {
        "gini": tr("Gini impurity"),
        "entropy": tr("entropy"),
        "squared_error": tr("squared error"),
    }
    shape = {"leaves": model.leaves, "depth": model.depth, "criterion": by[model.criterion]}
    return tr(
        "The tree has {leaves:,} leaves and a depth of {depth:,}, split by {criterion}.", **shape
    )


def ranked(model: Tree) -> list[tuple[str, float]]:
    """The features that matter, the most important first."""
    return sorted((pair for pair in model.importances.items() if pair[1]), key=lambda p: -p[1])


def prediction(model: Tree, node: int) -> str:
    values, classes = model.nodes.values[node], model.schema.classes
    return str(classes[values.argmax()]) if classes else number(values[0])


def worded(model: Tree, feature: int, condition: Condition) -> str:
    name, (above, up_to, levels, missing) = model.features[feature], condition
    if not condition.has_values:
        return tr("{name} is missing", name=name)
    if levels is not None:
        text = _among(name, model.schema.features.categories[feature], levels)
    elif math.isfinite(above) and math.isfinite(up_to):
        text = f"{_value(model, name, above)} < {name} ≤ {_value(model, name, up_to)}"
    elif math.isfinite(above):
        text = f"{name} > {_value(model, name, above)}"
    elif math.isfinite(up_to):
        text = f"{name} ≤ {_value(model, name, up_to)}"
    else:
        text = tr("{name} is known", name=name)
    return tr("{rule} (or missing)", rule=text) if missing and _has_gaps(model, feature) else text


def _has_gaps(model: Tree, feature: int) -> bool:
    column, design = model.schema.features.columns[feature], model.design
    parts = [design.predictors[v - 1] for v in column.monomial]
    return any(str(p) in model.missing for p in parts or [design.categories[column.categories[0]]])


def _among(name: str, every: tuple[Any, ...], levels: frozenset[int]) -> str:
    if len(levels) == len(every):
        return tr("{name} is known", name=name)
    if len(levels) == 1:
        return f"{name} = {every[min(levels)]}"
    if len(levels) > max(4, len(every) / 2):
        others = listed(level for at, level in enumerate(every) if at not in levels)
        return tr("{name} is none of [{levels}]", name=name, levels=others)
    return tr(
        "{name} is one of [{levels}]", name=name, levels=listed(every[at] for at in sorted(levels))
    )


def _value(model: Tree, name: str, value: float) -> str:
    # A duration is also a time, and is told from a date by being short.
    if model.design.kinds.get(name) == "time" and 3650 < abs(value) < _DATES:
        moment = np.datetime64(round(value * 86_400_000), "ms")
        return str(np.datetime_as_string(moment, "auto")).replace("T", " ")
    return repr(value + 0.0).removesuffix(".0")


def _rules(model: Tree, most: int | None) -> Grid:
    nodes, rows = model.nodes, []
    for leaf, conditions in rules(model, most):
        parts = [worded(model, *each) for each in conditions.items()] or [tr("always")]
        best = nodes.values[leaf].max()
        share = [f"{min(best, 0.99) if best < 1 else 1:.0%}"] * bool(model.schema.classes)
        rows.append(
            [prediction(model, leaf), f"{nodes.rows[leaf]:,}", *share, tr(" and ").join(parts)]
        )
    right = [tr("right")] * bool(model.schema.classes)
    headings = [str(model.design.formula.target), tr("rows"), *right, tr("when")]
    note = ""
    if len(rows) < model.leaves:
        note = tr(
            "These are the {shown:,} largest leaves; rules() or --rules gives all.", shown=len(rows)
        )
    return Grid(headings, rows, note, left=(len(headings) - 1,))
