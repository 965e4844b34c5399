"""How a command talks, and how it ends: results to stdout, all else to stderr, no tracebacks."""

import atexit
import gc
import io
import json
import math
import os
import signal
import sys
import warnings
from collections.abc import Callable
from typing import Any

from squarely import atomic
from squarely.errors import SquarelyError, SquarelyWarning


def run(app: Callable[..., Any]) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    for number in signal.SIGINT, signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM):
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, _stop)
    gc.set_threshold(200_000)  # imports make many objects and no garbage; so too at exit
    atexit.register(gc.freeze)
    warnings.showwarning = lambda message, *_, **__: say(f"Warning: {message}")
    warnings.simplefilter("always", SquarelyWarning)
    try:
        app(prog_name="squarely")
    except SquarelyError as error:
        _fail(str(error))
    except MemoryError:
        _fail("There is not enough memory. Close other programs, or use a smaller model.")
    except OSError as error:
        where = f" ({error.filename})" if error.filename else ""
        _fail(f"{error.strerror or error}{where}. Check the path, its permissions and free space.")


def show(result: object) -> None:
    print(result, flush=True)  # a closed pipe or a full disk must fail here, and not at exit


def show_json(values: object) -> None:
    """At full precision, with null for what is undefined or infinite."""
    show(json.dumps(_plain(values), allow_nan=False))


def say(message: str) -> None:
    from squarely.views.text import safe

    print(safe(message, keep="\n"), file=sys.stderr)


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if hasattr(value, "to_dict"):
        value = value.to_dict()
    if hasattr(value, "items"):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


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
