"""What nearest neighbours, trees and k-means share: files, views, commands and estimators."""

import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn import cluster, datasets, neighbors, tree
from sklearn.utils.estimator_checks import check_estimator

import squarely as sq
from squarely import estimators, modelfile
from tests.command import squarely

DATA = Path(__file__).parents[1] / "data"
FITS = {
    "knn": lambda data: sq.knn("wool ~ breaks + tension", data, k=3, weights="distance"),
    "tree": lambda data: sq.tree("wool ~ breaks + tension", data, 4),
    "kmeans": lambda data: sq.kmeans(data, 3, columns="breaks + tension", standardize=True),
}
LOOMS = str(DATA / "r/warpbreaks.csv")


@pytest.fixture(scope="module")
def iris(tmp_path_factory):
    bunch, path = datasets.load_iris(), tmp_path_factory.mktemp("iris") / "iris.csv"
    frame = pl.DataFrame(bunch.data, ["sl", "sw", "pl", "pw"], orient="row")
    frame.with_columns(kind=bunch.target_names[bunch.target]).write_csv(path)
    return str(path)


@pytest.mark.filterwarnings("ignore:The model file holds")
@pytest.mark.parametrize("kind", FITS)
def test_saved_models_predict_the_same(kind, tmp_path):
    model = FITS[kind](LOOMS)
    model.save(tmp_path / "model.json")
    text = str(model)
    copies = sq.load(tmp_path / "model.json"), sq.load(DATA / f"models/v1-{kind}.json")
    for copy in (*copies, pickle.loads(pickle.dumps(model))):
        assert copy.predict(LOOMS).tolist() == model.predict(LOOMS).tolist()
        assert str(copy) == text


@pytest.mark.parametrize("kind", FITS)
def test_a_changed_number_in_a_file_is_refused_or_harmless(kind, tmp_path):
    model, path = FITS[kind](LOOMS), tmp_path / "model.json"
    refused = 0
    for name, values in model.encode().get("nodes", model.encode()).items():
        for wrong in (-2, 0, 1, 10**9, 0.5, None, "short"):
            for at in (0, -1):
                body = model.encode()
                own = body.get("nodes", body)
                if not isinstance(values, list):
                    own[name] = wrong
                elif wrong == "short":
                    del own[name][at]
                else:
                    own[name][at] = wrong
                modelfile.write(path, kind, model.schema.encode() | body)
                try:
                    loaded = sq.load(path)
                except sq.ModelFileError:
                    refused += 1
                else:
                    x = np.full((2, len(model.features)), [[0.0], [1.0]])
                    assert len(loaded.outputs(x)) == 2 and str(loaded)
    assert refused > 50


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("child", 99, "form a tree"),
        ("child", -1, "form a tree"),
        ("feature", 2, "unknown feature"),
        ("last", 99, "levels"),
        ("first", -9, "levels"),
    ],
)
def test_links_that_lead_out_of_a_tree_are_refused(name, value, cause, tmp_path):
    model = sq.tree("breaks ~ tension + wool", LOOMS, 1)
    body = model.encode()
    body["nodes"][name][0] = value
    modelfile.write(tmp_path / "model.json", "tree", model.schema.encode() | body)
    with pytest.raises(sq.ModelFileError, match=cause):
        sq.load(tmp_path / "model.json")


@pytest.mark.parametrize(
    ("fit", "titles"),
    [
        (lambda data: sq.knn("pl ~ pw", data), ["What the model predicts", "Choosing k"]),
        (lambda data: sq.tree("kind ~ pl + pw", data, 2), ["The tree", "Which features matter"]),
        (lambda data: sq.tree("sl ~ pl + pw", data), ["The first splits", "Which features matter"]),
        (lambda data: sq.kmeans(data, 3), ["The clusters", "Choosing k"]),
    ],
)
def test_pictures(fit, titles, iris):
    assert [ax.get_title("left") for ax in fit(iris).plot(iris).axes[:2]] == titles


@pytest.mark.parametrize("kind", FITS)
def test_reports_keep_text_as_text(kind, tmp_path):
    data = pl.read_csv(LOOMS).with_columns(pl.col("tension", "wool") + "<b>$")
    FITS[kind](data).report(tmp_path / "out.html", lang="zh")
    page = (tmp_path / "out.html").read_text("utf-8")
    assert "<svg" in page and "<b>$" not in page
    assert {"knn": "近邻", "tree": "决策树", "kmeans": "聚类"}[kind] in page


@pytest.mark.parametrize("kind", ["knn", "tree"])
def test_supervised_commands(kind, iris, tmp_path):
    saved = tmp_path / "model.json"
    run = squarely(kind, "kind ~ .", iris, "--cv", 5, "--json", "--save", saved)
    assert json.loads(run.out)["validation"]["held_out"]["accuracy"] > 0.9
    assert ("holds all 150 training rows" in run.err) == (kind == "knn")
    assert "setosa,setosa,1" in squarely("predict", saved, iris).out
    assert "accuracy" in squarely("score", saved, iris).out


def test_every_rule_is_shown_when_asked(iris):
    short, whole = (squarely("tree", "sl ~ sw + pl", iris, *more).out for more in ([], ["--rules"]))
    assert "12 largest leaves" in short and "largest" not in whole and len(whole) > 3 * len(short)


def test_the_kmeans_command(iris, tmp_path):
    run = squarely("kmeans", iris, "-k", 3, "--save", saved := tmp_path / "model.json")
    assert "78.8514" in run.out and "kind" in run.err
    assert squarely("predict", saved, iris).out.splitlines()[1].endswith("setosa,0")
    assert "78.8514" in squarely("score", saved, iris).out


@pytest.mark.parametrize("words", [["knn", "kind ~ ."], ["tree", "kind ~ ."], ["kmeans", "-k3"]])
def test_a_small_file_does_not_wait_for_numba(words, iris):
    script = (
        "import atexit, sys; from squarely.cli import main; "
        "atexit.register(lambda: print('numba' in sys.modules)); main()"
    )
    out = subprocess.check_output([sys.executable, "-c", script, *words, iris], text=True)
    assert out.endswith("False\n")


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "name",
    [
        "KNeighborsClassifier",
        "KNeighborsRegressor",
        "DecisionTreeClassifier",
        "DecisionTreeRegressor",
        "KMeans",
    ],
)
def test_estimators_keep_scikit_learns_contract(name):
    results = check_estimator(getattr(estimators, name)(), on_fail=None)
    assert len(results) > 40
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []


def test_estimators_answer_as_scikit_learns():
    x, y = datasets.load_wine(return_X_y=True)
    ours, theirs = (each.KNeighborsClassifier().fit(x, y) for each in (estimators, neighbors))
    np.testing.assert_allclose(ours.kneighbors(), theirs.kneighbors())
    np.testing.assert_array_equal(ours.predict(x), theirs.predict(x))
    options = {"min_samples_leaf": 0.1, "class_weight": "balanced", "max_depth": 2}
    ours, theirs = (each.DecisionTreeClassifier(**options).fit(x, y) for each in (estimators, tree))
    np.testing.assert_allclose(ours.predict_proba(x), theirs.predict_proba(x))
    weights = np.arange(len(x)) % 4
    ours, theirs = (m.KMeans(3, init=x[:3]).fit(x, None, weights) for m in (estimators, cluster))
    np.testing.assert_allclose(ours.cluster_centers_, theirs.cluster_centers_)
    assert ours.score(x, None, weights) == pytest.approx(theirs.score(x, None, weights))
