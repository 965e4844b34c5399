"""What pictures of a logistic regression need: its curve, for a model of one numeric feature."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from squarely.design import Dataset
from squarely.design.sampling import Sample
from squarely.formula import Name
from squarely.kernels.lanes import Floats
from squarely.models.logistic.result import Logistic
from squarely.models.sampling import sampled


class Curve(NamedTuple):
    rows: Sample
    x: Floats  # of the sample's rows
    classes: NDArray[np.int32]
    grid: Floats
    probabilities: Floats  # of each class along the grid


def curve(model: Logistic, data: Dataset, seed: int) -> Curve | None:
    design = model.design
    if design.categories or len(design.predictors) != 1 or design.has_times:
        return None
    if not isinstance(design.predictors[0], Name) or model.features[0] != str(design.predictors[0]):
        return None
    rows = sampled(model, data, seed)
    x = rows.columns["x"][:, 0]
    grid = np.linspace(x.min(), x.max(), 200)
    return Curve(rows, x, rows.columns["y"], grid, model.predict_proba(grid))
