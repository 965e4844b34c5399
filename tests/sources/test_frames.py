"""Every kind of table in memory gives the same columns."""

import datetime as dt
import enum
import subprocess
import sys
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from squarely.errors import DataError, DataTypeError
from squarely.sources import frames, is_table, open_source, series_column
from squarely.sources.base import Field, Labels

BIG = 2**60 + 1
NOON = dt.datetime(2024, 3, 1, 12)
SHANGHAI = dt.timezone(dt.timedelta(hours=8))


def cells(column):
    if isinstance(column, Labels):
        assert column.codes.dtype == np.int32
        assert len(set(column.levels)) == len(column.levels)
        return [None if code < 0 else column.levels[code] for code in column.codes]
    assert type(column) is np.ndarray
    assert column.ndim == 1
    assert column.dtype.isnative
    if column.dtype.kind in "Mm":
        return column.astype(f"{column.dtype.kind}8[us]").tolist()
    return [None if cell != cell else cell for cell in column.tolist()]


def read(data, name="x", kind=None):
    source = open_source(data)
    field = Field(name, kind or source.kind(name))
    found = []
    for chunk in source.chunks((field,)):
        assert chunk.start == len(found)
        found += cells(chunk.columns[field])
        assert chunk.start + chunk.rows == len(found)
    return found


def in_pieces(values):
    whole = pa.array(values)
    return pa.chunked_array([whole[:1], whole[1:1], whole[1:]])


TABLES = {
    "list": lambda v: {"x": v},
    "objects": lambda v: {"x": np.array(v, object)},
    "records": lambda v: [{"x": cell} for cell in v],
    "pandas": lambda v: pd.DataFrame({"x": v}, index=range(len(v), 0, -1)),
    "pandas objects": lambda v: pd.DataFrame({"x": pd.Series(v, dtype=object)}),
    "pandas nullable": lambda v: pd.DataFrame({"x": pd.array(v)}),
    "pandas arrow": lambda v: pa.table({"x": v}).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": lambda v: pl.DataFrame({"x": v}),
    "polars pieces": lambda v: pl.from_arrow(pa.table({"x": in_pieces(v)}), rechunk=False),
    "lazy": lambda v: pl.LazyFrame({"x": v}),
    "arrow": lambda v: pa.table({"x": v}),
    "arrow slice": lambda v: pa.record_batch({"x": v[:1] * 11 + v})[11:],
    "arrow pieces": lambda v: pa.table({"x": in_pieces(v)}),
    "arrow reader": lambda v: pa.table({"x": v}).to_reader(2),
}
COLUMNS = [
    ([1.5, -2.0, 3.0], "number", [1.5, -2, 3], [1.5, -2, 3]),
    ([1.5, None, 3.0], "number", [1.5, None, 3], [1.5, None, 3]),
    ([BIG, 2, 3], "number", [BIG, 2, 3], [BIG, 2, 3]),
    ([None, 2, 3], "number", [None, 2, 3], [None, 2, 3]),
    ([Decimal("1.10"), None, Decimal("2.00")], "number", [1.1, None, 2], [1.1, None, 2]),
    ([True, False, True], "label", [True, False, True], [True, False, True]),
    ([True, None, False], "label", [True, None, False], [True, None, False]),
    (["é", " e\u0301\u3000", None, " ", "东"], "label", *[["é", "é", None, None, "东"]] * 2),
    (["01", "2", "01"], "label", *[["01", "2", "01"]] * 2),
    ([NOON, None], "time", [NOON, None], ["2024-03-01T12:00", None]),
    ([None, NOON.date()], "time", [None, NOON.replace(hour=0)], [None, "2024-03-01"]),
    ([NOON.replace(tzinfo=SHANGHAI)], "time", [NOON.replace(hour=4)], ["2024-03-01T04:00"]),
    ([dt.timedelta(hours=1), None], "time", [dt.timedelta(hours=1), None], ["PT3600S", None]),
    ([dt.time(1), None], "time", [dt.timedelta(hours=1), None], ["PT3600S", None]),
]


@pytest.mark.parametrize("table", TABLES.values(), ids=TABLES)
@pytest.mark.parametrize(("values", "kind", "expected", "labels"), COLUMNS)
def test_every_table_gives_the_same_column(table, values, kind, expected, labels):
    assert is_table(table(values))
    assert open_source(table(values)).kind("x") == kind
    assert read(table(values)) == expected
    assert list(map(repr, read(table(values), kind="label"))) == list(map(repr, labels))


@pytest.mark.parametrize("table", TABLES.values(), ids=TABLES)
def test_reading_as_another_kind(table):
    assert read(table([True, None, False]), kind="number") == [1, None, 0]
    assert read(table([" 1.5", "", "2e3"]), kind="number") == [1.5, None, 2000]
    assert read(table(["2024-03-01 12:00", None]), kind="time") == [NOON, None]
    with pytest.raises(DataTypeError, match=r"'x' has 'no' at row 2"):
        read(table(["1", "2", "no"]), kind="number")
    with pytest.raises(DataTypeError, match="row 1"):
        read(table([None, 5.0]), kind="time")
    with pytest.raises(DataError, match="infinite at row 1"):
        read(table([1.0, np.inf]), kind="label")


@pytest.mark.parametrize("table", TABLES.values(), ids=TABLES)
def test_numbers_with_a_typo_are_refused_unless_asked_for_as_labels(table):
    values = [str(row / 2) for row in range(3000)]
    values[1] = "7o.5"
    if table is TABLES["arrow reader"]:
        table = lambda v: pa.table({"x": v}).to_reader(1000)  # noqa: E731
    with pytest.raises(DataTypeError, match=r"'x' has '7o.5' at row 1,.*C\(x\)"):
        open_source(table(values)).kind("x")
    assert read(table(values), kind="label") == values


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([1.5, "2.5", "", 4, pd.NA], [1.5, 2.5, None, 4, None]),
        (["a", 1, 1.0, "1", np.nan, "b", "c"], ["a", "1", "1", "1", None, "b", "c"]),
        ([True, np.nan, False], [True, None, False]),
        ([Fraction(1, 4), np.float32(2), np.int8(3), True], [0.25, 2, 3, 1]),
        ([2**70, 1], [2.0**70, 1]),
        ([pd.Timestamp(NOON), pd.NaT, np.nan, np.datetime64(NOON)], [NOON, None, None, NOON]),
        ([NOON, "2024-03-01 12:00:00"], [NOON, NOON]),
        ([enum.StrEnum("Side", "left").left], ["left"]),
        (range(3), [0, 1, 2]),
        (np.array([[1], [2]]), [1, 2]),
        (np.array([1, 2], ">f8"), [1, 2]),
        (np.array(["b ", "a"]), ["b", "a"]),
        (np.array([b"b", b"a"]), ["b", "a"]),
        (np.array(["b", "a"], "T"), ["b", "a"]),
        (np.ma.array([1, 2], mask=[True, False]), [None, 2]),
        (pd.Index([1, 2]), [1, 2]),
        (pd.Series(["a", None], dtype=pd.StringDtype("python")), ["a", None]),
        (pd.Series([0.0, 2.0], dtype="Sparse[float]"), [0, 2]),
        (pd.period_range("2024-03", periods=1, freq="M"), [dt.datetime(2024, 3, 1)]),
        (pd.cut([1, 5, 9], [0, 2, 6]), ["(0, 2]", "(2, 6]", None]),
        (pl.Series([1.5, None], dtype=pl.Object), [1.5, None]),
        (pa.array(["a", None], pa.string_view()), ["a", None]),
        (pa.array([None, None]), [None, None]),
        (pa.array([1.5, None], pa.float16()), [1.5, None]),
        (
            pa.chunked_array([pa.array([k, None]).dictionary_encode() for k in "ab"]),
            ["a", None, "b", None],
        ),
    ],
)
def test_unusual_columns(values, expected):
    assert read({"x": values}) == expected
    assert cells(series_column(values)) == expected


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([1.5] * 5000 + ["7o.5"] + [2.5] * 5000, "'7o.5' at row 5000"),
        ([1, 2j], "complex"),
        (np.array([1j]), "complex"),
        ([[1], [2]], "list"),
        (pl.Series([[1]]), "List"),
        (pa.array([{"a": 1}]), "Struct"),
        (np.ones((2, 2)), "shape"),
        ({1, 2}, "set"),
        (np.array([1], "m8[M]"), "timedelta64"),
        (pd.MultiIndex.from_tuples([(1, 2)]), "tuple"),
        ([NOON, 3], "'3' at row 1"),
        ([1, 10**400], "infinite at row 1"),
    ],
)
def test_unusable_columns_matter_only_if_used(values, message):
    data = {"x": values, "y": [1.0] * len(values)}
    assert read(data, "y") == data["y"]
    with pytest.raises(DataError, match=message):
        read(data)


@pytest.mark.parametrize(
    ("values", "declared"),
    [
        (pd.Categorical(["hi", None, "lo"], ["lo", "mid", "hi"]), True),
        (pl.Series(["hi", None, "lo"], dtype=pl.Enum(["lo", "mid", "hi"])), True),
        (pa.DictionaryArray.from_arrays([2, None, 0], ["lo", "mid", "hi"], ordered=True), True),
        (pa.DictionaryArray.from_arrays([2, None, 0], ["lo", "mid", "hi"]), False),
    ],
)
def test_declared_order(values, declared):
    column = series_column(values)
    assert cells(column) == ["hi", None, "lo"]
    assert (column.levels, column.declared) == (("lo", "mid", "hi"), declared)


def test_numeric_categories_keep_their_order_and_their_values():
    values = pd.Categorical([4, 8, None], [8, 6, 4])
    assert series_column(values).levels == (8, 6, 4)
    assert cells(series_column(values, "number")) == [4, 8, None]


@pytest.mark.parametrize(
    "table",
    [
        lambda x: {"x": x},
        lambda x: pd.DataFrame({"x": x}, copy=False),
        lambda x: pd.DataFrame({"x": pd.arrays.ArrowExtensionArray(pa.array(x))}, copy=False),
        lambda x: pl.DataFrame({"x": x}),
        lambda x: pa.table({"x": x}),
        lambda x: x.view([("x", x.dtype)]),
    ],
)
@pytest.mark.parametrize("dtype", ["f8", "f4", "i8", "u1"])
def test_numeric_frames_are_one_chunk_of_views(table, dtype):
    x, field = np.zeros(1_100_000, dtype), Field("x", "number")
    (chunk,) = open_source(table(x)).chunks((field,))
    assert chunk.columns[field].dtype == dtype
    assert np.shares_memory(chunk.columns[field], x)


def test_long_buffers_are_read_in_place():
    x, field = np.arange(100_000.0), Field("x", "number")
    table = pa.table({"x": pa.chunked_array([x[:30_000], x[30_000:]])})
    for data in table, pl.from_arrow(table, rechunk=False):
        chunks = list(open_source(data).chunks((field,)))
        assert [chunk.rows for chunk in chunks] == [30_000, 70_000]
        assert all(np.shares_memory(chunk.columns[field], x) for chunk in chunks)


@pytest.mark.parametrize("name", ["list", "pandas", "pandas nullable", "polars", "arrow pieces"])
def test_conversions_come_in_slices(name, monkeypatch):
    monkeypatch.setattr(frames, "SLICE_ROWS", 5000)
    text = [None if row % 7 == 0 else f"g{row // 900}" for row in range(20_001)]
    numbers = [None if row % 7 == 0 else row for row in range(20_001)]
    assert read(TABLES[name](text)) == text
    assert read(TABLES[name](numbers)) == numbers
    chunks = list(open_source(TABLES[name](text)).chunks((Field("x", "label"),)))
    assert [chunk.rows for chunk in chunks] == [5000] * 4 + [1]
    assert chunks[2].locate(3) == "row 10003"


@pytest.mark.parametrize("kind", ["number", "time", "label"])
@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table, dict])
def test_no_rows_is_one_empty_chunk(table, kind):
    (chunk,) = open_source(table({"x": []})).chunks((Field("x", kind),))
    assert (chunk.rows, cells(chunk.columns["x", kind])) == (0, [])


@pytest.mark.parametrize("table", TABLES.values(), ids=TABLES)
def test_rows_are_counted_with_no_fields(table):
    assert sum(chunk.rows for chunk in open_source(table([1, 2, 3])).chunks(())) == 3


def test_names_that_are_repeated_or_not_text():
    data = pd.DataFrame([[1, 2, 3, 4]], columns=["a", "a", 2020, 1.5])
    assert open_source(data).names == ("a", "a", "2020", "1.5")
    assert read(data, "2020") == [3]
    with pytest.raises(DataError, match="2 columns are named 'a'"):
        read(data, "a")
    summary = pd.DataFrame({"g": [1], "v": [2]}).groupby("g").agg(["sum"]).reset_index()
    assert open_source(summary).names == ("g", "v_sum")


def test_dicts():
    assert read({"x": 3}) == [3]
    assert read({"x": "north", "y": (n for n in [1, 2])}) == ["north", "north"]
    with pytest.raises(DataError, match="'x' has 2 values but 'y' has 3"):
        open_source({"x": [1, 2], "y": [1, 2, 3]})


@pytest.mark.parametrize(
    "data",
    [3.0, [], [1, 2], [[1, 2]], range(3), np.ones((2, 2)), pd.Series(["a"]), pl.Series(["a"]),
     pa.array([1]), pa.chunked_array([[1]]), [np.ones(2)], [pd.Series([1])], None],
)  # fmt: skip
def test_what_is_not_a_table(data):
    assert not is_table(data)
    with pytest.raises(DataError, match=r"no named columns|no frames"):
        open_source(data)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.none() | st.text("ab \u0301é东", max_size=3), min_size=1), st.data())
def test_labels_agree_with_plain_python(values, data):
    import unicodedata

    values = ["a", *values]
    table = TABLES[data.draw(st.sampled_from(list(TABLES)))]
    expected = [unicodedata.normalize("NFC", (cell or "").strip()) or None for cell in values]
    assert read(table(values)) == expected


@pytest.mark.parametrize(
    ("setup", "unused"),
    [
        ("data = {'x': [1.5, None], 'g': ['a', 'b']}", "pandas polars pyarrow"),
        (
            "sys.modules['pyarrow'] = None; import pandas as pd;"
            "data = pd.DataFrame({'x': pd.array([1, None]), 'g': ['a', 'b']})",
            "polars pyarrow",
        ),
        (
            "import polars as pl; data = pl.DataFrame({'x': [1, None], 'g': ['a', 'b']})",
            "pandas pyarrow",
        ),
    ],
)
def test_only_the_data_s_own_library_is_imported(setup, unused):
    program = f"""
import sys
{setup}
from squarely.sources import open_source
from squarely.sources.base import Field
source = open_source(data)
(chunk,) = source.chunks(tuple(Field(name, source.kind(name)) for name in source.names))
assert chunk.columns["g", "label"].levels == ("a", "b")
assert not [name for name in {unused.split()} if sys.modules.get(name)]
"""
    subprocess.run([sys.executable, "-c", program], check=True)


TEXT_TABLES = [dict, lambda data: pd.DataFrame(data, dtype=object), pl.DataFrame]


@pytest.mark.parametrize("table", [*TEXT_TABLES, pd.DataFrame, pa.table])
def test_spreadsheet_errors_among_numbers_are_missing(table):
    assert read(table({"x": ["1.5", "#DIV/0!", "2", "#N/A"]})) == [1.5, None, 2, None]
    assert read(table({"x": ["1", "2"]})) == ["1", "2"]


@pytest.mark.parametrize("table", [*TEXT_TABLES, pd.DataFrame, pa.table])
def test_spreadsheet_errors_among_labels_are_missing(table):
    assert read(table({"x": ["a", "#REF!", "#1", "NA"]})) == ["a", None, "#1", "NA"]


def test_cells_as_pandas_leaves_a_sheet():
    assert read({"x": [0.5, "#VALUE!", "#N/A", "12%"]}) == [0.5, None, None, 0.12]
    assert read({"x": [NOON, "#N/A"]}) == [NOON, None]


@pytest.mark.parametrize("table", [*TEXT_TABLES, pd.DataFrame, pa.table])
def test_percentages_are_labels_until_numbers_are_needed(table):
    assert read(table({"x": ["12%", "0.7 %"]})) == ["12%", "0.7 %"]
    assert read(table({"x": ["12%", "0.7 %"]}), kind="number") == [0.12, 0.007]
    with pytest.raises(DataError, match="'7' at row 1, among percentages"):
        read(table({"x": ["12%", "7"]}), kind="number")
