"""`squarely update` and `squarely merge`."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from filelock import FileLock

import squarely as sq
from tests import exact
from tests.command import SQUARELY, squarely

X = np.arange(40.0)
Y = 3 * X + X**2 % 7


@pytest.fixture(autouse=True)
def days(tmp_path, monkeypatch):
    """Four files of ten rows, and a model of the first."""
    monkeypatch.chdir(tmp_path)
    for day, rows in enumerate(np.split(np.column_stack([X, Y]), 4)):
        np.savetxt(f"{day}.csv", rows, "%g", ",", header="x,y", comments="")
    sq.fit("y ~ x", "0.csv").save("m.json")


def assert_holds(path, rows):
    exact.assert_close(sq.load(path), exact.fit([X[:rows]], Y[:rows]), 14)


def test_update():
    run = squarely("update", "m.json", "1.csv", "2.csv", "--json")
    assert run.err == "Added 20 rows to 10, and saved m.json.\n"
    assert (json.loads(run.out)["n"], json.loads(run.out)["mae"]) == (30, None)
    assert_holds("m.json", 30)
    assert "40 rows" in squarely("update", "m.json", "3.csv", "-o", "all.json").out
    assert_holds("m.json", 30)
    assert_holds("all.json", 40)


def test_a_retry_is_refused():
    squarely("update", "m.json", "1.csv")
    before = Path("m.json").read_bytes()
    for run in (
        squarely("update", "m.json", "2.csv", "1.csv"),
        squarely("update", "m.json", "-", stdin=Path("0.csv").read_text()),
    ):
        assert (run.code, run.out) == (1, "")
        assert "--force" in run.err
    assert Path("m.json").read_bytes() == before
    assert squarely("update", "m.json", "1.csv", "--force").code == 0
    assert sq.load("m.json").n == 30


def test_robust_errors_are_dropped_aloud():
    squarely("fit", "y ~ x", "0.csv", "--se", "HC3", "--save", "m.json")
    run = squarely("update", "m.json", "1.csv")
    assert "without the HC3 standard errors" in run.err
    assert_holds("m.json", 20)


def test_merge():
    squarely("fit", "y ~ x", "1.csv", "--save", "b.json")
    squarely("fit", "y ~ x^2", "2.csv", "--save", "c.json")
    assert (
        "m.json has 'y ~ x' but c.json has" in squarely("merge", "m.json", "c.json", "-o", "o").err
    )
    assert "Both m.json and m.json" in squarely("merge", "m.json", "m.json", "-o", "o").err
    assert not Path("o").exists()
    assert squarely("merge", "m.json", "b.json", "-o", "m.json").code == 0
    assert_holds("m.json", 20)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("update m.json", "Name a file"),
        ("update none.json 1.csv", "no model file"),
        ("update 0.csv 1.csv", "not a Squarely model"),
        ("update m.json 1.csv -o 1.csv", "overwrite an input"),
        ("update m.json 1.csv --weights x", "has no weights"),
        ("update ridge.json 1.csv", "Only least-squares"),
        ("merge m.json ridge.json -o o.json", "Only least-squares"),
        ("merge m.json -o none/o.json", "no folder none"),
    ],
)
def test_mistakes(words, cause):
    sq.ridge("y ~ x", "0.csv", alpha=1).save("ridge.json")
    run = squarely(*words.split())
    assert run.code == 1
    assert cause in run.err
    assert_holds("m.json", 10)


def test_updates_at_once_lose_nothing():
    """All have read the old model by the time that the lock is free. One of them is a retry."""
    Path("link.json").symlink_to("m.json")
    jobs = ("m.json", "1.csv"), ("link.json", "2.csv"), ("m.json", "3.csv"), ("m.json", "3.csv")
    with FileLock(".m.json.lock"):
        pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
        runs = [subprocess.Popen([*SQUARELY, "update", *job], **pipes) for job in jobs]
        assert all(run.stderr.readline().startswith("Waiting") for run in runs)
    errors = [run.communicate()[1] for run in runs]
    assert sorted(run.returncode for run in runs) == [0, 0, 0, 1], errors
    assert_holds("m.json", 40)


@pytest.mark.parametrize(("moment", "rows"), [("os.fsync", 10), ("updating.say", 20)])
def test_a_kill_leaves_the_old_model_or_the_new(moment, rows):
    code = (
        "import os; from squarely.cli import main, updating; "
        f"{moment} = lambda *_: os.kill(os.getpid(), {signal.SIGKILL:d}); main()"
    )
    run = subprocess.run([sys.executable, "-c", code, "update", "m.json", "1.csv"])
    assert run.returncode == -signal.SIGKILL
    assert_holds("m.json", rows)
    assert squarely("update", "m.json", "1.csv").code == (rows == 20)
    assert_holds("m.json", 20)
