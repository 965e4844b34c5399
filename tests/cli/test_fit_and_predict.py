"""The command as users run it."""

import csv
import io
import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.command import SQUARELY, squarely
from tests.reference import DATA, R, assert_digits

CARS, CHICKS = DATA / "r" / "cars.csv", DATA / "r" / "chickweight.csv"
FILES = json.loads((DATA / "files" / "cases.json").read_text("utf-8"))


def test_a_small_fit_prints_all_four_scores_and_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", *SQUARELY[1:], "fit", "dist ~ speed", CARS]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    assert run.stdout.startswith("dist = -17.5791 + 3.93241 × speed")
    assert all(f"\n{score} " in run.stdout for score in ("R²", "RMSE", "MAE", "MSE"))
    imported = {line.split("|")[-1].strip() for line in run.stderr.splitlines()}
    assert not imported & {"numba", "pandas", "scipy.stats", "matplotlib"}


def test_json_from_standard_input_takes_both_passes():
    path, case = DATA / "r" / "airquality.csv", R["airquality"]
    run = squarely("fit", case["formula"], "-", "--json", "--se", "HC3", stdin=path.read_text())
    found = json.loads(run.out)
    for ours, theirs in (("coef", "coef"), ("std_err", "hc3"), ("n", "n"), ("r2", "r2")):
        assert_digits(found[ours], case[theirs], 12)
    errors = [
        abs(r) * case["sigma"] * (1 - h) ** 0.5
        for r, h in zip(case["rstandard"], case["hat"], strict=True)
    ]
    assert_digits(found["mae"], sum(errors) / len(errors), 12)
    assert found["missing"] == {"Ozone": 37, "Solar_R": 7}
    assert "Dropped 42 of 153" in run.err


def test_undefined_is_null():
    found = json.loads(
        squarely("fit", "y ~ x", DATA / "hard" / "no_spare_rows.csv", "--json", "--one-pass").out
    )
    assert (found["std_err"], found["sigma"], found["mae"]) == ([None, None], None, None)


@pytest.mark.parametrize("case", FILES, ids=lambda case: case["file"])
def test_files_as_people_save_them(case):
    def fit(case):
        return squarely("fit", case["formula"], DATA / "files" / case["file"], "--json")

    run = fit(case)
    if case["expect"] == "same":
        assert_digits(json.loads(run.out)["coef"], json.loads(fit(FILES[0]).out)["coef"], 14)
    else:
        assert run.code == 1
        assert all(word in run.err for word in case["mentions"])


def test_everything_at_once():
    options = [
        "--cluster",
        "Chick",
        "--cv",
        "5",
        "--anova",
        "2",
        "--vif",
        "--standardized",
        "--check",
        "--test",
        "Time=0",
    ]
    found = json.loads(squarely("fit", "weight ~ Time + Diet", CHICKS, *options, "--json").out)
    assert_digits(found["std_err"], R["chickweight"]["cluster_std_err"], 11)
    assert_digits(found["anova"]["f"], R["chickweight"]["anova2"]["f"], 11)
    assert_digits(found["test"]["f"], found["t"][1] ** 2, 11)
    assert found["validation"]["held_out"]["mse"] > found["mse"]
    assert "Clustered" in squarely("fit", "weight ~ Time + Diet", CHICKS, *options).out


def test_groups():
    found = json.loads(squarely("fit", "weight ~ Time", CHICKS, "--by", "Diet", "--json").out)
    assert [(fit["group"], fit["n"]) for fit in found["groups"]][:2] == [("d1", 220), ("d2", 120)]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([CARS], 'Try:  squarely fit "dist ~ speed"'),
        ([CARS, "dist ~ speed"], "formula comes first"),
        (["dist", Path.home(), "speed", CARS], "in quotes"),
        (["dist~speed", "+", "speed^2", CARS], "in quotes"),
        (["dist ~ sped", CARS], "Did you mean 'speed'"),
        (["dist ~ speed"], "Name a file"),
        (["dist ~ speed", "nowhere.csv"], "nowhere.csv"),
        (["dist ~ log(speed - 4)", CARS], "line 2"),
        (["dist ~ speed", CARS, "--degree", "two"], "whole number"),
        (["dist ~ speed", CARS, "--save", CARS], "overwrite"),
        (["dist ~ speed", CARS, "--by", "speed", "--cv", "5"], "--by"),
        (["dist ~ speed", CARS, "--by", "speed", "--save", "m.json"], "y ~ C(group) * (a + b)"),
    ],
)
def test_mistakes(arguments, cause):
    run = squarely("fit", *arguments)
    assert (run.code, run.out) == (1, "")
    assert cause in run.err


@pytest.fixture
def model(tmp_path):
    assert squarely("fit", "dist ~ speed", CARS, "--save", tmp_path / "m.json").code == 0
    return tmp_path / "m.json"


def test_predict_keeps_every_row(model, tmp_path):
    new, out, expected = tmp_path / "new.csv", tmp_path / "out.csv", R["cars"]["predict"]
    new.write_text("名称,speed\n甲,4\n=1+1,\n丙,99\n", "utf-8")
    run = squarely("predict", model, new, "--interval", "prediction", "-o", out)
    rows = list(csv.DictReader(io.StringIO(out.read_text("utf-8-sig"))))
    assert [row["名称"] for row in rows] == ["甲", "'=1+1", "丙"]
    assert_digits(float(rows[0]["prediction"]), expected["fit"][0], 12)
    assert_digits(float(rows[0]["upper"]), expected["pred_upper"][0], 12)
    assert rows[1]["prediction"] == ""
    assert "speed is 99 at line 4" in run.err
    for target in (new, model):
        assert "overwrite" in squarely("predict", model, new, "-o", target).err


def test_score(model):
    assert_digits(
        json.loads(squarely("score", model, CARS, "--json").out)["r2"], R["cars"]["r2"], 12
    )


def test_a_closed_pipe_ends_it_quietly(model, tmp_path):
    (tmp_path / "long.csv").write_text("speed\n" + "10\n" * 20_000)
    command = [*SQUARELY, "predict", model, tmp_path / "long.csv"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"speed,prediction\n"
        process.stdout.close()
        assert process.stderr.read() == b""


def test_ctrl_c_ends_it_quietly_and_leaves_nothing(model, tmp_path):
    command = [*SQUARELY, "predict", model, "-", "-o", tmp_path / "out.csv"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdin.write(b"speed\n" + b"10\n" * 100_000)  # returns only once it is being read
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
        assert b"Traceback" not in process.stderr.read()
    assert list(tmp_path.iterdir()) == [model]
