"""Nearest neighbours, trees and k-means against scikit-learn, with the answers compared."""

import warnings

import numpy as np
from scipy.spatial import KDTree
from sklearn import datasets
from sklearn.cluster import KMeans
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import squarely as sq
from benchmarks.harness import compare, heading

TARGET = 2
CLASSES = {"task": "classification"}


def invented(rows, features, seed=0):
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, features))
    return x, x[:, 0] + x[:, 1] * x[:, 2 % features] + random.normal(size=rows)


def kept(answers, name, work):
    """`work`, keeping its answer, so that nothing slow is run only to be compared."""
    return lambda: answers.__setitem__(name, work())


class Agreement:
    """A note that is written once both sides have run."""

    def __init__(self, write):
        self.write = write

    def __str__(self):
        return self.write()


def race(label, ours, peers, note, target=TARGET):
    answers = {}
    others = {name: kept(answers, "peer", peer) for name, peer in peers.items()}
    written = Agreement(lambda: note(answers["ours"], answers["peer"]))
    compare(label, kept(answers, "ours", ours), others, target, written)


def neighbours(label, x, y, new, algorithms):
    def peer(algorithm, jobs):
        return lambda: KNeighborsClassifier(algorithm=algorithm, n_jobs=jobs).fit(x, y).predict(new)

    race(
        f"kNN, {label}",
        lambda: sq.knn(x, y, standardize=False, **CLASSES).predict(new),
        {algorithm: peer(algorithm, -1 if len(x) > 10_000 else None) for algorithm in algorithms},
        lambda ours, theirs: f"{np.mean(ours == theirs):.1%} the same",
    )


def tree(label, x, y, new, truth):
    numbers = y.dtype.kind == "f"
    kind = DecisionTreeRegressor if numbers else DecisionTreeClassifier
    narrow = np.asfortranarray(x, np.float32)  # what scikit-learn would convert it to

    def note(ours, theirs):
        own = getattr(ours.score(new, truth), "r2" if numbers else "accuracy")
        return f"held-out score {own:.3f} against {theirs.score(new, truth):.3f}"

    race(
        f"full tree, {label}",
        lambda: sq.tree(x, y, task="regression" if numbers else "classification"),
        {"float32": lambda: kind(random_state=0).fit(narrow, y)},
        note,
    )


def clusters(label, x, k, ours, theirs):
    def peer(algorithm):
        return lambda: KMeans(k, algorithm=algorithm, random_state=0, **theirs).fit(x)

    race(
        f"k-means, {label}",
        lambda: sq.kmeans(x, k, **ours),
        {algorithm: peer(algorithm) for algorithm in ("lloyd", "elkan")[: 1 + (len(x) < 1e5)]},
        lambda a, b: f"inertia {a.inertia / b.inertia_:.5f} of the peer's",
    )


def small():
    for name in ("iris", "breast_cancer", "digits"):
        x, y = getattr(datasets, f"load_{name}")(return_X_y=True)
        test, k = np.arange(len(y)) % 4 == 0, len(set(y))
        neighbours(name, x[~test], y[~test], x[test], ["brute", "kd_tree"])
        tree(name, x[~test], y[~test], x[test], y[test])
        clusters(f"{name}, 10 starts", x, k, {}, {"n_init": 10})
        clusters(f"{name}, 1 start", x, k, {"restarts": 1}, {"n_init": 1})


def large():
    for rows, features, queries, best in (
        (100_000, 20, 10_000, "brute"),
        (500_000, 4, 100_000, "kd_tree"),
    ):
        (x, y), new = invented(rows, features), invented(queries, features, 1)[0]
        neighbours(f"{rows:,} × {features}, {queries:,} queries", x, y > 0, new, [best])
    (x, y), (new, truth) = invented(200_000, 20), invented(50_000, 20, 1)
    tree("200,000 × 20", x, y > 0, new, truth > 0)
    tree("regression, 50,000 × 20", new, truth, x, y)
    x = invented(1_000_000, 20)[0]
    steps = {"start": x[:16], "max_steps": 20, "tol": 0}, {"init": x[:16], "max_iter": 20, "tol": 0}
    clusters("1,000,000 × 20, k = 16, 20 steps", x, 16, *steps)


def other_shapes():
    for rows, features, queries, k in (
        (200_000, 2, 50_000, 5),
        (50_000, 8, 5000, 5),
        (50_000, 3, 5000, 100),
    ):
        against_scipy(*invented(rows, features), invented(queries, features, 1)[0], k)
    (x, y), new = invented(5000, 500), invented(1000, 500, 1)[0]
    neighbours("5,000 × 500, 1,000 queries", x, y > 0, new, ["brute"])
    (x, y), (new, truth) = invented(20_000, 50), invented(5000, 50, 1)
    tree("20,000 × 50 of mostly zeros", (x > 1) * 1.0, y > 0, (new > 1) * 1.0, truth > 0)
    x = invented(20_000, 16)[0]
    steps = {"start": x[:200], "max_steps": 20}, {"init": x[:200], "max_iter": 20}
    clusters("20,000 × 16, k = 200, 20 steps", x, 200, *steps)


def against_scipy(x, y, new, k):
    race(
        "k-d tree, {:,} × {}, {:,} queries, k = {}".format(*x.shape, len(new), k),
        lambda: sq.knn(x, y, k, standardize=False).neighbors(new)[1],
        {"SciPy": lambda: KDTree(x, balanced_tree=False).query(new, k, workers=-1)[1]},
        lambda ours, theirs: f"{np.mean(ours == theirs):.1%} the same",
        target=1,
    )


def main():
    warnings.simplefilter("ignore", sq.ConvergenceWarning)
    heading("Nearest neighbours, trees and k-means")
    small()
    large()
    other_shapes()
