"""Tables that arrive a frame at a time."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import squarely as sq
from squarely.errors import DataError
from squarely.sources import is_table, open_source
from squarely.sources.base import Field

X, Y, G = Field("x", "number"), Field("y", "number"), Field("g", "label")


def numbers(source, field=X):
    return np.concatenate([chunk.columns[field] for chunk in source.chunks((field,))]).tolist()


def mixed():
    yield pd.DataFrame({"x": [1, 2], "y": [10, 20], "junk": [lambda: 0] * 2})
    yield pl.DataFrame({"y": [30], "x": [3.0]})
    yield {"x": [], "y": []}
    yield pa.table({"y": [0, 40], "extra": ["a", "b"], "x": [0, 4]})[1:]
    yield pl.LazyFrame({"x": [5], "y": [50]})


@pytest.mark.parametrize("wrap", [iter, list])
def test_columns_are_matched_by_name_on_every_pass(wrap):
    assert is_table(wrap(mixed()))
    source = open_source(wrap(mixed()))
    assert source.names == ("x", "y", "junk")
    next(source.chunks((X,)))
    assert numbers(source) == numbers(source) == [1, 2, 3, 4, 5]
    assert numbers(source, Y) == [10, 20, 30, 40, 50]
    assert [(c.start, c.locate(0)) for c in source.chunks(())] == [
        (start, f"row {start}") for start in (0, 2, 3, 4)
    ]


def test_a_pass_that_stops_early_loses_nothing():
    source = open_source(mixed())
    chunks = source.chunks((X,))
    next(chunks), next(chunks)
    assert numbers(source) == [1, 2, 3, 4, 5]


def test_a_generator_may_fill_the_same_buffer_again():
    def refill():
        buffer = np.zeros(2)
        for value in range(3):
            buffer[:] = value
            yield {"x": buffer}

    source = open_source(refill())
    for _ in range(2):
        assert [chunk.columns[X].sum() for chunk in source.chunks((X,))] == [0, 2, 4]


def test_one_pass_and_lists_write_nothing(monkeypatch):
    monkeypatch.delattr("tempfile.TemporaryFile")
    listed, once = open_source(list(mixed())), open_source(mixed())
    once.expect_one_pass()
    assert once.kind("x") == "number"
    assert numbers(listed) == numbers(listed) == numbers(once)
    with pytest.raises(DataError, match="read once already"):
        numbers(once)


def test_slices_of_one_arrow_table_are_spooled_at_their_own_size():
    table = pa.table({"x": np.arange(100_000.0)})
    source = open_source(table.to_reader(1000))
    assert numbers(source) == numbers(source) == table["x"].to_pylist()
    assert source._spool._file.seek(0, 2) < 2 * table.nbytes


def test_data_that_changes_between_passes():
    parts = [{"x": [1, 2]}]
    source = open_source(parts)
    numbers(source)
    parts.append({"x": [3]})
    with pytest.raises(DataError, match="2 rows when first read, and 3"):
        numbers(source)


def test_a_generator_that_failed_does_not_seem_to_have_ended():
    def failing():
        yield {"x": [1]}
        raise OSError("gone")

    source = open_source(failing())
    with pytest.raises(OSError, match="gone"):
        numbers(source)
    with pytest.raises(DataError, match="stopped with an error"):
        numbers(source)


def test_a_column_that_is_blank_at_first():
    text = "x,g\n1,\n2,\n3,\n4,\n5,north\n"
    source = open_source(pd.read_csv(io.StringIO(text), chunksize=2))
    source.expect_one_pass()
    assert (source.kind("g"), source.kind("x")) == ("label", "number")
    chunks = list(source.chunks((X, G)))
    assert [chunk.columns[G].codes.tolist() for chunk in chunks] == [[-1, -1], [-1, -1], [0]]


@pytest.mark.parametrize(
    ("parts", "field", "message"),
    [
        ([{"x": [1, 2]}, {"y": [3]}], X, "starts at row 2 has no column 'x'"),
        ([{"x": [1, 2]}, {"x": ["3", "4o"]}], X, "'4o' at row 3"),
        ([{"g": ["1", "a"]}, {"g": [1]}], G, "stops being text at row 2"),
        ([{"x": [1]}, np.ones(2)], X, "item of the data"),
        ([{"x": 1}, pl.DataFrame({"x": [1]})], X, "mixes"),
        (iter(()), X, "only once"),
    ],
)
def test_frames_that_do_not_agree(parts, field, message):
    with pytest.raises(DataError, match=message):
        list(open_source(parts).chunks((field,)))


def test_records_may_lack_keys():
    source = open_source(iter([{"x": 1}, {"x": 2, "y": 5}]))
    assert np.array_equal(numbers(source, Y), [np.nan, 5], equal_nan=True)


def test_a_lazy_frame_is_streamed_in_order():
    source = open_source(pl.LazyFrame({"x": np.arange(600_000), "*": np.zeros(600_000)}))
    assert max(chunk.rows for chunk in source.chunks((X,))) < 300_000
    assert numbers(source) == list(range(600_000))
    assert not any(numbers(source, Field("*", "number")))


def test_a_lazy_frame_that_fails():
    with pytest.raises(DataError, match="failed to run"):
        numbers(open_source(pl.LazyFrame({"x": ["a"]}).cast(pl.Float64)))


def test_short_frames_fit_as_one():
    rng, buffer = np.random.default_rng(0), np.zeros(50)
    x, y, g = rng.normal(size=5000), rng.normal(size=5000), rng.choice(list("abcdefgh"), 5000)

    def frames():
        for start in range(0, 5000, 50):
            buffer[:] = x[start : start + 50]
            yield {"x": buffer, "g": g[start : start + 50], "y": y[start : start + 50]}

    design = np.column_stack([np.ones(5000), x, *(g == level for level in "bcdefgh")])
    expected = np.linalg.lstsq(design, y)[0]
    np.testing.assert_allclose(sq.fit("y ~ x + g", frames()).coef, expected, 1e-9)
    x[1234] = np.inf
    with pytest.raises(DataError, match="row 1234"):
        sq.fit("y ~ x + g", frames())
