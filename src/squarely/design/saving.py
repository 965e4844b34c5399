"""Designs and Moments as JSON values, for the model files of every kind of model."""

import math
from typing import Any

import numpy as np

from squarely.design.design import Design
from squarely.formula import parse
from squarely.kernels import tiles
from squarely.kernels.lanes import Floats
from squarely.moments import Category, Layout, Moments
from squarely.moments.accumulate import may_be_rough, tallies_for

Json = dict[str, Any]

_FORM = {"shift": tiles.SHIFT, "scale": tiles.SCALE, "rounding": tiles.ROUNDING}
_CENSUS = {"lowest": tiles.LOWEST, "highest": tiles.HIGHEST, "missing": tiles.MISSING}


def encode_design(design: Design) -> Json:
    return {
        "formula": str(design.formula),
        "columns": {name: design.kinds.get(name) for name in design.formula.columns},
        "weights": design.weights,
        "named": design.named,
    }


def decode_design(saved: Json) -> Design:
    kinds = {name: kind for name, kind in saved["columns"].items() if kind is not None}
    if not set(kinds.values()) <= {"number", "time", "label"}:
        raise ValueError("a column is of an unknown kind")
    weights = None if saved["weights"] is None else str(saved["weights"])
    formula = parse(saved["formula"], tuple(saved["columns"]))
    return Design(formula, kinds, weights, bool(saved["named"]))


def encode_moments(moments: Moments) -> Json:
    census = np.where(np.isfinite(moments.census), moments.census, 1.0)  # no weights: all are 1
    return {
        "rows": moments.rows,
        "n": moments.n,
        "ungrouped": moments.ungrouped,
        "log_weight": moments.log_weight,
        **{key: moments.form[row].tolist() for key, row in _FORM.items()},
        **{key: census[row].tolist() for key, row in _CENSUS.items()},
        "categories": [category._asdict() for category in moments.categories],
        "sums": moments.sums[:, *np.tril_indices(moments.sums.shape[1])].tolist(),
        "tables": [table.reshape(2, -1).tolist() for table in moments.tables],
    }


def decode_moments(saved: Json, layout: Layout) -> Moments:
    """Every size is checked before anything of that size is made."""
    size, width = len(layout.monomials), layout.variables + 1
    lower = numbers(saved["sums"], 2, size * (size + 1) // 2)
    sums, form, census = np.zeros((2, size, size)), np.zeros((4, width)), np.zeros((6, width))
    sums[:, *np.tril_indices(size)] = lower
    for array, places in ((form, _FORM), (census, _CENSUS)):
        for key, row in places.items():
            array[row] = numbers(saved[key], width)
    census[[tiles.COUNTED, tiles.LOG_WEIGHT], 0] = numbers([saved["n"], saved["log_weight"]], 2)
    categories = tuple(
        Category(levels(each["levels"]), levels(each["declared"]), int(each["missing"]))
        for each in saved["categories"]
    )
    if len(categories) != layout.categories or not all(each.levels for each in categories):
        raise ValueError("its categories are not the formula's")
    if not (
        0 < saved["n"] <= saved["rows"] < 2**63
        and sums[0, 0, 0] > 0
        and form[tiles.SCALE].min() > 0
    ):
        raise ValueError("its counts or scales are impossible")
    tables = tuple(
        numbers(table, 2, math.prod(shape)).reshape(2, *shape)
        for table, shape in zip(saved["tables"], tallies_for(layout, categories)[1], strict=True)
    )
    rows, ungrouped = int(saved["rows"]), int(saved["ungrouped"])
    rough = may_be_rough(layout, rows)
    return Moments(layout, form, census, rows, sums, tables, categories, ungrouped, rough)


def numbers(saved: Any, *shape: int) -> Floats:
    array = np.array(saved, float)
    if array.shape != shape or not np.isfinite(array).all():
        raise ValueError(f"an array should hold {' × '.join(map(str, shape))} numbers")
    return array


def levels(saved: Any) -> tuple[Any, ...]:
    if len(set(saved)) < len(saved) or None in saved:
        raise ValueError("a category's levels are not distinct values")
    return tuple(saved)


def nullable(values: Floats) -> list[float | None]:
    return [value if math.isfinite(value) else None for value in values.tolist()]
