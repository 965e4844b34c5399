"""Gradient descent, ridge, lasso and the estimators, beside scikit-learn."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import linear_model
from sklearn.linear_model import ElasticNetCV, LassoCV, RidgeCV, SGDRegressor

import squarely as sq
from benchmarks.harness import compare, heading, row, seconds, written
from squarely import estimators

SHAPES = {"1M × 20": (1_000_000, 20), "1,000 × 5": (1_000, 5)}
WIDE = {"5,000 × 500": (5_000, 500), "100 × 2,000": (100, 2_000)}
GENES = {"100 × 9,000": (100, 9_000)}


def table(rows, columns):
    """Invented columns of variance 1, which is what SGDRegressor needs. Up to 20 matter."""
    random = np.random.default_rng(0)
    x, used = random.normal(size=(rows, columns)), min(columns, 20)
    return x, x[:, :used] @ random.normal(size=used) + random.normal(size=rows)


def descent(name, x, y):
    peer, least = SGDRegressor(random_state=0), sq.fit(x, y).mse
    theirs = seconds(lambda: peer.fit(x, y), least=1)
    excess = np.mean((peer.predict(x) - y) ** 2) / least - 1
    runs = [
        ("stochastic descent, to its loss", {"batch_size": 1, "tol": excess}, excess, 3),
        ("stochastic descent, by default", {"batch_size": 1}, excess, 3),
        ("batch descent", {}, 1e-9, 30),
    ]
    for label, options, goal, target in runs:
        found = sq.descend(x, y, **options)
        assert found.gap / least <= goal
        mine = seconds(lambda options=options: sq.descend(x, y, **options))
        note = f"MSE {found.gap / least:.0e} over the least; the peer's {excess:.0e}"
        against = f"SGDRegressor {written(theirs)}"
        row(f"{label}, {name}", written(mine), against, theirs / mine, target, note)


def penalties(name, x, y):
    alphas, three = sq.ridge(x, y, standardize=False).path.alphas, RidgeCV().alphas
    for label, given in ("100 alphas", alphas), ("RidgeCV's 3 default alphas", three):
        compare(
            f"ridge over {label}, {name}",
            lambda given=given: sq.ridge(x, y, alpha=given, standardize=False),
            {"RidgeCV": lambda given=given: RidgeCV(given).fit(x, y)},
            20,
            "5 folds; the peer leaves one out",
        )
    peers = {"LassoCV": lambda: LassoCV().fit(x, y)}
    compare(f"lasso over 100 alphas, {name}", lambda: sq.lasso(x, y), peers, 10, "5 folds")


def wide(name, x, y):
    pairs = {
        "ridge over 3 alphas": (
            RidgeCV,
            lambda: sq.ridge(x, y, alpha=[0.1, 1, 10], standardize=False),
        ),
        "lasso over 100 alphas": (LassoCV, lambda: sq.lasso(x, y)),
        "elastic net over 100 alphas": (ElasticNetCV, lambda: sq.lasso(x, y, l1_ratio=0.5)),
    }
    for label, (peer, ours) in pairs.items():
        compare(f"{label}, {name}", ours, {peer.__name__: lambda peer=peer: peer().fit(x, y)}, 1)


def estimator(kind, name, x, y, methods=("fit",), **options):
    """Beside scikit-learn's class of the same name."""
    ours, theirs = (getattr(each, kind)(**options).fit(x, y) for each in (estimators, linear_model))
    np.testing.assert_allclose(ours.predict(x), theirs.predict(x), atol=0.02 * y.std())
    for method in methods:
        data = (x,) if method == "predict" else (x, y)
        mine, peer = (partial(getattr(model, method), *data) for model in (ours, theirs))
        compare(f"{kind}.{method}, {name}", mine, {"scikit-learn": peer}, 1)


def from_a_file(x, y):
    def peer():
        rows = pd.read_csv(path)
        LassoCV().fit(rows.drop(columns="y"), rows.y)

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rows.csv")
        pd.DataFrame(x).add_prefix("x").assign(y=y).to_csv(path, index=False)
        label = "lasso over 100 alphas, a CSV of 50,000 × 10"
        compare(label, lambda: sq.lasso("y ~ .", path), {"pandas + LassoCV": peer}, 1)


def main():
    heading("Descent, and penalties with cross-validation")
    for name, shape in SHAPES.items():
        x, y = table(*shape)
        descent(name, x, y)
        penalties(name, x, y)
    for name, shape in (WIDE | GENES).items():
        wide(name, *table(*shape))
    from_a_file(*table(50_000, 10))

    heading("Estimators")
    for name, shape in (SHAPES | WIDE).items():
        x, y = table(*shape)
        estimator("Ridge", name, x, y)
        estimator("Lasso", name, x, y, alpha=0.1)
    x, y = table(300, 6)
    every = "fit", "predict", "score"
    estimator("LinearRegression", "pandas, 300 × 6", pd.DataFrame(x).add_prefix("x"), y, every)
    estimator("Ridge", "300 × 6 and 5 targets", x, x[:, :5] + y[:, None])
    x, y = table(*SHAPES["1M × 20"])
    estimator("LinearRegression", "1M × 20", x, y, every[1:])
    ours, peers = lambda: estimators.LinearRegression().fit(x, y), {"sq.fit": lambda: sq.fit(x, y)}
    compare("LinearRegression.fit, 1M × 20", ours, peers, 1 / 1.2)
