"""Polars series as the columns that a chunk holds."""

import numpy as np
import polars as pl

from squarely.errors import DataError
from squarely.sources.base import Column, Kind, Labels
from squarely.sources.columns import Locate, array_column, unusable, wrong_value
from squarely.sources.values import ERROR_CELL, text_labels

_TEXT = (pl.String, pl.Categorical, pl.Enum)


def kind_of(series: pl.Series) -> Kind:
    """What a series holds, by its dtype alone."""
    dtype = series.dtype
    if dtype.is_numeric() or dtype == pl.Null:
        return "number"
    if dtype.is_temporal():
        return "time"
    if isinstance(dtype, (*_TEXT, pl.Boolean)):
        return "label"
    raise unusable(series.name, dtype)


def to_column(series: pl.Series, kind: Kind, locate: Locate) -> Column:
    """Read a series as `kind`, with no copy where its memory allows."""
    kind_of(series)
    if isinstance(series.dtype, _TEXT):
        if kind == "label":
            return _labels(series)
        series = _parse(series, kind, locate)
    series = _storable(series)
    missing = None
    if series.has_nulls() and series.dtype.is_float():
        series = series.fill_null(np.nan)  # as `to_numpy` would, in a sixth of its time
    elif series.has_nulls() and (series.dtype.is_integer() or series.dtype == pl.Boolean):
        missing = series.is_null().to_numpy()
        series = series.fill_null(strategy="zero")
    return array_column(series.to_numpy(), kind, series.name, locate, missing)


def _labels(series: pl.Series) -> Labels:
    if isinstance(series.dtype, pl.Enum):
        codes = series.to_physical().cast(pl.Int32).fill_null(-1).to_numpy()
        return text_labels(codes, series.dtype.categories.to_list(), declared=True)
    if series.dtype == pl.String:
        # A mapping of its own: the shared one holds every label that the process has seen.
        mapping = pl.Categories.random()
        query = series.to_frame().lazy().select(pl.first().cast(pl.Categorical(mapping)))
        threaded = len(series) > 50_000
        series = query.collect(engine="streaming" if threaded else "in-memory").to_series()
        levels = mapping.to_series().cast(series.dtype)
    else:
        levels = series.unique()
    # Polars' own codes depend on which thread came first. Sorting makes them repeatable.
    levels = levels.drop_nulls().sort()
    theirs = levels.to_physical().to_numpy()
    null = int(theirs.max(initial=0)) + 1
    ours = np.full(null + 1, -1, np.int32)
    ours[theirs] = np.arange(len(levels))
    codes = ours.take(series.to_physical().cast(pl.UInt32).fill_null(null).to_numpy())
    return text_labels(codes, levels.to_list(), declared=False)


def _parse(series: pl.Series, kind: Kind, locate: Locate) -> pl.Series:
    """Text as plain numbers, percentages or ISO times. Blanks and a sheet's errors are missing."""
    text = series.cast(pl.String).str.strip_chars()
    parsed = text.cast(pl.Float64, strict=False) if kind == "number" else _iso_times(text)
    if kind == "number" and (percent := text.str.ends_with("%")).any():
        if len(bare := (parsed.abs() > 1).arg_true()):
            raise DataError(
                f"Column {series.name!r} has {text[bare[0]]!r} at {locate(bare[0])}, among "
                "percentages, which is ambiguous. Write all its numbers in one way."
            )
        shares = text.str.replace(r"\s*%$", "e-2").cast(pl.Float64, strict=False)
        parsed = shares.zip_with(percent, parsed)
    wrong = (parsed.is_null() & (text != "")).arg_true()
    wrong = wrong.filter(~text.gather(wrong).str.contains(ERROR_CELL))
    if len(wrong):
        raise wrong_value(series.name, text[wrong[0]], kind, locate(wrong[0]))
    if kind == "number" and (parsed.abs() >= 2.0**53).any():
        whole = text.cast(pl.Int64, strict=False)
        return parsed if whole.null_count() > parsed.null_count() else whole
    return parsed


def _iso_times(text: pl.Series) -> pl.Series:
    # Only year-first forms: a guess between 03/04 and 04/03 could be silently wrong.
    clocks = ("", "T%H:%M:%S%.f", "T%H:%M:%S%.f%#z", "T%H:%M", "T%H:%M%#z")
    spelled = pl.first().str.replace(" ", "T", literal=True)
    tries = (
        spelled.str.to_datetime(f"%Y-%m-%d{clock}", time_unit="us", time_zone="UTC", strict=False)
        for clock in clocks
    )
    times = pl.when(pl.first().str.contains(r"^\d{4}-")).then(pl.coalesce(tries))
    return text.to_frame().select(times).to_series().alias(text.name)


def _storable(series: pl.Series) -> pl.Series:
    """The same values in a dtype that NumPy has."""
    dtype = series.dtype
    if dtype.is_decimal():
        return series.cast(pl.String).cast(pl.Float64)  # by way of text, it is rounded only once
    if dtype == pl.Null:
        return series.cast(pl.Float64)
    if dtype == pl.Time:
        return series.cast(pl.Duration("ns"))
    if isinstance(dtype, pl.Int128 | pl.UInt128):
        narrow = series.cast(pl.Int64, strict=False)
        return narrow if narrow.null_count() == series.null_count() else series.cast(pl.Float64)
    return series
