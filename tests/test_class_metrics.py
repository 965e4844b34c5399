"""Classification scores against scikit-learn's."""

from functools import reduce

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn import metrics as theirs

import squarely as sq
from squarely import metrics
from squarely.classification import Tally, tally


def made(rows, size, seed):
    rng = np.random.default_rng(seed)
    actual = np.resize(np.arange(size), rows)
    chances = rng.integers(1, 6, (rows, size)) + 2.0 * np.eye(size)[actual]  # with many ties
    return actual, chances / chances.sum(1, keepdims=True), rng.random(rows) if seed % 2 else None


@settings(max_examples=12, deadline=None, derandomize=True)
@given(st.integers(5, 60), st.integers(2, 4), st.integers(0, 999))
def test_metrics_match(rows, size, seed):
    actual, chances, weights = made(rows, size, seed)
    names = np.array([*"abcd"]) if seed % 3 else np.arange(4)
    true, predicted = names[actual], names[chances.argmax(1)]

    def check(name, other, **options):
        given = {"sample_weight": weights, **options}
        expected = getattr(theirs, name)(true, other, **given)
        assert_allclose(getattr(metrics, name)(true, other, **given), expected, rtol=1e-12)

    check("accuracy_score", predicted)
    check("confusion_matrix", predicted)
    check("confusion_matrix", predicted, labels=names[[1, 3, 0]], normalize="all")
    for name in ("precision_score", "recall_score", "f1_score"):
        for average in ("macro", "micro", "weighted", None, *["binary"] * (size == 2)):
            label = {"pos_label": names[0].item()} if average == "binary" else {}
            check(name, predicted, average=average, zero_division=np.nan, **label)
    check("log_loss", chances)
    if size == 2:
        check("log_loss", chances[:, 1])
        check("roc_auc_score", np.log(chances[:, 1] * 2))
    else:
        check("roc_auc_score", chances, multi_class="ovr", average="weighted")
        check("roc_auc_score", chances, multi_class="ovo", sample_weight=None)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(5, 60), st.integers(2, 4), st.integers(0, 999), st.integers(1, 20))
def test_tallies_merge(rows, size, seed, step):
    actual, chances, weights = made(rows, size, seed)
    classes, spans = tuple(range(size)), [slice(at, at + step) for at in range(0, rows, step)]
    parts = [
        Tally.of(classes, actual[s], chances[s], weights if weights is None else weights[s])
        for s in spans
    ]
    found = reduce(Tally.merge, parts).scores(rows, "y", weights is not None, classes, 0)
    given, predicted = {"sample_weight": weights}, chances.argmax(1)
    each = theirs.precision_recall_fscore_support(
        actual, predicted, average="binary" if size == 2 else "macro", zero_division=np.nan, **given
    )
    area = theirs.roc_auc_score(
        actual, chances[:, 1] if size == 2 else chances, multi_class="ovr", **given
    )
    expected = [*each[:3], area, theirs.log_loss(actual, chances, **given)]
    assert_allclose(
        [found.precision, found.recall, found.f1, found.roc_auc, found.log_loss], expected
    )
    assert_allclose(found.confusion, theirs.confusion_matrix(actual, predicted, **given))
    assert found.baseline == pytest.approx(np.average(actual == 0, weights=weights))


def test_the_area_is_kept_in_bounded_memory_whatever_the_chunks(monkeypatch):
    monkeypatch.setattr(tally, "_SCORES", 4000)
    rng = np.random.default_rng(0)
    p = 1 / (1 + np.exp(-3 * rng.normal(size=50_000)))
    actual, chances, areas = 1 * (rng.random(50_000) < p), np.column_stack([1 - p, p]), set()
    for step in (50_000, 7000, 900):
        parts = (
            Tally.of((0, 1), actual[at:][:step], chances[at:][:step])
            for at in range(0, 50_000, step)
        )
        ranks = reduce(Tally.merge, parts).ranks[1]
        assert len(ranks.keys) <= 2000
        areas.add(ranks.area)
    assert list(areas) == [pytest.approx(theirs.roc_auc_score(actual, p), abs=1e-5)]


def test_defaults_and_what_is_undefined():
    assert metrics.recall_score(["no", "yes", "yes"], ["no", "yes", "no"]) == 0.5
    assert metrics.recall_score([1, 2, 2], [1, 2, 1]) == 1
    assert metrics.accuracy_score([True, False], [1.0, 1.0]) == 0.5
    assert np.isnan(metrics.precision_score([0, 1], [0, 0]))
    assert metrics.precision_score([0, 1], [0, 0], zero_division=0) == 0
    assert np.isnan(metrics.roc_auc_score([1, 1], [0.2, 0.4]))
    assert metrics.log_loss([0, 1], [1.0, 1.0]) == pytest.approx(
        theirs.log_loss([0, 1], [1.0, 1.0])
    )


@pytest.mark.parametrize(
    ("name", "true", "other", "message"),
    [
        ("accuracy_score", [0, 1], [0], "lengths differ"),
        ("accuracy_score", [], [], "empty"),
        ("accuracy_score", [0, np.nan], [0, 1], "missing"),
        ("accuracy_score", [0, 1], [0.2, 0.9], "continuous"),
        ("accuracy_score", ["0", "1"], [0, 1], "text"),
        ("f1_score", [0, 1, 2], [0, 1, 2], "average='macro'"),
        ("log_loss", [0, 1], [0.5, 1.5], "outside 0 to 1"),
        ("log_loss", [1, 1], [0.5, 0.5], "labels"),
        ("roc_auc_score", [0, 1, 2], [0.1, 0.2, 0.3], "column for each class"),
        ("roc_auc_score", [0, 1], [0.1, np.nan], "NaN"),
    ],
)
def test_bad_input(name, true, other, message):
    with pytest.raises(sq.SquarelyError, match=message):
        getattr(metrics, name)(true, other)


def test_an_order_of_labels_that_is_not_followed_is_pointed_out():

    true, chances = ["low", "high", "high"], [0.2, 0.3, 0.9]
    expected = theirs.log_loss(true, chances)
    with pytest.warns(sq.SquarelyWarning, match="sorted order.*'high', 'low'"):
        assert metrics.log_loss(true, chances, labels=["low", "high"]) == pytest.approx(expected)
    with pytest.warns(sq.SquarelyWarning, match="declared order"):
        metrics.roc_auc_score(pd.Categorical(true, ["low", "high"]), chances)
