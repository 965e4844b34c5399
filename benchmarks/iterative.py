"""Gradient descent, ridge, lasso and the estimators, beside scikit-learn."""

import numpy as np
from sklearn.linear_model import LassoCV, RidgeCV, SGDRegressor

import squarely as sq
from benchmarks.harness import compare, heading, row, seconds, written
from squarely.estimators import LinearRegression

SHAPES = {"1M × 20": (1_000_000, 20), "1,000 × 5": (1_000, 5)}


def table(rows, columns):
    """Invented columns of variance 1, which is what SGDRegressor needs."""
    random = np.random.default_rng(0)
    x = random.normal(size=(rows, columns))
    return x, x @ random.normal(size=columns) + random.normal(size=rows)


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


def main():
    heading("Descent, penalties and estimators")
    for name, shape in SHAPES.items():
        x, y = table(*shape)
        descent(name, x, y)
        penalties(name, x, y)
    x, y = table(*SHAPES["1M × 20"])
    peers = {"sq.fit": lambda: sq.fit(x, y)}
    compare("LinearRegression().fit, 1M × 20", lambda: LinearRegression().fit(x, y), peers, 1 / 1.2)
