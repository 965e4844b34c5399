"""Find principal components from the Moments of one pass; or from the rows, if they are few."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from squarely.design import Dataset
from squarely.errors import DataError, OptionError
from squarely.kernels.algebra import doubled, inner
from squarely.kernels.lanes import Floats
from squarely.kernels.tiles import SHIFT
from squarely.limits import MAX_COLUMNS
from squarely.models.census import Census, sums_and_census
from squarely.models.holding import gather, is_local
from squarely.models.pca.result import PCA, shares_of
from squarely.models.scales import Spread
from squarely.models.schema import Schema, schema_of
from squarely.models.shifting import cross_products, scales, shifting, spreads
from squarely.models.tasks import bind_features
from squarely.moments import Basis, Moments, merge
from squarely.moments.solution import aligned
from squarely.sources.arrays import Matrix

_WIDE = 200  # features, from which it is worth a look to see whether the rows are fewer
_SMALL = 1e-7  # a variance beside the largest, under which it would have lost seven digits
_CLEAR = 1e-4  # likewise, four


class _Found(NamedTuple):
    schema: Schema
    mean: Floats
    scale: Floats
    deviations: Floats  # falling
    directions: Floats


def pca(
    x: Any,
    k: int | float | None = None,
    *,
    standardize: bool = False,
    columns: str | Sequence[str] | None = None,
) -> PCA:
    """The directions in which the rows vary most.

    Args:
        x: An array of shape (n, features), a frame, files, or a Dask collection.
        k: How many components to keep; or a share such as 0.9, for the fewest that explain that
            much of the variance. The default is all.
        standardize: Whether to give each feature a variance of 1 first, as suits mixed units.
        columns: Names, or the right side of a formula. The default is every column of numbers.

    Rows with a missing value are dropped and counted.

    >>> pca([[0, 0], [3, 4], [6, 8]], 1).components.round(12).tolist()
    [[0.6, 0.8]]
    """
    data = bind_features(x, columns)
    if len(data.design.formula.terms) < _WIDE and data.source is not x:  # or it may be read again
        data.source.expect_one_pass()
    return fit_dataset(data, k, standardize)


def fit_dataset(data: Dataset, k: int | float | None = None, standardize: bool = False) -> PCA:
    given: object = k
    whole = isinstance(given, Integral) and not isinstance(k, bool) and int(given) > 0
    if not (k is None or whole or (isinstance(given, Real) and 0 < k < 1)):
        raise OptionError(
            f"k must be a number of components from 1, or a share such as 0.9, not {k!r:.40}."
        )
    size = len(data.design.formula.terms)
    look = size >= (_WIDE // 4 if isinstance(data.source, Matrix) else _WIDE)  # at no cost
    wide = look and _has_fewer_rows(data, size)
    wanted = int(k) if k and whole else MAX_COLUMNS
    found = (_from_rows if wide else _from_sums)(data, standardize, wanted)
    schema, most = found.schema, len(found.deviations)
    if whole and k and k > most:
        raise OptionError(
            f"k is {k}, but {schema.n:,} rows of {len(found.mean):,} features have only {most:,} "
            "components. Ask for no more than that."
        )
    if k and not whole:
        k = min(most, 1 + int((shares_of(found.deviations).cumsum() < k - 1e-12).sum()))
    components = _signed(found.directions[: int(k or most)])
    return PCA(schema, components, found.deviations, found.mean, found.scale, bool(standardize))


def _has_fewer_rows(data: Dataset, size: int) -> bool:
    """It reads no more rows than it must."""
    return is_local(data) and all(
        chunk.start + chunk.rows < size for chunk in data.source.chunks(data.reading.fields)
    )


def _from_rows(data: Dataset, standardize: bool, wanted: int) -> _Found:
    schema, rows = gather(data, copies=5)
    _check_rows(schema)
    x = rows.x - rows.x[0]  # so that a constant column is exactly 0
    x -= (middle := x.mean(0))
    scale, root = np.ones(len(middle)), (schema.n - 1) ** 0.5
    if standardize:
        spread = Spread.of(rows.x)
        scale = np.where(spread.varies, spread.deviation * schema.n**0.5 / root, 1.0)
        x *= spread.varies / scale
    lengths, directions = _leading(x, wanted) or _decomposed(x)
    return _Found(schema, rows.x[0] + middle, scale, lengths / root, directions)


def _leading(x: Floats, wanted: int) -> tuple[Floats, Floats] | None:
    """`_decomposed`, for a few clear directions, from the rows' products with each other."""
    if wanted >= len(x):
        return None
    with np.errstate(all="ignore"):
        if not 1e-200 < (products := x @ x.T).trace() < 1e200:
            return None
    values, mixes = _spectrum(products)
    if values[wanted - 1] < _CLEAR * values[0]:
        return None
    lengths = np.sqrt(np.maximum(values, 0.0))
    return lengths, mixes[:wanted] @ x / lengths[:wanted, None]


def _decomposed(x: Floats) -> tuple[Floats, Floats]:
    """The singular values, and the direction of each."""
    columns, lengths, _ = np.linalg.svd(x.T, full_matrices=False)
    return lengths, columns.T


def _from_sums(data: Dataset, standardize: bool, wanted: int) -> _Found:
    moments, census = data.fold(sums_and_census, _merged, placed=False)
    schema = schema_of(data, census, PCA.style, False)
    _check_rows(schema)
    basis, n, plain = schema.features.basis, schema.n, schema.features.is_plain
    moments = aligned(moments, basis)
    units = 1 / scales(moments, basis)[1:]
    if plain:
        sums = moments.sums[0, :-1, :-1]  # only their lower triangle is set, or read
        offsets = sums[1:, 0] / n
        mean = moments.form[SHIFT, 1:-1] + offsets * units
        products = sums[1:, 1:] - offsets[:, None] * sums[1:, 0]
    else:
        mean, centring, sums = _centred(moments, basis)
        mean, products = mean * units, centring.T @ sums[0] @ centring
    scale = np.ones(len(mean))
    if standardize:
        lengths = spreads(moments, basis)[1:] * (n / (n - 1)) ** 0.5
        scale, units = _or_one(lengths * units), (lengths > 0) / _or_one(lengths)
    largest = units.max() or 1.0
    units /= largest
    values, directions = _spectrum(products * units * units[:, None])
    most = min(n, len(mean))
    wanted = min(wanted, n - 1, int(np.count_nonzero(products.diagonal() * units)))
    if wanted and values[wanted - 1] <= _SMALL * values[0]:
        _, centring, sums = _centred(moments, basis)
        _refine(values, directions, sums, centring * units, wanted)
    deviations = np.sqrt(np.maximum(values[:most], 0.0) / (n - 1)) * largest
    return _Found(schema, mean, scale, deviations, directions[:most])


def _centred(moments: Moments, basis: Basis) -> tuple[Floats, Floats, Floats]:
    """The user's columns' means; those columns less them, in terms of the shifted ones; and the
    shifted ones' cross-products."""
    sums, centring = cross_products(moments, basis), shifting(moments, basis, 1.0)[:, 1:]
    offsets = sums[0, 0, 1:] @ centring[1:] / moments.n
    mean, centring[0] = centring[0] + offsets, -offsets
    return mean, centring, sums


def _spectrum(products: Floats) -> tuple[Floats, Floats]:
    """The eigenvalues, falling, and an eigenvector in each row."""
    values, vectors = np.linalg.eigh(products)
    return values[::-1], vectors.T[::-1]


def _refine(
    values: Floats, directions: Floats, sums: Floats, centring: Floats, wanted: int
) -> None:
    """Find the small eigenvalues again, in place, from the sums in double-double.

    Cross-products in float64 keep half the digits that a decomposition of the rows would. Within
    the directions of small variance, there are no large eigenvalues to swamp them.
    """
    start = 0
    for _ in range(3):
        start += int(np.count_nonzero(values[start:] > _SMALL * values[start]))
        if start >= wanted:
            return
        columns = doubled(directions[start:] @ centring.T)
        values[start:], turn = _spectrum(inner(inner(columns, sums), columns)[0])
        directions[start:] = turn @ directions[start:]


def _merged(a: tuple[Moments, Census], b: tuple[Moments, Census]) -> tuple[Moments, Census]:
    return merge(a[0], b[0]), a[1].merge(b[1])


def _check_rows(schema: Schema) -> None:
    if schema.n < 2:
        raise DataError("There is only 1 sample, and one row does not vary. Give at least two.")


def _or_one(scales: Floats) -> Floats:
    return np.where(scales > 0, scales, 1.0)


def _signed(directions: Floats) -> Floats:
    """With each one's largest entry positive: the first, if only rounding tells them apart."""
    largest = (abs(directions) * (1 - 1e-11 * np.arange(directions.shape[1]))).argmax(1)
    signs = np.sign(directions[np.arange(len(directions)), largest])
    return np.ascontiguousarray(directions * signs[:, None] + 0.0)
