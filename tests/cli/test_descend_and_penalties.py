import io
import json

import pandas as pd
import pytest
from sklearn.linear_model import ElasticNet, Ridge

from tests.command import squarely
from tests.reference import DATA, R, assert_digits

CARS, STATES = DATA / "r" / "mtcars.csv", DATA / "r" / "states_weighted.csv"


def figures(*arguments, **options):
    run = squarely(*arguments, "--json", **options)
    assert run.code == 0, run.err
    return json.loads(run.out)


def test_descend(tmp_path):
    case, history = R["states_weighted"], tmp_path / "history.csv"
    found = figures(
        "descend", case["formula"], STATES, "--weights=Population", "--history", history
    )
    assert found["converged"]
    assert_digits(found["coef"], case["coef"], 9)
    assert_digits(pd.read_csv(history).loss, found["history"]["loss"], 13)


def test_stochastic_descent_from_a_pipe():
    found = figures("descend", "mpg ~ wt", "-", "--batch-size=4", stdin=CARS.read_text())
    assert (found["batch_size"], found["schedule"]) == (4, "decay")
    assert 1 < found["mse"] / found["least_mse"] < 1.0001


def test_running_out_of_steps_and_diverging(tmp_path):
    short = squarely("descend", "mpg ~ wt", CARS, "--max-steps=3")
    assert short.code == 0
    assert short.err.startswith("Warning: Gradient descent had not converged")
    assert "NOT converged" in short.out
    wild = squarely("descend", "mpg ~ wt", CARS, "--learning-rate=1", "--save", tmp_path / "m.json")
    assert (wild.code, wild.out, list(tmp_path.iterdir())) == (1, "", [])
    assert "is 0.999." in wild.err


def test_history_may_not_replace_the_data(tmp_path):
    (data := tmp_path / "cars.csv").write_text(CARS.read_text())
    assert "overwrite" in squarely("descend", "mpg ~ wt", data, "--history", data).err
    assert data.read_text() == CARS.read_text()


@pytest.mark.parametrize(
    ("words", "model"),
    [(["ridge"], Ridge(2)), (["lasso", "--l1-ratio=0.5"], ElasticNet(2, tol=1e-14))],
)
def test_a_given_alpha(words, model):
    data = pd.read_csv(CARS)
    found = figures(*words, "mpg ~ wt + hp", CARS, "--alpha=2", "--no-standardize")
    assert_digits(found["coef"][1:], model.fit(data[["wt", "hp"]], data.mpg).coef_, 9)
    assert "p" not in found


def test_alphas_to_choose_from():
    found = figures("lasso", "mpg ~ wt + hp", CARS, "--alpha=0.1", "--alpha=9", "--cv=4")
    assert (found["alpha"], found["path"]["alphas"]) == (0.1, [9, 0.1])


@pytest.mark.parametrize("command", ["descend", "ridge", "lasso"])
def test_save_predict_and_score(command, tmp_path):
    model = tmp_path / "model.json"
    found = figures(command, "mpg ~ wt + cyl", CARS, "--degree=2", "--save", model)
    assert_digits(figures("score", model, CARS)["mse"], found["mse"], 12)
    rows = pd.read_csv(io.StringIO(squarely("predict", model, CARS).out))
    assert_digits(((rows.mpg - rows.prediction) ** 2).mean(), found["mse"], 12)
    refused = squarely("predict", model, CARS, "--interval=prediction")
    assert (refused.code, refused.err[:6]) == (1, "Error:")


@pytest.mark.parametrize(("command", "word"), [("descend", "收敛"), ("lasso", "交叉验证")])
def test_chinese(command, word):
    assert word in squarely(command, "mpg ~ wt", CARS, "--lang=zh").out
