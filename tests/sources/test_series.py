"""Polars series as columns."""

from decimal import Decimal

import numpy as np
import polars as pl
import pytest

from squarely.errors import DataTypeError
from squarely.sources.series import to_column


def convert(values, kind, dtype=None):
    return to_column(pl.Series("x", values, dtype), kind, lambda row: f"line {row + 2}")


def test_float32_keeps_its_dtype_and_its_spelling():
    assert convert([0.1, None], "number", pl.Float32).dtype == np.float32
    assert convert([0.1, 2], "label", pl.Float32).levels == (0.1, 2)


def test_small_integers_with_gaps_do_not_pass_for_float32():
    assert convert([1, None], "number", pl.Int8).dtype == np.float64


@pytest.mark.parametrize("dtype", [pl.Int64, pl.UInt64, pl.Int128, pl.String])
def test_long_integers_keep_every_digit(dtype):
    series = pl.Series([2**60 + 1]).cast(dtype)
    assert to_column(series, "number", str).tolist() == [2**60 + 1]


def test_long_integers_stay_apart_as_labels_even_with_gaps():
    assert convert([2**60, None, 2**60 + 1], "label").levels == (2**60, 2**60 + 1)


def test_decimals_are_rounded_once():
    texts = [f"{n * 7919}.{n * 104729**3 % 10**20:020}" for n in range(500)]
    assert convert(list(map(Decimal, texts)), "number").tolist() == list(map(float, texts))


@pytest.mark.parametrize("dtype", ["i1", "u1", "i8", "u8", "f2", "f4", "f8"])
@pytest.mark.parametrize("scale", [1, 0.5, 1e9])
def test_many_numbers_as_labels(dtype, scale):
    with np.errstate(all="ignore"):
        values = (np.random.default_rng(0).integers(-128, 128, 3000) * scale).astype(dtype)
    values[~np.isfinite(values)] = 0
    codes, levels, declared = convert(values, "label")
    assert np.array_equal(np.array(levels, dtype)[codes], values)
    assert (len(levels), declared) == (len(set(values.tolist())), False)


def test_many_scattered_levels():
    values = np.random.default_rng(0).integers(0, 20_000, 100_000) ** 4
    for series in pl.Series(values), pl.Series(values).cast(pl.String):
        codes, levels, _ = to_column(series, "label", str)
        assert [levels[code] for code in codes] == series.to_list()
        assert list(levels) == sorted(set(series))


def test_a_categorical_has_only_its_own_levels():
    other = pl.Series(["elsewhere"], dtype=pl.Categorical)
    column = convert(["b", "a"], "label", other.dtype)
    assert (sorted(column.levels), column.declared) == (["a", "b"], False)


def test_iso_times():
    texts = ["2024-03-01", "2024-03-01 08:00:00.5", "2024-03-01T08:00+08:00", "2024-03-01T01:00Z"]
    hours = (convert(texts, "time") - np.datetime64("2024-03-01")) / np.timedelta64(1, "ms")
    assert hours.tolist() == [0, 28_800_500, 0, 3_600_000]


@pytest.mark.parametrize(
    ("text", "kind"), [("1,5", "number"), ("03/04/2024", "time"), ("03-04-24", "time")]
)
def test_doubtful_text_is_refused(text, kind):
    with pytest.raises(DataTypeError, match=f"'x' has '{text}' at line 3"):
        convert([None, text], kind)
