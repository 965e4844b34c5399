"""What people really type gets a cause, a remedy and a caret."""

import pytest

from squarely.errors import FormulaError, LimitError
from squarely.formula import find_column, parse, suggest

COLUMNS = ["y", "a", "b", "a-b", "x", "area", "floor area", "2020", "cost ($)", "Temp", "TEMP"]


@pytest.mark.parametrize(
    ("marked", "message"),  # the fault is between « and »
    [
        ("y «=» x", "~ in place of ="),
        ("«y x»", "no ~"),
        ("«~» x", "target is missing"),
        ("«a + b» ~ x", "one target"),
        ("«3» ~ x", "must use a column"),
        ("«C»(y) ~ x", "cannot be used here"),
        ("y ~ a «~» b", "just one ~"),
        ("y ~ «aera»", "Did you mean 'area'?"),
        ("y ~ «zzz»", "The columns are 'y', 'a'"),
        ("y ~ «temp»", "'Temp' or 'TEMP'"),
        ("y ~ x + «floor area»", "write `floor area`"),
        ("«Floor Area» ~ x", "write `floor area`"),
        ("y ~ '«floor area»'", "write `floor area`"),
        ("y ~ log(«cost ($)»)", "write `cost ($)`"),
        ("y ~ «2020»", "write `2020`"),
        ("y ~ «a-b»", "write `a-b`"),
        ("y ~ `floor area` + «zzz»", "no column 'zzz'"),
        ("y ~ «'x'»", "backticks, not in quotes"),
        ("y ~ a«,» b", "joined by +"),
        ("y ~ a «b»", "operator is missing"),
        ("y ~ a + «+» b", "column is missing"),
        ("y ~ a «/» b", "I(a / b)"),
        ("y ~ a «|» b", "C(group)"),
        ("y ~ I(x «>» 3)", "cannot compare"),
        ("y ~ «2»*x + 1", "I(2 * x)"),
        ("y ~ «1:x»", "intercept"),
        ("y ~ «x*x»", "x^2"),
        ("y ~ «x²»", "add ^2"),
        ("y ~ «x^0»", "intercept"),
        ("y ~ «x^a»", "I(a^b)"),
        ("y ~ «(a - b)^2»", "I((a + b)^2)"),
        ("y ~ «(x - 1)^2»", "I((a + b)^2)"),
        ("y ~ «(x^2)^3»", "I((a + b)^2)"),
        ("y ~ «C(x)^2»", "numeric column"),
        ("y ~ x + «y»", "is the target"),
        ("log(y) ~ x:«y»", "is the target"),
        ("y ~ «0»", "nothing to fit"),
        ("y ~ «(»a + b", "never closed"),
        ("y ~ a«)»", "never opened"),
        ("y ~ «`»a", "never closed"),
        ("y ~ «np.log»(x)", "Did you mean log()?"),
        ("y ~ «as.factor»(x)", "Write C(x)"),
        ("y ~ «ln»(x)", "Write log(x)"),
        ("y ~ «__import__»('os')", "no function"),
        ("y ~ log(x«,» 2)", "one argument"),
        ("y ~ poly(x, «2.5»)", "whole degree"),
        ("y ~ poly(x, 2, «raw»=FALSE)", "raw powers"),
        ("y ~ C(x, «base»=1)", "baseline="),
        ("y ~ C(x, 1) + a:«C(x, 2)»", "two different baselines"),
        ("y ~ I(«1e999» * x)", "too large"),
    ],
)
def test_mistakes(marked, message):
    text = marked.replace("«", "").replace("»", "")
    with pytest.raises(FormulaError) as caught:
        parse(text, COLUMNS)
    first, shown, carets = str(caught.value).split("\n")
    start, stop = marked.index("«"), marked.index("»") - 1
    assert message in first
    assert (shown, carets) == (f"  {text}", "  " + " " * start + "^" * (stop - start))


def test_the_caret_lines_up_under_chinese():
    with pytest.raises(FormulaError) as caught:
        parse("价格 ～ 面积 + x", ["价格", "面积（㎡）", "x"])
    assert str(caught.value).split("\n") == [
        "There is no column '面积'. Did you mean '面积（㎡）'?",
        "  价格 ～ 面积 + x",
        "          ^^^^",
    ]


NAMES = [f"x{n}" for n in range(200)]
ABSURD = {
    "brackets": "(" * 100_000,
    "calls": "log(" * 100_000,
    "signs": "I(" + "-" * 100_000,
    "powers": "x1" + "^2" * 100_000,
    "a high power": "x1^51",
    "a high degree": "poly(x1, 1e300)",
    "powers that multiply": "I((x1^10)^10)",
    "crossing": ".^200",
    "products": "*".join(NAMES),
    "a long interaction": ":".join(NAMES),
    "repeats": " + ".join(["."] * 10_000),
}


@pytest.mark.parametrize("right", ABSURD.values(), ids=ABSURD)
def test_absurd_formulas(right):
    with pytest.raises(LimitError) as caught:
        parse(f"y ~ {right}", ["y", *NAMES])
    assert len(str(caught.value)) < 400


def test_find_column():
    assert find_column("Temp", COLUMNS) == "Temp"
    assert find_column(" AREA", COLUMNS) == "area"
    with pytest.raises(FormulaError, match="Did you mean 'x²'"):
        find_column("x2", ["x²"])


@pytest.mark.parametrize(
    ("kinds", "expected"),
    [
        ({"id": "number", "a b": "number", "g": "label", "price": "number"}, "price ~ `a b`"),
        ({"y": "number", "x": "number"}, "y ~ x"),
        ({"cost": "number", "g": "label"}, "cost ~ g"),
        ({"cost": "number"}, "cost ~ 1"),
    ],
)
def test_suggest(kinds, expected):
    assert suggest(kinds) == expected
