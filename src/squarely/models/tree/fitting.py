"""Check a tree's options, load its rows and grow it."""

from functools import partial
from typing import Any

import numpy as np

from squarely.design import Dataset
from squarely.errors import LimitError, OptionError
from squarely.kernels.splitting import GAP
from squarely.models.base import validated
from squarely.models.holding import gather
from squarely.models.tasks import bind_task
from squarely.models.tree.nodes import Limits, grow
from squarely.models.tree.result import CRITERIA, Tree


def tree(
    x: Any,
    y: Any = None,
    max_depth: int | None = None,
    *,
    min_leaf: int = 1,
    min_split: int = 2,
    max_leaves: int | None = None,
    min_share: float = 0.0,
    criterion: str | None = None,
    weights: Any = None,
    task: str | None = None,
    cv: int | None = None,
    test_size: float | None = None,
    seed: int = 0,
    data: Any = None,
) -> Tree:
    """Split the rows again and again, each time where that makes the two parts purest (CART).

    It goes on until each leaf is pure, or a limit stops it: on the depth, the rows in a leaf, the
    rows that may be split, the leaves, or a leaf's share of the weight. `criterion` is "gini" or
    "entropy" for classes. Features may be categories, and have gaps. `seed` is only for folds.

    >>> tree([1, 2, 3, 7, 8, 9], [1.0, 1.0, 1.0, 4.5, 5.0, 5.5], max_depth=1).predict([0, 6])
    array([1., 5.])
    """
    limits = Limits(max_depth, min_leaf, min_split, max_leaves, min_share).checked()
    rows = bind_task(x, data if y is None else y, task, weights=weights)
    return validated(
        partial(fit_tree, criterion=criterion, limits=limits), rows, cv, test_size, seed
    )


def fit_tree(data: Dataset, criterion: str | None, limits: Limits) -> Tree:
    allowed = CRITERIA[data.design.task]
    if criterion is not None and criterion not in allowed:
        raise OptionError(
            f"For {data.design.task}, criterion must be {' or '.join(map(repr, allowed))}, "
            f"not {criterion!r:.40}."
        )
    schema, (x, y, weights, *_) = gather(data, Tree.style, Tree.gaps, copies=4)
    if schema.n >= GAP:
        raise LimitError(f"A tree takes fewer than {GAP:,} rows. Use a sample of them.")
    sizes = np.zeros(x.shape[1], np.int64)
    for at, levels in schema.features.categories.items():
        sizes[at] = len(levels)
    nodes = grow(x, sizes, y, len(schema.classes), weights, criterion == "entropy", limits)
    return Tree(schema, criterion or allowed[0], limits, nodes)
