"""A result holds no rows, so its checks, pictures and reports are given them again."""

from typing import Any, Protocol

from squarely.design.dataset import Dataset
from squarely.design.design import Design
from squarely.design.matching import bind_new
from squarely.design.options import check_seed
from squarely.design.splits import Split


class Result(Protocol):
    @property
    def design(self) -> Design: ...


def rows_for(
    model: Result,
    x: Any,
    y: Any = None,
    weights: Any = True,
    groups: Any = None,
    split: Split | None = None,
) -> Dataset | None:
    """The rows outside the split's test set. Data that is bound already, or None, stays so."""
    if x is None or isinstance(x, Dataset):
        return x
    design = model.design
    target = design.task != "unsupervised"
    data = bind_new(design, x, y, target=target, weights=weights, groups=groups)
    if split and split.clusters == {}:  # a model file does not list them
        split = Split.of(data, None, split.test_size, split.seed)
    return split.training(data) if split else data


def encode_split(split: Split) -> dict[str, Any]:
    """What decides the test set, as JSON values. The clusters' names stay private."""
    return {
        "test_size": split.test_size,
        "seed": split.seed,
        "clusters": split.clusters is not None,
    }


def decode_split(saved: dict[str, Any] | None) -> Split | None:
    if saved is None:
        return None
    check_seed(saved["seed"])
    if not 0 < saved["test_size"] < 1:
        raise ValueError("its test set is not a share of the rows")
    return Split(1, saved["test_size"], saved["seed"], {} if saved["clusters"] else None)
