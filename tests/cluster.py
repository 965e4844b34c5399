"""A real Dask cluster of separate processes, which listens on loopback only."""

import logging
from contextlib import contextmanager

from distributed import Client, Nanny, Scheduler, SpecCluster

# Each node also serves HTTP, on every interface unless it is told otherwise.
LOOPBACK = {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"}


@contextmanager
def cluster(workers=2, default=False, **environment):
    """A client of it. `environment` is that of the workers."""
    options = LOOPBACK | {"nthreads": 1, "memory_limit": 0, "env": environment}
    options["silence_logs"] = logging.CRITICAL
    with (
        SpecCluster(
            scheduler={"cls": Scheduler, "options": LOOPBACK | {"port": 0}},
            workers={at: {"cls": Nanny, "options": options} for at in range(workers)},
            silence_logs=logging.CRITICAL,
        ) as running,
        Client(running, set_as_default=default) as client,
    ):
        yield client
