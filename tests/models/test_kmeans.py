import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import datasets
from sklearn.cluster import KMeans
from sklearn.preprocessing import StandardScaler

import squarely as sq
from squarely.kernels import jit
from squarely.models.kmeans import fitting, passes


def load(name):
    return getattr(datasets, f"load_{name}")().data


def blobs(n, seed=0):
    random = np.random.default_rng(seed)
    return random.normal(size=(n, 3)) + 20 * np.eye(4, 3)[random.integers(0, 4, n)]


@pytest.mark.parametrize("name", ["wine", "breast_cancer", "diabetes"])
def test_steps_from_the_same_start_are_scikit_learns(name):
    x = load(name)
    model, peer = sq.kmeans(x, 5, start=x[:5], tol=0), KMeans(5, init=x[:5], tol=0).fit(x)
    np.testing.assert_allclose(model.centers, peer.cluster_centers_, rtol=1e-9)
    np.testing.assert_array_equal(model.predict(x), peer.labels_)
    np.testing.assert_allclose(model.transform(x), peer.transform(x), rtol=1e-6)
    assert (model.inertia, model.steps) == (pytest.approx(peer.inertia_, rel=1e-12), peer.n_iter_)
    assert model.explained == pytest.approx(1 - peer.inertia_ / (len(x) * x.var(0).sum()))


@pytest.mark.parametrize(("name", "k"), [("iris", 3), ("wine", 3), ("digits", 10), ("diabetes", 6)])
def test_the_inertia_is_as_low_as_scikit_learns(name, k):
    x = load(name)
    ours = [sq.kmeans(x, k, seed).inertia for seed in range(3)]
    theirs = [KMeans(k, n_init=10, random_state=seed).fit(x).inertia_ for seed in range(3)]
    assert np.mean(ours) <= np.mean(theirs) * 1.005


@pytest.mark.parametrize("shift", [0, 2.0**30])
def test_many_steps_over_many_rows_lose_no_digits(shift):
    x = np.random.default_rng(0).normal(size=(30_000, 11)) + shift
    x[:3] += 1e7
    model = sq.kmeans(x, 7, start=x[2:9], tol=0)
    labels, x = model.predict(x), x - shift
    means = np.array([x[labels == c].mean(0) for c in range(7)])
    assert model.steps > 30
    np.testing.assert_allclose(model.centers - shift, means, 1e-15, 1e-12 + shift * 2.0**-52)
    np.testing.assert_array_equal(labels, ((x[:, None] - means) ** 2).sum(2).argmin(1))


def test_standardising_is_scaling_first():
    x = load("wine")
    scaler = StandardScaler().fit(x)
    model, plain = sq.kmeans(x, 3, standardize=True), sq.kmeans(scaler.transform(x), 3)
    np.testing.assert_allclose(model.centers, scaler.inverse_transform(plain.centers))
    assert model.inertia == pytest.approx(plain.inertia)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(1, 300), st.integers(1, 4), st.integers(1, 9), st.sampled_from([0, 2.0**40]))
def test_each_centre_is_the_mean_of_the_rows_nearest_to_it(n, features, k, shift):
    x = np.random.default_rng(n).integers(0, 6, (n, features)).astype(float)
    if len(np.unique(x, axis=0)) < k:
        with pytest.raises(sq.DataError, match="smaller k"):
            sq.kmeans(x + shift, k)
        return
    model = sq.kmeans(x + shift, k, tol=0, restarts=2)
    centres, labels = model.centers - shift, model.predict(x + shift)
    squares = ((x[:, None] - centres) ** 2).sum(2)
    np.testing.assert_allclose(squares[np.arange(n), labels], squares.min(1))
    means = [x[labels == c].mean(0) for c in range(k)]
    np.testing.assert_allclose(centres, means, atol=1e-12 + shift * 2.0**-52)
    assert model.inertia == pytest.approx(squares.min(1).sum())
    assert model.sizes.tolist() == np.bincount(labels).tolist()


def test_empty_clusters_are_refilled():
    model = sq.kmeans([0, 1, 10, 11, 30], 3, start=[5, 500, 600])
    assert sorted(model.centers[:, 0]) == [0.5, 10.5, 30]


def test_neither_threads_nor_row_order_change_the_answer(monkeypatch):
    x = np.random.default_rng(0).normal(size=(200_000, 8))
    with pytest.warns(sq.ConvergenceWarning):
        many = sq.kmeans(x, 6, restarts=1, max_steps=3)
        monkeypatch.setenv("OMP_NUM_THREADS", "1")
        assert sq.kmeans(x, 6, restarts=1, max_steps=3).encode() == many.encode()
    assert sq.kmeans(x[:300], 6).encode() == sq.kmeans(x[:300][::-1], 6).encode()
    assert sq.kmeans(x[:300], 6, 1).inertia != sq.kmeans(x[:300], 6, 2).inertia


def test_interpreted_and_compiled_kernels_agree(monkeypatch):
    found = []
    for compiled in (True, False):
        monkeypatch.setattr(jit, "compiles", lambda _, compiled=compiled: compiled)
        found.append(sq.kmeans(load("iris"), 3, restarts=2).encode())
    assert found[0] == found[1]


def test_streamed_files_give_the_answer_of_an_array(tmp_path, monkeypatch):
    monkeypatch.setattr(fitting, "_SAMPLE", 500)
    x = blobs(9000)
    x[5, 0] = np.nan
    for at in range(3):
        frame = pl.DataFrame(x[3000 * at : 3000 * (at + 1)], ["a", "b", "c"], orient="row")
        frame.write_parquet(tmp_path / f"{at}.parquet")
    held = sq.kmeans(x, 6, standardize=True)
    monkeypatch.setattr(passes, "HELD_BYTES", 0)
    streamed = sq.kmeans(str(tmp_path / "*.parquet"), 6, standardize=True)
    np.testing.assert_allclose(streamed.centers, held.centers, rtol=1e-10)
    assert (streamed.sizes.tolist(), streamed.dropped) == (held.sizes.tolist(), 1)
    assert streamed.score(str(tmp_path / "*.parquet")).inertia == pytest.approx(held.inertia)


def test_a_dask_array_gives_the_answer_of_an_array(monkeypatch):
    import dask.array

    monkeypatch.setattr(fitting, "_SAMPLE", 300)
    x = blobs(2000)
    spread = sq.kmeans(dask.array.from_array(x, (700, 3)), 4)
    np.testing.assert_allclose(spread.centers, sq.kmeans(x, 4).centers, rtol=1e-10)


def test_sampling_does_not_miss_a_tiny_distant_cluster(monkeypatch):
    monkeypatch.setattr(fitting, "_SAMPLE", 500)
    x = blobs(100_000)
    x[[7, 70_007]] = 5000
    assert sorted(sq.kmeans(x, 5).sizes)[0] == 2


def test_the_elbow_is_at_the_number_of_blobs():
    x = blobs(30_000)
    model = sq.kmeans(x, 4)
    inertia = model.elbow(x, 6)["inertia"]
    assert inertia[[0, 3]] == pytest.approx([len(x) * x.var(0).sum(), model.inertia], rel=0.05)
    assert inertia[2] > 10 * inertia[3] and inertia[4] > 0.8 * inertia[3]


def test_columns_and_gaps():
    data = {"name": list("abcd"), "a": [1, 2, 8, 9], "b": [5, 0, 5, 0]}
    model = sq.kmeans(data, 2, columns=["a"])
    np.testing.assert_array_equal(model.predict({"a": [0, None, 7]}), [0, np.nan, 1])
    assert sq.kmeans(data, 2).features == ["a", "b"]


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        ([1, 2, 3], {"k": 0}, "k must"),
        ([1, 2, 3], {"k": 2, "start": [[1, 2]]}, "start must"),
        ([1, 2, 3], {"k": 2, "seed": -1}, "seed must"),
        ([1e200, 2e200, 4e200], {"k": 2}, "too large"),
        ([1e-200, 2e-200, 4e-200], {"k": 2}, "standardise"),
    ],
)
def test_bad_input_is_refused(x, options, message):
    with pytest.raises(sq.SquarelyError, match=message):
        sq.kmeans(x, **options)


def test_distances_that_underflow_are_refused():
    with pytest.raises(sq.DataError, match="too small for float64"):
        sq.kmeans(blobs(100) * 2.0**-535, 4)
    tiny, plain = (sq.kmeans(blobs(100) * unit, 4, standardize=True) for unit in (2.0**-535, 1))
    assert tiny.sizes.tolist() == plain.sizes.tolist()
