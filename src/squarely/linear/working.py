"""The figures that a fit passes through, as a person would work them out.

They are Decimals in the user's units. A Decimal keeps both halves of our double-double sums, and
the steps need those digits when terms cancel, as they do for calendar years.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Context, Decimal, localcontext
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from squarely.design import Batch, Dataset
from squarely.design.batch import as_floats
from squarely.errors import DataError
from squarely.kernels.misses import DEVIATIONS, WEIGHT
from squarely.kernels.tiles import HIGHEST, LOWEST, SCALE, SHIFT
from squarely.linear.estimate import Estimate
from squarely.linear.predictor import Predictor
from squarely.moments import Moments
from squarely.moments.basis import Column
from squarely.moments.solution import aligned
from squarely.scores import Misses

Decimals = NDArray[np.object_]

EXACT = Context(prec=80, traps=[])  # what is undefined is NaN, as everywhere
WHOLE, FIRST, LAST = 20, 7, 3  # rows: so many are all shown; of more, the first and the last
WIDE, SHOWN = 8, 5  # columns: likewise, and of more only the first
# A variable so many times its range from 0 is measured from nearer; sooner if it is multiplied.
_FAR, _FAR_IN_PRODUCTS = 1000, 10


class Rows(NamedTuple):
    """The rows that are shown."""

    numbers: list[int]  # their places in the data, from 1
    x: Decimals  # (rows, shown columns) of the design
    y: Decimals
    weights: Decimals
    residuals: Decimals


class Line(NamedTuple):
    """For one feature. Without an intercept its sums are about 0, and `centre` is 0."""

    centre: Decimal  # the mean of x
    sxx: Decimal
    sxy: Decimal


class Origins(NamedTuple):
    """Round values that some variables are measured from, as one would count years from 2000."""

    of: dict[int, Decimal]  # by the variable's number in a monomial
    expansion: Decimals  # the matrix that turns their coefficients into those of the raw columns


@dataclass(frozen=True)
class Working:
    """Aliased columns are left out of all of it. Every sum is weighted if the fit is."""

    terms: list[str]
    coef: Decimals
    rows: Rows
    gram: Decimals  # the cross-products of the shown columns and, last, the target
    line: Line | None
    origins: Origins | None  # if there are any, the columns, `gram` and `coef` are about them
    weight: Decimal  # of all rows: their number, if there are no weights
    centre: Decimal  # the mean of the target; 0 without an intercept
    total: Decimal  # the target's sum of squares about `centre`
    loss: Decimal
    absolute: Decimal  # the sum of the residuals' sizes

    @property
    def mse(self) -> Decimal:
        return EXACT.divide(self.loss, self.weight)

    @property
    def rmse(self) -> Decimal:
        return EXACT.sqrt(self.mse)

    @property
    def mae(self) -> Decimal:
        return EXACT.divide(self.absolute, self.weight)

    @property
    def r2(self) -> Decimal:
        return EXACT.subtract(1, EXACT.divide(self.loss, self.total))

    @property
    def spread(self) -> Decimal:
        """The RMSE of always guessing `centre`."""
        return EXACT.sqrt(EXACT.divide(self.total, self.weight))


class _Pass(NamedTuple):
    misses: Misses
    ends: list[tuple[int, list[Decimal]]]  # a row's number; its columns, target, weight, residual


def work(fit: Estimate, data: Dataset) -> Working:
    """One pass over the rows that were fitted, which keeps only the first and last few."""
    if fit.design.weights is not None and data.reading.weights is None:
        raise DataError("The fit is weighted, so its working needs the weights. Give weights=.")
    basis, solution, intercept = fit.coding.basis, fit.solution, fit.design.formula.intercept
    kept = np.flatnonzero(~np.isnan(fit.coef))
    shown = kept if len(kept) <= WIDE else kept[:SHOWN]
    columns = [basis.columns[at] for at in shown]
    is_line = len(kept) == len(fit.coef) == intercept + 1
    movable = len(shown) == len(fit.coef) and not is_line and solution.basis is basis
    origins = _origins(fit) if movable else {}
    misses, ends = data.scan(partial(_of_batch, fit.predictor, columns, origins), _merged)
    _refuse_other_rows(fit, misses)
    if fit.n > WHOLE:
        ends = ends[:FIRST] + ends[-LAST:]
    with localcontext(EXACT):
        moments = aligned(fit.moments, basis)
        about = np.array([origins.get(v, Decimal(0)) for v in range(moments.form.shape[1])])
        gram = _gram(fit, moments.about(about.astype(float)), shown)
        scales = _decimals(moments.form[SCALE])
        weight = _decimals(moments.sums[:, 0, 0]).sum() / scales[0]
        unit = 1 / (scales[0] * scales[-1] ** 2)
        loss = Decimal(solution.loss) * unit
        solved = solution.inverse if origins else solution.raw
        coef = -_decimals(solved[:, basis.place[kept], len(fit.coef)]).sum(0)
        coef *= [Decimal(2) ** power for power in solution.exponents[kept].tolist()]
        if origins:
            coef = _expansion(fit, _decimals(solution.form[SHIFT]) - about) @ np.append(coef, -1)
        else:
            coef *= fit.coef[kept] != 0
        table = np.array([values for _, values in ends], object)
        # What rounding left of a perfect fit's residuals is 0, as its loss is.
        residuals, absolute = table[:, -1] * bool(loss), Decimal(misses.mae) * weight * bool(loss)
        line = None
        if is_line:
            line = Line(Decimal(0), gram[0, 0], gram[0, 1])
            if intercept:
                near = _gram(fit, moments, shown)  # about the shift, where nothing cancels
                sxx, sxy = near[1, 1:] - near[0, 1] * near[0, 1:] / weight
                line = Line(gram[0, 1] / weight, sxx, sxy)
        return Working(
            terms=[fit.coding.terms[at] for at in kept],
            coef=coef,
            rows=Rows([n for n, _ in ends], table[:, :-3], table[:, -3], table[:, -2], residuals),
            gram=gram,
            line=line,
            origins=Origins(origins, _expansion(fit, about)[:, :-1]) if origins else None,
            weight=weight,
            centre=gram[0, -1] / weight if intercept else Decimal(0),
            total=loss + Decimal(fit.explained) * unit,
            loss=loss,
            absolute=absolute,
        )


def _origins(fit: Estimate) -> dict[int, Decimal]:
    """Only a variable whose lower terms are all in the model can move without changing it."""
    basis, means, origins = fit.coding.basis, fit.moments.means, {}
    for v in {v for column in basis.columns for v in column.monomial if basis.shifted[v]}:
        lowest, highest = fit.moments.census[[LOWEST, HIGHEST], v].tolist()
        multiplied = any(v in each.monomial and each.monomial[1:] for each in basis.columns)
        if 0 < (_FAR_IN_PRODUCTS if multiplied else _FAR) * (highest - lowest) < abs(means[v]):
            unit = Decimal(1).scaleb(Decimal.from_float(highest - lowest).adjusted())
            origins[v] = Decimal.from_float(means[v]).quantize(unit, context=EXACT)
    return origins


def _expansion(fit: Estimate, shifts: Decimals) -> Decimals:
    """What multiplying out each `(variable - shift)` does to `[*coefficients, -1]`."""
    basis = fit.coding.basis
    matrix = np.identity(len(basis.order), object)
    for variable, higher, lower in basis.problem.steps[::-1]:
        matrix[lower] -= shifts[variable] * matrix[higher]
    return np.asarray(matrix[basis.place[:, None], np.append(basis.place, -1)])


def _gram(fit: Estimate, moments: Moments, shown: Sequence[int] | NDArray[np.intp]) -> Decimals:
    basis, scales = fit.coding.basis, _decimals(moments.form[SCALE])
    picks = np.append(basis.place[shown], len(basis.place))
    sums = _decimals(basis.gram(moments)[:, picks[:, None], picks]).sum(0)
    units = [math.prod(scales[v] for v in basis.columns[at].monomial) for at in shown]
    each = np.array([*units, scales[-1]], object)
    return np.asarray(sums / each / each[:, None] / scales[0])


def _of_batch(
    predictor: Predictor, columns: list[Column], origins: dict[int, Decimal], batch: Batch
) -> _Pass:
    batch = batch.grouped()
    residuals = predictor.rows(batch).residuals
    used = np.flatnonzero(~np.isnan(residuals))
    used = np.union1d(used[:WHOLE], used[-LAST:])
    few = batch.take(used)
    assert few.target is not None
    variables, codes = list(few.columns()), predictor.codes(few)[0] if few.labels else np.zeros(0)
    table = []
    with localcontext(EXACT):
        for among, cell, monomial in columns:
            values = np.full(len(used), Decimal(1))
            for v in monomial:
                values = values * (_decimals(variables[v - 1]) - origins.get(v, 0))
            for category, level in zip(among, cell, strict=True):
                values = values * (codes[category] == level)
            table.append(values)
    weights = np.ones(len(used)) if few.weights is None else few.weights
    table += [_decimals(few.target), _decimals(weights), _decimals(residuals[used])]
    ends = [(int(place) + 1, row) for place, *row in zip(few.places, *table, strict=True)]
    return _Pass(predictor.misses(batch, residuals), ends)


def _merged(a: _Pass, b: _Pass) -> _Pass:
    ends = a.ends + b.ends
    return _Pass(a.misses.merge(b.misses), ends[:WHOLE] + ends[WHOLE:][-LAST:])


def _refuse_other_rows(fit: Estimate, misses: Misses) -> None:
    """The sums are the fit's and the rows are the user's, so other rows would give nonsense."""
    remedy = "The working needs the very rows that were fitted. Give those, or fit these first."
    if misses.n != fit.n:
        raise DataError(f"The fit is of {fit.n:,} rows, but this data has {misses.n:,}. {remedy}")
    census, solution = fit.moments.census, fit.solution
    size = max(-census[LOWEST, -1], census[HIGHEST, -1])
    same = math.isclose(misses.rmse, fit.rmse, rel_tol=1e-6, abs_tol=1e-13 * size)
    same |= not solution.loss and misses.rmse <= 1e-6 * size  # float32 rounds a perfect fit
    if fit.design.formula.intercept:
        noise = 1e-13 * size * misses.scale * math.sqrt(misses.figures[WEIGHT])
        spreads = map(math.sqrt, (misses.figures[DEVIATIONS], solution.loss + fit.explained))
        same &= math.isclose(*spreads, rel_tol=1e-6, abs_tol=noise)
    if not same:
        raise DataError(f"This data has other values than the fit's. {remedy}")


def _decimals(values: NDArray[Any]) -> Decimals:
    numbers = values if values.dtype.kind in "iu" else as_floats(values)
    exact = [Decimal.from_float(each) for each in numbers.ravel().tolist()]
    return np.array(exact, object).reshape(values.shape)
