"""A pool for kernels that release the GIL.

Work is cut by its shape alone and merged in order, so no result depends on the number of threads.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cache
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")
Span = tuple[int, int]  # start and stop

_HANDING = 1e-4  # seconds that it takes to hand a span to a thread, and to merge its answer
_LONGEST = 0.1  # so that Ctrl-C is heard

_local = threading.local()


def count() -> int:
    """How many threads to use: the CPUs that we may run on, or fewer if OMP_NUM_THREADS says so."""
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    asked = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(cpus, int(asked)) if asked.isdecimal() and int(asked) > 0 else cpus


def spans(rows: int, seconds: float, least_rows: int = 4096) -> list[Span]:
    """Cut rows that take one thread about `seconds` into a power of two of spans."""
    if seconds <= 6 * _HANDING:
        return [(0, rows)]
    parts = 1
    # Halving the spans must save more than handing out twice as many costs, even on many cores.
    while 2 * parts * least_rows <= rows and seconds / parts > min(6 * parts * _HANDING, _LONGEST):
        parts *= 2
    step = -(-rows // (parts * 64)) * 64
    return [(start, min(start + step, rows)) for start in range(0, rows, step)]


def ordered(function: Callable[[T], R], items: Sequence[T]) -> Iterable[R]:
    """Map `function` over `items` on the pool, with only a few answers waiting at a time."""
    if len(items) == 1 or getattr(_local, "pooled", False) or (workers := count()) == 1:
        return map(function, items)
    return _ahead(function, items, workers)


def _ahead(function: Callable[[T], R], items: Sequence[T], workers: int) -> Iterator[R]:
    pending: deque[Future[R]] = deque()
    try:
        for item in items:
            pending.append(_pool(workers).submit(function, item))
            if len(pending) > 2 * workers:
                yield pending[0].result()
                pending.popleft()
        while pending:
            yield pending[0].result()
            pending.popleft()
    finally:
        for future in pending:
            future.cancel()
        wait(pending)  # a running kernel has only the addresses of arrays that its caller may free


@cache
def _pool(workers: int) -> ThreadPoolExecutor:
    # A pooled thread that waited on the pool could wait for ever, so it does its own work.
    return ThreadPoolExecutor(workers, "squarely", lambda: setattr(_local, "pooled", True))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # threads do not survive a fork
