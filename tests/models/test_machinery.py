"""What the classic models share: binding, features, scores, validation, files, views and Dask."""

import json
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import datasets, decomposition, linear_model
from sklearn import metrics as theirs
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import squarely as sq
from squarely import estimators, modelfile
from squarely.models import holding
from squarely.models.tasks import bind_task
from tests.reference import DATA, R, assert_digits

INFERT, FORMULA = DATA / "r" / "infert.csv", R["infert"]["formula"]
FRAME = pd.read_csv(INFERT)
X, Y = datasets.load_wine(return_X_y=True)


@pytest.mark.parametrize(
    ("y", "task"),
    [
        (["a", "b"] * 15, "classification"),
        ([True, False] * 15, "classification"),
        (pd.Categorical([1, 2] * 15), "classification"),
        ([1.0, 2.0] * 15, "regression"),
        (list(range(30)), "regression"),
        ([1, 2] * 15, None),
    ],
)
def test_the_target_decides_the_task(y, task):
    for given in ((range(30), pd.Series(y)), ("y ~ x", pd.DataFrame({"x": range(30), "y": y}))):
        if task:
            assert bind_task(*given).design.task == task
            continue
        with pytest.raises(sq.OptionError, match=r"whole numbers.*task="):
            bind_task(*given)
        assert bind_task(*given, "regression").design.task == "regression"


def test_features_are_in_the_users_units():
    table = {"y": [1.5, 2, 3, None], "a": [1, None, 3, 4], "g": ["q", "p", None, "r"]}
    found, rows = holding.gather(bind_task("y ~ a^2 + g", table), "codes", gaps=True)
    assert_array_equal(rows.x, [[1, 1], [np.nan, 0], [9, np.nan]])
    assert found.features.categories == {1: ("p", "q")}
    found, rows = holding.gather(bind_task("y ~ g + a:g", table | {"a": [1, 2, 3, 4]}))
    assert found.features.names == ("g[p]", "g[q]", "g[p]:a", "g[q]:a")
    assert rows.x.tolist() == [[0, 1, 0, 1], [1, 0, 2, 0]] and found.missing == {"y": 1, "g": 1}


def test_what_will_not_fit_in_memory_is_refused(monkeypatch):
    monkeypatch.setattr(holding, "free_memory", lambda: 1e8)
    with pytest.raises(sq.LimitError, match="holds its data in memory"):
        holding.gather(bind_task(X, Y * 0.5), copies=1e4)


@pytest.mark.parametrize("labels", [["否", "是"], [False, True], [-1, 1], [0.5, 1.5]])
@pytest.mark.parametrize("column", [list, np.array, pd.Series, pl.Series])
def test_labels_come_back_as_they_were_given(labels, column):
    model = sq.logistic([1, 2, 3, 4, 5, 6], column([labels[at] for at in (0, 0, 1, 0, 1, 1)]))
    predicted = model.predict([1, 6]).tolist()
    assert predicted == labels and type(predicted[0]) is type(labels[0])
    first, gap = model.predict([1, np.nan])
    assert first == labels[0] and np.isnan(gap) and model.predict([]).shape == (0,)
    assert f"The positive class of y is {labels[1]}." in str(model)


def test_scores_of_new_rows():
    model = sq.logistic(FORMULA, FRAME)
    new = FRAME[::3].assign(case=lambda frame: frame.case.where(frame.index > 0))
    scores, used = model.score(new), new[1:]
    assert_allclose(scores.confusion, theirs.confusion_matrix(used.case, model.predict(used)))
    assert scores.roc_auc == pytest.approx(
        theirs.roc_auc_score(used.case, model.predict_proba(used)[:, 1])
    )
    assert (scores.dropped, scores.majority, scores.baseline) == (1, 0, (used.case == 0).mean())
    assert model.score(FRAME).log_loss == pytest.approx(R["infert"]["deviance"] / 2 / 248)
    strange = model.score(FRAME.assign(case=np.where(FRAME.index < 9, 7, FRAME.case)))
    assert strange.classes == (0, 1, 7) and strange.confusion.sum(1)[2] == 9
    with pytest.raises(sq.DataError, match="none of the model's classes"):
        model.score(FRAME.assign(case="yes"))
    with pytest.raises(sq.DataError, match="education is 'other' at row 0"):
        model.predict(FRAME.assign(education="other"))


def test_validation_leaks_nothing_not_even_the_scales():
    model = sq.logistic(X, Y, l2=20, cv=4, test_size=0.25, seed=3)
    parts = model.validation.split.parts(next(bind_task(X, Y, "classification").batches()))
    peer = linear_model.LogisticRegression(C=0.05, solver="newton-cholesky", tol=1e-12)
    chances, guesses = np.zeros((len(Y), 3)), np.zeros(len(Y))
    for part in range(-1, 4):
        training = (parts != part) & (parts >= 0)
        fitted = make_pipeline(StandardScaler(), peer).fit(X[training], Y[training])
        chances[parts == part] = fitted.predict_proba(X[parts == part])
        guesses[parts == part] = np.bincount(Y[training]).argmax()
    for found, rows in ((model.validation, parts < 0), (model.validation.within, parts >= 0)):
        assert found.log_loss == pytest.approx(theirs.log_loss(Y[rows], chances[rows]))
        assert found.accuracy == pytest.approx(np.mean(chances[rows].argmax(1) == Y[rows]))
        assert found.baseline.accuracy == pytest.approx(np.mean(guesses[rows] == Y[rows]))
    assert model.n == (parts >= 0).sum() and "guessing the majority" in str(model)


def test_validation_with_a_class_and_a_level_of_one_row():
    frame = FRAME.copy()
    frame.loc[0, "case"], frame.loc[100, "education"] = -1, "rare"
    found = sq.logistic(FORMULA, frame, l2=1, cv=3).validation
    assert (found.unseen, found.n, found.held_out.classes) == (1, 247, (-1, 0, 1))
    assert found.held_out.confusion[0].tolist() in ([0, 1, 0], [0, 0, 1])


@pytest.fixture(params=["logistic", "pca"])
def model(request):
    if request.param == "pca":
        return sq.pca(FRAME, 3, columns="age + log(parity) + education", standardize=True)
    return sq.logistic("education ~ age^2 + age + log(parity) + C(case)", FRAME)


def test_a_loaded_model_is_the_same_to_the_bit(model, tmp_path):
    model.save(path := tmp_path / "model.json")
    outputs = "transform" if model.kind == "pca" else "predict_proba"
    for other in (sq.load(path), pickle.loads(pickle.dumps(model))):
        assert str(other) == str(model)
        assert_array_equal(getattr(other, outputs)(FRAME), getattr(model, outputs)(FRAME))
    saved = json.loads(path.read_text())
    del saved["checksum"]
    for key in ("levels", "classes", "shifted_coef", "components", "mean"):
        if saved.get(key):
            modelfile.write(path, model.kind, saved | {key: saved[key][:0]})
            with pytest.raises(sq.ModelFileError, match="damaged"):
                sq.load(path)


def test_version_1_opens():
    assert_digits(sq.load(DATA / "models" / "v1-logistic.json").coef, R["infert"]["coef"], 11)
    expected = decomposition.PCA(2).fit_transform(FRAME[["age", "parity", "induced"]])
    assert_allclose(sq.load(DATA / "models" / "v1-pca.json").transform(FRAME), expected, atol=1e-9)


def test_views(model, tmp_path):
    assert len(model.plot(FRAME).axes) == 3 and model.plot().axes
    model.report(path := tmp_path / "report.html", FRAME, lang="zh")
    page = path.read_text("utf-8")
    assert page.count("<svg") == 3 and f"sq.{model.kind}(" in page
    assert "248 行" in model.summary("zh")


def test_labels_stay_text_in_a_report(tmp_path):
    frame = FRAME.assign(case=np.where(FRAME.case, "<script>$x^$", "\x1b[2J"))
    model = sq.logistic("case ~ age", frame, test_size=0.3)
    model.report(path := tmp_path / "report.html", frame)
    assert "<script>$" not in path.read_text("utf-8") and "\x1b" not in str(model)


def test_dask():
    import dask
    import dask.array as da
    import dask.dataframe as dd

    frame = pd.concat([FRAME] * 200, ignore_index=True)
    with dask.config.set(scheduler="synchronous"):
        spread = dd.from_pandas(frame, 3)
        model = sq.logistic(FORMULA, spread)
        assert_digits(model.coef, R["infert"]["coef"], 10)
        assert_array_equal(model.predict(spread).compute(), model.predict(frame))
        assert model.score(spread).roc_auc == pytest.approx(model.score(FRAME).roc_auc)
        x = da.from_array(X, 50)
        assert_digits(
            sq.logistic(x, da.from_array(Y, 50), l2=1).coef, sq.logistic(X, Y, l2=1).coef, 9
        )
        expected = decomposition.PCA(2).fit_transform(X)
        assert_allclose(sq.pca(x, 2).transform(x), expected, atol=1e-8)
        with pytest.raises(sq.OptionError, match="cannot be distributed"):
            holding.gather(bind_task("age ~ parity", spread, "regression"))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("name", ["LogisticRegression", "PCA"])
def test_estimators_keep_scikit_learns_contract(name):
    results = check_estimator(getattr(estimators, name)(), on_fail=None)
    failed = {
        each["check_name"]: each["exception"] for each in results if each["status"] == "failed"
    }
    assert len(results) > 40 and failed == {}


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "options", [{}, {"class_weight": "balanced", "fit_intercept": False, "C": 0.1}]
)
def test_logistic_regression_is_scikit_learns(classes, options):
    x, y = X[classes > Y], np.array(["a", "a ", "b"])[Y[classes > Y]]
    ours = estimators.LogisticRegression(**options).fit(x, y)
    peer = linear_model.LogisticRegression(solver="newton-cholesky", tol=1e-12, **options).fit(x, y)
    assert_allclose(ours.coef_, peer.coef_, atol=1e-7)
    assert_allclose(ours.decision_function(x), peer.decision_function(x), atol=1e-6)
    assert_array_equal(ours.predict(x), peer.predict(x))


def test_pca_is_scikit_learns():
    ours, peer = (each.PCA(3, whiten=True).fit(X) for each in (estimators, decomposition))
    for name in ("components_", "singular_values_", "noise_variance_", "mean_"):
        assert_allclose(getattr(ours, name), getattr(peer, name), rtol=1e-6)
    assert_allclose(places := ours.transform(X), peer.transform(X), atol=1e-7)
    assert_allclose(ours.inverse_transform(places), peer.inverse_transform(places), atol=1e-6)


def test_whole_numbers_with_a_gap_could_still_be_classes():
    table = {"x": [1.5, 2, 3, 4], "y": [0, 1, None, 1]}
    for frame in (table, pl.DataFrame(table), pd.DataFrame(table).convert_dtypes()):
        for given in (("y ~ x", frame), (table["x"], frame["y"])):
            with pytest.raises(sq.OptionError, match="whole numbers"):
                bind_task(*given)


def test_long_labels_keep_their_digits_beside_a_gap():
    model = sq.knn([1, 2], [2**62 + 1, 2**62 + 2], 1, task="classification")
    assert model.predict([2, np.nan])[0] == 2**62 + 2


def test_many_classes_are_predicted_in_bounded_memory():
    model = sq.knn(np.arange(500), np.arange(500), 1, task="classification")
    new = np.arange(100_000) % 500
    tracemalloc.start()
    found, peak = model.predict(new), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (found == new).all() and peak < 150e6  # every probability would take 400 MB


def test_many_rows_with_gaps_come_back_in_order():
    model, new = sq.logistic(X[:, :2], Y), np.tile(X[:, :2], (300, 1))
    peer = linear_model.LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-12)
    expected = peer.fit(X[:, :2], Y).predict(new).astype(float)
    new[40_000, 1] = expected[40_000] = np.nan
    assert_array_equal(model.predict(new), expected)


def test_a_file_cannot_ask_for_more_features_than_it_lists(tmp_path):
    table = {name: [*"ppqq"] for name in "abcdefgh"}
    model = sq.pca(table, columns=f"({' + '.join(table)})^2")
    saved = model.schema.encode() | model.encode() | {"levels": [list(range(100))] * 8}
    modelfile.write(path := tmp_path / "model.json", "pca", saved)
    with pytest.raises(sq.SquarelyError, match="features are not the formula's"):
        sq.load(path)


def test_the_logistic_estimator_is_precise_far_from_the_origin():
    x = np.round(X[:, :2] * 64) / 64
    peer = linear_model.LogisticRegression(solver="newton-cholesky", tol=1e-12).fit(x, Y)
    ours = estimators.LogisticRegression().fit(x + 2.0**40, Y)
    assert_allclose(ours.predict_proba(x + 2.0**40), peer.predict_proba(x), atol=1e-9)
    assert_allclose(ours.decision_function(x + 2.0**40), peer.decision_function(x), atol=1e-8)


def test_estimators_take_sparse_input_if_it_fits():
    found = estimators.PCA(2).fit_transform(sparse.csr_array(X))
    assert_allclose(found, decomposition.PCA(2).fit_transform(X), atol=1e-8)
    with pytest.raises(sq.LimitError, match="sparse X dense"):
        estimators.PCA(2).fit(sparse.csr_array((10**6, 10**7)))


def test_a_stream_may_fill_the_same_arrays_again():
    def parts():
        table = {"a": np.empty(89), "y": np.empty(89)}
        for part in (slice(0, 89), slice(89, 178)):
            table["a"][:], table["y"][:] = X[part, 0], Y[part] == 1
            yield table

    peer = linear_model.LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-12)
    assert_digits(sq.logistic("y ~ a", parts()).coef[1], peer.fit(X[:, :1], Y == 1).coef_[0, 0], 9)


@pytest.mark.parametrize("cells", [0, 10**6])
def test_a_small_file_is_read_once(cells, monkeypatch):
    monkeypatch.setattr("squarely.models.holding._CELLS", cells)
    source, passes = sq.read(INFERT), []
    chunks = source.chunks

    def counted(fields):
        passes.append((yield from chunks(fields)))

    monkeypatch.setattr(source, "chunks", counted)
    assert_digits(sq.logistic(FORMULA, source, cv=3).coef, R["infert"]["coef"], 10)
    assert (len(passes) == 1) == bool(cells)
