"""Read either call form, `(x, y)` or `(formula, data)`, for fitting and for new data."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, get_args

import numpy as np

from squarely.design.batch import Batch
from squarely.design.dataset import Dataset, Reading
from squarely.design.design import Design, Task, raised
from squarely.errors import DataError, DataTypeError, FormulaError, OptionError
from squarely.formula import Formula, Name, factor_of, find_column, names_in, parse
from squarely.formula.names import Columns
from squarely.kernels import jit
from squarely.moments.layout import check_width
from squarely.sources import is_table, open_source
from squarely.sources.arrays import (
    LOOSE,
    Matrix,
    as_matrix,
    default_names,
    kind_of,
    loose_column,
)
from squarely.sources.base import Column, Field, Kind, Source
from squarely.sources.frames import locate_row
from squarely.sources.libraries import is_dask, origin, refuse_dask

_WEIGHTS, _GROUPS = Field(f"{LOOSE}weights", "number"), Field(f"{LOOSE}group", "label")
_FLOAT = np.dtype(float)
_DASK_ARRAY = ("dask", "Array")
_TARGETS = {kind: Field(f"{LOOSE}y", kind) for kind in get_args(Kind)}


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
    loose = _loose(None if isinstance(x, str) else y, weights, task)
    target: Any
    key: tuple[tuple[str, ...], tuple[Kind, ...], tuple[str, Kind], bool]
    if isinstance(x, str):
        source, target, label = open_source(y), True, ""
    else:
        target, name = next(iter(loose)), getattr(y, "name", None)
        label = name if name and isinstance(name, str) else "y"
        source = open_features(x)
    weight = _field(weights, _WEIGHTS, source)
    group = () if groups is None else _groups(groups, source, loose)
    weighing = weight and ("" if weight is _WEIGHTS else weight.name)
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


def bind_new(
    design: Design,
    x: Any,
    y: Any = None,
    *,
    target: bool = False,
    weights: Any = None,
    groups: Any = None,
) -> Dataset:
    """New data for a design: a table, matched by name, or bare values in the order of its features.

    With `target`, that comes from `y` or else from the table. `weights=True` takes the design's
    column of weights if the table has it.
    """
    jit.count_job()
    if isinstance(x, str) and "~" in x and is_table(y):  # the formula again
        x, y = y, None
    if origin(x) == ("pandas", "Series") and _is_row(design, x):
        x = x.to_dict()
    loose = _loose(y, None if weights is True else weights, design.task)
    found: bool | Field = next(iter(loose)) if y is not None else target
    if y is not None and len(design.target_fields) > 1:
        raise DataError(f"The target is {design.formula.target}, so give a table with its columns.")
    tabular = is_table(x) and not _is_cells(design, x)
    source = open_source(x) if tabular else _positional(design, x)
    if found is True and not tabular:
        raise DataTypeError("This needs the target too. Give x and y, or a table with both.")
    renamed: Mapping[Field, Field] = {}
    if not source.bare:
        renamed = _match(design, design.fields + design.target_fields * (found is True), source)
    if weights is True:
        has = design.weights and len(Columns(source.names).matches(design.weights)) == 1
        weights = design.weights if has else None
    group = () if groups is None else _groups(groups, source, loose)
    reading = Reading(design, renamed, found, _field(weights, _WEIGHTS, source), group)
    return Dataset(reading, source.beside(loose) if loose else source)


def of_terms(terms: str, source: Source) -> Design:
    """The design of a formula's right side alone. A name that no column has stands on the left."""
    target = "y"
    while Columns(source.names).matches(target):
        target += "_"
    text, columns = f"{target} ~ {terms}", (*source.names, target)
    kinds: tuple[Kind, ...] = (*map(source.kind, _parse(text, columns, ())[1][0]), "number")
    return _of_formula(text, columns, (), kinds, 1, True, None, "unsupervised")


def _loose(y: Any, weights: Any, task: Task) -> dict[Field, Column]:
    """The values that came beside the data, the target's first."""
    loose: dict[Field, Column] = {}
    if y is not None and task == "classification":
        y = np.array(y, object) if isinstance(y, list) and y and isinstance(y[0], list) else y
        column = isinstance(y, np.ndarray) and y.shape[1:] == (1,)
        loose[_TARGETS["label"]] = loose_column(y[:, 0] if column else y, "y", labels=True)
    elif y is not None:
        values = loose_column(y, "y")
        loose[_TARGETS[kind_of(values)]] = values
    if weights is not None and not isinstance(weights, str):
        loose[_WEIGHTS] = loose_column(weights, "weights")
    return loose


def _groups(given: Any, source: Source, loose: dict[Field, Column]) -> tuple[Field, ...]:
    """The columns that `given` names; or else it has a label for each row, and joins `loose`."""
    listed = isinstance(given, list | tuple) and not source.bare and len(given) < 10
    if isinstance(given, str) or (
        listed and len(set(given)) == len(given) and any(name in source.names for name in given)
    ):
        return tuple(_named(name, "label", source) for name in (given if listed else [given]))
    loose[_GROUPS] = loose_column(given, "group", labels=True)
    return (_GROUPS,)


def _field(given: Any, loose: Field, source: Source) -> Field | None:
    if not isinstance(given, str):
        return None if given is None else loose
    return _named(given, loose.kind, source)


def _named(given: str, kind: Kind, source: Source) -> Field:
    if source.bare:
        raise OptionError(f"Arrays have no column {given!r}. Give its values, one for each row.")
    return Field(find_column(given, source.names), kind)


def open_features(x: Any) -> Source:
    if type(x) is not np.ndarray or x.dtype.names:
        if origin(x)[1] == "Series":
            name = x.name if x.name and isinstance(x.name, str) else "x"
            return open_source(x.to_frame(name) if is_dask(x) else {name: x})
        # A list of text is a mistake here, and not a list of paths.
        if is_table(x) and not (isinstance(x, list | tuple) and isinstance(x[0], str)):
            return open_source(x)
    matrix = x if origin(x) == _DASK_ARRAY else as_matrix(x, "x")
    if matrix.ndim == 1:
        matrix = matrix[:, None]
    if matrix.ndim != 2 or not matrix.shape[1]:
        raise DataError(
            f"x has the shape {matrix.shape}. Give a list of values, or a row for each case and a "
            "column for each feature."
        )
    check_width(matrix.shape[1])
    return _matrix(matrix, default_names(matrix.shape[1]))


def _matrix(matrix: Any, names: tuple[str, ...], bare: bool = True) -> Source:
    """An array with names for its columns. If it is not `bare`, they are read one by one."""
    if is_dask(matrix):
        from squarely.sources.spread.collections import Collection

        return Collection(matrix, names, bare)
    return (
        Matrix(matrix, names, {}) if bare else open_source(dict(zip(names, matrix.T, strict=True)))
    )


def _is_cells(design: Design, x: Any) -> bool:
    """Whether a list of text is of levels or dates for the model, rather than of files."""
    takes_text = bool(design.categories) or design.has_times
    if not takes_text or not isinstance(x, list | tuple) or not isinstance(x[0], str):
        return False
    return not any(sign in x[0] for sign in ".*/\\") and not Path(x[0]).exists()


def _is_row(design: Design, series: Any) -> bool:
    """Whether a pandas series is one row of a frame, labelled by the columns' names."""
    if not design.named or series.index.dtype.kind != "O":
        return False
    labels = Columns(map(str, series.index))
    return len(design.features) > 1 or any(map(labels.matches, design.features))


def _positional(design: Design, x: Any) -> Source:
    names, labelled = design.features, bool(design.categories)
    if origin(x) == ("dask", "Series") and len(names) < 2:
        return open_source(x.to_frame(*names))
    if origin(x) == _DASK_ARRAY:
        matrix = x[:, None] if x.ndim == 1 and len(names) < 2 else x
    else:
        refuse_dask(x, "x")
        cells = labelled or (design.has_times and not hasattr(x, "dtype"))
        matrix = np.asarray(x, object) if cells else as_matrix(x, "x")
    if matrix.ndim < 2:  # values of the one feature, or else one row
        matrix = matrix.reshape((-1, 1) if len(names) < 2 else (1, -1))
    if matrix.ndim != 2 or (names and matrix.shape[1] != len(names)):
        raise DataError(
            f"The model takes {len(names):,} features ({', '.join(names):.200}), but the new data "
            f"has the shape {np.shape(x)}. Give a column for each, in that order."
        )
    if labelled and matrix.size and isinstance(matrix[0, 0], list | tuple):
        raise DataError("The rows of x differ in length. Give each the same number.")
    by_column = labelled or design.has_times or kind_of(matrix) == "time"
    return _matrix(matrix if names else matrix[:, :0], names, not by_column)


def _match(design: Design, fields: tuple[Field, ...], source: Source) -> dict[Field, Field]:
    columns = Columns(source.names)
    absent = [field for field in fields if field.name not in columns.names]
    if absent and not design.named and len(source.names) == len(fields):
        return {f: f._replace(name=name) for f, name in zip(fields, source.names, strict=True)}
    renamed = {}
    for field in absent:
        if len(found := columns.matches(field.name)) != 1:
            raise DataError(
                f"The model needs a column that the data lacks. {columns.why_not(field.name)}"
            )
        renamed[field] = field._replace(name=found[0])
    return renamed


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
