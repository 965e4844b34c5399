import re
import shlex
import shutil
import subprocess
import sys

import pytest

from squarely.cli.app import app
from tests.command import SQUARELY, squarely
from tests.reference import ROOT


@pytest.mark.parametrize("name", ["", *app.commands])
def test_the_example_in_the_help_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(ROOT / "examples", tmp_path / "examples"))
    lines = re.findall(r"^ +squarely (.*)", squarely(*name.split(), "--help").out, re.M)
    assert lines[-1].startswith(name)
    for line in lines:
        run = squarely(*shlex.split(line))
        assert run.code == 0 and "Warning" not in run.err, run.err


def test_no_summary_is_cut_short():
    assert "...\n" not in squarely("--help").out.partition("Commands:")[2]


def test_help_loads_no_library_but_click():
    command = [sys.executable, "-X", "importtime", *SQUARELY[1:], "fit", "--help"]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in run.stderr.splitlines()}
    assert not imported & {"numpy", "polars", "rich", "filelock", "jinja2"}
