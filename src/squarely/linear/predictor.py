"""Apply coefficients to rows. It holds no rows itself, so it can go wherever they are."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from squarely.design import Batch, Coding
from squarely.design.batch import as_floats
from squarely.design.coding import UNSEEN, recode, unseen_level
from squarely.kernels import threads
from squarely.kernels.inputs import Inputs, inputs_for, readable, run
from squarely.kernels.lanes import Floats, Indices
from squarely.kernels.rows import FITTED, INFINITE, LEVERAGE, RESIDUAL, evaluate, sum_by_group
from squarely.kernels.tiles import HIGHEST, LOWEST, SCALE, SHIFT, Codes, Recipe
from squarely.moments.accumulate import NO_CODES, form_of
from squarely.scores import Misses

_NO_QUADRATIC = np.zeros((2, 0, 0))
_NO_TARGET = np.zeros(0)
_NARROW = 6  # columns, up to which a quadratic form costs little in double-double


class Rows(NamedTuple):
    """What a model says of each row of a batch. A row with a gap has NaN."""

    values: Floats
    flags: int  # those of `kernels.rows`
    unseen: int  # how many rows were left out for a level that the model lacks

    @property
    def fitted(self) -> Floats:
        return self.values[FITTED]  # type: ignore[no-any-return]

    @property
    def residuals(self) -> Floats:
        """NaN too where the weight is missing or 0."""
        return self.values[RESIDUAL]  # type: ignore[no-any-return]

    @property
    def quadratic(self) -> Floats:
        """The value of the quadratic form, in double-double."""
        return self.values[LEVERAGE:]


class Predictor:
    """`coef` is double-double, for the basis's columns about the shift and in the units of `form`.

    `census` has the range that was fitted.
    """

    def __init__(self, coding: Coding, form: Floats, coef: Floats, census: Floats) -> None:
        self.coding, self.form, self.census = coding, form, census
        self.coef = np.zeros((2, 1, coef.shape[1] + 1))  # and a zero, for baselines
        self.coef[:, 0, :-1] = coef
        self._recipes: dict[object, Recipe] = {}

    def rows(
        self,
        batch: Batch,
        quadratic: Floats | None = None,
        skip_unseen: bool = False,
        precise: bool = False,
    ) -> Rows:
        """Fitted values; residuals if the batch has a target; and a quadratic form if one is given.

        A level that the model lacks is an error, unless `skip_unseen` or its row doesn't count.
        The form of a wide model may have only 13 digits, unless `precise`.
        """
        arrays = batch.predictors if batch.target is None else [*batch.predictors, batch.target]
        codes, unseen = self.codes(batch) if batch.labels else (NO_CODES, None)
        outputs = LEVERAGE + 2 if quadratic is not None else 1 + (batch.target is not None)
        values, flags = self.evaluate(arrays, codes, batch.rows, outputs, quadratic, precise)
        weights = batch.weights
        if flags & INFINITE or (weights is not None and ((weights < 0) | np.isinf(weights)).any()):
            batch.refuse_invalid()
        if weights is not None and batch.target is not None:
            values[RESIDUAL, ~(weights > 0)] = np.nan
        if unseen is None:
            return Rows(values, flags, 0)
        counts = unseen & ~np.isnan(values[FITTED if batch.target is None else RESIDUAL])
        if counts.any() and not skip_unseen:
            self._refuse_unseen(batch, int(counts.argmax()))
        values[:, unseen] = np.nan
        return Rows(values, flags, int(counts.sum()))

    def evaluate(
        self,
        arrays: Inputs,
        codes: Codes,
        rows: int,
        outputs: int,
        quadratic: Floats | None = None,
        precise: bool = False,
    ) -> tuple[Floats, int]:
        """The kernel itself, on the columns of the predictors and perhaps the target."""
        entries, values = self.coding.basis.entries, np.empty((outputs, rows))
        width = len(entries.sources) + 2
        work = rows * (width if quadratic is None else width * (width + 3) // 2)
        arrays = [readable(array) for array in arrays]
        recipe = self._recipe(arrays)
        inputs = inputs_for(arrays, 1e-4 * width + 2e-6 * work)
        table = _NO_QUADRATIC if quadratic is None else quadratic
        quick = quadratic is not None and entries.fixed > _NARROW and not precise
        model = recipe, entries, self.coef, table, quick, self.census, values
        if work <= 1 << 20:
            return values, run(evaluate, inputs, codes, 0, rows, *model)
        spans = threads.spans(rows, 5e-10 * work, 512)
        parts = threads.ordered(lambda span: run(evaluate, inputs, codes, *span, *model), spans)
        return values, int(np.bitwise_or.reduce(list(parts)))

    def weights(self, batch: Batch) -> Floats | float:
        """The rows' weights, in the unit of the model's Moments."""
        return 1.0 if batch.weights is None else batch.weights.astype(float) * self.form[SCALE, 0]

    def misses(self, batch: Batch, residuals: Floats) -> Misses:
        """The sums behind the scores, for residuals of this batch's rows."""
        assert batch.target is not None
        scale = float(self.form[SCALE, -1])
        weights = batch.weights
        if weights is not None and self.form[SCALE, 0] != 1:
            weights = weights * self.form[SCALE, 0]
        return Misses.of(batch.target, residuals, weights, errors=True, scale=scale)

    def sums_by_group(self, batch: Batch, factors: Floats, groups: Indices, count: int) -> Floats:
        """For each group, the sum of its rows of the design times their factors. -1 is no group."""
        entries, size = self.coding.basis.entries, self.coef.shape[2]
        codes = self.codes(batch)[0] if batch.labels else NO_CODES
        arrays = [readable(array) for array in batch.predictors]
        recipe = self._recipe(arrays)
        inputs = inputs_for(arrays, 5e-6 * batch.rows * len(entries.sources))
        sums = np.zeros((2, count, size))
        run(sum_by_group, inputs, codes, 0, batch.rows, recipe, entries, factors, groups, sums)
        return sums[:, :, :-1]

    def outside(self, batch: Batch) -> NDArray[np.bool_]:
        """Which rows have a predictor beyond its fitted range."""
        found = np.zeros(batch.rows, bool)
        for v, column in enumerate(batch.columns(), 1):
            found |= self._beyond(v, as_floats(column))
        return found

    def first_outside(self, batch: Batch) -> str:
        """A sentence on one value beyond its fitted range; or "" if rounding alone put it there."""
        for v, column in enumerate(batch.columns(), 1):
            for start in range(0, batch.rows, 1 << 16):
                values = as_floats(column[start : start + (1 << 16)])
                if len(beyond := np.flatnonzero(self._beyond(v, values))):
                    value, low, high = (
                        _written(each, column)
                        for each in (values[beyond[0]], *self.census[[LOWEST, HIGHEST], v])
                    )
                    return (
                        f"Extrapolating: {batch.design.predictors[v - 1]} is {value} at "
                        f"{batch.locate(start + int(beyond[0]))}, outside the range that was "
                        f"fitted, {low} to {high}."
                    )
        return ""

    def _beyond(self, v: int, values: Floats) -> NDArray[np.bool_]:
        lowest, highest = self.census[LOWEST, v], self.census[HIGHEST, v]
        slack = 4e-16 * max(-lowest, highest)  # times reach us by other arithmetic than the fit's
        return (values < lowest - slack) | (values > highest + slack)  # type: ignore[no-any-return]

    def codes(self, batch: Batch) -> tuple[Codes, NDArray[np.bool_] | None]:
        """The rows' levels as the model numbers them, and which rows have one that it lacks."""
        codes = np.array(list(map(recode, self.coding.levels, batch.labels)))
        if not (unseen := codes == UNSEEN).any():
            return codes, None
        codes[unseen] = 0
        return codes, unseen.any(0)

    def _recipe(self, arrays: Inputs) -> Recipe:
        key = tuple([(array.dtype, array.shape[1:]) for array in arrays])
        if (recipe := self._recipes.get(key)) is None:
            form = form_of([*arrays, _NO_TARGET], False)[:, : self.form.shape[1]].copy()
            form[[SHIFT, SCALE]] = self.form[[SHIFT, SCALE]]
            recipe = self._recipes[key] = Recipe(form, self.coding.design.layout.products, False)
        return recipe

    def _refuse_unseen(self, batch: Batch, row: int) -> None:
        each = zip(batch.design.categories, self.coding.levels, batch.labels, strict=True)
        for name, known, labels in each:
            if recode(known, labels)[row] == UNSEEN:
                raise unseen_level(name, labels.levels[labels.codes[row]], batch.locate(row), known)


def quadratic_form(matrix: Floats) -> Floats:
    """A symmetric double-double matrix over the basis's columns, as `Predictor.rows` takes it."""
    size = matrix.shape[1]
    table = np.zeros((2, size + 1, size + 1))
    np.multiply(matrix, 2.0 - np.eye(size), out=table[:, :size, :size])
    return table


def _written(value: float, like: NDArray[Any]) -> str:
    if like.dtype.kind == "M" and abs(value) < 1e9:
        return str(np.datetime_as_string(np.datetime64(round(value * 86_400), "s"), "auto"))
    return f"{value:.10g}"
