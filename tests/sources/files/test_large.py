"""What only shows after the first rows, with blocks made small."""

import csv
import gzip
import io
import os

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from squarely import limits
from squarely.errors import DataError, LimitError
from squarely.sources.files import blocks, read

pytestmark = pytest.mark.usefixtures("small_blocks")

WHOLE = "x,y\n" + "".join(f"{i},{i % 7}\n" for i in range(2000))


def test_chunks_join_up(parse):
    table = parse(WHOLE)
    assert table["x"] == list(range(2000))
    assert table.lines == list(range(2, 2002))
    assert [chunk.start for chunk in table.chunks] == [
        c.columns[("x", "number")][0] for c in table.chunks
    ]
    assert len(table.chunks) > 5


@pytest.mark.parametrize(
    ("cell", "value"), [("1.5", 1.5), ("1.234", 1.234), ('"1,5"', 1.5), ("NA", None), ("$5", 5)]
)
def test_late_forms(parse, cell, value):
    assert parse(WHOLE + f"{cell},1\n7,1\n")["x"][-3:] == [1999, value, 7]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("7o.5,1", "'x' has '7o.5' at line 2002 of a.csv"),
        ("1,2,3", "Line 2002 of a.csv has 3 cells"),
        ("1", "Line 2002 of a.csv has 1 cell"),
        ('1,"2', "Line 2002 of a.csv opens a quote"),
        ('"1,234",2', "line 2002 .*ambiguous"),
    ],
)
def test_late_faults(parse, row, message):
    with pytest.raises(DataError, match=message):
        parse(WHOLE + row + "\n" + WHOLE[4:], "x")


def test_late_evidence_settles_early_cells(parse):
    assert parse("x;y\n" + "1.234;1\n" * 1000 + "0,5;1\n")["x"] == [1234] * 1000 + [0.5]
    dates = parse("t,y\n" + "01/02/2024,1\n" * 1000 + "13/02/2024,1\n")["t"]
    assert dates == ["2024-02-01"] * 1000 + ["2024-02-13"]


@pytest.mark.parametrize(("cell", "value"), [("a", "a"), ("2.5", 2.5), ("2024-03-04",) * 2])
def test_column_that_starts_empty(parse, cell, value):
    assert parse("x,v\n" + "1,\n" * 1000 + f"2,{cell}\n")["v"] == [None] * 1000 + [value]


def test_none_before_numbers_is_missing(parse):
    assert parse("x,v\n" + "1,None\n" * 1000 + "2,5\n")["v"] == [None] * 1000 + [5]


def test_late_encoding(parse):
    table = parse(("x,g\n" + "1,a\n" * 100_000 + "2,北京市朝阳区\n").encode("gbk"))
    assert table["g"][-1] == "北京市朝阳区"
    assert "GB18030" in table.notes


def test_wide_file(parse):
    header, row = (",".join(f"{prefix}{i}" for i in range(3000)) for prefix in ("x", ""))
    assert parse(f"{header}\n{row}\n{row}\n", "x2999") == {"x2999": [2999, 2999]}


@settings(
    max_examples=150,
    deadline=None,
    derandomize=True,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    rows=st.lists(
        st.tuples(st.floats(allow_nan=False), st.text('ab ,;"\n北', max_size=8), st.booleans()),
        min_size=1,
        max_size=30,
    ),
    size=st.integers(16, 300),
    separator=st.sampled_from(",;\t"),
    ending=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-16", "gb18030"]),
    names=st.sampled_from([("x",), ("g",), ("x", "g", "n")]),
)
def test_whatever_csv_writes(parse, monkeypatch, rows, size, separator, ending, encoding, names):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", size)
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator=ending)
    writer.writerow("xgn")
    lines = []
    for number, (x, label, gap) in enumerate(rows):
        text.write(ending * gap)
        lines.append(text.getvalue().count("\n") + 1)
        writer.writerow([repr(x), f"<{label}>", number])
    expected = {
        "x": [row[0] for row in rows],
        "g": [f"<{row[1]}>" for row in rows],
        "n": list(range(len(rows))),
    }
    table = parse(text.getvalue().encode(encoding), *names, encoding=encoding, decimal=".")
    assert table == {name: expected[name] for name in names}
    assert table.lines == lines


def test_progress(save, drain):
    calls = []
    drain(read([save(WHOLE), save(WHOLE, "b.csv")], progress=lambda *call: calls.append(call)))
    assert len(calls) > 10
    assert calls == sorted(calls)
    assert calls[-1] == (2 * len(WHOLE), 2 * len(WHOLE))


@pytest.mark.parametrize("changed", [WHOLE + "1,1\n", WHOLE[:-7], WHOLE.replace("x,y", "y,x")])
def test_file_that_changes_between_passes(save, drain, changed):
    source = read(save(WHOLE))
    drain(source)
    save(changed)
    with pytest.raises(DataError, match="changed"):
        drain(source)


def test_gzip(parse):
    packed = gzip.compress(WHOLE.encode())
    assert parse(packed) == parse(WHOLE)
    with pytest.raises(DataError, match="cut short"):
        parse(packed[:-20])


def test_hostile_sizes(parse, monkeypatch):
    monkeypatch.setattr(limits, "MAX_LINE_BYTES", 1 << 19)
    monkeypatch.setattr(limits, "FREE_EXPANSION_BYTES", 1 << 19)
    with pytest.raises(LimitError, match=r"Line 1 of a.csv is over"):
        parse("1," * (1 << 20))
    with pytest.raises(DataError, match=r"Line 2002 .*quote"):
        parse(WHOLE + '1,"2\n' + WHOLE * 100)
    with pytest.raises(LimitError, match="expands"):
        parse(gzip.compress(b"x,y\n" + b"1,2\n" * (1 << 20)))
    with pytest.raises(LimitError, match="columns"):
        parse("1," * limits.MAX_FILE_COLUMNS + "1\n")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (bytes(range(256)) * 40, "binary"),
        (bytes(5000), "binary"),
        (b"", "empty"),
        (b"\n \n,,\n", "empty"),
        (b"<!DOCTYPE html>\n<html>", "web page"),
        (b'[{"x": 1}]', "JSON array"),
        (b"\xd0\xcf\x11\xe0" + os.urandom(100), "xls"),
        (b"PK\x03\x04" + bytes(100), "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_not_a_table(parse, content, message):
    with pytest.raises(DataError, match=message):
        parse(content)


def test_late_percentage_among_bare_numbers(parse):
    with pytest.raises(DataError, match="percentages"):
        parse(WHOLE + "5%,1\n")


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_long_runs_of_blank_lines(parse, ending):
    table = parse(("x,y\n1,2\n" + "\n" * 5000 + "3,4\n" + "\n" * 5000).replace("\n", ending))
    assert (table["y"], table.lines) == ([2, 4], [2, 5003])


def test_gaps_and_blank_rows(parse):
    rows = "1.5,a,2\nNA,b,\n,,\n,c,NA\n" * 300
    table = parse("x,g,y\n" + rows, "x", "y")
    assert table == {"x": [1.5, None, None] * 300, "y": [2, None, None] * 300}
    assert "read as missing ('NA')" in table.notes


@pytest.mark.parametrize("rows", ["1,2,3\n4\n", '"1,5",\n4\n', "4\n"])
@pytest.mark.parametrize("fields", [("y",), ("x", "y")])
def test_ragged_rows_among_gaps(parse, rows, fields):
    with pytest.raises(DataError, match=r"Line 100\d of a.csv has \d cell"):
        parse("x,y\n" + "a,\nb,2\n" * 500 + rows + "a,1\n" * 500, *fields)


def test_late_thousands_among_decimal_commas(parse):
    table = parse("x;y\n" + "1,5;1\n" * 1000 + "1.234;1\n" + "1,5;1\n" * 1000)
    assert table["x"] == [1.5] * 1000 + [1234] + [1.5] * 1000


def test_many_rows_of_few_dates(parse, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 1 << 20)
    text = "t,y\n" + "13/02/2024,1\n,1\n01/03/2024,1\n" * 1000
    assert parse(text)["t"] == ["2024-02-13", None, "2024-03-01"] * 1000
    with pytest.raises(DataError, match="'31/02/2024' at line 3002"):
        parse(text + "31/02/2024,1\n")
