"""Gradient descent, against R, exact arithmetic, and the textbook's loop."""

import pickle
import re
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import squarely as sq
from squarely.linear.descent import dealing
from tests import exact
from tests.reference import DATA, HARD, R_LINEAR, R, assert_digits

pytestmark = pytest.mark.filterwarnings("error::squarely.ConvergenceWarning")

AREA, PRICE = [1400, 1600, 1700, 1875, 2350], [245_000, 312_000, 279_000, 308_000, 405_000]
CARS = DATA / "r" / "mtcars.csv"


def table(rows=300, seed=0, noise=1.0):
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, 3)) @ [[1, 0.6, 0], [0, 1, 0.3], [0, 0, 1]]
    y = x @ [2, -1, 0.5] + noise * random.normal(size=rows)
    return x * [1e4, 1, 1e-3] + [1e6, 5, 0], y + 40


def least(x, y, weights=None):
    truth = exact.fit(list(x.T), y, weights)
    return float(truth.loss) / (len(y) if weights is None else weights.sum())


def textbook(x, y, rate, momentum, steps):
    """The coefficients after each step, on z-scores and from the mean."""
    z = np.column_stack([np.ones(len(y)), (x - x.mean(0)) / x.std(0)])
    w, velocity, found = np.append(y.mean(), np.zeros(x.shape[1])), 0, []
    for _ in range(steps + 1):
        slopes = w[1:] / x.std(0)
        found.append([w[0] - slopes @ x.mean(0), *slopes])
        velocity = momentum * velocity - rate * 2 * z.T @ (z @ w - y) / len(y)
        w = w + velocity
    return np.array(found)


@pytest.mark.parametrize("name", R_LINEAR)
def test_against_r(name):
    case = R[name]
    found = sq.descend(case["formula"], DATA / "r" / f"{name}.csv", weights=case["weights"])
    assert found.converged
    assert_digits(found.coef, case["coef"], 9)
    assert_digits(found.exact, case["coef"], 9)
    assert_digits(found.r2, case["r2"], 10)
    assert (np.diff(found.history.loss) <= 1e-14 * found.mse).all()


@pytest.mark.filterwarnings("ignore::squarely.AliasWarning")
@pytest.mark.parametrize("case", HARD, ids=lambda case: case["name"])
def test_hard_cases(case):
    found = sq.descend(
        f"{case['target']} ~ {' + '.join(case['features'])}",
        DATA / "hard" / case["file"],
        **{option: case[option] for option in ("degree", "intercept", "weights")},
    )
    assert_digits(found.coef, case["expect"]["coef"], 8)


@pytest.mark.parametrize("momentum", [0, 0.7])
def test_each_step_is_the_textbooks(momentum):
    x, y = table()
    with pytest.warns(sq.ConvergenceWarning, match="not converged by step 12"):
        found = sq.descend(x, y, learning_rate=0.03, momentum=momentum, max_steps=12)
    expected = textbook(x, y, 0.03, momentum, 12)
    assert (found.converged, found.steps, found.learning_rate) == (False, 12, 0.03)
    assert found.history.step.tolist() == list(range(13))
    assert_digits(found.history.coef, expected, 9)
    assert_digits(found.coef, expected[-1], 9)
    losses = ((expected[:, :1] + expected[:, 1:] @ x.T - y) ** 2).mean(1)
    assert_digits(found.history.loss, losses, 9)
    assert_digits(found.loss_at(expected), losses, 9)
    assert_digits(found.gap, losses[-1] - least(x, y), 8)
    assert_digits(found.predict(x), expected[-1, 0] + x @ expected[-1, 1:], 9)


def test_a_stochastic_step_is_the_textbooks_for_one_of_the_rows():
    x, y = np.array(AREA, float), np.array(PRICE, float)
    with pytest.warns(sq.ConvergenceWarning):
        found = sq.descend(x, y, batch_size=1, learning_rate=0.05, schedule="constant", max_steps=1)
    slopes = 0.05 * 2 * (x - x.mean()) * (y - y.mean()) / x.var()
    assert np.isclose(slopes, found.slope, rtol=1e-12).sum() == 1


@pytest.mark.parametrize("batch_size", [None, 1, 2, 100])
def test_five_house_prices(batch_size):
    found, truth = sq.descend(AREA, PRICE, batch_size=batch_size), exact.fit([AREA], PRICE)
    assert found.converged
    assert found.steps > 20  # there is something to watch
    assert_digits(found.slope, truth.coef[1], 2.7)


@pytest.mark.parametrize("options", [{}, {"momentum": 0.5}, {"batch_size": 1}, {"batch_size": 16}])
def test_divergence_names_a_rate_that_works(options):
    x, y = table()
    with pytest.raises(sq.DivergenceError, match="learning rate of 5") as caught:
        sq.descend(x, y, learning_rate=5, **options)
    rate = float(re.search(r"this data is (\S+)\. ", str(caught.value))[1])
    assert sq.descend(x, y, learning_rate=rate, **options).converged
    if "batch_size" not in options:
        momentum = options.get("momentum", 0)
        assert abs(textbook(x, y, 1.02 * rate, momentum, 1000)[-1, 2]) > 1e6
        with pytest.raises(sq.DivergenceError):
            sq.descend(x, y, learning_rate=1.02 * rate, **options)


def test_a_long_history_is_thinned():
    found = sq.descend(*table(), learning_rate=1e-4)
    history = found.history
    assert found.steps > 100_000
    assert len(history) < 600
    assert history.step[-1] == found.steps
    assert (np.diff(history.step) > 0).all()
    assert history.table().columns == ("step", "loss", "Intercept", "x1", "x2", "x3")


@pytest.mark.parametrize("formula", ["y ~ 0 + g + t", "y ~ g * t", "y ~ 0 + t + u", "y ~ 0 + t"])
def test_timestamps_with_and_without_an_intercept(formula):
    random = np.random.default_rng(1)
    data = pd.DataFrame(1.7e9 + 100 * random.random((60, 2)), columns=["t", "u"])
    data["g"], data["y"] = list("abc") * 20, data.t - data.u + random.normal(size=60)
    fit = sq.fit(formula, data)
    assert_digits(sq.descend(formula, data).coef, fit.coef, 7)
    assert sq.descend(formula, data, batch_size=2).score(data).mse < fit.mse * (1 + 2e-5)


def test_a_polynomial_in_years_predicts_in_its_centred_basis():
    x, y = np.arange(1990.0, 2025), np.sin(np.arange(35) / 6)
    truth = exact.fit(exact.powers(x, 7), y)
    found = sq.descend(x, y, degree=7)
    assert found.momentum > 0.9
    assert_digits(found.coef, truth.coef, 8)
    expected = (exact.design(exact.powers(x, 7)) @ truth.exact_coef).astype(float)
    np.testing.assert_allclose(found.predict(x), expected, atol=1e-10)


def test_aliased_columns_are_those_of_fit():
    data = {"a": [1.0, 2, 3, 5, 8, 9], "y": [2.0, 1, 5, 4, 9, 20], "c": [7.0] * 6}
    data["b"] = [2 * a + 3 for a in data["a"]]
    with pytest.warns(sq.AliasWarning, match="b is a linear combination"):
        found = sq.descend("y ~ a + b + b^2 + c", data)
    truth = exact.fit([data["a"], np.square(data["b"])], data["y"]).coef
    assert_digits(found.coef, [*truth[:2], None, truth[2], None], 9)


@pytest.mark.parametrize("batch_size", [None, 1])
def test_nothing_to_descend(batch_size):
    flat = sq.descend([1, 2, 3], [0.1] * 3, batch_size=batch_size)
    assert (flat.coef.tolist(), flat.steps, flat.converged) == ([0.1, 0], 0, True)
    assert sq.descend("y ~ 1", {"y": [1, 2, 6]}, batch_size=batch_size).intercept == 3
    with pytest.warns(sq.AliasWarning):
        assert np.isnan(sq.descend([0, 0], [1, 2], intercept=False, batch_size=batch_size).slope)


def test_hopeless_collinearity_is_not_called_converged():
    x, y = table()
    x[:, 2] = x[:, 1] + 1e-7 * x[:, 2]
    with pytest.warns(sq.ConvergenceWarning, match="nearly collinear"):
        assert not sq.descend(x, y, max_steps=50_000).converged


@pytest.mark.parametrize("batch_size", [1, 7, 64])
@pytest.mark.parametrize("momentum", [None, 0.9])
def test_stochastic_descent_gets_within_its_tolerance(batch_size, momentum):
    x, y = table()
    weights = np.random.default_rng(2).integers(0, 4, len(y))
    found = sq.descend(x, y, batch_size=batch_size, momentum=momentum, weights=weights)
    loss = np.average((found.intercept + x @ found.coef[1:] - y) ** 2, weights=weights)
    assert 1 < loss / least(x, y, weights) < 1 + 1.01e-5


@pytest.mark.parametrize("kind", ["i8", "M8[s]", "f4"])
def test_stochastic_descent_reads_any_dtype_exactly(kind):
    start = {"i8": 2**60, "M8[s]": 1_700_000_000, "f4": 1000}[kind]
    x, y = (start + np.arange(50)).astype(kind), np.sin(np.arange(50) / 20)
    assert sq.descend(x, y, batch_size=1).score(x, y).mse < sq.fit(x, y).mse * (1 + 1.01e-5)


def test_a_decaying_rate_with_all_rows():
    x, y = table()
    assert_digits(sq.descend(x, y, schedule="decay").coef, exact.fit(list(x.T), y).coef, 10)


def test_small_data_needs_no_compiler_and_gives_the_compiled_bits():
    calls = [
        f"sq.{call}('mpg ~ wt + hp + hp^2', {str(CARS)!r}{more}).coef.tolist()"
        for call, more in (("descend", ""), ("descend", ", batch_size=4, tol=0.01"), ("lasso", ""))
    ]
    code = f"import sys, squarely as sq; print({', '.join(calls)}, 'numba' in sys.modules)"
    plain, compiled = (
        subprocess.check_output([sys.executable, "-c", before + code], text=True).rsplit(" ", 1)
        for before in ("", "from squarely.kernels import jit; jit.compiles(9); ")
    )
    assert (plain[0], plain[1], compiled[1]) == (compiled[0], "False\n", "True\n")


def test_the_seed_decides():
    a, b, c = (sq.descend(*table(), batch_size=1, seed=seed).coef for seed in (1, 1, 2))
    assert (a == b).all()
    assert (a != c).all()


def test_an_outlying_row_does_not_blow_up_a_step():
    x, y = table(20_000)
    x[-1, 1], y[-1] = 1e4, -1e4
    assert sq.descend(x, y, batch_size=1).mse < least(x, y) * (1 + 1.01e-5)


@pytest.mark.parametrize("streamed", [False, True])
def test_rows_sorted_by_the_target(streamed, monkeypatch):
    monkeypatch.setattr(dealing, "_HELD", 1 << 15)
    x, y = table(120_000)
    data = pd.DataFrame(x, columns=list("abc")).assign(y=y).sort_values("y")
    data["g"] = np.where(data.y + data.c * 3e3 > 41, "high", "low")
    data.loc[::50, "a"], data.loc[::70, "g"] = np.nan, None
    rows = (data[top : top + 9000] for top in range(0, len(data), 9000)) if streamed else data
    found = sq.descend("y ~ a + b * g + c + c^2", rows, batch_size=1)
    assert found.epochs < 12
    assert found.score(data).mse < sq.fit(found.formula, data).mse * (1 + 1.01e-5)


@pytest.mark.parametrize("streamed", [False, True])
def test_an_epoch_has_each_row_once(streamed, monkeypatch):
    monkeypatch.setattr(dealing, "_HELD", 1 << 13)
    seen, real = [], dealing._hand
    monkeypatch.setattr(dealing, "_hand", lambda s, cards: seen.append(cards[2]) or real(s, cards))
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    data = pd.DataFrame({"x": np.sin(np.arange(30_001.0)), "y": np.arange(30_001.0)})
    rows = (data[top : top + 999] for top in range(0, len(data), 999)) if streamed else data
    with pytest.warns(sq.ConvergenceWarning):
        sq.descend("y ~ x", rows, batch_size=1, max_steps=len(data), tol=0)
    dealt = np.concatenate(seen)
    assert np.sort(dealt - dealt.min()).tolist() == data.y.tolist()


def test_stochastic_descent_does_not_copy_an_array():
    random = np.random.default_rng(0)
    x, y = random.random((500_000, 20)), random.random(500_000)
    sq.descend(x[:50_000], y[:50_000], batch_size=1, tol=1e-2)
    tracemalloc.start()
    sq.descend(x, y, batch_size=1, tol=1e-4)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes / 2


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 99), st.integers(-150, 150), st.integers(-100, 100), st.integers(0, 9))
def test_any_scale_and_offset(seed, x_size, y_size, offset):
    x, y = table(30, seed)
    x, y = (x + 10.0**offset * x.std(0)) * 10.0**x_size, y * 10.0**y_size
    assert_digits(sq.descend(x, y).coef, exact.fit(list(x.T), y).coef, 8)


@pytest.mark.parametrize(
    "options",
    [
        *(
            {"learning_rate": each}
            for each in (0, -1, np.nan, np.inf, np.float32("inf"), "0.1", True)
        ),
        *({"batch_size": each} for each in (0, 1.5)),
        *({"momentum": 1}, {"max_steps": 0}, {"tol": -1}, {"seed": -1}, {"schedule": "slow"}),
    ],
)
def test_bad_options(options):
    with pytest.raises(sq.OptionError, match=next(iter(options))):
        sq.descend(AREA, PRICE, **options)


def test_a_huge_tolerance_needs_no_step():
    assert sq.descend(AREA, PRICE, tol=1e308).steps == 0


def test_loss_at_takes_a_grid():
    found = sq.descend(AREA, PRICE)
    grid = np.stack(np.meshgrid(np.linspace(0, 9e4, 7), np.linspace(0, 300, 5)), -1)
    expected = ((grid[..., :1] + grid[..., 1:] * AREA - PRICE) ** 2).mean(-1)
    assert_digits(found.loss_at(grid), expected, 12)
    assert_digits(found.loss_at(grid[2, 3]), expected[2, 3], 12)
    with pytest.raises(sq.OptionError, match="2 terms"):
        found.loss_at([1, 2, 3])


def test_saved_and_pickled(tmp_path):
    found = sq.descend("log(mpg) ~ poly(wt, 2) + cyl", CARS, weights="qsec", batch_size=4)
    found.save(tmp_path / "model.json")
    for other in sq.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(found)):
        assert str(other) == str(found)
        assert (other.predict(CARS) == found.predict(CARS)).all()
        assert (other.history.coef == found.history.coef).all()


def test_version_1_opens():
    found = sq.load(DATA / "models" / "v1-descent.json")
    assert_digits(found.coef, R["cars"]["coef"], 10)
    assert_digits(found.predict(DATA / "r" / "cars.csv")[:5], R["cars"]["predict"]["fit"], 10)
    assert_digits(found.history.loss[0], pd.read_csv(DATA / "r" / "cars.csv").dist.var(ddof=0), 12)
