import datetime
import io
import pickle
import zipfile
from pathlib import Path

import openpyxl
import polars as pl
import pytest

from squarely import limits
from squarely.errors import DataError, LimitError, OptionError
from squarely.sources.files import parquet, read

ROWS = [["x", "g", "y"], [1.2e-12, "a", 10], [1.234, "b", 20], [0.1 + 0.7, "a", 35]]
TABLE = {"x": [1.2e-12, 1.234, 0.7999999999999999], "g": ["a", "b", "a"], "y": [10, 20, 35]}


def workbook(*sheets, change=lambda book: None):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for number, rows in enumerate(sheets, 1):
        sheet = book.create_sheet(f"表{number}")
        for row in rows:
            sheet.append(row)
    change(book)
    data = io.BytesIO()
    book.save(data)
    return data.getvalue()


def test_sheet_keeps_every_digit(parse):
    assert parse(workbook(ROWS)) == parse(workbook(ROWS), decimal=",") == TABLE


def test_sheet_as_people_lay_it_out(parse):
    rows = [[], ["Sales"], [], ROWS[0], ["m", None, "EUR"], *ROWS[1:3], [], ROWS[3]]
    rows += [[2.034, "合计", 65], ["Note: invented"]]
    table = parse(workbook([[None, *row] for row in rows]))
    assert table == TABLE
    assert table.places == [f"row {row} of sheet '表1' of a.csv" for row in (6, 7, 9)]
    assert all(word in table.notes for word in ("above", "units", "totals", "footnote"))


def test_cells_of_every_type(parse):
    day, moment = datetime.date(2024, 3, 4), datetime.datetime(2024, 3, 4, 10, 30)
    span = datetime.timedelta(hours=36)
    rows = [["t", "ok", "v", "d"], [day, True, "1,5", span], [moment, False, 1.234, span]]
    rows += [["2024年3月5日", None, "#DIV/0!", datetime.time(1, 30)]]
    assert parse(workbook(rows)) == {
        "t": ["2024-03-04", "2024-03-04T10:30", "2024-03-05"],
        "ok": [True, False, None],
        "v": [1.5, 1.234, None],
        "d": [span, span, datetime.timedelta(minutes=90)],
    }


def test_text_in_sheets_is_judged(parse):
    with pytest.raises(DataError, match=r"'7o.5' at row 1002 of sheet"):
        parse(workbook([["x", "y"], *[[1.5, 2]] * 1000, ["7o.5", 2]]))
    with pytest.raises(DataError, match="ambiguous"):
        parse(workbook([["x", "y"], [1.5, "1,234"]]))


def test_merged_cells(parse):
    rows = [["g", "Size", None], [None, "x", "y"], ["a", 1, 2], [None, 3, 5], ["b", 5, 1]]

    def merge(book):
        for cells in ("A1:A2", "B1:C1", "A3:A4"):
            book.active.merge_cells(cells)

    assert parse(workbook(rows, change=merge)) == {"g": list("aab"), "x": [1, 3, 5], "y": [2, 5, 1]}


def test_uncalculated_formulas_are_noted(parse):
    assert "never calculated" in parse(workbook([*ROWS, [1, "a", "=A5*2"]])).notes


def test_choice_of_sheet(parse):
    book = workbook([], [["Read me"], ["Invented data"]], ROWS, [["z"], [1]])
    table = parse(book)
    assert table == TABLE
    assert "表3" in table.notes
    assert parse(book, sheet="表4") == parse(book, sheet=4) == parse(book, sheet="4") == {"z": [1]}
    with pytest.raises(OptionError, match="'表1', '表2'"):
        parse(book, sheet="Sales")


def test_sheet_pickles_without_its_rows(save, drain):
    data = pickle.dumps(read(save(workbook([ROWS[0], *ROWS[1:] * 500]))))
    assert len(data) < 2000
    assert drain(pickle.loads(data))["y"] == TABLE["y"] * 500


def test_hostile_workbooks(parse, monkeypatch):
    with pytest.raises(LimitError, match="stray cells"):
        parse(workbook(ROWS, change=lambda book: book.active.cell(1_048_576, 16_384, 1)))
    with pytest.raises(DataError, match="damaged"):
        parse(workbook(ROWS)[:-200])
    monkeypatch.setattr(limits, "FREE_EXPANSION_BYTES", 1 << 20)
    data = io.BytesIO(workbook(ROWS))
    with zipfile.ZipFile(data, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/more.xml", bytes(20 << 20))
    with pytest.raises(LimitError, match="expands"):
        parse(data.getvalue())


def test_parquet(save, load, monkeypatch):
    monkeypatch.setattr(parquet, "BATCH_CELLS", 1000)
    name = save("", "d[1].parquet")
    columns = {"^x.*$": range(3000), "*": ["a", " b", None] * 1000, "list": [[1]] * 3000}
    pl.DataFrame(columns).write_parquet(name)
    table = load(name, "^x.*$", "*")
    assert table == {"^x.*$": list(range(3000)), "*": ["a", "b", None] * 1000}
    assert len(table.chunks) > 1
    assert table.places[-1] == "row 3000 of d[1].parquet"
    save(Path(name).read_bytes()[:-30], name)
    with pytest.raises(DataError, match="cut short"):
        load(name)


def test_json_lines(parse):
    text = (
        '{"x": 1.2e-12, "id": 1700000000000000001, "more": {"a": [1]}}\n\n'
        '{"id": 1700000000000000003, "x": "2.5", "g": "北"}\n'
        '{"x": NaN, "id": 3, "g": null}\n'
    )
    table = parse(text, "x", "id", "g")
    assert table == {
        "x": [1.2e-12, 2.5, None],
        "id": [1700000000000000001, 1700000000000000003, 3],
        "g": [None, "北", None],
    }
    assert table.lines == [1, 3, 4]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"x": "7o.5"}', "'7o.5' at line 40001"),
        ('{"x": true}', "'true' at line 40001"),
        ('{"x": 1', "Line 40001 .* not a whole JSON object"),
        ("[" * 100_000, "Line 40001 .* not a whole JSON object"),
    ],
    ids=["typo", "boolean", "cut", "deep"],
)
def test_late_faults_in_json_lines(parse, line, message):
    with pytest.raises(DataError, match=message):
        parse('{"x": 1}\n' * 40_000 + line)


def test_late_fraction_in_json_lines(parse):
    assert parse('{"x": 1}\n' * 1000 + '{"x": 1.5}')["x"][-1] == 1.5


def test_far_cells(parse):
    with pytest.raises(LimitError, match="stray cells"):
        parse(workbook(ROWS, change=lambda book: book.active.cell(1_048_576, 6, 1)))

    def format_only(book):
        book.active.cell(1_048_576, 47).number_format = "0.0"

    assert parse(workbook(ROWS, change=format_only)) == TABLE


def test_text_that_a_workbook_repeats_hugely(parse, monkeypatch):
    monkeypatch.setattr(limits, "FREE_EXPANSION_BYTES", 1 << 20)
    rows = [["x", "g"], [1, "a" * 30_000], *[[2, None]] * 500]
    with pytest.raises(LimitError, match="expands"):
        parse(workbook(rows, change=lambda book: book.active.merge_cells("B2:B502")))

    def shared(text):
        data = io.BytesIO()
        with (
            zipfile.ZipFile(io.BytesIO(workbook([["x", "g"], *[[1, 7]] * 500]))) as old,
            zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as new,
        ):
            for name in set(old.namelist()) - {"xl/sharedStrings.xml"}:
                new.writestr(name, old.read(name).replace(b't="n"><v>7<', b't="s"><v>1<'))
            new.writestr("xl/sharedStrings.xml", f"<sst><si/><si><t>{text}</t></si></sst>")
        return data.getvalue()

    with pytest.raises(LimitError, match="expands"):
        parse(shared("a" * 30_000))


def test_json_row_of_too_many_values(parse):
    with pytest.raises(LimitError, match=r"Line 1 of a.csv has over 1,000,000 values"):
        parse('{"x": 1, "y": [' + "1," * limits.MAX_JSON_VALUES + "1]}")


def test_far_cell_in_another_sheet(parse):
    book = workbook(ROWS, ROWS, change=lambda book: book["表2"].cell(1_048_576, 16_384, 1))
    assert parse(book) == parse(book, sheet=1) == TABLE
    with pytest.raises(LimitError, match=r"sheet '表2'.*stray cells"):
        parse(book, sheet=2)


@pytest.mark.parametrize(
    "early", ['{"x": 1}', '{"x": 1, "t": "\\"z\\": {"}', '{"x": 1, "t": [{"z": {"a": 1}}]}']
)
def test_late_keys_in_json_lines(parse, early):
    table = parse(f"{early}\n" * 40_000 + '{"x": 2, "z": 1.234}\n{"z": 755, "北": "a"}\n')
    assert table["z"] == [None] * 40_000 + [1.234, 755]
    assert table["北"][-2:] == [None, "a"]
