"""Logistic regression, PCA and predictions, against scikit-learn's fastest way that is as good."""

import warnings
from functools import partial

import numpy as np
from sklearn import datasets
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

import squarely as sq
from benchmarks import harness

CLOSE = 1e-3  # how near a peer's probabilities must come to the best fit's


def made(rows, columns, classes=2):
    """Invented rows, whose columns are a little correlated."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, columns)) + 0.5 * rng.normal(size=(rows, 1))
    scores = x @ rng.normal(size=(columns, classes)) / columns**0.5
    return x, (scores + rng.gumbel(size=scores.shape)).argmax(1)


def factors(rows, columns):
    """Invented rows that vary mostly in ten directions."""
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(rows, columns))
    return rng.normal(size=(rows, 10)) @ rng.normal(size=(10, columns)) + noise


def real(name):
    x, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    return (x - x.mean(0)) / np.maximum(x.std(0), 1e-9), y


def logistic(label, x, y, l2, solvers):
    """Each solver runs at the loosest tolerance, from its default down, that gets `CLOSE`."""
    ours = partial(sq.logistic, x, y, l2=l2, standardize=False)
    best, peers = ours().predict_proba(x[:2000]), {}
    for solver in solvers:
        for tol in (1e-4, 1e-5, 1e-6, 1e-7):
            peer = LogisticRegression(C=1 / (l2 or 1e-12), solver=solver, tol=tol, max_iter=2000)
            if abs(peer.fit(x, y).predict_proba(x[:2000]) - best).max() < CLOSE:
                peers[f"{solver} (tol {tol:g})"] = partial(peer.fit, x, y)
                break
    harness.compare(label, ours, peers, 2)


def pca(label, x, solvers):
    peers = {solver: partial(PCA(2, svd_solver=solver).fit, x) for solver in solvers}
    harness.compare(label, partial(sq.pca, x, 2), peers, 2)


def using(x, y):
    """Each model is fitted to a tenth of the rows."""
    harness.heading("Predictions, for 200,000 × 12 and for one row")
    few, labels = x[::10], y[::10]
    models = {
        "logistic": (sq.logistic(few, labels), LogisticRegression(), "predict", "predict_proba"),
        "tree": (sq.tree(few, labels, task="classification"), DecisionTreeClassifier(), "predict"),
        "k-means": (sq.kmeans(few, 8), KMeans(8), "predict", "transform"),
        "PCA": (sq.pca(few, 3), PCA(3), "transform"),
    }
    for name, (ours, peer, *methods) in models.items():
        peer.fit(few, labels)
        cases = [(method, x, "") for method in methods] + [(methods[0], x[:1], ", one row")]
        for method, rows, size in cases:
            mine, theirs = (partial(getattr(each, method), rows) for each in (ours, peer))
            harness.compare(f"{name}, {method}{size}", mine, {"scikit-learn": theirs}, 2)


def main():
    small, large = made(150, 4), made(1_000_000, 20)
    for _ in range(30):  # as in any loop of small fits, the kernels are soon compiled
        sq.logistic(*small), sq.pca(small[0])
    harness.heading("Logistic regression")
    solvers = ("lbfgs", "newton-cholesky", "newton-cg", "liblinear")
    with warnings.catch_warnings(action="ignore"):
        logistic("150 × 4", *small, 0, solvers)
        logistic("20k × 20", *made(20_000, 20), 0, solvers[:2])
        logistic("1M × 20", *large, 0, solvers[:2])
        for name in ("wine", "breast_cancer"):
            logistic(f"{name}, standardised, C = 1", *real(name), 1, solvers[:3])
        logistic("digits, standardised, C = 1", *real("digits"), 1, ["newton-cg"])  # its best
        for shape in ((5000, 300, 2), (300, 1000, 2), (10_000, 20, 20)):
            label = "{:,} × {:,}, {} classes, C = 1".format(*shape)
            logistic(label, *made(*shape), 1, ("lbfgs", "newton-cg"))
    harness.heading("PCA, two components")
    pca("150 × 4", small[0], ("covariance_eigh", "full"))
    pca("1M × 20", large[0], ("covariance_eigh",))
    for name in ("wine", "breast_cancer", "digits"):
        pca(name, real(name)[0], ("covariance_eigh",))
    for shape in ((100, 5000), (500, 2000), (3000, 600)):
        pca("{:,} × {:,}".format(*shape), factors(*shape), ("randomized", "arpack"))
    using(*made(200_000, 12, 3))
