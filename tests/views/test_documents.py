"""Summaries and tables, in a terminal and in a notebook."""

import re
import subprocess
import sys
from html.parser import HTMLParser

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.cells import cell_len

import squarely as sq
from squarely.views.blocks import Equation, Figures, Grid, Heading, Notes, Paragraph, as_text
from squarely.views.text import aligned, paragraph, safe
from tests.command import squarely
from tests.reference import DATA, ROOT

CARS, MTCARS = DATA / "r" / "cars.csv", DATA / "r" / "mtcars.csv"
NAMES = ["<script>alert(1)</script>", "$x$", "[bold]a[/bold]", "\x1b[31mred", "{0}&amp;", "面积"]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = set(), []
        self.feed(re.sub(r"(?s)<style>.*?</style>", "", html, count=1))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        self.texts.append(data)


def test_a_summary_has_the_equation_the_table_the_scores_and_the_notes():
    equation, table, scores, notes = sq.fit("dist ~ speed", CARS).summary().split("\n\n")
    assert equation == "dist = -17.5791 + 3.93241 × speed"
    assert table.splitlines()[2].split()[:4] == ["speed", "3.93241", "0.4155", "9.46"]
    assert [line.split()[0] for line in scores.splitlines()] == ["R²", "RMSE", "MSE"]
    assert notes.startswith("50 rows. Sigma 15.3796 on 48 degrees of freedom.")


def test_scores_add_mae():
    fit = sq.fit("dist ~ speed", CARS)
    assert "MAE   11.5801" in fit.summary(scores=fit.score(CARS))


def test_held_out_scores_and_degrees_follow():
    fit = sq.fit("dist ~ speed", CARS, degree="auto", cv=5)
    assert str(fit.degrees) in str(fit) and str(fit.validation) in str(fit)


@pytest.mark.parametrize("options", [{}, {"se": "HC3", "weights": "hp"}, {"cluster": "cyl"}])
def test_chinese_leaves_no_english_and_changes_no_figure(options):
    fit = sq.fit("mpg ~ wt + cyl", MTCARS, **options)
    tables = fit.table(), fit.anova(), fit.anova(2), fit.vif(), fit.standardized()
    for result in (fit, fit.score(MTCARS), *tables):
        english, chinese = result.summary(), result.summary("zh")
        assert not re.search("[a-z]{4}", chinese)
        assert sorted(re.findall(r"\d+\.\d+", chinese)) == sorted(re.findall(r"\d+\.\d+", english))


def test_a_notebook_gets_tables_with_the_terminals_cells():
    fit = sq.fit("dist ~ speed", CARS)
    for result in (fit, fit.summary("zh"), fit.anova(), fit.score(CARS), fit.interval([10])):
        page = Page(result._repr_html_())
        assert "table" in page.tags
        assert "".join("".join(page.texts).split()) == "".join(repr(result).split())


@pytest.mark.parametrize("lang", ["en", "zh"])
@pytest.mark.parametrize("name", NAMES)
def test_names_stay_text(name, lang):
    data = {name: [1, 2, 3, 5, 4, 7], "g": [name, "~"] * 3, f"y{name}": [2, 1, 4, 4, 9, 8]}
    for right in (f"`{name}`", f"`{name}` + g"):
        fit = sq.fit(f"`y{name}` ~ {right}", data)
        for text in (fit.summary(lang), fit.anova().summary(lang), fit.explain(data, lang=lang)):
            html = text._repr_html_()
            assert safe(name) in text and "\x1b" not in text + html
            assert safe(name) in "".join(Page(html).texts) and "script" not in Page(html).tags
            assert "mathjax_ignore" in html


def test_columns_line_up_with_chinese_names():
    lines = aligned([["项", "面积（平方米）", "x"], ["估计值", "1.5", "-20"], ["p", "0.1", "1"]])
    assert len(set(map(cell_len, lines))) == 1


def test_chinese_wraps_between_characters_but_not_before_a_stop():
    text = "均方根误差（RMSE）为 15.0689，单位与原数据相同。" * 3
    for width in range(12, 40):
        lines = paragraph(text, width=width)
        assert "".join(lines).replace(" ", "") == text.replace(" ", "")
        assert all(width - 11 <= cell_len(line) <= width for line in lines[:-1])
        assert not any(line[0] in "，。）" or line[-1] == "（" for line in lines)
        assert sum("15.0689" in line for line in lines) == 3


words = st.text("ab 面积，（\x1b\n\u202e<", max_size=150)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.tuples(words, words, words), min_size=2, max_size=4))
def test_any_text_fits_a_terminal_and_is_not_obeyed(rows):
    first = rows[0]
    blocks = [Heading(first[0]), Paragraph(first[1]), Notes(first), Equation(first), Figures(rows)]
    text = as_text([*blocks, Grid(first, rows[1:], first[2], left=[2])])
    assert all(cell_len(line) <= 80 for line in text.split("\n"))
    assert not set(text) & set("\x1b\u202e")
    assert as_text([Grid(first, rows[1:])]).count("积") >= "".join(map("".join, rows)).count("积")


def test_a_long_table_is_shortened_but_not_in_markdown():
    table = sq.Table({"row": range(1000), "p": [0.25] * 1000}, "A note.")
    assert len(str(table).splitlines()) == 19 and "1,000 rows" in str(table)
    assert len(table.to_markdown().splitlines()) == 1002
    assert table.to_markdown("zh").startswith("| 行 | p |")


def test_rows_may_be_named_by_tuples_or_by_numbers_and_text():
    table = sq.Table({"group": [("a", 1), ("b", 2)], "mixed": [1, "x"], "n": [3, 4]})
    assert table["group"].shape == (2,) and table.row(("b", 2))["n"] == 4
    assert table.to_csv().splitlines() == ["group,mixed,n", '"a, 1",1,3', '"b, 2",x,4']
    assert "b, 2" in str(table)


@pytest.mark.parametrize("lang", ["en", "zh"])
def test_the_explain_command_prints_what_python_does(lang):
    options = "--weights", "hp", "--degree", 2, "--no-intercept", "--lang", lang
    fit = sq.fit("mpg ~ wt", MTCARS, weights="hp", degree=2, intercept=False)
    run = squarely("explain", "mpg ~ wt", MTCARS, *options)
    assert (run.code, run.out) == (0, fit.explain(MTCARS, lang=lang) + "\n")


def test_explain_reads_a_pipe():
    run = squarely("explain", "y ~ x", "-", stdin="x,y\n1,3\n2,5\n4,9\n")
    assert "y = 1 + 2 × x" in run.out and "\x1b" not in run.out


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [([CARS], "Try:  squarely explain"), (["dist ~ speed", CARS, "--lang", "fr"], "Choose en")],
)
def test_mistakes_in_the_explain_command(arguments, remedy):
    run = squarely("explain", *arguments)
    assert run.code == 1 and remedy in run.err and not run.out


def test_a_summary_imports_nothing_heavy():
    code = "import sys, squarely; str(squarely.fit([1, 2, 4], [1, 3, 4])); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True, cwd=ROOT).split()
    assert not {"jinja2", "rich.console", "matplotlib", "numba", "polars"} & set(loaded)


def test_a_groups_term_may_be_named_like_a_score():
    names = ["rmse", "Sigma", "R²", "se(x)"]
    x = np.random.default_rng(0).normal(size=(4, 20))
    data = dict(zip(names, x, strict=True)) | {"y": [1, 2, 3, 4] @ x + 5, "w": abs(x[0])}
    fits = sq.fit_groups("y ~ . - g", data | {"g": ["a", "b"] * 10}, by="g", weights="w")
    _, table, notes = fits.summary().blocks
    assert table.headings == ["g", "n", "Intercept", *names, "Sigma", "R²", "RMSE"]
    assert [float(each) for each in table.rows[0][1:]] == pytest.approx(
        [10, 5, 1, 2, 3, 4, 0, 1, 0]
    )
    assert "The fit and its scores are weighted by w." in notes.notes
