"""scikit-learn's inputs as a Dataset, with no copy and no pass of their own."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_array

from squarely.design import Dataset, bind
from squarely.design.dataset import missing
from squarely.errors import DataError
from squarely.kernels.inputs import Array
from squarely.moments import Moments
from squarely.sources.arrays import Matrix, MatrixColumns
from squarely.sources.base import Chunk, Column, Field
from squarely.sources.libraries import origin

_BLOCK = 1 << 21  # cells of a sparse matrix that are dense at a time


class _Sparse(Matrix):
    def __init__(self, matrix: Any, names: tuple[str, ...], loose: Mapping[Field, Column]) -> None:
        super().__init__(matrix, names, loose)
        self._matrix, self._beside = matrix, loose

    def chunks(self, fields: tuple[Field, ...]) -> Iterator[Chunk]:
        for rows, block in blocks(self._matrix):
            loose: Any = {field: values[rows] for field, values in self._beside.items()}
            columns = MatrixColumns(block, self.names, loose)
            yield Chunk(columns, len(block), rows.start, lambda r, top=rows.start: f"row {top + r}")  # type: ignore[misc]


def plain(given: Any, *dimensions: int) -> Array | None:
    """An array or pandas object of real numbers, as an array; or None for anything else.

    scikit-learn would pass these as they are, but takes longer to say so than a small fit takes.
    """
    if origin(given)[0] == "pandas" and given.ndim in dimensions:
        dtypes = set(given.dtypes.to_numpy()) if given.ndim == 2 else {given.dtype}
        if all(isinstance(dtype, np.dtype) and dtype.kind in "fiu" for dtype in dtypes):
            given = given.to_numpy()
    if type(given) is np.ndarray and given.dtype.kind in "fiu" and given.ndim in dimensions:
        return given if given.size else None
    return None


def is_finite(values: Array) -> bool:
    return bool(np.isfinite(values).all())


def blocks(x: Any) -> Iterator[tuple[slice, Array]]:
    """A dense array whole, or a CSR matrix made dense a block at a time; each with its rows."""
    if not sparse.issparse(x):
        yield slice(0, len(x)), x
        return
    step = max(2048, _BLOCK // x.shape[1])
    for top in range(0, x.shape[0], step):
        yield slice(top, top + step), x[top : top + step].toarray()


def dataset(x: Any, y: Array, weights: Array | None, names: Any, **options: Any) -> Dataset:
    """`names` are those of the columns, if they have any. `options` are for `bind`."""
    data = bind(np.zeros((1, x.shape[1])), y, weights=weights, **options)
    reading, columns = data.reading, data.source.names
    if names is not None and len(set(names)) == len(names):
        columns = tuple(names)
        named = bind({name: np.zeros(1) for name in columns}, y, weights=weights, **options)
        reading = named.reading
    loose: Any = {reading.target: y} | ({reading.weights: weights} if reading.weights else {})
    return Dataset(reading, (_Sparse if sparse.issparse(x) else Matrix)(x, columns, loose))


def complete(data: Dataset, moments: Moments) -> Moments:
    """The sums find any NaN, which `fit` would drop but an estimator must refuse."""
    if moments.n < moments.rows and (gaps := missing(data.design, moments)):
        raise DataError(
            f"Input X contains NaN, in {', '.join(gaps):.200}. Fill the gaps, say with "
            "SimpleImputer; or use squarely.fit, which drops such rows."
        )
    return moments


def checked_weights(given: Any, rows: int) -> Array | None:
    """A number stands for that weight in every row."""
    if given is None:
        return None
    given = np.full(rows, given) if np.isscalar(given) else given
    weights = plain(given, 1)
    if weights is None or not is_finite(weights):
        weights = np.asarray(check_array(given, ensure_2d=False, input_name="sample_weight"))
    if weights.shape != (rows,):
        raise DataError(
            f"sample_weight has the shape {weights.shape}. Give one for each of the {rows:,} rows."
        )
    return weights
