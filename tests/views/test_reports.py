"""What a report says, read from its HTML. test_browser.py sees how it behaves."""

import html
import re
import shlex

import numpy as np
import pandas as pd
import pytest

import squarely as sq
from squarely.views.reports import findings, pictures
from tests.command import squarely
from tests.reference import DATA, HARD, ROOT

CARS, MTCARS = ROOT / "examples" / "cars.csv", DATA / "r" / "mtcars.csv"


@pytest.fixture
def undrawn(monkeypatch):
    """For tests of the words alone: drawing takes most of a report's time."""
    monkeypatch.setattr(pictures, "_svg", lambda *_: "")


def words(path):
    body = path.read_text("utf-8").partition("<body>")[2]
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", body)).split())


def headings(path):
    return re.findall("<h2>(.*?)</h2>", path.read_text("utf-8"))


def test_it_tells_the_finding_first_and_the_command_last(tmp_path):
    command = ["fit", "dist ~ speed", str(CARS), "--cv", "5", "--report", str(tmp_path / "r.html")]
    assert squarely(*command).code == 0
    text, dist = words(tmp_path / "r.html"), pd.read_csv(CARS).dist
    assert "speed, dist is 3.93 higher on average (95% interval 3.1 to 4.77)." in text  # as in R
    assert "R² 0.6511 Guessing the mean 0 " in text
    assert f"RMSE 15.07 Guessing the mean {dist.std(ddof=0):.4g} " in text
    assert f"MAE 11.58 Guessing the mean {abs(dist - dist.mean()).mean():.4g} " in text
    assert f"MSE 227.1 Guessing the mean {dist.var(ddof=0):.4g} " in text
    assert headings(tmp_path / "r.html") == [
        *("Coefficients", "The fit in pictures", "Checks", "Held-out scores", "The data"),
        *("The working", "To reproduce this"),
    ]
    for name in ("Residuals against fitted", "Normal Q-Q", "Scale-location", "against leverage"):
        assert name in text
    first = (tmp_path / "r.html").read_bytes()
    again = shlex.split(html.unescape(re.search("<code>(.*)</code>", first.decode())[1]))
    assert again == ["squarely", *command] and squarely(*again[1:]).code == 0
    assert (tmp_path / "r.html").read_bytes() == first


def test_it_accounts_for_dropped_rows_and_shows_no_other_column(tmp_path, undrawn):
    data = pd.read_csv(DATA / "r" / "airquality.csv").assign(patient="Ada Example", salary=987654)
    data.to_csv(tmp_path / "air.csv", index=False)
    sq.fit("Ozone ~ Temp", tmp_path / "air.csv").report(tmp_path / "r.html", tmp_path / "air.csv")
    assert "Dropped 37 of 153 rows: Ozone is missing in 37." in words(tmp_path / "r.html")
    assert "Read the checks below" in words(tmp_path / "r.html")
    assert not re.search("patient|Ada|salary|987654|Wind", (tmp_path / "r.html").read_text("utf-8"))


@pytest.mark.parametrize(
    ("function", "options"),
    [
        (sq.fit, {"test_size": 0.25, "cv": 3, "seed": 4, "se": "HC3", "weights": "qsec"}),
        (sq.fit, {"degree": 2, "intercept": False}),
        (sq.lasso, {"l1_ratio": 0.5, "standardize": False}),
        (sq.ridge, {}),
        (sq.descend, {"learning_rate": 0.1}),
    ],
)
def test_the_python_in_it_makes_the_same_model(tmp_path, undrawn, function, options):
    found = function("mpg ~ wt + hp", MTCARS, **options)
    found.report(tmp_path / "r.html", MTCARS)
    code = re.search("(?s)<code>(.*)</code>", (tmp_path / "r.html").read_text("utf-8"))[1]
    again = eval(html.unescape(code).splitlines()[-1], {"sq": sq, "data": MTCARS})
    np.testing.assert_allclose(again.coef, found.coef, rtol=1e-9)
    assert f"Scored on {found.n} rows" in words(tmp_path / "r.html")


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("mpg ~ wt + hp", "more of wt, with the rest held fixed, mpg is 3.88 lower"),
        ("mpg ~ cyl", "Where cyl is c8 rather than c4, mpg is 11.6 lower"),
        ("mpg ~ wt * hp", ""),
        ("mpg ~ poly(wt, 2)", ""),
        ("mpg ~ wt + log(wt)", ""),
        ("mpg ~ 0 + cyl", ""),
        ("wt ~ qsec", "no clear link with wt: chance alone could give this fit (p = 0.34)"),
    ],
)
def test_only_a_term_that_stands_alone_is_put_in_words(formula, expected):
    said = findings.effect(sq.fit(formula, MTCARS))
    assert expected in said if expected else not said


@pytest.mark.filterwarnings("ignore::squarely.AliasWarning")
@pytest.mark.parametrize(
    "name", ["constant_y", "constant_column", "extreme_magnitude", "no_spare_rows", "zero_weights"]
)
def test_hard_cases_have_reports(tmp_path, name):
    case = next(each for each in HARD if each["name"] == name)
    path, formula = DATA / "hard" / case["file"], f"{case['target']} ~ {'+'.join(case['features'])}"
    sq.fit(formula, path, weights=case["weights"]).report(tmp_path / "r.html", path)
    assert f"fitted to {case['expect']['n']} rows" in words(tmp_path / "r.html")
    assert "<svg" in (tmp_path / "r.html").read_text("utf-8")


def test_many_rows_make_a_small_file_that_says_it_sampled(tmp_path):
    x, noise = np.random.default_rng(0).normal(size=(2, 200_000))
    sq.fit(x, x + noise).report(tmp_path / "r.html", x, x + noise)
    assert (tmp_path / "r.html").stat().st_size < 2e6
    assert "of 200,000 rows: a random sample" in words(tmp_path / "r.html")
    assert "The checks use all 200,000 rows" in words(tmp_path / "r.html")


def test_weighted_points_in_many_panels_make_a_small_file(tmp_path):
    x, y, w = np.random.default_rng(0).uniform(size=(3, 3600))
    data = {"x": x, "y": y, "w": w, "g": np.arange(3600) % 12}
    sq.fit_groups("y ~ x", data, by="g", weights="w").report(tmp_path / "r.html", data)
    assert (tmp_path / "r.html").stat().st_size < 2e6


def test_many_groups_make_a_short_table(tmp_path, undrawn):
    x = np.arange(3000.0)
    data = {"x": x, "y": x % 7, "g": x // 3}
    sq.fit_groups("y ~ x", data, by="g").report(tmp_path / "r.html", data)
    assert (tmp_path / "r.html").read_text("utf-8").count("<tr>") <= 301
    assert "first 12 of 1,000 groups" in words(tmp_path / "r.html")


def test_chinese_leaves_no_english_sentence(tmp_path):
    data = pd.read_csv(CARS).set_axis(["车速", "距离"], axis=1)
    sq.fit("距离 ~ 车速", data).report(tmp_path / "r.html", data, lang="zh")
    text = words(tmp_path / "r.html").partition("import squarely")[0]
    for term in ("最小二乘法", "损失函数", "均方误差", "均方根误差", "平均绝对误差", "95% 置信带"):
        assert term in text
    assert not re.findall("[a-z]{3,} [a-z]{3,}", text)


def test_a_model_without_its_rows_says_so(tmp_path, undrawn):
    sq.fit("dist ~ speed", CARS).report(tmp_path / "r.html")
    assert "made without the rows" in words(tmp_path / "r.html")
    assert "Checks" not in headings(tmp_path / "r.html")


def test_other_rows_are_refused_and_the_old_report_stays(tmp_path):
    (tmp_path / "r.html").write_text("old")
    with pytest.raises(sq.DataError, match="not the data that was fitted"):
        sq.fit("dist ~ speed", CARS).report(tmp_path / "r.html", pd.read_csv(CARS)[:40])
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


def test_swapped_arguments_do_not_overwrite_the_data(tmp_path):
    (path := tmp_path / "cars.csv").write_bytes(CARS.read_bytes())
    with pytest.raises(sq.OptionError, match=r"End the name with \.html"):
        sq.fit("dist ~ speed", path).report(path)
    assert path.read_bytes() == CARS.read_bytes()
