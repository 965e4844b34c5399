import json
from pathlib import Path

import pytest

from squarely.errors import DataError, OptionError
from squarely.sources.files import read

FILES = Path(__file__).parents[2] / "data" / "files"
CASES = json.loads((FILES / "cases.json").read_text(encoding="utf-8"))
TABLE = {"x": [1.5, 2.5, 4.0], "zone": ["N", "S", "N"], "y": [10, 25, 30]}
BODY = "1.5,N,10\n2.5,S,25\n4.0,N,30\n"
HEAD = "x,zone,y\n"


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])
def test_reference_file(case, load):
    path = FILES / case["file"]
    if case["expect"] == "error":
        with pytest.raises(DataError) as caught:
            load(path)
        message = str(caught.value).replace(str(path), "")
        assert all(word in message for word in case["mentions"])
        return
    lines = (FILES / "clean.csv").read_text().splitlines()[1:]
    clean = [(float(a), int(r), z, float(p)) for a, r, z, p in (line.split(",") for line in lines)]
    assert [row for row in zip(*load(path).values(), strict=True) if None not in row] == clean


@pytest.mark.parametrize(
    ("text", "note"),
    [
        (HEAD + BODY.rstrip(), ""),
        ((HEAD + BODY).replace("\n", "\r"), ""),
        ((HEAD + BODY).replace("\n", "\r\r\n"), ""),
        (HEAD + BODY + "\x1a", ""),
        ((HEAD + BODY).replace(",", "|"), ""),
        ((HEAD + BODY).replace(",", "，"), ""),
        ((HEAD + BODY).replace(",", " "), ""),
        ((HEAD + BODY).replace(",", " \t  "), ""),
        ((HEAD + BODY).replace(",", " , "), ""),
        ("# " + (HEAD + BODY).replace(",", " "), ""),
        ((HEAD + BODY).replace("\n", ",\n"), ""),
        (HEAD + BODY.replace("\n", ",\n"), ""),
        ("x,zone,y,\n" + BODY, ""),
        ('"x", "zone" , "y"\n' + BODY.replace("S", ' "S" '), ""),
        ("\n\n" + HEAD + "\n,,\n" + BODY + " , ,\n", ""),
        ("Report, first quarter\n" + HEAD + BODY, "above the table (line 1 "),
        ("Source,Survey\nRows,3\nDate,2024-01-05\n\n" + HEAD + BODY, "lines 1–3"),
        ("".join(f"key {i},value {i}\n" for i in range(20)) + HEAD + BODY, "lines 1–20"),
        ("# made by hand\n# x, zone, y\n" + HEAD + BODY, "lines 1–2"),
        ("Run 1 of 3 today\n" + (HEAD + BODY).replace(",", " "), "line 1 "),
        ("x,zone,y,\n" + BODY.replace("\n", ",\n").replace("25,", "25,check"), "remarks"),
        ("Inputs,,Output\n" + HEAD + BODY, "line 1 "),
        ("Inputs,Inputs,Output\n" + HEAD + BODY, "line 1 "),
        ("Inputs,,y\nx,zone,\n" + BODY, "two rows"),
        (HEAD + "(m),,[1/s]\n" + BODY, "units (line 2 "),
        (HEAD + "米,-,万元\nfloat,text,int\n" + BODY, "units (line 2 of a.csv, line 3 "),
        (HEAD + BODY + "\nSource: a survey, 2024\n", "footnote (line 6 "),
        (HEAD + BODY + "注：数据为虚构,,\n", "footnote (line 5 "),
        (HEAD + BODY.replace("\n2.5", "\n# checked\n2.5"), "comment (line 3 "),
        ("```csv\n" + HEAD + BODY + "```\n", "footnote"),
        (HEAD + BODY.replace("\n2.5", "\n\ufeff" + HEAD + "2.5"), "repeated header (line 3 "),
        (",x,zone,y\n0,1.5,N,10\n1,2.5,S,25\n2,4.0,N,30\n", "row names"),
        ('"x" "zone" "y"\n"1" 1.5 "N" 10\n"2" 2.5 "S" 25\n"3" 4 "N" 30\n', "row names"),
        ("|x|zone|y|\n|---|---|---|\n|1.5|N|10|\n|2.5|S|25|\n|4|N|30|\n", "line 2 "),
    ],
)
def test_same_table(parse, text, note):
    table = parse(text)
    assert table == TABLE
    assert note in table.notes if note else not table.notes


def test_no_header(parse):
    table = parse(BODY)
    assert table == dict(zip(("column1", "column2", "column3"), TABLE.values(), strict=True))
    assert "no header" in table.notes
    assert parse("1,2\n2,4\n3,6\n")["column1"] == [1, 2, 3]
    assert parse("1,5;2,5\n2,5;4\n") == {"column1": [1.5, 2.5], "column2": [2.5, 4]}


def test_numbers_as_names(parse):
    assert parse("land,2019,2020\nA,1,2\nB,3,4\n")["2020"] == [2, 4]
    assert parse("y,400,410\n1.5,1,2\n2.5,3,4\n")["410"] == [2, 4]
    assert parse("0,1,2\n0.5,0.25,1.5\n1.5,2.5,3.5\n")["2"] == [1.5, 3.5]
    assert parse("5,7\n1,2\n3,4\n", header=1) == {"5": [1, 3], "7": [2, 4]}


def test_header_option(parse):
    assert parse("a,b\nc,d\ne,f\n", header=2) == {"c": ["e"], "d": ["f"]}
    assert parse("a,b\nc,d\n", header=False) == {"column1": ["a", "c"], "column2": ["b", "d"]}
    assert parse("junk\n" * 1000 + HEAD + BODY, header=1001) == TABLE
    with pytest.raises(DataError, match=r"[Ll]ine 9 of a\.csv"):
        parse(HEAD + BODY, header=9)


@pytest.mark.parametrize("first", ["1.o,N,5", "abc,N,5", "1.o,N,5x", "abc,S,"])
def test_typo_in_first_row_is_not_units(parse, first):
    with pytest.raises(DataError, match=r"'x' has .* at line 2 of"):
        parse(HEAD + first + "\n" + BODY)


def test_two_tables_in_one_file_are_refused(parse):
    with pytest.raises(DataError, match="line 5"):
        parse("x,y\n1,2\n3,4\n\nx,z\n5,6\n7,8\n")


def test_first_row_of_missing_marks_is_data(parse):
    assert parse(HEAD + "NA,,-\n" + BODY)["y"] == [None, 10, 25, 30]


def test_one_column(parse):
    assert parse("x\n1,5\n2,25\n") == {"x": [1.5, 2.25]}
    assert parse("floor area\n1.5\n2\n") == {"floor area": [1.5, 2]}
    assert parse("city\nNew York\nLos Angeles\n") == {"city": ["New York", "Los Angeles"]}
    assert parse("day\n2024-03-04 10:00\n") == {"day": ["2024-03-04T10:00"]}
    assert parse("1\n2\n") == {"column1": [1, 2]}


def test_separators_inside_cells(parse):
    assert parse("x,tags\n1.5,a;b;c\n2.5,d;e;f\n")["tags"] == ["a;b;c", "d;e;f"]
    assert parse("x;name, first\n1;Li, Na\n2;Wu, Bo\n")["name, first"] == ["Li, Na", "Wu, Bo"]
    assert parse("x  home town\n1  New York\n2  Rome\n")["home town"] == ["New York", "Rome"]
    assert parse("x y\n1,5 2,5\n3,5 4,5\n") == {"x": [1.5, 3.5], "y": [2.5, 4.5]}
    assert parse("x:y\n1:2\n", separator=":") == {"x": [1], "y": [2]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y\n1,5,2\n2,5,3\n3,5,4\n", "Line 2 .* 3 cells"),  # unquoted decimal commas
        ("x,y,z\n1,2,3\n4,5,6,\n7,8,9\n", "Line 3 .* 4 cells"),
        ("x,y,z\n1,2,3\n1,2,3,4\n1,2\n7,8,9\n", "Line 3 .* 4 cells"),  # the counts cancel
        ("x,y,z\n1,2,3\n4,5,6\n7", "Line 4 .* 1 cell "),
        ("x y z\n1 2 3\n4   6\n7 8 9\n", "Line 3 .* Write NA"),
        ("x\tg\tz\n1\ta\tb\t2\n2\tc\t3\n\tNew York\t4\n4\tc\t5\n", "Line 2 .* 4 cells"),
        ('x,g,z\n1,a,2\n2,"b,3\n3,"c,4\n4,d,5\n', "Line 3 .* quote"),
        ('x,"g,z\n1,a,2\n', "Line 1 .* quote"),
    ],
)
def test_ragged_rows_are_refused_whichever_columns_are_used(parse, text, message):
    with pytest.raises(DataError, match=message):
        parse(text, "x")


def test_unused_columns_do_no_harm(parse):
    assert parse("x,a,a,b\n1,2,3,4\n2,2,3,4o\n3,1,1,1\n", "x") == {"x": [1, 2, 3]}


def test_lines_count_blanks_and_quoted_breaks(parse):
    table = parse('Title\n\n"x\n(m)",g\n1,"a\nb"\n\n2,c\n3,5" disk\n')
    assert table == {"x (m)": [1, 2, 3], "g": ["a\nb", "c", '5" disk']}
    assert table.places == [f"line {line} of a.csv" for line in (5, 8, 9)]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gb18030"])
def test_encodings(parse, encoding):
    text = "面积,区域\r\n78.9,朝阳区\r\n87.4,海淀区\r\n"
    assert parse(text.encode(encoding)) == {"面积": [78.9, 87.4], "区域": ["朝阳区", "海淀区"]}


def test_encoding_option(parse):
    assert parse("x,город\n1,Омск\n".encode("cp1251"), encoding="cp1251")["город"] == ["Омск"]
    with pytest.raises(DataError, match=r"Line 3 of a.csv is not UTF-8 .*--encoding"):
        parse("x,g\n1,a\n2,Süd\n".encode("cp1252"), encoding="utf-8")


@pytest.mark.parametrize(
    "option",
    [
        {"separator": ";;"},
        {"decimal": ";"},
        {"dates": "dm"},
        {"header": -1},
        {"encoding": "klingon"},
        {"encoding": "hex"},
    ],
)
def test_bad_options(save, option):
    with pytest.raises(OptionError, match=f"--{next(iter(option))}"):
        read(save(HEAD + BODY), **option)


def test_a_little_chinese_is_not_taken_for_windows_1252(parse):
    assert parse("x,y\n1,1.5万\n2,4.5万\n".encode("gbk"))["y"] == [15_000, 45_000]
    assert parse("x,g\n1,男\n2,女\n".encode("gbk"))["g"] == ["男", "女"]
    assert parse("x,g\n1,A区\n2,B区\n".encode("gbk"))["g"] == ["A区", "B区"]
    assert parse("x,g\n1,Fläche\n2,süß\n".encode("cp1252"))["g"] == ["Fläche", "süß"]
    with pytest.raises(DataError, match="--encoding"):
        parse("x,g\n1,台北\n2,高雄\n".encode("big5"))


@pytest.mark.parametrize("units", ["-,-,-", "-,,—", "/,(text),-", "1/s,-,-", "-,-,10^3 t"])
def test_units_with_dashes(parse, units):
    table = parse(HEAD + units + "\n" + BODY)
    assert table == TABLE
    assert "units (line 2 " in table.notes


def test_dashes_that_are_data(parse):
    assert parse(HEAD + "-,W,-\n" + BODY)["y"] == [None, 10, 25, 30]
    assert parse(HEAD + ("-,-,-\n" + BODY) * 2)["y"] == [None, 10, 25, 30] * 2


def test_repeated_header_of_years(parse):
    assert parse("g,2023,2024\na,1,2\nb,5,7\n" * 2)["2024"] == [2, 7, 2, 7]
