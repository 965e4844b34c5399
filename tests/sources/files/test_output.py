import codecs
import csv
import datetime
import os
from pathlib import Path

import polars as pl
import pytest

from squarely.errors import DataError, OptionError
from squarely.sources.base import Field
from squarely.sources.files import read, write_beside

X = Field("x", "number")


def third(chunk):
    return {"fit": chunk.columns[X] / 3}


def written(paths):
    write_beside(read(paths), (X,), third, "out.csv")
    with Path("out.csv").open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.reader(stream))


def test_rows_stay_as_written(save):
    text = 'Title\n\nid;x;区域;区域\n007;1,50;"北\n区"; a\n008;NA;;"b;""c"""\n\n009;3;1e5;\n'
    assert written(save(text.encode("gbk"))) == [
        ["id", "x", "区域", "区域", "fit"],
        ["007", "1.50", "北\n区", " a", "0.5"],
        ["008", "NA", "", 'b;"c"', ""],
        ["009", "3", "1e5", "", "1.0"],
    ]
    assert Path("out.csv").read_bytes().startswith(codecs.BOM_UTF8)


def test_full_precision_in_order(save, small_blocks):
    rows = written(save("x,g\n" + "".join(f"{i},a\n" for i in range(2000))))
    assert [float(row[2]) for row in rows[1:]] == [i / 3 for i in range(2000)]


def test_no_cell_becomes_a_formula(save):
    risky = ["=1+1", "+A1", "-2+3", "@SUM(1)", " =1", "\t=1", "＝1", "-1-cmd|' /c'!A0", "-inf"]
    safe = ["-3.5", "+2", "-1,234.5", "-1e-5", "-12%", "-$5", "-", "a=b"]
    rows = written(save("x,=name\n" + "".join(f'-3,"{cell}"\n' for cell in risky + safe)))
    assert rows[0] == ["x", "'=name", "fit"]
    assert [row[1] for row in rows[1:]] == ["'" + cell for cell in risky] + safe
    assert {(row[0], row[2]) for row in rows[1:]} == {("-3", "-1.0")}


def test_input_columns_are_never_replaced(save):
    assert written(save("x,Fit,fit_2\n3,7,8\n")) == [
        ["x", "Fit", "fit_2", "fit_3"],
        ["3", "7", "8", "1.0"],
    ]


def test_files_with_different_columns(save):
    assert written([save("x,a\n3,p\n"), save("b,X\nq,6\n", "b.csv")]) == [
        ["x", "a", "b", "fit"],
        ["3", "p", "", "1.0"],
        ["6", "", "q", "2.0"],
    ]


def test_typed_columns(save):
    columns = {"x": [3], "day": [datetime.date(2024, 3, 4)], "tags": [["北"]], "g": ["=1"]}
    frame = pl.DataFrame(columns, schema_overrides={"g": pl.Categorical})
    frame.write_parquet(save("", "a.parquet"))
    assert written("a.parquet")[1] == ["3", "2024-03-04", '["北"]', "'=1", "1.0"]


@pytest.mark.parametrize("link", [None, os.link, os.symlink])
def test_input_is_never_overwritten(save, link):
    name = save("x\n1\n")
    if link:
        link(name, "out.csv")
    with pytest.raises(OptionError, match="overwrite"):
        write_beside(read(name), (X,), third, "out.csv" if link else "./a.csv")
    assert Path(name).read_text() == "x\n1\n"


def test_failure_leaves_the_old_output(save, small_blocks):
    save("old", "out.csv")
    with pytest.raises(DataError):
        written(save("x,y\n" + "1,2\n" * 2000 + "oops,2\n"))
    assert Path("out.csv").read_text() == "old"
    assert sorted(path.name for path in Path().iterdir()) == ["a.csv", "out.csv"]


def test_standard_output(save, capsysbinary):
    write_beside(read(save("x\n3\n")), (X,), third, None)
    assert capsysbinary.readouterr().out == b"x,fit\n3,1.0\n"


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("x;y\n50,5;1.005\n70;1.305\n", [1005, 1305]),
        ("x;y\n50;1.234.567,5 €\n70;200,- €\n80;n.a.\n", [1234567.5, 200, None]),
        ("x\ty\n0,5\t1,005\n70\t755\n", [1.005, 755]),
        ("x;y\n" + "1;1.005\n" * 400 + "2;0,5\n", [1005] * 400 + [0.5]),
    ],
    ids=["thousands", "money", "tabs", "late"],
)
def test_numbers_mean_the_same_when_read_back(save, load, small_blocks, text, values):
    written(save(text))
    assert load("out.csv", "y")["y"] == values


def test_ambiguous_numbers_are_not_passed_on(save):
    with pytest.raises(DataError, match="--decimal"):
        written(save("x;y\n50;1.005\n"))


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_full_disk_is_named(save):
    with pytest.raises(OSError, match=r"No space.*/dev/full"):
        write_beside(read(save("x\n1\n2\n")), (X,), third, "/dev/full")


@pytest.mark.parametrize("name", ["out.xlsx", "out.parquet"])
def test_csv_is_not_passed_off_as_another_format(save, name):
    with pytest.raises(OptionError, match=r"out\.csv"):
        write_beside(read(save("x\n1\n2\n")), (X,), third, name)
