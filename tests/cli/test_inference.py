"""`squarely invert` and `squarely compare`."""

import json

import pytest

import squarely as sq
from tests.command import squarely
from tests.reference import DATA, R, assert_digits


@pytest.fixture
def saved(tmp_path):
    def save(formula, name="cars", **options):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.json"
        sq.fit(formula, DATA / "r" / f"{name}.csv", **options).save(path)
        return path

    return save


def test_invert(saved):
    # At the upper edge of R's prediction interval for speed 7, the interval begins at 7.
    model, y = saved("dist ~ speed"), R["cars"]["predict"]["pred_upper"][2]
    found = json.loads(squarely("invert", model, repr(y), 60, "--json").out)
    assert_digits(found["lower"][0], 7, 10)
    assert (found["feature"], found["bounded"]) == ("speed", [True, True])
    assert "95% intervals for speed" in squarely("invert", model, 60).out
    assert "反推 speed" in squarely("invert", model, 60, "--lang", "zh").out


def test_invert_takes_a_negative_y_and_warns_of_extrapolation(saved):
    run = squarely("invert", saved("dist ~ speed"), "-20.5", "--json")
    intercept, slope = R["cars"]["coef"]
    assert_digits(json.loads(run.out)["x"], [(-20.5 - intercept) / slope], 10)
    assert "Extrapolating" in run.err


def test_an_unbounded_end_is_null(saved):
    run = squarely("invert", saved("qsec ~ drat", "mtcars"), 17.9, "--json")
    found = json.loads(run.out)
    assert (found["lower"], found["upper"], found["bounded"]) == ([None], [None], [False])
    assert "unbounded" in run.err


def test_invert_of_a_weighted_fit(saved):
    model = saved("dist ~ speed", weights="speed")
    run = squarely("invert", model, 40)
    assert run.code == 1 and "weight" in run.err
    found = json.loads(squarely("invert", model, 40, "--weights", 15, "--json").out)
    assert found["upper"] == [sq.load(model).invert(40, weights=15).upper]


def test_other_kinds_of_model_are_refused(tmp_path):
    sq.ridge("dist ~ speed", DATA / "r" / "cars.csv", alpha=1).save(model := tmp_path / "m.json")
    for run in (squarely("invert", model, 40), squarely("compare", model, model)):
        assert run.code == 1 and "not a least-squares fit" in run.err


def test_compare(saved):
    models = saved("dist ~ 1"), saved("dist ~ speed")
    found = json.loads(squarely("compare", *models, "--json").out)
    assert found["model"] == ["dist ~ 1", "dist ~ speed"] and found["f"][0] is None
    assert_digits([found["f"][1], found["aic"][1]], [R["cars"]["f"], R["cars"]["aic"]], 9)
    assert "89.567" in squarely("compare", *models).out
    run = squarely("compare", models[0], saved("mpg ~ wt", "mtcars"))
    assert run.code == 1 and "different rows" in run.err
