import json

import numpy as np
import pandas as pd
import pytest

import squarely as sq
from squarely import modelfile
from tests.reference import DATA, R, assert_digits

CARS = DATA / "r" / "mtcars.csv"


@pytest.fixture
def path(tmp_path):
    sq.fit(R["mtcars"]["formula"], CARS).save(tmp_path / "model.json")
    return tmp_path / "model.json"


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("mpg ~ wt * cyl + poly(hp, 3)", {"weights": "qsec", "se": "HC3"}),
        ("log(mpg) ~ 0 + C(gear, baseline=4) + I(wt / `马力 (hp)`) + day", {"cluster": "carb"}),
        ("mpg ~ huge + C(carb)", {"se": "HC2"}),
    ],
)
def test_a_loaded_model_is_the_same_to_the_bit(tmp_path, formula, options):
    data = pd.read_csv(CARS)
    data["马力 (hp)"], data["huge"] = data.hp, data.wt * 1e200
    data["day"] = pd.to_datetime(data.disp, unit="D")
    fit = sq.fit(formula, data, **options)
    fit.save(tmp_path / "model.json")
    loaded = sq.load(tmp_path / "model.json")
    assert str(loaded) == str(fit)
    for figure in (lambda m: m.coef, lambda m: m.std_err, lambda m: m.interval(data).upper):
        np.testing.assert_array_equal(figure(loaded), figure(fit))


def test_it_holds_no_rows_and_no_paths(path):
    text = path.read_text()
    assert "mtcars" not in text
    sq.fit(R["mtcars"]["formula"], pd.concat([pd.read_csv(CARS)] * 1000)).save(path)
    assert len(path.read_text()) < 1.5 * len(text)


def test_version_1_opens():
    fit, case = sq.load(DATA / "models" / "v1-least-squares.json"), R["mtcars"]
    assert_digits(fit.coef, case["coef"], 11)
    assert_digits(fit.std_err, case["hc3"], 11)
    assert_digits(fit.predict(CARS)[:5], case["predict"]["fit"], 11)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[:-40], "damaged"),
        (lambda text: text.replace('"rows": 32', '"rows": 33'), "checksum"),
        (lambda text: text.replace('"version": 1', '"version": 2'), "newer release"),
        (lambda text: '{"x": 1}\n{"x": 2}\n', "not a Squarely model"),
        (lambda text: "", "not a Squarely model"),
        (lambda text: "x,y\n1,2", "not a Squarely model"),
        (lambda text: '{"a":' + "[" * 100_000, "damaged"),
    ],
)
def test_damage(path, damage, cause):
    path.write_text(damage(path.read_text()))
    with pytest.raises(sq.ModelFileError, match=cause):
        sq.load(path)


@pytest.mark.parametrize(
    ("part", "key", "value"),
    [
        ("design", "formula", "mpg ~ __import__('os')"),
        ("design", "formula", "mpg ~ wt^50:hp^50 + cyl"),
        ("design", "columns", None),
        ("moments", "sums", [[1], [0]]),
        ("moments", "tables", []),
        ("moments", "n", 10**30),
        ("moments", "scale", [0, 0, 0, 0]),
        ("moments", "categories", [{"levels": list(range(10**5)), "declared": [], "missing": 0}]),
    ],
)
def test_absurd_contents_behind_a_good_checksum(path, part, key, value):
    saved = json.loads(path.read_text())
    saved[part][key] = value
    del saved["checksum"]
    modelfile.write(path, saved["kind"], saved)
    with pytest.raises(sq.ModelFileError, match="damaged"):
        sq.load(path)


def test_a_failed_save_leaves_the_old_file(path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    before = path.read_bytes()
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(OSError, match="No space"):
        sq.fit([1, 2], [3, 4]).save(path)
    assert (path.read_bytes(), list(path.parent.iterdir())) == (before, [path])


@pytest.mark.parametrize(
    "options",
    [{"test_size": 0.25}, {"test_size": 0.3, "cv": 2, "cluster": "carb"}, {"cluster": "carb"}],
)
def test_a_loaded_fit_finds_its_own_rows(path, options):
    data = pd.read_csv(CARS)
    data.loc[4, "carb"] = None
    fit = sq.fit("mpg ~ wt", data, seed=7, **options)
    fit.save(path)
    sq.load(path).save(path)
    loaded = sq.load(path)
    assert loaded.check(data).rows.tolist() == fit.check(data).rows.tolist()
    assert len(loaded.plot(data).axes[0].collections[-1].get_offsets()) <= fit.n < 32


def test_a_wide_fit_with_leverage_errors_loads_to_the_bit(path):
    x = np.random.default_rng(0).normal(size=(700, 301))
    fit = sq.fit(x[:, 1:], x[:, 0], se="HC2")
    fit.save(path)
    np.testing.assert_array_equal(sq.load(path).predict(x[:, 1:]), fit.predict(x[:, 1:]))


def test_a_file_keeps_the_columns_that_its_errors_are_for():
    """A new fit of its rows would keep t^3, which it has aliased."""
    saved = json.loads((path := DATA / "models" / "v1-aliased-power.json").read_text())
    fit = sq.load(path)
    assert fit.aliased == ["t^3"]
    assert_digits(fit.coef, saved["coef"], 13)
    assert_digits(fit.std_err, saved["std_err"], 13)
