"""The numbers behind a linear model's pictures: its points, its line or plane, and its effects."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from squarely.design import Batch, Dataset, Design
from squarely.design.batch import as_floats
from squarely.design.coding import recode
from squarely.design.sampling import Columns, Measure, Sample, sample, sample_each
from squarely.errors import DataError
from squarely.formula import Formula, Name, evaluate, factor_of, names_in
from squarely.kernels.lanes import Floats
from squarely.kernels.tiles import SCALE
from squarely.linear.baseline import Baseline
from squarely.linear.estimate import Estimate
from squarely.linear.intervals import Bands, Interval
from squarely.linear.model import LinearModel
from squarely.linear.predictor import Predictor
from squarely.moments.solution import deviations
from squarely.scores import Misses, Scores
from squarely.sources.base import Labels, Level


class Curve(NamedTuple):
    """Predictions along a grid, with intervals if the model has any."""

    fitted: Floats
    confidence: Interval | None
    prediction: Interval | None


@dataclass(frozen=True)
class Portrait:
    """A model beside a sample of rows, whose columns are `observed`, `fitted` and `weight`.

    If the model has at most two features, `numbers` names the numeric ones. The sample then has
    their values too, as `x0` and `x1`, and its one category's codes as `level`.
    """

    model: LinearModel
    sample: Sample
    numbers: tuple[str, ...] | None

    @staticmethod
    def of(model: LinearModel, data: Dataset, seed: int = 0) -> "Portrait":
        data, numbers = _with_features(data)
        found = sample(data, _measure_of(model, numbers), rank="influence", seed=seed)
        if not found.total:
            raise DataError("There are no rows to draw: none has every value that the model uses.")
        return Portrait(model, found, numbers)

    @staticmethod
    def of_each(
        models: Mapping[Level, LinearModel], data: Dataset, seed: int = 0
    ) -> dict[Level, "Portrait"]:
        """For those of the groups that have any rows in the data."""
        data, numbers = _with_features(data)
        measures = {key: _measure_of(model, numbers) for key, model in models.items()}
        found = sample_each(data, measures, rank="influence", seed=seed)
        drawn = [key for key in models if key in found and found[key].total]
        if not drawn:
            raise DataError("There are no rows to draw: none is of a group that was fitted.")
        return {key: Portrait(models[key], found[key], numbers) for key in drawn}

    def __getitem__(self, column: str) -> Floats:
        return as_floats(self.sample.columns[column])

    def is_date(self, column: str) -> bool:
        return self.sample.columns[column].dtype.kind == "M"

    def span(self, at: int, points: int) -> Floats:
        """Even steps across a numeric feature."""
        return np.linspace(self[f"x{at}"].min(), self[f"x{at}"].max(), points)

    def batch(self, *grid: Floats, level: Any = 0) -> Batch:
        """Made-up rows with these values of `numbers`, this level, and the mean weight."""
        model, design = self.model, self.model.design
        rows = len(grid[0]) if grid else len(level)
        columns = dict(zip(self.numbers or (), grid, strict=True))
        predictors = [evaluate(each, columns, str) for each in design.predictors]
        labels = [Labels(np.full(rows, level, np.int32), each) for each in model.coding.levels]
        mean = model.moments.sums[0, 0, 0] / model.n / model.moments.form[SCALE, 0]
        return Batch(design, predictors, labels, None, np.full(rows, mean), None, range(rows), str)

    def predict(self, *grid: Floats, level: Any = 0) -> Floats:
        return self.model.predictor.rows(self.batch(*grid, level=level)).fitted

    def curves(self) -> dict[int, tuple[Floats, Curve]]:
        """For each level, or else for 0: a grid across its own points, and the model along it."""
        x = self["x0"]
        levels = self.sample.columns.get("level", np.zeros(len(x), int))
        own = {at: x[levels == at] for at in np.unique(levels).tolist()}
        grids = {at: np.linspace(each.min(), each.max(), 120) for at, each in own.items()}
        return {at: (grid, self.curve(grid, level=at)) for at, grid in grids.items()}

    def curve(self, *grid: Floats, level: Any = 0, coverage: float = 0.95) -> Curve:
        model = self.model
        if not isinstance(model, Estimate) or not model.df_resid:
            return Curve(self.predict(*grid, level=level), None, None)
        batch = self.batch(*grid, level=level)
        mean, new = (Bands(model, k, coverage).of(batch) for k in ("confidence", "prediction"))
        return Curve(mean.fit, mean, new)


def steps(model: LinearModel) -> Floats:
    """A like step in each column: one standard deviation, or 1 for a level's indicator."""
    moments, columns = model.moments, model.coding.basis.columns
    squares = deviations(moments, model.coding.basis)[1][0].diagonal()[:-1]
    spreads = np.sqrt(np.maximum(squares, 0) / moments.sums[0, 0, 0])
    with np.errstate(all="ignore"):
        units = np.array([moments.form[SCALE, list(each.monomial)].prod() for each in columns])
        return np.where([bool(each.monomial) for each in columns], spreads / units, 1.0)


def scores_and_baseline(model: LinearModel, data: Dataset) -> tuple[Scores, Scores]:
    """The scores of the model, and of always guessing the mean of the rows that it fitted."""
    both = data.scan(partial(_misses, model.predictor, Baseline.of(model.moments)), _merge_misses)
    target, weighted = str(model.design.formula.target), bool(data.reading.weights)
    own, guess = (each.scores(each.n, target, weighted) for each in both)
    return own, guess


def _with_features(data: Dataset) -> tuple[Dataset, tuple[str, ...] | None]:
    """The rows and their `numbers`, with x itself added where the model has only such as log(x)."""
    design = data.design
    numbers = tuple(dict.fromkeys(n for each in design.predictors for n in names_in(each)))
    if not len(numbers) + len(design.categories) == len(design.features) <= 2:
        return data, None
    if design.predictors == tuple(map(Name, numbers)):
        return data, numbers
    terms = design.formula.terms + tuple((factor_of(Name(name)),) for name in numbers)
    kinds = {name: design.numeric(name).kind for name in numbers}
    formula = Formula(design.formula.target, terms, design.formula.intercept)
    wider = Design(formula, design.kinds | kinds, design.weights, design.named)
    return data._replace(reading=data.reading._replace(design=wider)), numbers


def _measure_of(model: LinearModel, numbers: tuple[str, ...] | None) -> Measure:
    # Ranking by Cook's distance needs leverage, which only least squares has.
    leverage = model.leverage_form if isinstance(model, Estimate) else None
    return partial(_measure, model.predictor, leverage, numbers or ())


def _measure(
    predictor: Predictor, leverage: Floats | None, numbers: tuple[str, ...], batch: Batch
) -> Columns:
    design, columns = predictor.coding.design, {}
    if numbers:
        values = dict(zip(batch.design.predictors, batch.columns(), strict=True))
        columns = {f"x{at}": values[Name(name)] for at, name in enumerate(numbers)}
        batch = batch._replace(design=design, predictors=[values[p] for p in design.predictors])
    if len(design.categories) == 1:
        columns["level"] = recode(predictor.coding.levels[0], batch.labels[0])
    rows = predictor.rows(batch, leverage)
    weights = np.ones(batch.rows) if batch.weights is None else as_floats(batch.weights)
    scaled = weights * predictor.form[SCALE, 0]
    influence = np.sqrt(scaled) * np.abs(rows.residuals)
    if leverage is not None:  # the root of Cook's distance, but for a constant
        hat = np.clip(scaled * rows.quadratic[0], 0, 1 - 1e-12)
        influence *= np.sqrt(hat) / (1 - hat)
    assert batch.target is not None
    found = {"observed": batch.target, "fitted": rows.fitted, "weight": weights}
    return columns | found | {"influence": influence}


def _misses(predictor: Predictor, baseline: Baseline, batch: Batch) -> tuple[Misses, Misses]:
    batch = batch.grouped()
    assert batch.target is not None
    residuals = predictor.rows(batch).residuals
    guessed = baseline.residuals(batch.target) + 0.0 * residuals  # with the same gaps
    return predictor.misses(batch, residuals), predictor.misses(batch, guessed)


def _merge_misses(a: tuple[Misses, Misses], b: tuple[Misses, Misses]) -> tuple[Misses, Misses]:
    return a[0].merge(b[0]), a[1].merge(b[1])


def normal_scores(values: Floats, drawn: NDArray[np.bool_], total: int) -> Floats:
    """Where each of `total` values would lie if they were normal, for a Q-Q plot.

    Those `drawn` at random stand for all the rows. The others are the most extreme, so each stands
    for one.
    """
    from scipy.special import ndtri

    order = values.argsort(kind="stable")
    stands_for = np.where(drawn, (total - np.sum(~drawn)) / max(drawn.sum(), 1), 1.0)[order]
    scores = np.empty(len(values))
    scores[order] = ndtri((stands_for.cumsum() - stands_for / 2) / total)
    return scores


def trend(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """A smooth curve through the points: local lines with tricube weights, as in LOWESS."""
    grid = np.linspace(np.quantile(x, 0.01), np.quantile(x, 0.99), 30)
    with np.errstate(all="ignore"):
        gaps = (x - grid[:, None]) / np.ptp(x)
        reach = np.quantile(abs(gaps), 0.75, axis=1, keepdims=True) * 1.1
        weights = np.clip(1 - abs(gaps / reach) ** 3, 0, 1) ** 3
        weights /= weights.sum(1, keepdims=True)
        centre = (weights * gaps).sum(1, keepdims=True)
        leaning = weights * (gaps - centre)
        slopes = leaning @ y / ((leaning * gaps).sum(1) + 1e-9)
        return grid, weights @ y - slopes * centre[:, 0]
