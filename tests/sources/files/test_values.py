import datetime

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from squarely.errors import DataError

quick = settings(
    max_examples=60,
    deadline=None,
    derandomize=True,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)


@pytest.fixture
def column(parse):
    """Read these cells as one column of a table."""

    def column(cells, field="v", separator=",", **options):
        rows = "".join(f'{row}{separator}"{cell}"\n' for row, cell in enumerate(cells))
        return parse(f"id{separator}v\n{rows}", field, **options)["v"]

    return column


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234.5", "1,234", "12,34,567"], [1234.5, 1234, 1234567]),
        (["1.234,5", "1.234", "0,125"], [1234.5, 1234, 0.125]),
        (["0,125", "1,250"], [0.125, 1.25]),
        (["1 234,5", "12\u00a0345", "1\u202f000"], [1234.5, 12345, 1000]),
        (["1'234.5", "1’000"], [1234.5, 1000]),
        (["1.234", "5.678"], [1.234, 5.678]),
        (["1,234E+05", "2,5e-3"], [123400, 0.0025]),
        (["1.5D+02", "1e3", "+.5", "5."], [150, 1000, 0.5, 5]),
        (["$1,200.50", "-$3", "$-4", "($5.00)", "$ (6)", "7"], [1200.5, -3, -4, -5, -6, 7]),
        (["12,50 €", "(3) €", "-4€"], [12.5, -3, -4]),
        (["$5", " $-   ", "-"], [5, 0, None]),
        (["5%", "6%", "0.07"], [0.05, 0.06, 0.07]),
        (["￥12", "13元", "RMB 14"], [12, 13, 14]),
        (["12%", "-0.7 %", "５％", "3‰"], [0.12, -0.007, 0.05, 0.003]),
        (["1.2万", "8000", "3亿元"], [12000, 8000, 3e8]),
        (["1.5万亿", "8000亿", "2千万元", "3百万", "4千"], [1.5e12, 8e11, 2e7, 3e6, 4e3]),
        (["2千克", "3千克"], [2, 3]),
        (["150.50", "200.-", "CHF 1'200.--", "-3.–"], [150.5, 200, 1200, -3]),
        (["1.500,- €", "200,-", "2.500.-"], [1500, 200, 2500]),
        (["2020.5", "2021.5", "2022.25"], [2020.5, 2021.5, 2022.25]),
        (["755", "1.005", "2.5"], [755, 1.005, 2.5]),
        (["−3.5", "4.5-", "１２．５", "\u200e7", "'8"], [-3.5, -4.5, 12.5, 7, 8]),
        (["70 kg", "80.5kg", "n/a"], [70, 80.5, None]),
        (["78.9㎡", "90㎡"], [78.9, 90]),
        (["1.5 widgets", "2 widgets"], [1.5, 2]),
        (["1", " inf", "-Infinity", "NaN"], [1, float("inf"), float("-inf"), None]),
        (["1", "#DIV/0!", "#N/A", "--", "—", ".", "?", "None", "NULL", "无"], [1] + [None] * 9),
        (
            ["1700000000000000001", "1700000000000000003"],
            [1700000000000000001, 1700000000000000003],
        ),
        (["1,700,000,000,000,000,001", " 3"], [1700000000000000001, 3]),
    ],
)
def test_numbers(column, cells, values):
    assert column(cells) == values


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1,234", "5,678"], r"'1,234' at line 2 of a.csv, which is ambiguous.*--decimal"),
        (["12", "1,234"], "'1,234' at line 3 .*ambiguous"),
        (["1.5", "2.5", "3,5"], "'3,5' at line 4 .*decimal mark is '.'"),
        (["1.234", "2.345", "3,5"], "'3,5' at line 4"),
        (["1.5", "2.5", "1,23.5"], "'1,23.5' at line 4"),
        (["1", "2", "1 2"], "'1 2'"),
        (["1", "2", "5+"], r"'5\+' .*C\(v\)"),
        (["1", "2", "--5"], "'--5'"),
        (["1", "2", "(5"], r"'\(5'"),
        (["1", "2", "3-4"], "'3-4'"),
        (["1", "2", "10²"], "'10²'"),
        (["1", "2", "12k"], "'12k'"),
        (["5%", "6%", "7"], "'7' at line 4 .*percentages"),
        (["5", "6", "7%"], "'5' at line 2 .*percentages"),
        (["150万", "200万", "260"], "'260' at line 4 .*万"),
        (["150", "200", "260万"], "'150' at line 2 .*万"),
        (["755", "1.005"], "'1.005' at line 3 .*ambiguous.*--decimal"),
        (["150.000 €", "200.000 €"], "ambiguous.*--decimal"),
        (["2024.1", "2024.2", "2024.10"], "'2024.1' at line 2 .*months.*--decimal"),
        (["", "2023.11", "2023.12", "2024.01"], "'2023.11' at line 3 .*months"),
        (["2023.3", "2023.4", "2024.1", "2024.2"], "quarters"),
        (["$1", "$2", "€3"], "'€3' .*unit"),
        (["1 kg", "2 kg", "500 g"], "'500 g' .*unit"),
        (["1", "2", "500 g"], "'500 g' .*unit"),
        (["<0.5"] * 5 + ["0.7", "0.9"], "'<0.5' at line 2"),
    ],
)
def test_doubtful_numbers_are_refused(column, cells, message):
    with pytest.raises(DataError, match=message):
        column(cells)


def test_what_settles_the_decimal_mark(column, parse):
    assert column(["1,234"], decimal=".") == [1234]
    assert column(["1,234"], decimal=",") == [1.234]
    assert parse('a,b\n0.5,"1,234"\n')["b"] == [1234]
    assert parse("a;b\n0,5;1.234\n")["b"] == [1234]
    assert parse("a\tb\n0,5\t1.234\n")["b"] == [1234]
    assert parse('a,b\n"1,2",1.234\n')["b"] == [1.234]
    with pytest.raises(DataError, match="ambiguous"):
        column(["1.234", "5.678"], separator=";")


@quick
@given(
    st.lists(st.integers(-(10**14), 10**14), min_size=1, max_size=8),
    st.sampled_from([",.", ".,", " ,", "'.", "\u00a0,"]),
    st.sampled_from(["{}", "${}", "{} €", " {} "]),
)
def test_amounts_in_any_style(column, cents, marks, frame):
    swap = str.maketrans(",.", marks)
    cells = [
        frame.format(f"{'-' * (c < 0)}{abs(c) // 100:,}.{abs(c) % 100:02}".translate(swap))
        for c in cents
    ]
    assert column(cells) == [c / 100 for c in cents]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["2024-03-04", "", "NA"], ["2024-03-04", None, None]),
        (["2024/3/4 9:05", "2024.03.04"], ["2024-03-04T09:05", "2024-03-04"]),
        (["2024年3月4日", "2024年12月"], ["2024-03-04", "2024-12-01"]),
        (["2024年3月4日 下午2:30"], ["2024-03-04T14:30"]),
        (["4 Mar 2024", "March 4th, 2024", "04-MAR-24", "Mon, 4 Mar 2024"], ["2024-03-04"] * 4),
        (["Sept 2024", "2024-09"], ["2024-09-01"] * 2),
        (["03/04/2024", "13/04/2024"], ["2024-04-03", "2024-04-13"]),
        (["3/4/2024 12:30 AM", "4/13/2024 12:30 PM"], ["2024-03-04T00:30", "2024-04-13T12:30"]),
        (["03.04.2024"], ["2024-04-03"]),
        (["01/01/2024"], ["2024-01-01"]),
        (["2024-03-04T01:00:00+05:30", "2024-03-03T14:30-0500"], ["2024-03-03T19:30"] * 2),
        (["2024-03-04 10:00:00.123456789Z"], ["2024-03-04T10:00:00.123456789"]),
        (["1:30:05", "26:00:00"], [datetime.timedelta(seconds=s) for s in (5405, 93600)]),
    ],
)
def test_times(column, cells, values):
    assert column(cells) == values


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["03/04/2024", "05/06/2024"], "'03/04/2024' at line 2 .*ambiguous.*--dates dmy"),
        (["24/03/04"], "ambiguous.*--dates ymd"),
        (["2023-02-28", "2023-02-29"], "'2023-02-29' at line 3"),
        (["13/01/2024", "14/01/2024", "01/15/2024"], "'01/15/2024' at line 4 .*day first"),
        (["13/01/2024", "01/15/2024"], "line"),
        (["2024-01-01", "2024-01-02", "45355"], "'45355' at line 4"),
        (["2024-01-01 25:00"], "25:00"),
    ],
)
def test_doubtful_times_are_refused(column, cells, message):
    with pytest.raises(DataError, match=message):
        column(cells)


@quick
@given(
    st.lists(
        st.datetimes(datetime.datetime(1951, 1, 1), datetime.datetime(2049, 1, 1)), min_size=1
    ),
    st.sampled_from(
        [
            ("%Y-%m-%d %H:%M:%S", None),
            ("%d/%m/%Y %H:%M:%S", "dmy"),
            ("%m/%d/%y %I:%M:%S %p", "mdy"),
            ("%y-%m-%d %H:%M:%S", "ymd"),
            ("%A, %B %d, %Y %H:%M:%S", None),
        ]
    ),
)
def test_times_in_any_style(column, moments, style):
    read = column([moment.strftime(style[0]) for moment in moments], dates=style[1])
    assert list(map(datetime.datetime.fromisoformat, read)) == [
        moment.replace(microsecond=0) for moment in moments
    ]


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        (["None", " é", "e\u0301\u00a0", "é\u200b", "-"], ["None", "é", "é", "é", "-"]),
        (["M", "F", "NA", "#N/A", "#DIV/0!", " "], ["M", "F", None, None, None, None]),
        (["M", "#N/D", "#¡DIV/0!", "#VALEUR!", "#¿NOMBRE?", "#Н/Д"], ["M"] + [None] * 5),
        (["#sale!", "#1", "#NEW"], ["#sale!", "#1", "#NEW"]),
        (["EU", "NA", "APAC"], ["EU", "NA", "APAC"]),
        (["TRUE", "false", "True", "NA"], [True, False, True, None]),
        (["1A", "2A", "3B"], ["1A", "2A", "3B"]),
        (["1班", "2班"], ["1班", "2班"]),
        (["10-20", "20-30"], ["10-20", "20-30"]),
        (["None", "None"], ["None", "None"]),
    ],
)
def test_labels(column, cells, levels):
    assert column(cells) == levels


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        (["1", "1.0", "2.5", "NA", "-"], [1, 1, 2.5, None, None]),
        ([str(10**20 + 1), str(10**20 + 2)], [10**20 + 1, 10**20 + 2]),
        (["007", "7"], ["007", "7"]),
        (["1", "2", "3+"], ["1", "2", "3+"]),
    ],
)
def test_numbers_as_labels(column, cells, levels):
    read = column(cells, ("v", "label"))
    assert [(level, type(level)) for level in read] == [(level, type(level)) for level in levels]


def test_look_alike_labels_are_noted(parse):
    assert "'North' and 'north'" in parse("x,g\n1,North\n2,north\n").notes


@pytest.mark.parametrize(
    "content",
    [
        "day\tv\n13.03.2024\t1.005\n14.03.2024\t1.305\n",
        "x\tv\n1\t1.005\n2\t1.305\n".encode("utf-16"),
        "Fläche\tv\n1\t1.005\n2\t1.305\n".encode("cp1252"),
    ],
)
def test_points_that_may_group_thousands(parse, content):
    with pytest.raises(DataError, match=r"ambiguous.*--decimal"):
        parse(content, "v")
    assert parse(content, "v", decimal=",")["v"] == [1005, 1305]
    assert parse(content, "v", decimal=".")["v"] == [1.005, 1.305]


def test_months_with_points(column):
    cells = ["2024.1", "2024.2", "2024.10"]
    assert column(cells, ("v", "label")) == cells
    assert column(cells, decimal=".") == [2024.1, 2024.2, 2024.1]
