"""Run the command line in this process, which spares each test the imports."""

import io
import signal
import subprocess
import sys
import warnings
from contextlib import redirect_stderr, redirect_stdout
from types import SimpleNamespace
from unittest import mock

from squarely.cli import main

SQUARELY = [sys.executable, "-m", "squarely"]


def squarely(*arguments, stdin=None):
    """The exit `code`, and the text of `out` and `err`."""
    words = list(map(str, arguments))
    if stdin is not None:
        run = subprocess.run([*SQUARELY, *words], input=stdin, capture_output=True, text=True)
        return SimpleNamespace(code=run.returncode, out=run.stdout, err=run.stderr)
    out, err, code = io.TextIOWrapper(io.BytesIO(), "utf-8"), io.StringIO(), 0
    with (
        mock.patch.object(sys, "argv", ["squarely", *words]),
        mock.patch.object(signal, "signal"),
        mock.patch("gc.set_threshold"),
        mock.patch.dict("os.environ"),
        warnings.catch_warnings(),
        redirect_stdout(out),
        redirect_stderr(err),
    ):
        try:
            main()
        except SystemExit as stop:
            code = stop.code or 0
    out.seek(0)
    return SimpleNamespace(code=code, out=out.read(), err=err.getvalue())
