import math
from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import datasets
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import squarely as sq
from squarely.kernels import growing
from squarely.models.tree.rules import rules

CLASSES = ["iris", "wine", "breast_cancer", "digits"]


def load(name):
    return getattr(datasets, f"load_{name}")(return_X_y=True)


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
@pytest.mark.parametrize("name", CLASSES)
def test_classes_are_scikit_learns_where_no_split_ties(name, criterion):
    x, y = load(name)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    model = sq.tree(
        x, y, 3, min_leaf=8, criterion=criterion, weights=weights, task="classification"
    )
    peer = DecisionTreeClassifier(criterion=criterion, max_depth=3, min_samples_leaf=8)
    expected = peer.fit(x, y, weights).predict_proba(x)
    np.testing.assert_allclose(model.predict_proba(x), expected, atol=1e-12)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({"max_depth": 4}, {"max_depth": 4}),
        ({"min_leaf": 10}, {"min_samples_leaf": 10}),
        ({"min_split": 60}, {"min_samples_split": 60}),
        ({"min_share": 0.07}, {"min_weight_fraction_leaf": 0.07}),
        ({"max_leaves": 11}, {"max_leaf_nodes": 11}),
    ],
)
def test_regression_and_its_limits_are_scikit_learns(ours, theirs):
    x, y = load("diabetes")
    model, peer = sq.tree(x, y, **ours), DecisionTreeRegressor(random_state=0, **theirs).fit(x, y)
    np.testing.assert_allclose(model.predict(x), peer.predict(x), rtol=1e-12)
    assert (model.depth, model.leaves) == (peer.get_depth(), peer.get_n_leaves())
    if "min_leaf" in ours:
        np.testing.assert_allclose(list(model.importances.values()), peer.feature_importances_)


def test_full_trees_do_as_well_on_new_rows():
    ours, theirs = [], []
    for x, y in map(load, CLASSES):
        for fold in range(5):
            test = np.arange(len(y)) % 5 == fold
            model = sq.tree(x[~test], y[~test], task="classification")
            assert (model.predict(x[~test]) == y[~test]).all()
            ours.append(model.score(x[test], y[test]).accuracy)
            peer = DecisionTreeClassifier(random_state=fold).fit(x[~test], y[~test])
            theirs.append(peer.score(x[test], y[test]))
    assert np.mean(ours) >= np.mean(theirs) - 0.005


def cost(parts, criterion):
    """The total impurity of some lists of targets."""
    if criterion == "squared_error":
        return sum(sum((y - Fraction(sum(p), len(p))) ** 2 for y in p) for p in parts)
    shares = [(len(p), Fraction(p.count(c), len(p))) for p in parts for c in set(p)]
    return sum(n * s * (1 - s if criterion == "gini" else -math.log(s)) for n, s in shares)


@settings(max_examples=250, deadline=None, derandomize=True)
@given(
    st.lists(
        st.tuples(st.sampled_from([None, *range(6)]), st.integers(0, 3)), min_size=8, max_size=30
    ),
    st.sampled_from(["gini", "entropy", "squared_error"]),
    st.booleans(),
    st.integers(1, 3),
)
def test_a_split_is_the_best_of_all(pairs, criterion, category, min_leaf):
    x, y = map(list, zip((0, 0), *pairs, strict=True))
    values = list(set(x))
    if category:
        sides = [side for size in range(len(values)) for side in combinations(values, size)]
    else:
        sides = [[*range(top), *gap] for top in range(7) for gap in ([], [None])]
    splits = [
        [[t for v, t in zip(x, y, strict=True) if (v in s) == left] for left in (0, 1)]
        for s in sides
    ]
    allowed = [[y], *(parts for parts in splits if min(map(len, parts)) >= min_leaf)]
    task = "regression" if criterion == "squared_error" else "classification"
    data, options = {"x": x, "y": y}, {"criterion": criterion, "min_leaf": min_leaf, "task": task}
    model = sq.tree("y ~ C(x)" if category else "y ~ x", data, 1, **options)
    leaves = model.apply(data, lambda batch: model.evaluate(batch, model.nodes.leaves))
    found = [np.array(y)[leaves == leaf].tolist() for leaf in set(leaves)]
    assert sorted(map(len, found)) == sorted(model.nodes.rows[model.nodes.child == 0])
    assert float(cost(found, criterion)) == pytest.approx(
        float(min(cost(p, criterion) for p in allowed))
    )


@pytest.mark.parametrize("classes", [0, 2, 5])
def test_many_levels_are_parted_in_few_splits(classes):
    random = np.random.default_rng(0)
    level, truth = random.integers(0, 300, 4000), random.integers(0, classes or 2, 300)
    data = {"g": [f"g{each}" for each in level], "y": truth[level]}
    model = sq.tree("y ~ g", data, task="classification" if classes else "regression")
    assert model.leaves == (classes or 2) and (model.predict(data) == data["y"]).all()


def mixed(n=400):
    random = np.random.default_rng(3)
    a, b, g = random.normal(size=n), random.permutation(n), random.integers(0, 12, n)
    y = a + (g % 3) + random.normal(size=n)
    a[::7] = np.nan
    return {"a": a, "b": b, "g": [None if each == 11 else f"g{each}" for each in g], "y": y}


def test_each_row_obeys_the_rule_of_its_leaf_and_no_other():
    data = mixed()
    model = sq.tree("y ~ a + b + g", data)
    np.testing.assert_array_equal(model.predict(data), data["y"])
    x = model.evaluated(data, lambda x: x)
    leaves = model.nodes.leaves(x)
    for leaf, conditions in rules(model):
        inside = np.ones(len(x), bool)
        for feature, (above, up_to, levels, missing) in conditions.items():
            v = x[:, feature]
            fits = (above < v) & (v <= up_to) if levels is None else np.isin(v, list(levels))
            inside &= np.where(np.isnan(v), missing, fits)
        np.testing.assert_array_equal(inside, leaves == leaf)


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error"])
def test_interpreted_and_compiled_kernels_agree(criterion, monkeypatch):
    data = mixed(60)
    data["y"] = data["y"] if criterion == "squared_error" else data["y"].round().astype(str)
    found = []
    for compiled in (True, False):
        for name in ("rank_whole", "rank", "grow", "descend"):
            kernel = getattr(growing, name)
            way = (lambda _, *a, k=kernel: k(np.inf, *a)) if compiled else None
            monkeypatch.setattr(growing, name, way or (lambda _, *a, k=kernel: k.interpret(*a)))
        model = sq.tree("y ~ .", data, criterion=criterion)
        found.append((model.encode(), model.predict(data).tolist()))
        monkeypatch.undo()
    assert found[0] == found[1]


def test_a_deep_tree_never_recurses(tmp_path):
    x = np.arange(2500.0)
    sq.tree(x, x % 2 == 0).save(tmp_path / "deep.json")
    model = sq.load(tmp_path / "deep.json")
    assert model.depth == 2499 and (model.predict(x) == (x % 2 == 0)).all()
    assert model.rules().count("100%") == 2500


@pytest.mark.parametrize(("shift", "unit"), [(2.0**45, 1), (0, 2.0**900), (0, 2.0**-900)])
def test_origin_and_units_change_nothing(shift, unit):
    x, y = load("diabetes")
    x = (x * 1000).round()
    plain, moved = sq.tree(x, y, 5), sq.tree(x * unit + shift, y * unit + shift, 5)
    np.testing.assert_array_equal(moved.nodes.links, plain.nodes.links)
    np.testing.assert_allclose(
        moved.predict(x * unit + shift), plain.predict(x) * unit + shift, rtol=1e-14
    )


def test_neighbouring_floats_are_told_apart():
    x = 1 + np.arange(6) * 2.0**-52
    assert sq.tree(x, list("ababab")).predict(x).tolist() == list("ababab")


def test_a_split_that_gains_nothing_may_lead_to_one_that_does():
    x = [[0, 0], [0, 1], [1, 0], [1, 1]]
    assert sq.tree(x, list("abba")).predict(x).tolist() == list("abba")


def test_a_gap_never_seen_goes_with_the_majority():
    assert sq.tree([1, 2, 3, 9], list("aaab")).predict([np.nan]) == ["a"]
    assert sq.tree([1, 7, 8, 9], list("abbb")).predict([np.nan]) == ["b"]


def test_rules_read_plainly():
    data = {
        "day": np.array(["2024-01-01", "2024-01-03", "2024-03-01", "2024-03-03"] * 2, "M8[D]"),
        "size": [1.0, 1.1, 1.2, 1.3, None, None, 2.0, 2.1],
        "sold": ["no", "no", "no", "no", "yes", "yes", "yes", "yes"],
    }
    text = str(sq.tree("sold ~ size", data))
    assert "size ≤ 1.65\n" in text and "size > 1.65 (or missing)" in text
    assert "day ≤ 2024-02-01" in str(sq.tree({"day": data["day"]}, list("aabb") * 2))


@pytest.mark.parametrize(
    "options", [{"max_depth": -1}, {"min_leaf": 0}, {"max_leaves": 1.5}, {"criterion": "gini"}]
)
def test_bad_options_are_refused(options):
    with pytest.raises(sq.OptionError, match=next(iter(options))):
        sq.tree([1, 2, 3], [1.5, 2, 3], **options)


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error"])
def test_columns_of_mostly_zeros(criterion):
    random = np.random.default_rng(0)
    x = random.poisson(0.3, (3000, 6)) * 1.0
    y = x @ [3, -2.5, 2, 1.5, -1, 0.5] + random.normal(size=3000)
    kind = DecisionTreeRegressor if criterion == "squared_error" else DecisionTreeClassifier
    y = y if criterion == "squared_error" else np.digitize(y, [-1, 1]).astype(str)
    peer = kind(criterion=criterion, max_depth=3, min_samples_leaf=20).fit(x, y)
    for rows in (x, x / 8):
        model = sq.tree(rows, y, 3, min_leaf=20, criterion=criterion)
        np.testing.assert_allclose(list(model.importances.values()), peer.feature_importances_)
