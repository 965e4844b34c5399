"""One policy for when kernels are compiled.

Loading Numba takes half a second, and a first compile several. So a kernel runs as plain Python
until the process has enough work to repay that. Both forms give the same bits.
"""

import hashlib
import math
import os
import re
import threading
from collections.abc import Callable
from pathlib import Path
from types import FunctionType
from typing import Any, Generic, ParamSpec, TypeVar

import numpy as np

P = ParamSpec("P")
R = TypeVar("R")
F = TypeVar("F", bound=Callable[..., Any])

# Seconds of interpreting after which Numba is the better deal: sooner, if its kernels are cached.
_PATIENCE = 0.6 if any(Path(__file__).parent.glob("__pycache__/*.nbi")) else 2.5
_JOBS = 20  # small jobs, likewise
# Callees inherit fastmath, which would erase the error terms of double-double arithmetic.
_OPTIONS = {"error_model": "numpy", "fastmath": False}
_INTRINSICS = "squarely/kernels/intrinsics/*.py"
_INNER = {"forceinline": True, "no_cfunc_wrapper": True}

_spent = 0.0
_unregistered: list[tuple[Callable[..., Any], bool]] = []
_compiling = threading.RLock()

# A child forked in the middle of a compile would inherit Numba's lock, held for ever.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_compiling.acquire,
        after_in_parent=_compiling.release,
        after_in_child=_compiling.release,
    )


def helper(function: F) -> F:
    """Let kernels call this function, which makes no arrays. It stays callable from Python."""
    _unregistered.append((function, False))
    return function


def maker(function: F) -> F:
    """A helper that makes arrays, and so pays for counting references to them."""
    _unregistered.append((function, True))
    return function


def count_job() -> None:
    """Note one call by the user, so that a loop of tiny ones soon runs compiled."""
    global _spent
    _spent += _PATIENCE / _JOBS


def compiles(seconds: float) -> bool:
    """Whether to compile for work that would take this long as plain Python."""
    global _spent
    _spent += seconds
    return _spent > _PATIENCE


class Kernel(Generic[P, R]):
    """A function with a compiled form, made on first use and cached on disk."""

    def __init__(self, function: Callable[P, R]) -> None:
        self._function = function
        self._compiled: Callable[P, R] | None = None

    def __call__(self, seconds: float, /, *args: P.args, **kwargs: P.kwargs) -> R:
        """Run the kernel, given how long plain Python would take; infinity compiles it."""
        if self._compiled is not None:
            return self._compiled(*args, **kwargs)
        if compiles(seconds):
            self._compile(args)
            return self(math.inf, *args, **kwargs)
        return self.interpret(*args, **kwargs)

    def interpret(self, *args: P.args, **kwargs: P.kwargs) -> R:
        with np.errstate(all="ignore"):
            return self._function(*args, **kwargs)

    def _compile(self, args: tuple[Any, ...]) -> None:
        with _compiling:
            if self._compiled is not None:
                return
            import numba

            from squarely.kernels import intrinsics  # noqa: F401

            while _unregistered:
                callee, allocates = _unregistered.pop()
                numba.extending.register_jitable(_nrt=allocates, **_OPTIONS, **_INNER)(callee)
            # Numba files its cache under this name, and misses edits to callees in other files.
            function = FunctionType(self._function.__code__, self._function.__globals__)
            function.__qualname__ = f"{function.__name__}_{_version(function.__module__)}"
            signature = tuple(numba.typeof(arg) for arg in args)
            try:
                compiled = numba.njit(nogil=True, cache=True, **_OPTIONS)(function)
                compiled.compile(signature)
            except (RuntimeError, OSError):  # the cache has no folder, or no room
                compiled = numba.njit(nogil=True, **_OPTIONS)(function)
                compiled.compile(signature)
            self._compiled = compiled


def _version(module: str) -> str:
    """A digest of the source of a module, and of the kernels' modules that it builds on."""
    package = Path(__file__).parents[2]
    paths = [package / f"{module.replace('.', '/')}.py", *sorted(package.glob(_INTRINSICS))]
    for path in paths:  # which grows as imports turn up
        for name in re.findall(rb"from squarely\.(kernels\.\w+) import", path.read_bytes()):
            found = package / "squarely" / f"{name.decode().replace('.', '/')}.py"
            if found not in paths and found.exists():
                paths.append(found)
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()[:12]
