"""Rows that are spread over Dask's workers. Functions go to the rows, and only answers return."""

from squarely.errors import MissingExtraError

try:
    import dask.task_spec  # noqa: F401
except ImportError as error:
    raise MissingExtraError.of("dask", "dask[array,dataframe,distributed]>=2025.1") from error
