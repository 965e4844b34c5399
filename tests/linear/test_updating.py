"""Updates and merges equal one fit of all the rows."""

import gzip
import shutil
import warnings

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import squarely as sq
from squarely.sources.files import blocks, fingerprints
from tests import exact

pytestmark = pytest.mark.filterwarnings("ignore::squarely.AliasWarning")

RNG, N = np.random.default_rng(3), 40
# Invented. Each part has its own range of x, and its own levels of g.
ROWS = pd.DataFrame(
    {
        "x": np.sort(RNG.uniform(1990, 2025, N)),
        "z": RNG.normal(size=N) * 10.0 ** RNG.integers(-3, 4, N),
        "g": np.repeat(list("dbca"), N // 4),
        "w": RNG.integers(1, 9, N) / 4,
        "y": RNG.normal(1e6, 1, N),
    }
)
OLD, NEW = ROWS[:18], ROWS[18:]
FORMULA = "y ~ poly(x, 3) + z + g"
COLUMNS = [*exact.powers(ROWS.x, 3), ROWS.z, *((level == ROWS.g).astype(int) for level in "bcd")]
TRUTH = exact.fit(COLUMNS, ROWS.y, ROWS.w)


def assert_same(fit, expected):
    assert (fit.terms, fit.n, fit.missing) == (expected.terms, expected.n, expected.missing)
    assert fit.ranges == expected.ranges
    for name in ("coef", "std_err", "r2", "aic"):
        np.testing.assert_allclose(getattr(fit, name), getattr(expected, name), rtol=1e-12)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.integers(0, 5), min_size=N, max_size=N), st.booleans(), st.randoms())
def test_any_order_and_grouping(owners, in_runs, random):
    parts = [part for _, part in ROWS.groupby(np.array(sorted(owners) if in_runs else owners))]
    random.shuffle(parts)
    fits = [sq.fit(FORMULA, parts.pop(), weights="w")]
    for part in parts:
        if random.random() < 0.3:
            fits[-1] = fits[-1].update(part)
        else:
            fits.append(sq.fit(FORMULA, part, weights="w"))
    while len(fits) > 1:
        random.shuffle(fits)
        count = random.randint(2, len(fits))
        fits[:count] = [sq.merge(fits[:count])]
    exact.assert_close(fits[0], TRUTH, digits=13)


def test_a_row_a_day_through_a_file(tmp_path):
    path = tmp_path / "model.json"
    sq.fit(FORMULA, ROWS[:1], weights="w").save(path)
    for row in range(1, N):
        sq.load(path).update(ROWS[row : row + 1]).save(path)
    exact.assert_close(sq.load(path), TRUTH, digits=13)


def test_the_old_fit_stays_as_it_was(tmp_path):
    old = sq.fit(FORMULA, OLD)
    old.save(tmp_path / "before")
    sq.merge([old.update(NEW), old])
    old.save(tmp_path / "after")
    assert (tmp_path / "before").read_bytes() == (tmp_path / "after").read_bytes()


def test_a_column_that_was_aliased():
    rows = ROWS.assign(fee=np.where(ROWS.index < 18, 2 * ROWS.z, ROWS.w), sale=ROWS.index // 30)
    old = sq.fit("y ~ z + fee + sale", rows[:18])
    assert old.aliased == ["fee", "sale"]
    exact.assert_close(old.update(rows[18:]), exact.fit([rows.z, rows.fee, rows.sale], rows.y), 13)


@pytest.mark.parametrize("factor", [1e-150, 1e150])
def test_another_magnitude(factor):
    x = np.append(OLD.z, NEW.z * factor)
    exact.assert_close(sq.fit(x[:18], OLD.y).update(x[18:], NEW.y), exact.fit([x], ROWS.y), 13)


def test_arrays_and_their_weights():
    x, y, w = ROWS[["x", "z"]].to_numpy(), ROWS.y.to_numpy(), ROWS.w.to_numpy()
    old = sq.fit(x[:18], y[:18], weights=w[:18], degree=2)
    assert_same(old.update(x[18:], y[18:], weights=w[18:]), sq.fit(x, y, weights=w, degree=2))
    with pytest.raises(sq.OptionError, match="need weights too"):
        old.update(x[18:], y[18:])


def test_weights_must_agree():
    plain, weighted = sq.fit("y ~ x", OLD), sq.fit("y ~ x", OLD, weights="w")
    with pytest.raises(sq.OptionError, match="a column 'w'"):
        weighted.update(NEW.drop(columns="w"))
    with pytest.raises(sq.OptionError, match="has no weights"):
        plain.update(NEW, weights="w")
    for other in (plain, sq.fit("y ~ x", NEW, weights="y")):
        with pytest.raises(sq.OptionError, match="weights differ"):
            sq.merge([other, weighted])
    assert sq.merge([sq.fit("y ~ x", NEW, weights=NEW.w), weighted]).design.weights == "w"


def test_gaps_and_days_with_nothing_usable():
    gappy = ROWS.assign(x=ROWS.x.where(ROWS.index < 35), g=ROWS.g.where(ROWS.index != 20))
    found = sq.fit(FORMULA, gappy[:18]).update(gappy[18:35]).update(gappy[35:]).update(gappy[:0])
    assert_same(found, sq.fit(FORMULA, gappy))


def test_names_in_another_case():
    shouting, whole = NEW.rename(columns=str.upper), sq.fit("y ~ x + g", ROWS, weights="w")
    old = sq.fit("y ~ x + g", OLD, weights="w")
    assert_same(old.update(shouting), whole)
    assert_same(sq.merge([old, sq.fit("y ~ x + g", shouting, weights="w")]), whole)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (["1", "2"], ["2", "3a"]),
        (["1.50", "x"], ["1.50", "2"]),
        (["TRUE", "FALSE"], ["TRUE", "maybe"]),
    ],
)
@pytest.mark.parametrize("step", [1, -1])
def test_levels_as_numbers_and_then_as_text(tmp_path, first, second, step):
    rows = ROWS.assign(g=[*first * 10, *second * 10])
    files = [tmp_path / "a.csv", tmp_path / "b.csv"][::step]
    rows[:20].to_csv(files[0], index=False)
    rows[20:].to_csv(files[1], index=False)
    fits, whole = [sq.fit("y ~ z + C(g)", file) for file in files], sq.fit("y ~ z + C(g)", rows)
    for found in (fits[0].update(files[1]), sq.merge(fits)):
        assert len(found.terms) == 4
        np.testing.assert_allclose(found.coef, whole.coef, rtol=1e-9)
        np.testing.assert_allclose(found.predict(files[0]), whole.predict(rows[:20]), rtol=1e-14)


@pytest.mark.parametrize("other", ["y ~ z", "y ~ 0 + x", "log(y) ~ x", "y ~ x + x^2", "w ~ x"])
def test_other_formulas(other):
    old = sq.fit("y ~ x", OLD)
    with pytest.raises(sq.FormulaError, match=r"fit 1 has 'y ~ x' but fit 2 has"):
        sq.merge([old, sq.fit(other, NEW)])
    with pytest.raises(sq.FormulaError, match="The model's formula is 'y ~ x'"):
        old.update(other, NEW)


def test_the_formula_again():
    old = sq.fit("y ~ x", OLD, degree=2, intercept=False)
    assert_same(old.update("y~x", NEW), old.update(NEW))


def test_a_number_here_and_a_category_there():
    with pytest.raises(sq.DataError, match="numbers in fit 1 but text in fit 2"):
        sq.merge([sq.fit("y ~ g", OLD.assign(g=OLD.z)), sq.fit("y ~ g", NEW)])


def test_what_merge_takes():
    assert_same(sq.merge(sq.fit_groups("y ~ x", ROWS, by="g")), sq.fit("y ~ x", ROWS))
    for fits in ([], sq.fit("y ~ x", OLD), ["model.json"], [sq.ridge("y ~ x", OLD, alpha=1)]):
        with pytest.raises(sq.SquarelyError):
            sq.merge(fits)


@pytest.mark.parametrize(
    ("options", "lost"),
    [
        ({"se": "HC3"}, "HC3 standard errors"),
        ({"cluster": "g"}, "clustered standard errors"),
        ({"cv": 3}, "held-out scores"),
        ({"degree": "auto"}, "chose the degree"),
    ],
)
def test_nothing_stale_is_kept(options, lost):
    old, plain = sq.fit("y ~ z", OLD, **options), sq.fit("y ~ z", NEW)
    for combine in (lambda: old.update(NEW), lambda: sq.merge([plain, old])):
        with pytest.warns(sq.SquarelyWarning, match=lost):
            found = combine()
        assert (found.se, found.validation, found.degrees) == ("classical", None, None)
        assert_same(found, sq.fit("y ~ z", ROWS))
    with warnings.catch_warnings(action="error"):
        plain.update(OLD)


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_a_file_counts_once(tmp_path, kind):
    old, new, copy = (tmp_path / name for name in ("old", "new", "copy"))
    getattr(OLD, f"to_{kind}")(old)
    getattr(NEW, f"to_{kind}")(new)
    shutil.copy(new, copy)
    first = sq.fit("y ~ x", old)
    first.update(new).save(tmp_path / "model.json")
    both = sq.load(tmp_path / "model.json")
    assert str(tmp_path) not in (tmp_path / "model.json").read_text()
    for file in (old, new, copy):
        with pytest.raises(sq.DataError, match=f"already holds the rows of {file}"):
            both.update(file)
    with pytest.raises(sq.DataError, match="same contents"):
        first.update([new, copy])
    with pytest.raises(sq.DataError, match="Both fit 1 and fit 2"):
        sq.merge([both, sq.fit("y ~ x", copy)])
    assert both.update(copy, force=True).n == N + len(NEW)
    assert sq.merge([both, first], force=True).n == N + len(OLD)
    assert sq.merge([first, sq.fit("y ~ x", new)]).holds == both.holds


def test_every_byte_of_a_text_file_matters(tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 1 << 18)
    half = "".join(f"{row},{row % 7}\n" for row in range(150_000))
    for name, middle in (("a", "5,1\n"), ("b", "5,2\n")):
        (tmp_path / name).write_text(f"x,y\n{half}{middle}{half}")
    (tmp_path / "a.gz").write_bytes(gzip.compress((tmp_path / "a").read_bytes(), 1))
    a, b, packed = (sq.fit("y ~ x", tmp_path / name).holds for name in ("a", "b", "a.gz"))
    assert a == packed != b


def test_large_parquet_files(tmp_path, monkeypatch):
    monkeypatch.setattr(fingerprints, "_WHOLE_BYTES", 0)
    rows = pd.DataFrame(RNG.normal(size=(100_000, 2)), columns=["x", "y"])
    rows.to_parquet(tmp_path / "a", compression=None)
    rows.assign(y=rows.y[::-1].to_numpy()).to_parquet(tmp_path / "b", compression=None)
    fit = sq.fit("y ~ x", tmp_path / "a").update(tmp_path / "b")
    with pytest.raises(sq.DataError, match="already holds"):
        fit.update(shutil.copy(tmp_path / "b", tmp_path / "c"))


def test_each_sheet_is_its_own(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "days.xlsx"
    for name, rows in (("mon", OLD), ("tue", NEW)):
        sheet = book.create_sheet(name)
        for row in [list(rows), *rows.to_numpy().tolist()]:
            sheet.append(row)
    book.save(path)
    fit = sq.fit("y ~ x", sq.read(path, sheet="mon")).update(sq.read(path, sheet="tue"))
    with pytest.raises(sq.DataError, match="already holds"):
        fit.update(sq.read(path, sheet="mon"))


def test_days_with_no_rows_are_not_one_file(tmp_path):
    for name, rows in (("old", OLD), ("new", NEW), ("none", OLD[:0])):
        rows.to_csv(tmp_path / name)
    fit = sq.fit("y ~ x", [tmp_path / "old", tmp_path / "none"])
    assert fit.update([tmp_path / "none", tmp_path / "new"]).n == N


def test_numbers_become_text_beside_text_that_spells_none_of_them():
    old, new = ROWS[:20].assign(g=[2, 10] * 10), ROWS[20:].assign(g=["3a", "b"] * 10)
    whole = sq.fit("y ~ z + C(g)", pd.concat([old.astype({"g": str}), new]))
    found = sq.fit("y ~ z + C(g)", old).update(new)
    assert found.terms == whole.terms
    np.testing.assert_allclose(found.coef, whole.coef, rtol=1e-12)


def test_a_groups_fit_holds_its_part_of_the_file(tmp_path):
    ROWS.assign(site=["north", "south"] * 20).to_csv(path := tmp_path / "rows.csv", index=False)
    fits, whole = sq.fit_groups("y ~ z", path, by="site"), sq.fit("y ~ z", path)
    assert sq.merge(fits).n == whole.n
    assert "north" not in str(fits["north"].holds)
    for twice in (
        lambda: sq.merge(fits).update(path),
        lambda: sq.merge([whole, fits["north"]]),
        lambda: sq.merge([fits["north"], whole]),
        lambda: sq.merge([fits["north"], fits["north"]]),
    ):
        with pytest.raises(sq.DataError, match="count twice"):
            twice()


@pytest.mark.parametrize("amounts", [["12%", "5%"], ["$1,200", "$5"], ["1,200", "3,000"]])
def test_an_amount_is_one_level_as_a_number_and_as_text(tmp_path, amounts):
    rows = ROWS.assign(g=[*amounts * 10, *[amounts[0], "x"] * 10])
    rows[:20].to_csv(old := tmp_path / "a.csv", index=False)
    rows[20:].to_csv(new := tmp_path / "b.csv", index=False)
    found, whole = sq.fit("y ~ z + C(g)", old).update(new), sq.fit("y ~ z + C(g)", rows)
    assert found.rank == whole.rank == 4
    np.testing.assert_allclose(found.sigma, whole.sigma, rtol=1e-9)
    np.testing.assert_allclose(whole.predict(old), whole.predict(rows[:20]), rtol=1e-9)
