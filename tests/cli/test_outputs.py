import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.command import squarely
from tests.reference import ROOT

CARS = ROOT / "examples" / "cars.csv"


@pytest.mark.parametrize(
    ("name", "start"), [("a.png", b"\x89PNG"), ("a.svg", b"<?xml"), ("a.PDF", b"%PDF")]
)
def test_a_plot_takes_its_format_from_its_name(tmp_path, name, start):
    run = squarely("fit", "dist ~ speed", CARS, "--plot", tmp_path / name, "--json")
    assert (run.code, json.loads(run.out)["n"]) == (0, 50)
    assert [each.read_bytes()[: len(start)] for each in tmp_path.iterdir()] == [start]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--plot", "a.jpg"], "End the name with .png, .svg or .pdf."),
        (["--report", "a.pdf"], "End the name with .html or .htm."),
        (["--lang", "fr"], "Choose en for English or zh for Chinese."),
        (["--save", "nowhere/a.json"], "There is no folder nowhere for --save."),
        (["--save", "."], "is a folder"),
        (["--save", "a.html", "--report", "./a.html"], "Two outputs have the same name."),
    ],
)
def test_a_bad_output_is_refused_before_any_data_is_read(tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    run = squarely("fit", "dist ~ speed", "no-such-file.csv", *options)
    assert run.code == 1 and message in run.err
    assert not list(tmp_path.iterdir())


def test_standard_input_serves_every_output(tmp_path):
    outputs = {"--save": "m.json", "--plot": "p.png", "--report": "r.html"}
    options = [each for option, name in outputs.items() for each in (option, tmp_path / name)]
    run = squarely("fit", "dist ~ speed", "-", "--one-pass", *options, stdin=CARS.read_text())
    assert (run.code, run.err) == (0, "")
    assert {each.name for each in tmp_path.iterdir()} == set(outputs.values())


@pytest.mark.skipif(not Path("/dev/stdout").exists(), reason="needs /dev/stdout")
def test_writing_to_standard_output_by_name_keeps_what_is_there(tmp_path):
    (log := tmp_path / "log").write_text("earlier\n")
    command = ["squarely", "fit", "dist ~ speed", CARS, "--save", "/dev/stdout"]
    with log.open("a") as stream:
        subprocess.run([sys.executable, "-m", *command], stdout=stream, check=True)
    assert log.read_text().startswith("earlier\n")
    assert '"squarely-model"' in log.read_text()
