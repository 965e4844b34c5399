"""The estimators keep scikit-learn's contract, and give its answers."""

import inspect
import pickle
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import linear_model as peer
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import squarely as sq
from squarely import estimators
from squarely.estimators import (
    GradientDescentRegressor,
    LinearRegression,
    PolynomialRegression,
    inputs,
)
from tests import exact
from tests.reference import DATA, R, assert_digits

pytestmark = pytest.mark.filterwarnings("error::squarely.SquarelyWarning")

SHARED = ["LinearRegression", "Ridge", "Lasso", "ElasticNet"]
EVERY = [*SHARED, "PolynomialRegression", "GradientDescentRegressor"]


def table(rows=60, columns=4):
    random = np.random.default_rng(0)
    x = random.normal(size=(rows, columns)) * (random.random((rows, columns)) < 0.6)
    return x, x[:, :4] @ [[5, 1], [-4, 2], [3, 0], [0.2, 9]] + random.normal(size=(rows, 2)) + 3


def tight(name, **options):
    more = {} if name == "LinearRegression" else {"tol": 1e-14, "max_iter": 100_000}
    return getattr(peer, name)(**options, **more)


def random_steps(estimator):
    why = "a weighted row is one step, and a repeated row several"
    names = [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")]
    return dict.fromkeys(names, why) if getattr(estimator, "batch_size", None) else {}


@parametrize_with_checks(
    [
        *(getattr(estimators, name)() for name in EVERY),
        LinearRegression(positive=True),
        GradientDescentRegressor(batch_size=4),
    ],
    expected_failed_checks=random_steps,
)
def test_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize("name", SHARED)
def test_the_parameters_are_scikit_learns(name):
    ours, theirs = (inspect.signature(getattr(m, name)).parameters for m in (estimators, peer))
    assert [(p.name, p.kind, p.default) for p in ours.values()] == [
        (p.name, p.kind, p.default) for p in theirs.values()
    ]


@pytest.mark.parametrize("name", SHARED)
@pytest.mark.parametrize("targets", [0, slice(1), slice(2)])
@pytest.mark.parametrize("options", [{}, {"fit_intercept": False}, {"positive": True}])
def test_the_answers_and_shapes_are_scikit_learns(name, targets, options):
    (x, y), weights = table(), np.arange(60) % 5
    ours = getattr(estimators, name)(**options).fit(x, y[:, targets], sample_weight=weights)
    theirs = tight(name, **options).fit(x, y[:, targets], sample_weight=weights)
    for figure in (lambda m: m.coef_, lambda m: m.intercept_, lambda m: m.predict(100 * x)):
        assert np.shape(figure(ours)) == np.shape(figure(theirs))
        assert_digits(figure(ours), figure(theirs), 5 if "positive" in options else 9)


def test_an_alpha_for_each_target():
    x, y = table()
    assert_digits(
        estimators.Ridge([1, 50]).fit(x, y).coef_, peer.Ridge(np.array([1, 50])).fit(x, y).coef_, 11
    )


@pytest.mark.parametrize("name", EVERY)
def test_sparse_input_in_several_blocks(name, monkeypatch):
    monkeypatch.setattr(inputs, "_BLOCK", 1)
    (x, y), weights = table(5000), np.arange(5000) % 3
    dense, thin = (
        getattr(estimators, name)().fit(each, y, sample_weight=weights)
        for each in (x, sparse.coo_array(x))
    )
    assert_digits(thin.coef_, dense.coef_, 9)
    assert_digits(thin.predict(sparse.csc_matrix(x)), dense.predict(x), 8)


def test_sparse_input_is_never_dense_whole():
    x = sparse.random(
        300_000, 80, density=0.01, format="csr", random_state=np.random.default_rng(0)
    )
    y = x @ np.arange(80.0) + np.sin(np.arange(300_000))
    LinearRegression().fit(x[:9000], y[:9000])
    tracemalloc.start()
    model = LinearRegression().fit(x, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 300_000 * 80 / 3
    np.testing.assert_allclose(model.coef_, np.arange(80.0), atol=0.2)


@pytest.mark.parametrize("name", ["LinearRegression", "GradientDescentRegressor", "Lasso"])
def test_an_aliased_coefficient_is_zero(name):
    x, y = table()
    more = np.column_stack([x, x[:, 0], np.ones(60)])
    model, plain = (getattr(estimators, name)().fit(each, y[:, 0]) for each in (more, x))
    assert_digits(model.coef_, [*plain.coef_, 0, 0], 11)


def test_rank_and_singular_values():
    x, y = table()
    x[:, 3] = x[:, 0] - x[:, 1]
    ours, theirs = (
        each().fit(x, y, np.arange(60)) for each in (LinearRegression, peer.LinearRegression)
    )
    assert ours.rank_ == theirs.rank_ == 3
    np.testing.assert_allclose(ours.singular_, theirs.singular_, atol=1e-5)


def test_the_full_fit_has_the_frames_names():
    data, case = pd.read_csv(DATA / "r" / "states_weighted.csv"), R["states_weighted"]
    names = ["Murder", "HS_Grad", "Frost"]
    model = LinearRegression().fit(data[names], data.Life_Exp, data.Population)
    assert model.feature_names_in_.tolist() == model.fit_.terms[1:] == names
    assert_digits(model.fit_.std_err, case["std_err"], 10)
    assert_digits(model.fit_.predict(data), model.predict(data[names]), 13)


def test_partial_fit_is_exact():
    x, y = table()
    x[:20, 3], x[:, 0] = 0, x[:, 0] + 1e9  # aliased at first, and far from zero
    weights = np.where((np.arange(60) >= 20) & (np.arange(60) < 40), np.arange(60) % 3, 1)
    model = LinearRegression()
    for row in range(60):
        given = weights[row : row + 1] if 20 <= row < 40 else None
        model.partial_fit(x[row : row + 1], y[row : row + 1], given)
    for at, fit in enumerate(model.fit_):
        truth = exact.fit(list(x.T), y[:, at], weights)
        assert_digits([model.intercept_[at], *model.coef_[at]], truth.coef, 13)
        assert_digits(fit.std_err, truth.std_err, 12)
    with pytest.raises(sq.DataError, match="targets"):
        model.partial_fit(x, y[:, 0])


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_bad_rows_are_refused_and_change_nothing(bad):
    x, y = table()
    model = LinearRegression().fit(x, y)
    x[17, 2] = bad
    with pytest.raises(sq.DataError, match="x3"):
        model.partial_fit(x, y, np.arange(60) != 17)
    assert model.fit_[0].n == 60


def test_a_polynomial_in_years():
    x, y = np.arange(1990, 2020), np.cos(np.arange(30) / 4)
    model, truth = PolynomialRegression(6).fit(x[:, None], y), exact.fit(exact.powers(x, 6), y)
    assert model.terms_ == ["x", *(f"x^{k}" for k in range(2, 7))]
    assert_digits(model.coef_, truth.coef[1:], 13)
    expected = exact.design(exact.powers(x + 9, 6)) @ truth.exact_coef
    assert_digits(model.predict(x[:, None] + 9), expected, 12)


@pytest.mark.parametrize("name", EVERY)
def test_clone_and_pickle(name):
    x, y = table()
    model = make_pipeline(StandardScaler(), getattr(estimators, name)()).fit(x, y)
    for other in clone(model).fit(x, y), pickle.loads(pickle.dumps(model)):
        assert (other.predict(x) == model.predict(x)).all()


def test_a_grid_search_in_two_processes():
    x, y = table()
    candidates = [[getattr(estimators, name)() for name in EVERY], [tight(name) for name in SHARED]]
    ours, theirs = (
        GridSearchCV(
            make_pipeline(StandardScaler(), peer.Ridge()), {"ridge": each}, n_jobs=jobs, cv=3
        ).fit(x, y[:, 0])
        for each, jobs in zip(candidates, (2, 1), strict=True)
    )
    scores = ours.cv_results_["mean_test_score"]
    assert_digits(
        scores[[0, 1, 2, 3, 5]], theirs.cv_results_["mean_test_score"][[0, 1, 2, 3, 0]], 9
    )


@pytest.mark.parametrize(
    "model",
    [
        estimators.Ridge(-1),
        estimators.Ridge([1, 2, 3]),
        estimators.ElasticNet(l1_ratio=2),
        LinearRegression(fit_intercept="no"),
        PolynomialRegression(0),
        GradientDescentRegressor(learning_rate=-1),
    ],
    ids=repr,
)
def test_bad_parameters(model):
    with pytest.raises(sq.SquarelyError):
        model.fit(*table())


def test_without_scikit_learn():
    code = "import sys; sys.modules['sklearn'] = None; import squarely.estimators"
    error = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert "MissingExtraError" in error
    assert 'pip install ".[sklearn]"' in error


@pytest.mark.parametrize("name", EVERY)
@pytest.mark.parametrize("form", [np.array, pd.DataFrame, sparse.csr_array])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_predict_refuses_a_gap_even_where_it_does_not_matter(name, form, bad):
    x, y = table()
    model = getattr(estimators, name)().fit(x, y[:, 0])
    for column in 0, 3:  # the lasso gives the second a 0
        new = x.copy()
        new[17, column] = bad
        with pytest.raises(ValueError, match=r"NaN|infinity"):
            model.predict(form(new))


@pytest.mark.parametrize("weights", [None, np.arange(60) % 3])
def test_the_score_is_scikit_learns(weights):
    x, y = table()
    frame = pd.DataFrame(x, columns=list("abcd")).astype({"a": int, "b": "f4"})
    for fitted, scored in (y[:, 0], y[:, 1]), (y, y), (y[:, 0], np.ones(60)), (np.ones(60),) * 2:
        ours, theirs = (
            each().fit(frame, fitted) for each in (LinearRegression, peer.LinearRegression)
        )
        assert_digits(ours.score(frame, scored, weights), theirs.score(frame, scored, weights), 11)
