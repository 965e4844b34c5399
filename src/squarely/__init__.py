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
    SeparationError,
    SquarelyError,
    SquarelyWarning,
)
from squarely.version import __version__ as __version__

if TYPE_CHECKING:
    from squarely import estimators as estimators
    from squarely import metrics as metrics
    from squarely.linear.checks import Check as Check
    from squarely.linear.descent import Descent as Descent
    from squarely.linear.descent import descend as descend
    from squarely.linear.groups import Groups as Groups
    from squarely.linear.groups import fit_groups as fit_groups
    from squarely.linear.hypotheses import compare as compare
    from squarely.linear.least_squares import cross_validate as cross_validate
    from squarely.linear.least_squares import fit as fit
    from squarely.linear.penalised import Penalised as Penalised
    from squarely.linear.penalised import lasso as lasso
    from squarely.linear.penalised import ridge as ridge
    from squarely.linear.result import Fit as Fit
    from squarely.linear.updating import merge as merge
    from squarely.loading import load as load
    from squarely.models.kmeans import kmeans as kmeans
    from squarely.models.knn import knn as knn
    from squarely.models.logistic import logistic as logistic
    from squarely.models.pca import pca as pca
    from squarely.models.tree import tree as tree
    from squarely.scores import Scores as Scores
    from squarely.sources.files import read as read
    from squarely.tables import Table as Table

# Each is imported on first use, so that `squarely --help` need not wait for NumPy.
_MODULES = ["estimators", "metrics"]
_HOMES = {
    "Check": "linear.checks",
    "Descent": "linear.descent",
    "Fit": "linear.result",
    "Groups": "linear.groups",
    "Penalised": "linear.penalised",
    "Scores": "scores",
    "Table": "tables",
    "compare": "linear.hypotheses",
    "cross_validate": "linear.least_squares",
    "descend": "linear.descent",
    "fit": "linear.least_squares",
    "fit_groups": "linear.groups",
    "kmeans": "models.kmeans",
    "knn": "models.knn",
    "lasso": "linear.penalised",
    "load": "loading",
    "logistic": "models.logistic",
    "merge": "linear.updating",
    "pca": "models.pca",
    "read": "sources.files",
    "ridge": "linear.penalised",
    "tree": "models.tree",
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
    "SeparationError",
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
