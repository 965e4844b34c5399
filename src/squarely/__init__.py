"""Linear regression that is exact, fast, and the same for ten rows or a cluster.

>>> import squarely as sq
>>> sq.fit([1, 2, 3], [5, 7, 9]).predict([2.5]).tolist()
[8.0]
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from squarely.errors import (
    AliasWarning,
    ClusterError,
    ConvergenceWarning,
    DataError,
    DivergenceError,
    ExtrapolationWarning,
    FormulaError,
    LimitError,
    ModelFileError,
    OptionError,
    SquarelyError,
    SquarelyWarning,
)

if TYPE_CHECKING:
    from squarely import metrics as metrics
    from squarely.linear.least_squares import fit as fit
    from squarely.linear.result import Fit as Fit
    from squarely.loading import load as load
    from squarely.scores import Scores as Scores
    from squarely.sources.files import read as read
    from squarely.tables import Table as Table

__version__ = "0.1.0"

# Each is imported on first use, so that `squarely --help` need not wait for NumPy.
_MODULES = ["estimators", "metrics"]
_HOMES = {
    "Fit": "linear.result",
    "Scores": "scores",
    "Table": "tables",
    "fit": "linear.least_squares",
    "load": "loading",
    "compare": "linear.hypotheses",
    "cross_validate": "linear.least_squares",
    "descend": "linear.descent",
    "fit_groups": "linear.groups",
    "kmeans": "models.kmeans",
    "knn": "models.knn",
    "logistic": "models.logistic",
    "pca": "models.pca",
    "tree": "models.tree",
    "lasso": "linear.penalised",
    "merge": "linear.updating",
    "ridge": "linear.penalised",
    "read": "sources.files",
}

__all__ = [
    "AliasWarning",
    "ClusterError",
    "ConvergenceWarning",
    "DataError",
    "DivergenceError",
    "ExtrapolationWarning",
    "FormulaError",
    "LimitError",
    "ModelFileError",
    "OptionError",
    "SquarelyError",
    "SquarelyWarning",
]
__all__ += [*_HOMES, "metrics"]


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"squarely.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'squarely' has no attribute {name!r}")
    globals()[name] = found = getattr(import_module(f"squarely.{_HOMES[name]}"), name)
    return found


def __dir__() -> list[str]:
    return sorted({*__all__, *_MODULES})
