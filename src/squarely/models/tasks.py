"""Bind data for what a model is to do: predict numbers, predict labels, or work with no target."""

import re
from collections.abc import Sequence
from contextlib import suppress
from numbers import Integral
from typing import Any

import numpy as np

from squarely.design import Batch, Dataset, bind
from squarely.design.binding import of_columns, of_terms
from squarely.design.dataset import Reading
from squarely.design.given import open_features
from squarely.errors import DataError, FormulaError, OptionError
from squarely.formula import Name, find_column
from squarely.kernels import jit
from squarely.models.holding import held
from squarely.sources import open_source
from squarely.sources.base import Labels, Source
from squarely.sources.libraries import is_dask
from squarely.sources.opening import series_column

_FEW = 20  # distinct whole numbers, up to which they could well be the codes of classes


def bind_task(x: Any, y: Any, task: str | None = None, **options: Any) -> Dataset:
    """Either call form. With no `task`, the target's type decides. `options` are for `bind`."""
    if task not in (None, "classification", "regression"):
        raise OptionError(f"task must be 'classification' or 'regression', not {task!r:.40}.")
    if task or y is None:
        return held(bind(x, y, task=task or "regression", **options))  # type: ignore[arg-type]
    if not isinstance(x, str) and _holds_labels(y):
        return bind_task(x, y, "classification", **options)
    source = open_source(y) if isinstance(x, str) else y
    data = bind_task(x, source, "regression", **options)
    if isinstance(target := data.design.formula.target, Name):
        if isinstance(x, str) and source.kind(target.name) == "label":
            return bind_task(x, source, "classification", **options)
        _refuse_ambiguous(data, y, target.name if isinstance(x, str) else None)
    return data


def bind_features(x: Any, columns: str | Sequence[str] | None = None) -> Dataset:
    """Rows with no target: an array, a frame or files.

    `columns` are names, or the right side of a formula such as "log(area) + rooms" or ". - id".
    Without them, a table gives all its columns of numbers.
    """
    jit.count_job()
    paths = isinstance(x, list | tuple) and len(x) > 0 and isinstance(x[0], str)
    source = open_source(x) if paths else open_features(x)
    if columns is None:
        names = source.names if source.bare else _numeric(source)
    elif source.bare:
        raise OptionError("An array has no column names. Slice it instead, as in x[:, :2].")
    elif (given := _listed(columns, source.names)) is None:
        return _of_terms(str(columns), source)
    else:
        names = tuple(dict.fromkeys(find_column(str(name), source.names) for name in given))
    if not names:
        raise DataError("There is no column of numbers to use. Name the columns that you want.")
    kinds = (source.kind(""),) if source.bare else tuple(map(source.kind, names))
    key = names, kinds, ("y", "number"), not source.bare
    design = of_columns(*key, 1, True, None, "unsupervised")
    return Dataset(Reading(design, {}, False), source)


def left_out(data: Dataset) -> list[str]:
    """The table's columns that a design does not use."""
    used = set(data.design.features)
    return [] if data.source.bare else [name for name in data.source.names if name not in used]


def _listed(columns: str | Sequence[str], known: tuple[str, ...]) -> Sequence[str] | None:
    """The names, which text may give between commas; or None if that is part of a formula."""
    if not isinstance(columns, str):
        return columns
    if columns in known:
        return [columns]
    names = [name.strip() for name in re.split("[,，、]", columns)]
    return names if len(names) > 1 and all(n in known or "(" not in n for n in names) else None


def _numeric(source: Source) -> tuple[str, ...]:
    return tuple(name for name in source.names if source.kind(name) == "number")


def _of_terms(terms: str, source: Source) -> Dataset:
    left, tilde, right = terms.replace("～", "~").rpartition("~")
    if tilde and left.strip():
        raise FormulaError('This model has no target. Give only the columns, as in "a + b".')
    return Dataset(Reading(of_terms(right, source), {}, False), source)


def _holds_labels(y: Any) -> bool:
    if is_dask(y):
        return getattr(getattr(y, "dtype", None), "kind", "f") not in "fiuMm"
    if type(y) is np.ndarray and y.dtype.kind != "O":
        return y.dtype.kind in "bUST"
    return np.ndim(y) == 1 and isinstance(series_column(y, None, "y"), Labels)


def _is_integers(given: Any, name: str | None) -> bool:
    """Whether a target, or that column of a frame, has an integer type. Gaps make it floats."""
    if name is not None:
        with suppress(Exception):  # not every table gives a column so
            given = given[name]
    if isinstance(given, list | tuple):
        return all(each is None or isinstance(each, Integral) for each in given)
    return "int" in str(getattr(given, "dtype", getattr(given, "type", ""))).lower()


def _refuse_ambiguous(data: Dataset, given: Any, name: str | None) -> None:
    found = data.fold(_whole_numbers, _pooled, placed=False)
    # A file's numbers have no dtype to say that 1 and 2 are meant as floats.
    if found and (data.source.files or int in map(type, found) or _is_integers(given, name)):
        shown = ", ".join(f"{each:.0f}" for each in sorted(found)[:6]) + ", …" * (len(found) > 6)
        raise OptionError(
            f"{data.design.formula.target} holds a few whole numbers ({shown}), which could be "
            'classes or amounts. Say which, with task="classification" or task="regression" '
            "(--task on the command line)."
        )


def _whole_numbers(batch: Batch) -> set[float] | None:
    """The target's distinct values, if they are few and whole."""
    assert batch.target is not None
    if batch.target.dtype.kind in "Mm":
        return None
    for values in (batch.target[:500], batch.target):  # the first rows mostly settle it
        distinct = np.unique(values[values == values])
        if len(distinct) > _FEW or not np.isfinite(distinct).all() or (distinct % 1).any():
            return None
    return set(distinct.tolist())


def _pooled(a: set[float] | None, b: set[float] | None) -> set[float] | None:
    return None if a is None or b is None or len(a | b) > _FEW else a | b
