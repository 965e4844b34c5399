"""Every example in the manual and in the docstrings runs, and prints what it says."""

import doctest
import importlib
import os
import pkgutil
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import squarely
from tests.reference import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MODULES = [
    module.name
    for module in pkgutil.walk_packages(squarely.__path__, "squarely.")
    if ">>>" in Path(module.module_finder.find_spec(module.name).origin).read_text("utf-8")
]
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE

pytestmark = pytest.mark.filterwarnings("ignore::squarely.SquarelyWarning")


@pytest.fixture(autouse=True)
def checkout(tmp_path, monkeypatch):
    """Examples see the checkout's data, and write beside a copy of it."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    shutil.copytree(ROOT / "tests" / "data", tmp_path / "tests" / "data")
    monkeypatch.chdir(tmp_path)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@pytest.mark.parametrize("name", ["squarely", *MODULES])
def test_docstrings(name):
    assert not doctest.testmod(importlib.import_module(name), optionflags=FLAGS).failed


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_python_examples(page):
    examples = blocks(page, "python")
    assert all(example.startswith(">>>") for example in examples)
    test = doctest.DocTestParser().get_doctest("\n".join(examples), {}, page.name, str(page), 0)
    assert not doctest.DocTestRunner(optionflags=FLAGS).run(test).failed


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "console")], ids=lambda p: p.name)
def test_command_examples(page):
    """In a console block, what follows a `$ squarely` line is its output, if anything does."""
    for example in re.split(r"^\$ ", "".join(blocks(page, "console")), flags=re.M)[1:]:
        command, _, expected = example.replace("\\\n", "").partition("\n")
        program, *arguments = shlex.split(command, comments=True)
        assert program == "squarely"
        run = subprocess.run(
            [sys.executable, "-m", "squarely", *arguments],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8-sig",
            env=os.environ | {"PYTHONUTF8": "1"},
        )
        assert (run.returncode != 0) == expected.startswith("Error"), run.stdout
        if expected.strip():
            assert doctest.OutputChecker().check_output(expected, run.stdout, FLAGS), run.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    text = re.sub(r"```.*?```|`.*?`", "", page.read_text("utf-8"), flags=re.S)
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", text)
    assert [target for target in targets if not (page.parent / target).exists()] == []
