"""When the machine says no, a command says why in a line, and loses nothing."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import squarely as sq
from tests.command import SQUARELY, squarely
from tests.reference import ROOT

CARS = ROOT / "examples" / "cars.csv"
FIT = ["fit", "dist ~ speed", CARS]

resource = pytest.importorskip("resource")


@pytest.fixture(autouse=True)
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sq.fit("dist ~ speed", {"speed": [1, 2, 30], "dist": [2, 5, 90]}).save("m.json")
    return Path("m.json").read_bytes()


@pytest.mark.parametrize(
    "words",
    [
        [*FIT, "--save", "old.json"],
        [*FIT, "--plot", "old.png"],
        [*FIT, "--report", "old.html"],
        ["predict", "m.json", CARS, "-o", "old.csv"],
    ],
    ids=lambda words: words[-1],
)
def test_a_full_disk_is_named_and_the_old_file_stays(words):
    import matplotlib.font_manager  # noqa: F401, for its cache to be written while there is room

    (old := Path(words[-1])).write_text("old")
    run = subprocess.run(
        [*SQUARELY, *words],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200)),
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
    )
    assert run.returncode == 1
    assert run.stderr.startswith(f"Error: There is no room to write {old}.")
    assert old.read_text() == "old" and set(Path().iterdir()) == {old, Path("m.json")}


def test_a_read_only_file_stays(model):
    Path("m.json").chmod(0o444)
    for words in ["update", "m.json", CARS], [*FIT, "--save", "m.json"]:
        run = squarely(*words)
        assert run.code == 1 and "m.json or its folder is read-only" in run.err
    with pytest.raises(PermissionError, match="read-only"):
        sq.fit("dist ~ speed", CARS).save("m.json")
    assert Path("m.json").read_bytes() == model
    assert squarely("update", "m.json", CARS, "-o", "new.json").code == 0


def test_text_is_not_written_under_the_name_of_a_workbook():
    run = squarely("predict", "m.json", CARS, "-o", "out.xlsx")
    assert run.code == 1 and "End the name with .csv" in run.err
    assert not Path("out.xlsx").exists()


def test_a_plot_needs_no_home():
    others = {name: value for name, value in os.environ.items() if name[:3] not in ("MPL", "XDG")}
    environment = others | {"HOME": os.devnull}
    run = subprocess.run([*SQUARELY, *FIT, "--plot", "a.png"], capture_output=True, env=environment)
    assert (run.returncode, run.stderr) == (0, b"")


def test_ctrl_c_during_the_first_imports():
    code = (
        "import signal, sys; from squarely.cli import main; "
        "sys.addaudithook(lambda event, _: event == 'import' and signal.raise_signal(2)); main()"
    )
    run = subprocess.run([sys.executable, "-c", code, "--help"], capture_output=True)
    assert (run.returncode, run.stdout, run.stderr) == (130, b"", b"")


def test_closed_streams():
    run = subprocess.run(
        [*SQUARELY, "predict", "m.json", CARS], preexec_fn=lambda: os.closerange(1, 3)
    )
    assert run.returncode == 0
