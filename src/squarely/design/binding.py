"""Read either call form, `(x, y)` or `(formula, data)`, as a design and its rows."""

from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from squarely.design.batch import Batch
from squarely.design.dataset import Dataset, Reading
from squarely.design.design import Design, Task, raised
from squarely.design.given import WEIGHTS, group_fields, loose_columns, open_features, weight_field
from squarely.errors import DataError, DataTypeError, FormulaError, OptionError
from squarely.formula import Formula, Name, factor_of, names_in, parse
from squarely.formula.names import Columns
from squarely.kernels import jit
from squarely.sources import open_source
from squarely.sources.base import Kind, Source
from squarely.sources.frames import locate_row

_FLOAT = np.dtype(float)


def bind(
    x: Any,
    y: Any,
    *,
    degree: Any = 1,
    intercept: bool = True,
    weights: Any = None,
    groups: Any = None,
    task: Task = "regression",
) -> Dataset:
    """The data to fit. `weights` and `groups` are each a column's name, or a value for each row."""
    jit.count_job()
    if type(degree) is not int and not np.isscalar(degree):  # the caches below need to hash it
        raise OptionError(f"degree must be a whole number, 1 or more, not {degree!r}.")
    if y is None:
        needs = "the data after the formula" if isinstance(x, str) else "y after x"
        raise DataTypeError(f'Give {needs}: the forms are (x, y) and ("y ~ x", data).')
    if isinstance(y, str) and "~" in y and not isinstance(x, str):
        raise DataTypeError(f"The formula comes first: give ({y!r:.80}, data).")
    loose = loose_columns(None if isinstance(x, str) else y, weights, task)
    target: Any
    key: tuple[tuple[str, ...], tuple[Kind, ...], tuple[str, Kind], bool]
    if isinstance(x, str):
        source, target, label = open_source(y), True, ""
    else:
        target, name = next(iter(loose)), getattr(y, "name", None)
        label = name if name and isinstance(name, str) else "y"
        source = open_features(x)
    weight = weight_field(weights, source)
    group = () if groups is None else group_fields(groups, source, loose)
    weighing = weight and ("" if weight is WEIGHTS else weight.name)
    if source.bare:
        key = source.names, (source.kind(""),), (label, target.kind), False
        design = of_columns(*key, degree, bool(intercept), weighing, task)
        return Dataset(Reading(design, {}, target, weight, group), source.beside(loose))
    aside = tuple(field.name for field in (weight, *group) if field)
    if isinstance(x, str):
        _, names = _parse(x, source.names, aside)
        kinds = (*map(source.kind, names[0]), *(_target_kind(source, name) for name in names[1]))
        design = _of_formula(x, source.names, aside, kinds, degree, bool(intercept), weighing, task)
    else:
        features = tuple(name for name in source.names if name not in aside)
        key = features, tuple(map(source.kind, features)), (label, target.kind), True
        design = of_columns(*key, degree, bool(intercept), weighing, task)
    source = source.beside(loose) if loose else source
    return Dataset(Reading(design, {}, target, weight, group), source)


def plain_batch(x: Any, y: Any, degree: Any, intercept: bool) -> Batch | None:
    """What `bind` would lead to, sooner, if these are small arrays with nothing to convert."""
    if not (type(x) is type(y) is np.ndarray and x.dtype == y.dtype == _FLOAT):
        return None
    plain = x.ndim < 3 and y.ndim == 1 and x.shape[:1] == y.shape and type(degree) is int
    if not plain or not 0 < x.size < 1_000_000:
        return None
    jit.count_job()
    design = _of_matrix(x.size // len(x), degree, bool(intercept))
    return Batch(design, (x,), (), y, None, None, range(len(y)), locate_row)


@lru_cache
def _of_matrix(columns: int, degree: int, intercept: bool) -> Design:
    return bind(np.zeros((1, columns)), [0.0], degree=degree, intercept=intercept).design


def of_terms(terms: str, source: Source) -> Design:
    """The design of a formula's right side alone. A name that no column has stands on the left."""
    target = "y"
    while Columns(source.names).matches(target):
        target += "_"
    text, columns = f"{target} ~ {terms}", (*source.names, target)
    kinds: tuple[Kind, ...] = (*map(source.kind, _parse(text, columns, ())[1][0]), "number")
    return _of_formula(text, columns, (), kinds, 1, True, None, "unsupervised")


def _target_kind(source: Source, name: str) -> Kind:
    with suppress(DataError):  # reading it as numbers will say better what is wrong
        return "time" if source.kind(name) == "time" else "number"
    return "number"


@lru_cache
def _parse(
    text: str, columns: tuple[str, ...], aside: tuple[str, ...]
) -> tuple[Formula, tuple[tuple[str, ...], tuple[str, ...]]]:
    """The formula; and the columns whose kind matters, on its right and only on its left."""
    formula = parse(text, columns, exclude=aside)
    factors = (factor for term in formula.terms for factor in term)
    bases = [b for f in factors for b, _ in f.powers if not (f.category and isinstance(b, Name))]
    right = tuple(dict.fromkeys(name for base in bases for name in names_in(base)))
    return formula, (right, tuple(name for name in names_in(formula.target) if name not in right))


@lru_cache(typed=True)
def _of_formula(
    text: str,
    columns: tuple[str, ...],
    aside: tuple[str, ...],
    kinds: tuple[Kind, ...],
    degree: int,
    intercept: bool,
    weights: str | None,
    task: Task,
) -> Design:
    formula, (right, left) = _parse(text, columns, aside)
    formula = replace(formula, intercept=formula.intercept and intercept)
    named = dict(zip(right + left, kinds, strict=True))
    return Design(raised(formula, named, degree), named, weights, task=task)


@lru_cache(typed=True)
def of_columns(
    names: tuple[str, ...],
    kinds: tuple[Kind, ...],
    target: tuple[str, Kind],
    named: bool,
    degree: int,
    intercept: bool,
    weights: str | None,
    task: Task,
) -> Design:
    label, taken = target[0], set(names)
    if len(taken) < len(names):
        raise FormulaError("Two columns of x have the same name. Rename or remove one.")
    while label in taken:
        label += "_"
    formula = Formula(Name(label), tuple((factor_of(Name(name)),) for name in names), intercept)
    kind_by_name = dict(zip(names, kinds if named else kinds * len(names), strict=True))
    kind_by_name[label] = target[1]
    return Design(raised(formula, kind_by_name, degree), kind_by_name, weights, named, task)
