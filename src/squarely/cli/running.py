"""A command's process: how it starts quickly, and how it ends without a traceback."""

import atexit
import gc
import io
import os
import signal
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, TextIO

from squarely import atomic
from squarely.cli.printing import say
from squarely.errors import SquarelyError, SquarelyWarning


def run(app: Callable[..., Any]) -> None:
    for number in signal.SIGINT, signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM):
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, _stop)
    gc.set_threshold(200_000)  # imports make many objects and no garbage; so too at exit
    atexit.register(gc.freeze)
    # Idle BLAS threads would spin for 2^28 cycles, on the cores that imports and kernels need.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "18")
    sys.stdout, sys.stderr = (each or _nowhere() for each in (sys.stdout, sys.stderr))  # if closed
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    warnings.showwarning = lambda message, *_, **__: say(f"Warning: {message}")
    warnings.simplefilter("always", SquarelyWarning)
    try:
        app(prog_name="squarely")
    except SquarelyError as error:
        _fail(str(error))
    except MemoryError:
        _fail("There is not enough memory. Close other programs, or use a smaller model.")
    except OSError as error:
        _fail(_explained(error))


def _explained(error: OSError) -> str:
    if error.errno in atomic.NO_ROOM:
        what = error.filename or "standard output, or a temporary file in TMPDIR"
        return f"There is no room to write {what}. Free some space, or write to another disk."
    where = f" ({error.filename})" if error.filename else ""
    return f"{error.strerror or error}{where}. Check the path and its permissions."


def _nowhere() -> TextIO:
    return Path(os.devnull).open("w")


def _stop(number: int, _: object) -> None:
    """End now. An exception could be swallowed by the compiler, or wait on a busy thread."""
    atomic.abandon()
    if os.isatty(2):
        os.write(2, b"\x1b[?25h\n")  # a progress bar may have hidden the cursor
    os._exit(128 + number)


def _fail(message: str) -> None:
    say(f"Error: {message}")
    try:
        sys.stdout.flush()
    except OSError:  # or Python would try again at exit, and complain
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(1)
