"""`squarely logistic` and `squarely pca`, and their saved models."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA

from tests.command import squarely
from tests.reference import DATA, R, assert_digits

INFERT, FORMULA = DATA / "r" / "infert.csv", R["infert"]["formula"]


def test_logistic_as_json():
    found = json.loads(squarely("logistic", FORMULA, INFERT, "--json", "--cv", 4).out)
    for name in ("coef", "std_err", "z", "p", "deviance", "aic"):
        assert_digits(found[name], R["infert"][name], 11)
    assert found["scores"]["baseline"] == 165 / 248
    assert np.sum(found["validation"]["held_out"]["confusion"]) == 248


def test_labels_from_a_chinese_spreadsheet(tmp_path):
    rows = "学时,通过\n1,否\n2,否\n3,=是\n4,否\n5,=是\n6, =是\n,否\n"
    (data := tmp_path / "考试.csv").write_bytes(rows.encode("gbk"))
    model, plot = tmp_path / "model.json", tmp_path / "plot.svg"
    run = squarely(
        "logistic", "通过 ~ 学时", data, "--save", model, "--plot", plot, "--encoding", "gbk"
    )
    assert "The positive class of 通过 is 否." in run.out and "Dropped 1 of 7" in run.out
    table = pd.read_csv(io.StringIO(squarely("predict", model, data, "--encoding", "gbk").out))
    assert list(table)[2:] == ["prediction", "p(=是)", "p(否)"] and plot.exists()
    assert table.prediction.fillna("").tolist() == ["否"] * 3 + ["'=是"] * 3 + [""]
    scores = json.loads(squarely("score", model, data, "--json", "--encoding", "gbk").out)
    assert (scores["accuracy"], scores["dropped"]) == (4 / 6, 1)


def test_pca(tmp_path):
    run = squarely("pca", INFERT, "-k", 2, "--save", model := tmp_path / "model.json")
    assert "left out, for not being numbers: education" in run.err and "PC2" in run.out
    frame = pd.read_csv(INFERT).drop(columns="education")
    table = pd.read_csv(io.StringIO(squarely("predict", model, INFERT).out))
    np.testing.assert_allclose(table[["PC1", "PC2"]], PCA(2).fit_transform(frame), atol=1e-9)
    run = squarely("pca", INFERT, "-k", 0.9, "--columns", "age,parity", "--json")
    assert_digits(
        json.loads(run.out)["components"], PCA(0.9).fit(frame[["age", "parity"]]).components_, 9
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (
            ("predict", DATA / "models" / "v1-logistic.json", INFERT, "--interval", "prediction"),
            "Only least-squares fits give intervals",
        ),
        (("score", DATA / "models" / "v1-pca.json", INFERT), "no score"),
        (("logistic", "education ~ C(age)", INFERT), "separation"),
        (("logistic", INFERT), "Try:  squarely logistic"),
        (("logistic", FORMULA, INFERT, "--cv", 1), "folds"),
        (("pca", FORMULA, INFERT), "takes no formula"),
        (("pca", INFERT, "-k", "two"), "k must be"),
    ],
)
def test_mistakes(arguments, message):
    run = squarely(*arguments)
    assert run.code == 1 and message in run.err and not run.out
