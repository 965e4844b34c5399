"""Open a saved model of any kind."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from squarely import modelfile
from squarely.modelfile import Json, PathName

# Each kind of model file, and the class whose `decode` reads it. A file can name no other code.
_KINDS = {
    "least_squares": "linear.result.Fit",
    "descent": "linear.descent.Descent",
    "penalised": "linear.penalised.Penalised",
    "logistic": "models.logistic.Logistic",
    "knn": "models.knn.Neighbors",
    "tree": "models.tree.Tree",
    "kmeans": "models.kmeans.KMeans",
    "pca": "models.pca.PCA",
}


def load(path: PathName) -> Any:
    """The model that `save` wrote to `path`. It predicts the same bits as the one saved.

    >>> import squarely as sq
    >>> sq.fit([1, 2, 3], [5, 7, 9]).save("line.json")
    >>> sq.load("line.json").predict([2.5]).tolist()
    [8.0]
    """
    return modelfile.read(path, {kind: _decoder(where) for kind, where in _KINDS.items()})


def _decoder(where: str) -> Callable[[Json], Any]:
    module, _, name = where.rpartition(".")
    return lambda saved: getattr(import_module(f"squarely.{module}"), name).decode(saved)
