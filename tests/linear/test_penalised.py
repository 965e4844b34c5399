"""Ridge, lasso and elastic net, against scikit-learn and exact arithmetic."""

import itertools
import pickle
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import linear_model as peer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import squarely as sq
from squarely.design import bind
from squarely.design.splits import Split
from tests import exact
from tests.reference import DATA, HARD, R, assert_digits

pytestmark = pytest.mark.filterwarnings(
    "error::squarely.ConvergenceWarning",
    "ignore::sklearn.exceptions.ConvergenceWarning",  # TIGHT asks for more than rounding allows
)

CARS = DATA / "r" / "mtcars.csv"
TIGHT = {"tol": 1e-15, "max_iter": 1_000_000}
KINDS = {
    "ridge": (sq.ridge, lambda alpha, **more: peer.Ridge(alpha, **TIGHT, **more)),
    "lasso": (sq.lasso, lambda alpha, **more: peer.Lasso(alpha, **TIGHT, **more)),
    "net": (
        lambda *data, **more: sq.lasso(*data, l1_ratio=0.3, **more),
        lambda alpha, **more: peer.ElasticNet(alpha, l1_ratio=0.3, **TIGHT, **more),
    ),
}


def table(rows=80, columns=8, seed=0):
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, columns)) + 0.7 * random.normal(size=(rows, 1))
    y = x[:, :3] @ [3, -2, 1] + random.normal(size=rows) + 10
    return x * np.geomspace(0.2, 30, columns) + 1, y


def assert_optimal(found, x, y):
    """The conditions that only the least point of the objective meets."""
    sizes = x.std(0) if found.standardize else np.ones(x.shape[1])
    residuals, slopes = y - found.predict(x), found.coef[1:] * sizes
    used = x.std(0) > 0
    pull = (x - x.mean(0))[:, used].T @ residuals / len(y) / sizes[used]
    pull -= found.alpha * (1 - found.l1_ratio) * slopes[used]
    bound, signs = found.alpha * found.l1_ratio, np.sign(slopes[used])
    slack = 1e-10 * y.std() * (x.std(0)[used] / sizes[used])
    assert abs(residuals.mean()) < 1e-11 * abs(y).max()
    assert (np.where(signs, abs(pull - bound * signs), abs(pull) - bound) <= slack).all()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("shape", [(80, 8), (15, 40)])
@pytest.mark.parametrize(("intercept", "weighted"), [(True, False), (True, True), (False, True)])
def test_unstandardised_is_scikit_learns(kind, shape, intercept, weighted):
    (x, y), (ours, theirs) = table(*shape), KINDS[kind]
    weights = np.arange(len(y)) % 4 * 1.5 if weighted else None
    found = ours(x, y, alpha=0.4, standardize=False, intercept=intercept, weights=weights)
    model = theirs(0.4, fit_intercept=intercept).fit(x, y, sample_weight=weights)
    assert_digits(found.coef, [model.intercept_] * intercept + [*model.coef_], 7.5)
    assert_digits(found.mse, np.average((model.predict(x) - y) ** 2, weights=weights), 7)


@pytest.mark.parametrize("kind", KINDS)
def test_standardised_is_a_pipeline_with_a_scaler(kind):
    (x, y), (ours, theirs) = table(), KINDS[kind]
    found, model = ours(x, y, alpha=0.2), make_pipeline(StandardScaler(), theirs(0.2)).fit(x, y)
    assert_digits(found.coef[1:], model[1].coef_ / x.std(0), 9)
    assert_digits(found.predict(x), model.predict(x), 9)
    assert_digits(found.r2, model.score(x, y), 9)
    assert not hasattr(found, "p")


@pytest.mark.parametrize("kind", KINDS)
def test_positive(kind):
    (x, y), (ours, theirs) = table(), KINDS[kind]
    found = ours(x, y, alpha=0.05, positive=True, standardize=False)
    assert found.coef[2] == 0
    assert_digits(found.coef[1:], theirs(0.05, positive=True).fit(x, y).coef_, 5)


def test_categories_and_products_are_penalised_as_raw_columns():
    data = pd.read_csv(CARS)
    six, eight = data.cyl == "c6", data.cyl == "c8"
    x = np.column_stack([data.wt, six, eight, data.wt**2, data.wt * six, data.wt * eight])
    for ours, theirs in KINDS.values():
        found = ours("mpg ~ wt * cyl + wt^2", CARS, alpha=0.05)
        model = theirs(0.05).fit(StandardScaler().fit_transform(x), data.mpg)
        assert_digits(found.coef[1:], model.coef_ / x.std(0), 8)
        assert_digits(found.intercept, data.mpg.mean() - x.mean(0) @ found.coef[1:], 12)


@pytest.mark.parametrize(
    ("x", "degree"), [(np.arange(1990, 2021), 4), (1_700_000_000_000_000_000 + np.arange(31), 1)]
)
def test_ridge_keeps_its_digits_far_from_zero(x, degree):
    y = np.cos(np.arange(31) / 7)
    rows, targets = exact.design(exact.powers(x, degree)), exact.design([y], False)[:, 0]
    gram = rows.T @ rows + np.diag([0] + [Fraction(1, 8)] * degree)
    truth = exact.invert(gram.tolist()) @ (rows.T @ targets)
    found = sq.ridge(x, y, degree=degree, alpha=0.125, standardize=False)
    assert_digits(found.coef, truth.astype(float), 11)
    assert_digits(found.predict(x), (rows @ truth).astype(float), 11)


@pytest.mark.parametrize("kind", KINDS)
def test_cross_validation_finds_a_cubic_in_years(kind):
    t = np.linspace(-1, 1, 200)
    y = t**3 - 0.5 * t + 0.01 * np.random.default_rng(0).normal(size=200)
    assert KINDS[kind][0](2005 + 15 * t, y, degree=3).rmse < 0.011


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("standardize", [True, False])
def test_cross_validation_is_a_fit_to_each_fold(kind, standardize):
    (x, y), (ours, theirs) = table(43, 5), KINDS[kind]
    x[:, 4] = np.arange(43) == 7  # constant in one fold's training rows
    x[:, 3] *= 1e3
    weights, alphas = 1.0 + np.arange(43) % 3, [3, 0.3, 0.01]
    found = ours(x, y, alpha=alphas, folds=4, seed=5, weights=weights, standardize=standardize)
    folds = Split(4, seed=5).parts(next(bind(x, y).batches()))
    squares = np.zeros((3, 43))
    for fold in range(4):
        rest = folds != fold
        scaler = StandardScaler(with_std=standardize).fit(x[rest], sample_weight=weights[rest])
        z = scaler.transform(x)
        for at, alpha in enumerate(alphas):
            model = theirs(alpha).fit(z[rest], y[rest], sample_weight=weights[rest])
            squares[at, ~rest] = (model.predict(z[~rest]) - y[~rest]) ** 2
    expected = squares @ weights / weights.sum()
    assert_digits(found.path.cv_mse, expected, 8)
    assert (found.alpha, found.cv_mse) == (alphas[expected.argmin()], found.path.cv_mse.min())


@pytest.mark.parametrize("kind", KINDS)
def test_the_path_is_the_fit_at_each_alpha(kind):
    ours, formula = KINDS[kind][0], "mpg ~ hp + hp^2 + wt * cyl"
    path = ours(formula, CARS, alpha=0.5).path
    assert (len(path), path.cv_mse) == (101, None)
    assert 0.5 in path.alphas
    assert abs(path.standardized[0]).max() < 0.01 * abs(path.standardized[-1]).max()
    for at in (10, 50, 100):
        assert_digits(path.coef[at], ours(formula, CARS, alpha=path.alphas[at]).coef, 8)
    assert_digits(path.standardized[:, 1], path.coef[:, 1] * pd.read_csv(CARS).hp.std(ddof=0), 8)


def test_one_standard_error_gives_a_simpler_model():
    x, y = table(columns=20)
    best, simple = sq.lasso(x, y), sq.lasso(x, y, choose="1se")
    path = best.path
    near = path.cv_mse <= best.cv_mse + path.cv_se[path.cv_mse.argmin()]
    assert simple.alpha == path.alphas[near].max() > best.alpha
    assert {"x1", "x2", "x3"} <= set(simple.selected)
    assert len(simple.selected) < len(best.selected)


@pytest.mark.parametrize("fit", [sq.ridge, sq.lasso])
@pytest.mark.parametrize("size", [1e-180, 1e3, 1e180])
def test_units_do_not_change_the_answer(fit, size):
    x, y = table()
    units = np.array([size, 1, 7, 1, 1, 1, size, 1])
    expected = fit(x, y, weights=np.ones(80)).coef[1:]
    found = fit(x * units, y * size, weights=np.full(80, 1 / size))
    assert_digits(found.coef[1:] / size * units, expected, 8)


@pytest.mark.parametrize("fit", [sq.ridge, sq.lasso])
def test_chunks_do_not_change_the_answer(fit):
    data = pd.read_csv(CARS).sort_values("cyl")
    whole = fit("mpg ~ .", data)
    pieces = fit("mpg ~ .", (data[top : top + 3] for top in range(0, 32, 3)))
    assert_digits(pieces.coef, whole.coef, 9)
    assert_digits(pieces.path.cv_mse, whole.path.cv_mse, 9)


def test_clusters_stay_in_one_fold():
    x, y = (np.repeat(each, 10, 0) for each in table(20, 15))
    leaky, honest = sq.ridge(x, y), sq.ridge(x, y, cluster=np.arange(200) // 10)
    assert honest.cv_mse > 3 * leaky.cv_mse


def test_constant_and_repeated_columns():
    x, y = table(columns=3)
    rounded = np.where(np.arange(80) % 2, 0.1 + 0.2, 0.3)
    more = np.column_stack([x, x[:, 0], np.full(80, 0.1), rounded])
    ridge, lasso = sq.ridge(more, y, alpha=1), sq.lasso(more, y, alpha=0.01)
    assert ridge.coef[5:].tolist() == [0, 0]
    assert_digits(ridge.coef[1], ridge.coef[4], 13)
    assert_digits(lasso.coef, [*sq.lasso(x, y, alpha=0.01).coef, 0, 0, 0], 13)


@pytest.mark.parametrize("fit", [sq.ridge, sq.lasso])
def test_no_penalty_is_least_squares(fit):
    assert_digits(fit(R["mtcars"]["formula"], CARS, alpha=0).coef, R["mtcars"]["coef"], 11)
    with pytest.warns(sq.AliasWarning):
        assert fit([[1, 2], [2, 4], [4, 8]], [1, 2, 3], alpha=0).aliased == ["x2"]


@pytest.mark.parametrize("fit", [sq.ridge, sq.lasso])
@pytest.mark.parametrize("case", HARD, ids=lambda case: case["name"])
def test_hard_cases_lose_little_to_the_penalty(fit, case):
    formula = f"{case['target']} ~ {' + '.join(case['features'])}"
    options = {option: case[option] for option in ("degree", "intercept", "weights")}
    few = case["expect"]["n"] < 5
    found = fit(formula, DATA / "hard" / case["file"], alpha=1e-6 if few else None, **options)
    assert np.isfinite(found.path.coef).all()
    np.testing.assert_allclose(found.r2, case["expect"]["r2"] or np.nan, atol=1e-3)


def test_the_mse_far_from_zero_with_no_intercept():
    x, y = np.full(9, 5.0), 1e9 + np.arange(9)
    found = sq.lasso(x, y, alpha=1e-3, intercept=False)
    assert_digits(found.mse, np.var(np.arange(9)) + 1e-6, 12)
    assert_digits(found.loss_at([2e8 + 1]), np.var(np.arange(9)) + 1, 14)


def test_nothing_to_penalise():
    assert sq.lasso("y ~ 1", {"y": [1, 2, 6]}).coef.tolist() == [3]
    assert sq.ridge([0, 0, 0], [1, 2, 6], intercept=False).slope == 0
    assert sq.lasso([1, 2, 4], [1, 2, 6], alpha=1e308).coef.tolist() == [3, 0]
    assert sq.ridge([1, 2, 4], [1, 2, 6], alpha=1e308).predict([1, 4]).tolist() == [3, 3]


def test_a_wide_ridge():
    x, y = table(100, 300)
    model = peer.Ridge(2.0, solver="svd").fit(x, y)
    assert_digits(sq.ridge(x, y, alpha=2, standardize=False).coef[1:], model.coef_, 8)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    st.integers(0, 10**6),
    st.integers(2, 30),
    st.integers(1, 45),
    st.floats(-7, 0),
    st.sampled_from([1, 1, 0.5, 0]),
    st.booleans(),
)
def test_the_answer_is_optimal_even_with_ties(seed, rows, columns, size, l1_ratio, standardize):
    random = np.random.default_rng(seed)
    x = random.integers(0, 2 + seed % 3, (rows, columns)).astype(float)
    x[:, -1] = x[:, 0] + x[:, columns // 2] * (seed % 2)
    y = random.integers(0, 5, rows) + 1.0
    assert_optimal(sq.lasso(x, y, alpha=10**size, l1_ratio=l1_ratio, standardize=standardize), x, y)


@pytest.mark.parametrize(
    "options",
    [
        *({"alpha": each} for each in (-1, np.nan, np.inf, "1", [], [1, None], True)),
        *({"l1_ratio": 1.5}, {"l1_ratio": None}, {"folds": 1}, {"folds": None}, {"choose": "x"}),
    ],
)
def test_bad_options(options):
    with pytest.raises(sq.OptionError, match=next(iter(options))):
        sq.lasso(*table(), **options)


def test_too_few_rows_to_cross_validate():
    with pytest.raises(sq.DataError, match="Give an alpha"):
        sq.ridge([1, 2], [3, 5])
    assert sq.ridge([1, 2, 3], [3, 5, 8]).curve.folds == 3


@pytest.mark.parametrize("alpha", [None, 0.3])
def test_saved_and_pickled(tmp_path, alpha):
    found = sq.lasso("mpg ~ poly(wt, 2) + cyl + drat", CARS, weights="qsec", alpha=alpha)
    found.save(tmp_path / "model.json")
    for other in sq.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(found)):
        assert str(other) == str(found)
        assert (other.predict(CARS) == found.predict(CARS)).all()
        assert other.path.table().to_dict() == found.path.table().to_dict()


def test_version_1_opens():
    found, data = sq.load(DATA / "models" / "v1-penalised.json"), pd.read_csv(CARS)
    x = data[["wt", "hp", "drat"]]
    model = make_pipeline(StandardScaler(), KINDS["net"][1](found.alpha)).fit(x, data.mpg)
    assert_digits(found.predict(data), model.predict(x), 9)
    assert len(found.path.cv_mse) == 3


def cancelling(name):
    """Data whose terms cancel past float64's digits: x, y, its exact columns, and options."""
    random = np.random.default_rng(1)
    z, u = random.normal(size=(40, 4)), np.linspace(-1, 1, 40)
    if name == "years":
        x = np.arange(1985.0, 2025)
        return x, u**5 - u**3 + 0.01 * z[:, 0], exact.powers(x, 5), {"degree": 5}
    x, y = z + 1e9, z @ [2, -1, 0.5, 0] + 0.3 * random.normal(size=40)
    return x, y + 1.5e9 * (name == "stamps to stamps"), list(x.T), {"intercept": False}


def exact_least(columns, y, alpha, l1_ratio, positive=False, intercept=True, **_):
    """The unstandardised elastic net in fractions, by trying every pattern of signs."""
    rows, targets = exact.design(columns, intercept), exact.design([y], False)[:, 0]
    gram, pull = rows.T @ rows / len(y), rows.T @ targets / len(y)
    l1, l2 = (Fraction(alpha) * each for each in (Fraction(l1_ratio), 1 - Fraction(l1_ratio)))
    gram = gram + np.diag([0] * intercept + [l2] * len(columns))
    choices = (1, 0) if positive else (1, -1, 0) if l1 else (1,)
    for pattern in itertools.product(choices, repeat=len(columns)):
        signs = np.array((0,) * intercept + pattern)
        used, coef = (signs != 0) | (np.arange(len(signs)) < intercept), 0 * pull
        if used.any():
            coef[used] = exact.invert(gram[used][:, used].tolist()) @ (pull - l1 * signs)[used]
        left = (pull - gram @ coef)[~used]
        fits = (coef * signs >= 0).all() and ((left if positive else abs(left)) <= l1).all()
        if fits or len(choices) == 1:
            break
    return coef


@pytest.mark.parametrize("name", ["years", "stamps", "stamps to stamps"])
@pytest.mark.parametrize(
    ("l1_ratio", "positive"), [(0, False), (0.5, False), (1, False), (0, True)]
)
def test_terms_that_cancel(name, l1_ratio, positive):
    (x, y, columns, options), alphas = cancelling(name), [0.1, 1e-10]
    options |= {"l1_ratio": l1_ratio, "positive": positive}
    found = sq.lasso(x, y, alpha=alphas, folds=2, standardize=False, **options)
    folds = Split(2).parts(next(bind(x, y).batches()))
    rows, targets = exact.design(columns, name == "years"), exact.design([y], False)[:, 0]
    for at, alpha in enumerate(alphas):
        truth, squares = exact_least(columns, y, alpha, **options).astype(float), 0
        assert_digits(sq.lasso(x, y, alpha=alpha, standardize=False, **options).coef, truth, 8)
        assert_digits(found.path.coef[at], truth, 7)
        for held in folds == 0, folds == 1:
            coef = exact_least([each[~held] for each in columns], y[~held], alpha, **options)
            squares += ((rows[held] @ coef - targets[held]) ** 2).sum()
        assert_digits(found.path.cv_mse[at], float(squares / 40), 7)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("shape", [(400, 150), (30, 160)])
def test_many_columns_along_a_path(kind, shape):
    (x, y), (ours, theirs) = table(*shape), KINDS[kind]
    x[:, 7], x[:, 9] = 2.5, x[:, 0]
    found = ours(x, y, folds=3)
    folds, path = Split(3).parts(next(bind(x, y).batches())), found.path
    for at in (40, 70):
        model, squares = make_pipeline(StandardScaler(), theirs(path.alphas[at])), 0
        model[1].set_params(tol=1e-12)
        for held in (folds == fold for fold in range(3)):
            squares += ((model.fit(x[~held], y[~held]).predict(x[held]) - y[held]) ** 2).sum()
        assert_digits(path.cv_mse[at], squares / len(y), 7)
    for at in (60, 99):
        assert_digits(path.coef[at], ours(x, y, alpha=path.alphas[at]).coef, 7)


@pytest.mark.parametrize("folds", [2, 5])
def test_an_outlier_costs_the_other_folds_no_digits(folds):
    x, y = table(40, 3)
    x[11, 1] = 1e12
    found, dealt = (
        sq.ridge(x, y, alpha=[9, 1], folds=folds),
        Split(folds).parts(next(bind(x, y).batches())),
    )
    model, squares = make_pipeline(StandardScaler(), peer.Ridge(9, solver="svd")), 0
    for held in (dealt == fold for fold in range(folds)):
        squares += ((model.fit(x[~held], y[~held]).predict(x[held]) - y[held]) ** 2).sum()
    assert_digits(found.path.cv_mse[0], squares / 40, 10)


@pytest.mark.parametrize(("start", "stop"), [(0, 0), (0, 1), (3, 4), (4, 11), (7, 503)])
@pytest.mark.parametrize("folds", [2, 5, 40])
def test_a_fold_has_the_rows_that_were_dealt_to_it(start, stop, folds):
    batch = next(bind(np.arange(600), np.arange(600)).batches()).take(slice(start, stop))
    split = Split(folds, seed=3)
    expected = [batch.target[split.parts(batch) == fold].tolist() for fold in range(folds)]
    assert [part.target.tolist() for part in split.by_fold(batch)] == expected


@pytest.mark.parametrize("columns", [40, 104])
@pytest.mark.parametrize("offset", [1e7, 1e9])
def test_a_lasso_with_a_term_for_each_row_is_optimal_though_they_cancel(columns, offset):
    x, y = table(13, columns)
    found = sq.lasso(x + offset, y, alpha=0.1, intercept=False, standardize=False)
    rows, targets = exact.design(list(x.T + offset), False), exact.design([y], False)[:, 0]
    used, drag = found.coef != 0, 13 * Fraction(0.1)
    own, signs = rows[:, used], np.sign(found.coef[used]).astype(int).astype(object)
    truth = exact.invert((own.T @ own).tolist()) @ (own.T @ targets - drag * signs)
    assert_digits(found.coef[used], truth.astype(float), 9)
    assert (abs(rows.T @ (targets - own @ truth)) <= drag).all()
