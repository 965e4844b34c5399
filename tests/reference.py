"""Data with known answers. tests/data/README.md says where it comes from."""

import csv
import json
import os
import re
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[1]
DATA = ROOT / "tests" / "data"
HARD = json.loads((DATA / "hard" / "cases.json").read_text())
R = {path.stem: json.loads(path.read_text()) for path in sorted((DATA / "r").glob("*.json"))}
R_LINEAR = [name for name, case in R.items() if case["model"] == "linear"]
NIST = [
    *("norris", "pontius", "noint1", "noint2", "filip", "longley"),
    *(f"wampler{k}" for k in range(1, 6)),
]


def nist(name):
    """The certified values and the file. They lie beside the checkout, which CI must have."""
    folder = ROOT.parent / "shared" / "reference" / "nist"
    if not folder.exists() and not os.environ.get("CI"):
        pytest.skip("NIST's files are not in ../shared/reference/nist")
    return json.loads((folder / "certified.json").read_text())[name], folder / f"{name}.csv"


def numeric_columns(path):
    with path.open(newline="") as stream:
        names, *rows = csv.reader(stream)
    columns = zip(names, zip(*rows, strict=True), strict=True)
    return {name: np.array([float(cell or "nan") for cell in cells]) for name, cells in columns}


def as_r_names(terms):
    return [
        re.sub(r"\[(?:T\.)?(.*?)\]", r"\1", re.sub(r"^(\w+\^\d)$", r"I(\1)", term)).replace(
            "Intercept", "(Intercept)"
        )
        for term in terms
    ]


def assert_digits(found, expected, digits):
    """Null in `expected` is NaN, and 0 is exactly 0."""
    np.testing.assert_allclose(
        np.array(found, float), np.array(expected, float), rtol=10.0**-digits, atol=0
    )
