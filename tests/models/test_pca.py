"""PCA against scikit-learn, the singular value decomposition and planted answers."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.linalg import hadamard
from sklearn import datasets
from sklearn.decomposition import PCA

import squarely as sq
from tests.reference import assert_digits

IRIS = datasets.load_iris().data


def variances(x):
    return np.linalg.svd(x - x.mean(0), compute_uv=False) ** 2 / (len(x) - 1)


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "digits", "diabetes"])
def test_matches_scikit_learn(name):
    x = getattr(datasets, f"load_{name}")().data
    model, theirs = sq.pca(x, 4), PCA(4, svd_solver="full").fit(x)
    assert_allclose(model.components, theirs.components_, atol=1e-9)
    assert_digits(model.explained_variance, theirs.explained_variance_, 9)
    assert_digits(model.explained_variance_ratio, theirs.explained_variance_ratio_, 9)
    assert_allclose(places := model.transform(x), theirs.transform(x), atol=1e-7)
    assert_allclose(model.inverse_transform(places), theirs.inverse_transform(places), atol=1e-7)
    assert sq.pca(x, 0.95).k == PCA(0.95).fit(x).n_components_


def test_small_variances_keep_their_digits():
    sizes = 2.0 ** np.array([0, -8, -20, -30])
    x = hadamard(64)[:, 1:5] * sizes @ hadamard(4) / 2 + 1000  # exact in float64
    assert_digits(sq.pca(x).explained_variance, sizes**2 * 64 / 63, 9)


def test_standardising_gives_the_correlations():
    model = sq.pca(IRIS * [1e200, 1, 1e-200, 5], standardize=True)
    assert_digits(model.explained_variance, np.linalg.eigvalsh(np.corrcoef(IRIS.T))[::-1], 12)
    assert_digits(model.scale, IRIS.std(0, ddof=1) * [1e200, 1, 1e-200, 5], 13)
    assert np.sign(sq.pca(IRIS[:, :2], standardize=True).components[:, 0]).tolist() == [1, 1]


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("shape", [(8, 300), (5, 12)])
def test_more_features_than_rows(shape, standardize):
    x = np.random.default_rng(0).normal(size=shape)
    x[:, 3] = 0.1
    model = sq.pca(x, standardize=standardize)
    scales = np.where(np.arange(shape[1]) == 3, 1, x.std(0, ddof=1)) if standardize else 1
    assert_allclose(model.explained_variance, variances(x / scales), atol=1e-11)
    assert_allclose(model.inverse_transform(model.transform(x)), x, atol=1e-12)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(2, 40), st.integers(1, 5), st.integers(1, 9), st.sampled_from([0, 2.0**42]))
def test_any_chunks_and_origin(rows, columns, step, offset):
    x = np.random.default_rng(rows).integers(-9, 9, (rows, columns)) * 1.0
    frame = pd.DataFrame(x + offset).add_prefix("x")
    model = sq.pca(frame[at : at + step] for at in range(0, rows, step))
    assert_allclose(model.explained_variance, variances(x), atol=1e-11)
    assert_allclose(model.components @ model.components.T, np.eye(model.k), atol=1e-12)


def test_columns_of_a_file(tmp_path):
    frame = pd.DataFrame(IRIS, columns=["a", "b", "c", "花瓣 宽"]).assign(g=[*"xyz"] * 50)
    frame.loc[7, "b"] = np.nan
    frame.to_csv(path := tmp_path / "rows.csv", index=False)
    used = frame.dropna()
    model = sq.pca(path, 2)
    assert (model.features, model.missing) == (["a", "b", "c", "花瓣 宽"], {"b": 1})
    assert_digits(model.explained_variance, variances(used.iloc[:, :4].to_numpy())[:2], 12)
    assert np.isnan(model.transform(frame[frame.columns[::-1]])).any(1).nonzero()[0] == [7]
    for columns in (["a", "花瓣 宽"], "a, 花瓣 宽", "a + `花瓣 宽`", ". - b - c - g"):
        assert sq.pca([path], columns=columns).features[0] == "a"
        assert_digits(sq.pca(path, columns=columns).explained_variance, variances(IRIS[:, ::3]), 12)
    model = sq.pca(path, 4, columns="log(a) + c^2 + g")
    x = np.column_stack([np.log(frame.a), frame.c**2, pd.get_dummies(frame.g)])
    assert_digits(model.explained_variance, variances(x)[:4], 10)
    assert_allclose(abs(model.transform(frame)), abs(PCA(4).fit_transform(x)), atol=1e-8)


def test_nothing_varies():
    model = sq.pca([[3, 0.1]] * 5, standardize=True)
    assert model.explained_variance.tolist() == [0, 0] and "nothing to explain" in str(model)
    assert np.isnan(model.explained_variance_ratio).all()


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        (IRIS, {"k": 5}, "only 4 components"),
        *((IRIS, {"k": k}, "k must be") for k in (0, -1, 1.5, True, "2")),
        (IRIS, {"columns": ["a"]}, "no column names"),
        ([[1, 2]], {}, "one row does not vary"),
        ([[1, 2], [3, np.inf]], {}, "infinite at row 1"),
        ({"a": ["x", "y"]}, {}, "no column of numbers"),
        ({"a": [1, 2], "b": [2, 1]}, {"columns": "a ~ b"}, "no target"),
        ({"area": [1, 2], "b": [2, 1]}, {"columns": "aera, b"}, "area"),
    ],
)
def test_bad_input(x, options, message):
    with pytest.raises(sq.SquarelyError, match=message):
        sq.pca(x, **options)


@pytest.mark.parametrize("sizes", [(9, 5, 2), (1, 1e-4, 1e-8), (1e-170, 5e-171, 2e-171)])
def test_a_few_components_of_many_features(sizes):
    directions = hadamard(256)[[3, 70, 200]] / 16
    model = sq.pca(hadamard(16)[:, 1:4] * sizes @ directions, 3)
    assert_digits(model.deviations[:3], np.multiply(sizes, (16 / 15) ** 0.5), 7)
    assert_allclose(abs(model.components @ directions.T), np.eye(3), atol=1e-7)


@pytest.mark.parametrize("term", ["b:c", "rounded"])
def test_standardising_leaves_a_constant_alone(term):
    a, b = np.random.default_rng(0).normal(size=(2, 99)) / 9
    table = {"a": a, "b": 0.3 * np.sign(b), "c": 0.7 * np.sign(b), "rounded": (b + 0.3) - b}
    model = sq.pca(table, columns=f"a + {term}", standardize=True)
    assert_allclose(model.explained_variance, [1, 0], atol=1e-14)


@pytest.mark.parametrize("shape", [(400, 130), (130, 400)])
@pytest.mark.parametrize("unit", [1, 1e-120, 1e120])
def test_a_few_components_of_a_large_matrix(shape, unit):
    x = np.random.default_rng(0).normal(size=shape)
    model, theirs = sq.pca(x * unit, 3), PCA(3, svd_solver="full").fit(x)
    assert_allclose(model.components, theirs.components_, atol=1e-11)
    assert_allclose((model.deviations / unit) ** 2, variances(x), atol=1e-12)


def test_equal_variances_give_orthogonal_components():
    model = sq.pca(hadamard(256)[:, 1:130], 9)
    assert_allclose(model.components @ model.components.T, np.eye(9), atol=1e-13)
