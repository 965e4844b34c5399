"""Formulas become the terms that R makes of them."""

import json
from itertools import combinations
from pathlib import Path

import formulaic
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.preprocessing import PolynomialFeatures

from squarely.errors import FormulaError, LimitError, OptionError
from squarely.formula import Call, Factor, Name, parse, quote, term_label, with_degree

COLUMNS = ["y", "a", "b", "c", "x", "g"]
X = Name("x")
seeded = settings(max_examples=300, derandomize=True, deadline=None)


def labels(formula):
    assert parse(str(formula), formula.columns) == formula
    return ["1"] * formula.intercept + [term_label(term) for term in formula.terms]


@pytest.mark.parametrize(
    ("right", "expected"),
    [
        ("a + b + a", "1; a; b"),
        ("1", "1"),
        ("0 + a", "a"),
        ("a - 1", "a"),
        ("-1 + a", "a"),
        ("a + -1", "a"),
        ("0 + a + 1", "1; a"),
        ("a - 0", "1; a"),
        ("a*b*c", "1; a; b; c; a:b; a:c; b:c; a:b:c"),
        ("a*b + c", "1; a; b; c; a:b"),
        ("b:a + a", "1; a; b:a"),
        ("a + b:a", "1; a; a:b"),
        ("a:b + b:a", "1; a:b"),
        ("(a + b):(c + x)", "1; a:c; a:x; b:c; b:x"),
        ("(a + b + c + x)^2", "1; a; b; c; x; a:b; a:c; a:x; b:c; b:x; c:x"),
        ("(a + b)^1000000000", "1; a; b; a:b"),
        ("a*b - b:a", "1; a; b"),
        ("a*b - a", "1; b; a:b"),
        ("b + a - b + b:a", "1; a; b:a"),
        (".", "1; a; b; c; x; g"),
        ("x + . - g - y", "1; x; a; b; c"),
        ("x^2 + a + x:a", "1; x^2; a; a:x"),
        ("a:x^2", "1; a:x^2"),
        ("poly(x, 3) + a", "1; x; x^2; x^3; a"),
        ("poly(log(x), degree=2, raw=TRUE)", "1; log(x); log(x)^2"),
        ("poly(x - 3, 2)", "1; I(x - 3); I(x - 3)^2"),
        ("poly(x, 2) * C(g, 'b')", "1; x; x^2; C(g); x:C(g); x^2:C(g)"),
        ("(poly(x, 2) + a)^2", "1; x; x^2; a; x:a; x^2:a"),
        ("x^0.5 + x^-1 + x^1", "1; I(x^0.5); I(x^-1); x"),
        ("I(a+b/2) + I((a+b)/2)", "1; I(a + b / 2); I((a + b) / 2)"),
        ("sin(2*pi*x)", "1; sin(2 * pi * x)"),
        ("keep_order(0 + b:a + a + a:c)", "b:a; a; a:c"),
        ("（a＋b）＊c－１", "a; b; c; a:c; b:c"),
        ("a +\n  b", "1; a; b"),
    ],
)
def test_terms(right, expected):
    assert labels(parse(f"y ~ {right}", COLUMNS)) == expected.split("; ")


@pytest.mark.parametrize("case", ["mtcars", "trees", "trees_no_intercept", "women", "airquality"])
def test_r_gives_the_same_terms(case):
    path = Path(__file__).parents[1] / "data" / "r" / f"{case}.json"
    answer = json.loads(path.read_text())
    header = path.with_suffix(".csv").read_text().splitlines()[0].replace('"', "").split(",")
    expected = [
        "1" if term == "(Intercept)" else term[2:-1] if term.startswith("I(") else term
        for term in answer["terms"]
    ]
    found = labels(parse(answer["formula"], header))
    # R names a category's columns by appending each level.
    assert found == list(dict.fromkeys("cyl" if "cyl" in term else term for term in expected))


@pytest.mark.parametrize(
    ("texts", "factor"),
    [
        ("x; I(x); (x); x^1", Factor("x", ((X, 1),))),
        ("x^2; x**2; I(x^2); I(x*x); (x)^2; x ^ 2.0", Factor("x^2", ((X, 2),))),
        ("I(x^2)^2; I((x*x)^2); I(x * x^3)", Factor("x^4", ((X, 4),))),
        ("log(x)^2; I(log(x)^2)", Factor("log(x)^2", ((Call("log", X), 2),))),
        ("I(a * x^2); I(a*x*x)", Factor("I(a * x^2)", ((Name("a"), 1), (X, 2)))),
        ("C(x)", Factor("C(x)", ((X, 1),), True)),
        (
            "C(x, 'b'); C(x, ref=b); C(x, baseline=\" b\"); C（x，“b”）; C(x) + C(x, 'b')",
            Factor("C(x)", ((X, 1),), True, "b"),
        ),
    ],
)
def test_spellings_of_one_factor(texts, factor):
    for text in texts.split("; "):
        assert parse(f"y ~ {text}", COLUMNS).terms == ((factor,),)


@pytest.mark.parametrize("level", [8, -2, 2.5, 1e-7, 2**60 + 1, True, False, "8", "True", 'a"b\\'])
def test_baselines_keep_their_type(level):
    written = f"'{level}'" if isinstance(level, str) else level
    formula = parse(f"y ~ C(x, {written})", COLUMNS)
    for each in formula, parse(str(formula), COLUMNS):
        assert repr(each.terms[0][0].baseline) == repr(level)


def test_a_dot_leaves_out_the_target_and_the_excluded():
    formula = parse("log(y / a) ~ .", COLUMNS, exclude=["g"])
    assert (labels(formula), formula.columns) == (["1", "b", "c", "x"], ("y", "a", "b", "c", "x"))


def test_a_change_may_be_predicted_from_its_start():
    assert str(parse("y - x ~ x", COLUMNS)) == "I(y - x) ~ x"


@pytest.mark.parametrize(
    ("typed", "column"),
    [
        ("Solar.R", "Solar.R"),
        ("AREA", " Area "),
        ("cafe\u0301", "café"),
        ("面积（㎡）", "面积（㎡）"),
        ("面积(㎡)", "面积（㎡）"),
        ("单价（元/㎡）", "单价（元/㎡）"),
        ("area(m2)", "area(m2)"),
        ("C（％）", "C（％）"),
        ("2024年", "2024年"),
        ("log", "log"),
        ("pi", "pi"),
        ("`a``b + c`", "a`b + c"),
        ("``", ""),
    ],
)
def test_names(typed, column):
    formula = parse(f"价格（万元）～{typed}＋log（{typed}）", ["价格（万元）", column])
    assert labels(formula) == ["1", column, f"log({column})"]


def test_ten_thousand_names():
    names = [f"x{n}" for n in range(10_000)]
    assert labels(parse("y ~ " + " + ".join(names), ["y", *names]))[1:] == names
    total = parse(f"y ~ I({' + '.join(names)})", ["y", *names])
    assert hash(total) == hash(parse(str(total), total.columns))


sums = st.recursive(
    st.sampled_from("abcxg"),
    lambda inner: (
        st.builds("({} {} {})".format, inner, st.sampled_from("++-:*"), inner)
        | st.builds("(({} + {})^{})".format, inner, inner, st.integers(1, 3))
    ),
    max_leaves=8,
)


@seeded
@given(sums, st.sampled_from(["", " + 0", " - 1"]))
def test_formulaic_finds_the_same_terms(right, ending):
    text = f"y ~ {right}{ending}"
    try:
        ours = labels(parse(text, COLUMNS))
    except FormulaError as error:
        assert any(cause in str(error) for cause in ("itself", "nothing to fit", "^ takes"))
        return
    try:
        theirs = formulaic.Formula(text).rhs
    except formulaic.errors.FormulaParsingError:
        return
    assert {frozenset(label.split(":")) for label in ours} == {
        frozenset(map(str, term.factors)) for term in theirs
    }


@seeded
@given(st.lists(st.text() | st.text("aC1e.（）()` ＋'“~"), min_size=3, max_size=3, unique=True))
def test_any_names_survive_the_round_trip(names):
    y, a, b = map(quote, names)
    formula = parse(f"{y} ~ {a} * log({b}) + C({a}) + I({a} / {b}) + {b}^2", names)
    assert formula.columns == tuple(names)
    assert len(labels(formula)) == 7


PIECES = (
    "a b x y . 0 1 2 0.5 1e400 pi + + - * : ^ ** / ( ( ) ) , = ~ ` ' I( C( log( poly( keep_order( "
    "（ ） ＋ 面积 ref raw TRUE \x1b"
)


@settings(seeded, max_examples=2000)
@given(
    st.sampled_from(["", "y ~ ", "y ~ a + ", "y ~ I("]),
    st.lists(st.sampled_from([*PIECES.split(), " "]), max_size=9).map("".join) | st.text(),
)
def test_any_text_is_a_formula_or_a_clear_error(start, rest):
    try:
        formula = parse(start + rest, [*COLUMNS, "面积（㎡）", "a b"])
    except (FormulaError, LimitError) as error:
        message, shown, carets = str(error).split("\n")
        assert (message + shown).isprintable()
        assert set(carets.strip()) == {"^"}
    else:
        labels(formula)


def test_degree_follows_scikit_learn():
    formula = with_degree(parse("y ~ a + b + c", COLUMNS), 4, lambda factor: True)
    names = PolynomialFeatures(4).fit([[0, 0, 0]]).get_feature_names_out(["a", "b", "c"])
    assert labels(formula) == [name.replace(" ", ":") for name in names]


def test_degree_skips_categories_and_repeats_nothing():
    formula = parse("y ~ a*g + C(c) + I(a*log(x)) + log(x) + a^2 + a^3", COLUMNS)
    assert labels(with_degree(formula, 2, lambda factor: factor.label != "g")) == (
        ["1", "a", "g", "C(c)", "log(x)", "a^3", "a^2", "a:log(x)", "log(x)^2", "a:g"]
    )
    assert with_degree(formula, 1, lambda factor: True) == formula


def test_the_widest_degree_survives_the_round_trip():
    names = [f"x{n}" for n in range(139)]
    formula = with_degree(parse("y ~ .", ["y", *names]), 2, lambda factor: True)
    assert len(labels(formula)) == 1 + 2 * 139 + len(list(combinations(names, 2)))


@pytest.mark.parametrize(
    ("degree", "error"),
    [
        (0, OptionError),
        (2.5, OptionError),
        (True, OptionError),
        (30, LimitError),
        (10**9, LimitError),
    ],
)
def test_bad_degrees(degree, error):
    with pytest.raises(error, match="degree"):
        with_degree(parse("y ~ .", COLUMNS), degree, lambda factor: True)
