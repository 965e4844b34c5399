import io
import random
import statistics

import pytest

from squarely.errors import DataError
from squarely.sources.files import blocks, read

HEAD = "zone,year,x,y\n"
ROWS = "N,2020,1.5,10\nN,2021,2.5,25\nS,2020,4,30\nS,2021,3,17\n"


@pytest.mark.parametrize(
    "row",
    [
        "Total,,11,82",
        "Grand Total:,8082,11,82",
        "合 计,,11.0,82",
        ",,11,82",
        ",Total,11,82",
        ",,,82",
        "TOTAL,,2.75,82",  # one sum and one average
        "Total,,11.01,82",  # added before rounding
        "Average,2020.5,2.75,20.5",
        "Total,,11,82\nMean,,2.75,20.5",
        "Total,,11,82\nMax,2021,4,30\nStd. Dev.,,1.04,8.81\nMedian,,2.75,21",
        "Max,2021,4,30",
        "总分,,11,82\n平均分,,2.75,20.5\n最高分,,4,30",
        "Summe,,11,82\nDurchschnitt,,2.75,20.5",
        "Totaal,,11,82\nMoyenne,,2.75,20.5",
        "Итого,,11,82",
        "Total,,11,82\n\nSource: invented,,,",
    ],
)
@pytest.mark.parametrize("fields", [("y",), ("year", "x", "y"), ("zone", "y")])
def test_totals_are_left_out(parse, row, fields):
    table = parse(HEAD + ROWS + row + "\n", *fields)
    assert table["y"] == [10, 25, 30, 17]
    assert "left out a row of" in table.notes
    assert "line 6 of a.csv" in table.notes


def test_totals_on_top(parse):
    assert parse(HEAD + "全国,,11,82\n" + ROWS)["y"] == [10, 25, 30, 17]


def test_subtotals(parse):
    rows = ROWS.replace("S,2020", "N Total,,4,35\nS,2020") + "S Total,,7,47\n"
    table = parse(HEAD + rows + "W,2020,1,2\nW Total,,1,2\nGrand Total,,12,84\n")
    assert table["y"] == [10, 25, 30, 17, 2]


@pytest.mark.parametrize(
    "rows",
    [
        ROWS + "Total,2022,5,40\n",
        ROWS + ",2022,5,40\n",
        ROWS + "W,8082,11,82\n",
        ROWS + "Max,2021,3,29.9\n",
        "A,2020,1,2\nB,2020,2,4\nC,,3,6\n",
        ROWS + "Average,2021,4,12\n",
        "Shell,2020,1,5\nTotal,2020,2,7\nShell,2021,3,6\nTotal,2021,4,8\n",
        "Total Care,2020,4,5\nAll,2020,5,2\nA,2020,1,1\nB,2020,2,2\n总量,2020,3,3\nC,2020,1,1\n",
        "Shell,2020,0,5\nBP,2020,1,7\nTotal,2020,1,6\n",
    ],
)
def test_data_is_kept(parse, rows):
    assert len(parse(HEAD + rows)["y"]) == rows.count("\n")


def test_doubtful_rows_are_noted(parse):
    assert "called a total" in parse(HEAD + ROWS + "Total,2022,5,40\n").notes
    assert "equals the sums" in parse(HEAD + ROWS + "W,8082,11,82\n").notes
    assert "also among the data" in parse(HEAD + "Max,2020,1,1\n" + ROWS + "Max,2021,4,30\n").notes


def test_label_in_a_number_column_without_sums_is_an_error(parse):
    with pytest.raises(DataError, match="'Total' at line 6"):
        parse(HEAD + ROWS + "W,Total,5,40\n")


@pytest.mark.parametrize("label", ["Total", ""])
def test_totals_of_a_large_file(parse, small_blocks, label):
    rows = "".join(f"g{i % 3},{i},{2 * i}\n" for i in range(1000))
    table = parse(f"g,x,y\n{rows}{label},499500,999000\n", "y")
    assert table["y"] == list(range(0, 2000, 2))
    assert len(table.chunks) > 5


def test_subtotals_of_a_large_file(parse, small_blocks):
    text = "g,x,y\n" + ("a,1,2\nb,3,4\n" * 20 + "小计,80,120\n") * 30 + "总计,2400,3600\n"
    assert parse(text, "y")["y"] == [2, 4] * 600


def test_average_of_a_large_file(parse, small_blocks):
    assert parse("g,x,y\n" + "a,1,2\nb,3,4\n" * 500 + "Mean,2,3\n", "y")["y"] == [2, 4] * 500


def test_totals_on_top_of_a_large_file_are_refused(parse, small_blocks):
    rows = "a,1,2\nb,3,4\n" * 500
    with pytest.raises(DataError, match=r"Line 2 of a.csv holds the totals"):
        parse("g,x,y\nTotal,2000,3000\n" + rows, "y")
    assert len(parse("g,x,y\nTotal,5,6\n" + rows, "y")["y"]) == 1001


@pytest.mark.parametrize(
    "footer", ["Total,,11,82\n及格率,,0.5,0.75\n", "Mean,,2.75,20.5\nSD,,0.9,7.63\n"]
)
def test_unknown_rows_of_a_footer_are_refused(parse, footer):
    with pytest.raises(DataError, match=r"Line 7 of a.csv may not be data.*line 6"):
        parse(HEAD + ROWS + footer, "y")


def sections(sizes, leading=False, label="Subtotal"):
    """A table with a subtotal for each section, whose z is an average; and the y of its data."""
    lines, ys = ["g,x,y,z"], []
    for size in sizes:
        rows = [(i % 13 + 1, i * i % 17 + 1) for i in range(len(ys), len(ys) + size)]
        total = f"{label},{sum(x for x, _ in rows)},{sum(y for _, y in rows)},5"
        data = [f"a,{x},{y},5" for x, y in rows]
        lines += [total, *data] if leading else [*data, total]
        ys += [y for _, y in rows]
    return "\n".join(lines) + "\n", ys


@pytest.mark.parametrize("label", ["Subtotal", "SUM", "小计", "Overall", "ИТОГО", "Gesamt", "All"])
@pytest.mark.parametrize("sizes", [[1000, 700, 1, 900], [400, *[30] * 40]])
@pytest.mark.parametrize("fields", [("y",), ("x", "y", "z")])
def test_subtotals_that_start_late(parse, small_blocks, label, sizes, fields):
    text, ys = sections(sizes, label=label)
    assert parse(text, *fields)["y"] == ys


def test_subtotals_above_their_rows_in_a_large_file(parse, small_blocks):
    text, ys = sections([20, 25, *range(30, 330, 7)], leading=True)
    assert parse(text, "y")["y"] == ys
    with pytest.raises(DataError, match=r"Line 2 of a.csv holds the totals"):
        parse(sections([1000, 700, 900], leading=True)[0], "y")


def test_total_as_a_level_of_a_large_file(parse, small_blocks):
    rows = "".join(f"{'Shell' if i % 90 else 'Total'},{i},{i % 7}\n" for i in range(1, 3000))
    assert parse("g,x,y\n" + rows, "x")["x"] == list(range(1, 3000))


LONG = "g,x,y\n" + "".join(f"a,{i},{i}\n" for i in range(1000))


@pytest.mark.parametrize(
    "row", ["Max,999,999", "Min,0,0", "SD,288.8,288.8", "Var,83417,83417", "Count,1000,1000"]
)
def test_other_statistics_of_a_large_file(parse, small_blocks, row):
    assert parse(LONG + row, "y")["y"] == list(range(1000))


@pytest.mark.parametrize("row", ["Max,50,40", "SD,50,40", "Min,1,1", "Median,2,3", "Count,7,8"])
def test_a_large_file_may_end_with_data_named_like_a_statistic(parse, small_blocks, row):
    assert len(parse(LONG + row, "y")["y"]) == 1001


def test_a_likely_median_of_a_large_file_is_refused(parse, small_blocks):
    with pytest.raises(DataError, match=r"Line 1002 of a.csv may be a statistic"):
        parse(LONG + "Median,499.5,499.5", "y")


def test_statistics_of_a_stream_read_once(drain, small_blocks, monkeypatch):
    def once(row):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO((LONG + row).encode())))
        source = read("-")
        source.expect_one_pass()
        return drain(source, "y")

    assert len(once("Max,50,40")["y"]) == 1001
    with pytest.raises(DataError, match="cannot be checked in one pass"):
        once("Max,999,999")


def test_average_of_a_large_file_with_gaps(parse, small_blocks):
    assert len(parse("g,x,y\n" + "a,1,2\nb,3,\nc,2,4\n" * 500 + "Mean,2,3\n", "y")["y"]) == 1500


@pytest.mark.parametrize("row", ["Average,2.3,3.7", "Average,2,4", "SD,1.5,2.1"])
def test_rounded_statistics(parse, row):
    assert parse("g,x,y\na,1,2\nb,2,3\nc,4,6\n" + row)["y"] == [2, 3, 6]


@pytest.fixture(params=[1024, 8 << 20], ids=["large", "small"])
def any_size(request, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", request.param)


def report(names, under, end=(), groups=12):
    """Groups of products, each with rows under it, and more at the end; and the y of its data."""
    rng, lines, every = random.Random(1), ["g,x,y"], []

    def summed(captions, rows, group=None):
        for label, function in captions:
            x, y = (round(function(column), 2) for column in zip(*rows, strict=True))
            yield f"{label.format(group)},{x},{y}"

    for group in range(groups):
        labels = rng.sample([*names, *["soap"] * 20], len(names) + 20)
        rows = [(rng.randint(1, 99), rng.randint(1, 999)) for _ in labels]
        lines += [f"{label},{x},{y}" for label, (x, y) in zip(labels, rows, strict=True)]
        lines += summed(under, rows, group)
        every += rows
    return "\n".join([*lines, *summed(end, every)]), [y for _, y in every]


@pytest.mark.parametrize(
    "names",
    [[], ["Total Care"], ["Colgate Total", "All", "排放总量", "Max", "SD", "Below average"] * 3],
)
@pytest.mark.parametrize(
    "under",
    [
        [],
        [("Subtotal", sum)],
        [("Shop {} Total", sum)],
        [("Mean", statistics.mean)],
        [("Shop {} Average", statistics.mean)],
        [("小计", sum), ("平均", statistics.mean)],
        [("平均", statistics.mean), ("小计", sum)],
    ],
)
@pytest.mark.parametrize(
    "end", [[], [("Total", sum)], [("Average", statistics.mean)], [("最高", max), ("合计", sum)]]
)
def test_data_named_like_totals_among_totals(parse, any_size, names, under, end):
    text, ys = report(names, under, end)
    assert parse(text, "y")["y"] == ys


def test_totals_of_subtotals(parse, any_size):
    half = "a,1,2\nb,3,5\nSubtotal,4,7\nc,2,2\nd,7,1\nSubtotal,9,3\nRegion total,13,10\n"
    assert parse("g,x,y\n" + half * 40 + "Total,520,400")["y"] == [2, 5, 2, 1] * 40


def test_more_subtotals_than_are_remembered(parse, small_blocks):
    text, ys = report(["Total Care"], [("Subtotal", sum)], [("Total", sum)], groups=700)
    assert parse(text, "y")["y"] == ys


def test_subtotals_among_many_rows_of_a_level_named_like_them(parse):
    text, ys = report(["All"] * 30, [("Subtotal", sum)], [("Total", sum)], groups=40)
    assert parse(text, "y")["y"] == ys


def test_a_wrong_subtotal_is_refused(parse, any_size):
    text, _ = report([], [("Subtotal", sum)])
    lines = text.split("\n")
    lines[105] = "Subtotal,5,6"
    with pytest.raises(DataError, match=r"Line 106 of a.csv is labelled like the file's subtotals"):
        parse("\n".join(lines), "x", "y")


@pytest.mark.parametrize("other", [("Max", max), ("Median", statistics.median)])
def test_other_statistics_of_groups_are_refused(parse, any_size, other):
    with pytest.raises(DataError, match=r"Line \d+ of a.csv seems to be a statistic of the group"):
        parse(report([], [("Subtotal", sum), other])[0], "y")


@pytest.mark.parametrize("levels", [("Poor", "Good", "Average"), ("Min", "Pro", "Max", "Total")])
@pytest.mark.parametrize("seed", range(10))
def test_levels_named_like_statistics(parse, any_size, levels, seed):
    rng = random.Random(seed)
    rows = [f"{rng.choice(levels)},2024,7,{rng.randint(1, 5)}\n" for _ in range(300)]
    assert len(parse("g,year,shop,y\n" + "".join(rows), "y")["y"]) == 300


def test_a_footer_of_percentages_is_blamed(parse):
    with pytest.raises(DataError, match=r"has '90%' at line 6 .*remove the row"):
        parse(HEAD + ROWS + "及格率,,90%,80%\n", "x")


def test_signatures_are_a_footnote(parse):
    table = parse("g,x,y\na,1,2\nb,2,3\nc,4,6\n制表人：张三,,审核：李四\n")
    assert table["y"] == [2, 3, 6]
    assert "footnote (line 5" in table.notes
