"""Reach a running scheduler, and say plainly what went wrong with it."""

from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from typing import Any

from squarely.errors import ClusterError, MissingExtraError, OptionError, SquarelyError

CONNECT_SECONDS = 3
WORKER_SECONDS = 10  # that a cluster with no workers has to get one


@contextmanager
def connected(scheduler: Any) -> Iterator[Any]:
    """A client of the scheduler at this address; or the `distributed.Client` that is given."""
    try:
        import distributed
    except ImportError as error:
        raise MissingExtraError.of("dask", "dask[array,dataframe,distributed]>=2025.1") from error
    with ExitStack() as stack:
        client = scheduler
        if not isinstance(client, distributed.Client):
            client = stack.enter_context(_connect(distributed, scheduler))
            _await_worker(client, scheduler)
        try:
            yield client
        except SquarelyError:
            raise
        except distributed.KilledWorker as error:
            raise ClusterError(
                f"Each worker that was given one of the tasks died, the last at "
                f"{error.last_worker.address}. See its log; it may need more memory."
            ) from error
        except (CancelledError, distributed.CancelledError, OSError) as error:
            raise ClusterError(
                f"The scheduler went away, or cancelled the work ({error}). See its log, and "
                "run this again."
            ) from error
        except (ImportError, RuntimeError) as error:
            if not isinstance(error, ImportError) and "deserializ" not in str(error):
                raise
            raise ClusterError(
                "The cluster could not load the work. Install the same versions of Squarely, "
                "Dask and Python here, on the scheduler and on every worker."
            ) from error


def _connect(distributed: Any, address: Any) -> Any:
    example = "Give the one that `dask scheduler` prints, such as tcp://127.0.0.1:8786."
    # With no address, Dask would start a cluster of its own.
    if not isinstance(address, str) or not address.strip():
        raise OptionError(f"{address!r} is not the address of a scheduler. {example}")
    try:
        return distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except OSError as error:
        raise ClusterError(
            f"No scheduler answered at {address} within {CONNECT_SECONDS} seconds. Check the "
            "address, and that `dask scheduler` is running there."
        ) from error
    except (ValueError, TypeError) as error:
        raise OptionError(f"{address!r} is not the address of a scheduler. {example}") from error


def _await_worker(client: Any, address: str) -> None:
    try:
        client.wait_for_workers(1, timeout=WORKER_SECONDS)
    except TimeoutError:
        raise ClusterError(
            f"The scheduler at {address} has no workers. Start one with `dask worker {address}`."
        ) from None
