"""Held-out scores, against refitting each part with NumPy."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics

import squarely as sq
from squarely.design import bind
from squarely.design.splits import TEST, Split
from tests.reference import assert_digits


def table(rows):
    rng = np.random.default_rng(rows)
    data = pd.DataFrame(rng.uniform(1, 3, (rows, 3)), columns=["a", "b", "w"])
    return data.assign(y=data.a - data.b + rng.normal(size=rows), firm=rng.integers(0, 12, rows))


def parts_of(data, folds=None, test_size=None, seed=0, cluster=None):
    rows = bind("y ~ a", data, groups=cluster)
    split = Split.of(rows, folds, test_size, seed)
    return np.concatenate([split.parts(batch) for batch in rows.batches()])


def assert_refits(found, data, held_out):
    x = np.column_stack([np.ones(len(data)), data.a, data.b])
    y, w = data.y.to_numpy(), data.w.to_numpy()
    predicted, guessed = np.full((2, len(data)), np.nan)
    for out in held_out:
        coef = np.linalg.lstsq(x[~out] * w[~out, None] ** 0.5, (y * w**0.5)[~out])[0]
        predicted[out], guessed[out] = x[out] @ coef, np.average(y[~out], weights=w[~out])
    used = ~np.isnan(predicted)
    scorers = metrics.mean_squared_error, metrics.mean_absolute_error, metrics.r2_score
    for scores, values in ((found.held_out, predicted), (found.baseline, guessed)):
        expected = [score(y[used], values[used], sample_weight=w[used]) for score in scorers]
        np.testing.assert_allclose([scores.mse, scores.mae, scores.r2], expected, 1e-10, 1e-13)
        assert scores.n == used.sum()


@pytest.mark.parametrize("rows", [43, 300_000])
@pytest.mark.parametrize("cluster", [None, "firm"])
def test_folds(rows, cluster):
    data = table(rows)
    found = sq.cross_validate("y ~ a + b", data, folds=4, weights="w", cluster=cluster, seed=3)
    parts = parts_of(data, 4, seed=3, cluster=cluster)
    assert_refits(found, data, [parts == fold for fold in range(4)])
    assert_digits(found.training.mse, sq.fit("y ~ a + b", data, weights="w").mse, 11)
    assert cluster is None or (data.assign(part=parts).groupby("firm").part.nunique() == 1).all()


def test_leave_one_out():
    data = table(40)
    found = sq.cross_validate("y ~ a + b", data, folds="loo", weights="w")
    assert_refits(found, data, np.eye(40, dtype=bool))


def test_the_test_set_has_no_say_in_the_fit():
    data = table(100)
    held = parts_of(data, test_size=0.25) == TEST
    fit = sq.fit("y ~ a + b", data, weights="w", test_size=0.25)
    assert_refits(fit.validation, data, [held])
    assert fit.check(data).n == 75
    assert sq.fit("y ~ a", data, cluster="firm", test_size=0.25).check(data).n < 90
    spoiled = data.assign(y=np.where(held, 99 * data.a**3, data.y))
    options = {"degree": "auto", "test_size": 0.25, "cv": 4, "se": "HC1"}
    clean, other = (sq.fit("y ~ a", each, **options) for each in (data, spoiled))
    assert clean.n == 75
    assert clean.degrees.to_dict() == other.degrees.to_dict()
    assert clean.std_err.tolist() == other.std_err.tolist()
    assert clean.validation.within.mse == other.validation.within.mse


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    rows=st.integers(20, 200),
    folds=st.integers(2, 9),
    share=st.sampled_from([None, 0.1, 0.2, 1 / 3, 0.75]),
    seed=st.integers(0, 2**70),
    cut=st.integers(1, 19),
)
def test_parts_are_even_and_ignore_chunks(rows, folds, share, seed, cut):
    data = table(rows)
    parts = parts_of(data, folds, share, seed)
    assert (parts == parts_of([data.iloc[:cut], data.iloc[cut:]], folds, share, seed)).all()
    assert abs((parts == TEST).sum() - rows * (share or 0)) <= 1
    assert np.ptp(np.bincount(parts[parts != TEST], minlength=folds)) <= 1


def test_the_seed_matters():
    assert len({tuple(parts_of(table(50), 5, seed=seed)) for seed in range(20)}) == 20


@pytest.mark.parametrize("folds", [5, "loo"])
def test_rows_of_an_unseen_level_are_counted_and_left_out(folds):
    found = sq.cross_validate("y ~ a + g", table(40).assign(g=["lone", *"uvw" * 13]), folds=folds)
    assert (found.unseen, found.n, found.baseline.n) == (1, 39, 39)
    assert "no training row has: 1" in str(found)


@pytest.mark.parametrize("noise", [0, 0.05])
@pytest.mark.parametrize("degree", [1, 2, 3, 5])
def test_auto_finds_the_planted_degree(degree, noise):
    rng = np.random.default_rng(degree)
    x = rng.uniform(-1, 1, 150)
    y = np.polynomial.Chebyshev.basis(degree)(x) + noise * rng.normal(size=150)
    fit = sq.fit(2000 + 10 * x, y, degree="auto")
    assert len(fit.terms) == degree + 1
    for row in list(fit.degrees)[: degree if noise else degree - 1]:
        assert_digits(row["mse"], sq.cross_validate(2000 + 10 * x, y, degree=row["degree"]).mse, 10)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"cv": 1}, "folds"),
        ({"cv": "many"}, "folds"),
        ({"cv": 11}, "too few"),
        ({"test_size": 20}, "share"),
        ({"test_size": 1e-6}, "held-out rows"),
        ({"cv": 2, "seed": -1}, "seed"),
        ({"cv": 3, "cluster": [0, 1] * 5}, "2 clusters"),
        ({"cv": "loo", "cluster": [0, 1] * 5}, "cluster"),
    ],
)
def test_mistakes(options, cause):
    with pytest.raises(sq.SquarelyError, match=cause):
        sq.fit("y ~ a", table(10), **options)


def test_leverage_errors_and_folds_take_a_pass_each_for_sums_errors_and_scores():
    class Counted:
        reads = 0

        def __iter__(self):
            yield data
            self.reads += 1

    data, passes = table(300_000), []
    for options in ({"se": "HC1"}, {"se": "HC3"}):
        sq.fit("y ~ a * b * w", source := Counted(), cv=3, **options)
        passes.append(source.reads)
    assert passes == [3, 3]


def propped(rows):
    """Single rows hold up a dummy, a sum that is off, a cell of two categories, and a level."""
    data = table(rows).assign(g=[*"uv" * (rows // 2)], h=[*"pppq" * (rows // 4)], dummy=0.0)
    data["total"] = data.a + data.b + 1000
    data.loc[3, "dummy"], data.loc[5, "total"], data.loc[6, "h"], data.loc[7, "g"] = 5, 7, "q", "z"
    return data


@pytest.mark.filterwarnings("ignore::squarely.SquarelyWarning")
@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize(
    "formula",
    [
        "y ~ dummy + a",
        "y ~ 0 + a + dummy + I(2 * dummy)",
        "y ~ a + total + b + firm",
        "y ~ g * h + a",
        "y ~ a * dummy + g",
        "y ~ poly(a, 3) * poly(b, 3) + w * firm",
    ],
)
def test_leave_one_out_is_refitting_where_a_row_holds_up_a_column(formula, weights):
    data, misses = propped(16), {}
    for row in data.index.drop([7] * ("g" in formula)):
        rest = sq.fit(formula, data.drop(row), weights=weights)
        misses[row] = abs(data.y[row] - rest.predict(data.loc[[row]])[0])
    mae = np.average([*misses.values()], weights=weights and data.w[[*misses]])
    for folds in ("loo", 16):
        found = sq.cross_validate(formula, data, folds, weights=weights)
        assert (found.n, found.unseen) == (len(misses), 16 - len(misses))
        assert_digits(found.mae, mae, 9)


def test_leave_one_out_of_many_rows_keeps_its_digits_for_a_far_one():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(60_000, 9)), rng.normal(size=60_000)
    x[0, 0] = 1e9
    design = np.column_stack([np.ones(len(y)), x])
    far = y[0] - design[0] @ np.linalg.lstsq(design[1:], y[1:])[0]
    assert_digits(sq.cross_validate(x, y, "loo").mse, (far**2 + y[1:] @ y[1:]) / len(y), 9)
