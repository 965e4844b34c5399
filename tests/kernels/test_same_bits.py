"""Results do not depend on threads, processes, or whether kernels are compiled."""

import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import squarely as sq
from squarely.kernels import threads

SMALL = """
import sys, numpy as np, squarely as sq
from squarely.kernels import jit
jit._PATIENCE, jit._JOBS = float(sys.argv[1]), 1e9
rng = np.random.default_rng(0)
data = {name: rng.uniform(1, 9, 600) for name in "xwy"}
data["g"], data["n"] = rng.choice(list("abc"), 600), rng.integers(2**60, 2**61, 600)
data["t"], data["y"][5] = data["n"][::-1].view("M8[ns]"), np.nan
fit = sq.fit("y ~ g * poly(x, 2) + n + t", data, weights="w", se="HC3")
found = [fit.coef, fit.std_err, fit.interval(data).upper, [fit.loglik, fit.score(data).mae]]
print(np.concatenate(found).tobytes().hex(), "numba" in sys.modules)
"""

LARGE = """
import sys, numpy as np, squarely as sq
from squarely.kernels import threads
threads.count = lambda: int(sys.argv[1])
rng = np.random.default_rng(0)
for rows, features, noise in (900_000, 3, 1), (300_000, 9, 1e-9), (9_000, 300, 1), (900, 150, 1e-9):
    x = rng.random((rows, features))
    y = x.sum(1) + noise * rng.random(rows)
    fit = sq.fit(x, y)
    print(np.r_[fit.coef, fit.std_err, sq.metrics.r2_score(y, fit.predict(x))].tobytes().hex())
"""


def output(source, argument, **environment):
    command = [sys.executable, "-c", source, str(argument)]
    return subprocess.check_output(command, text=True, env=os.environ | environment).split()


def test_interpreted_and_compiled():
    interpreted, compiled = output(SMALL, 1e6), output(SMALL, -1)
    assert interpreted == [compiled[0], "False"]
    assert compiled[1] == "True"


def test_any_number_of_threads():
    assert output(LARGE, 1, OMP_NUM_THREADS="1") == output(LARGE, 5)


def large_fit(_=None):
    x = np.random.default_rng(0).random((700_000, 4))
    return sq.fit(x[:, :3], x[:, 3]).coef.tolist()


def test_from_several_threads_at_once():
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(large_fit, range(8))) == [large_fit()] * 8


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_after_fork():
    expected = large_fit()
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map_async(large_fit, range(2)).get(120) == [expected] * 2


@pytest.mark.parametrize(
    ("asked", "expected"), [("2", 2), ("3,1", 3), ("64", 4), ("", 4), ("0", 4)]
)
def test_thread_count_follows_affinity_and_the_environment(monkeypatch, asked, expected):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 2, 4, 6}, raising=False)
    monkeypatch.setenv("OMP_NUM_THREADS", asked)
    assert threads.count() == expected
