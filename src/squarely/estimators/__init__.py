"""scikit-learn estimators. Where it has the same class, changing the import is the migration.

>>> LinearRegression().fit([[1], [2], [3]], [5, 7, 9]).coef_.tolist()
[2.0]
"""

from importlib.util import find_spec

from squarely.errors import MissingExtraError

if find_spec("sklearn") is None:
    raise MissingExtraError.of("sklearn", "scikit-learn>=1.7")

from squarely.estimators.descent import GradientDescentRegressor
from squarely.estimators.kmeans import KMeans
from squarely.estimators.knn import KNeighborsClassifier, KNeighborsRegressor
from squarely.estimators.least_squares import LinearRegression, PolynomialRegression
from squarely.estimators.logistic import LogisticRegression
from squarely.estimators.pca import PCA
from squarely.estimators.penalised import ElasticNet, Lasso, Ridge
from squarely.estimators.tree import DecisionTreeClassifier, DecisionTreeRegressor

__all__ = [
    "PCA",
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "ElasticNet",
    "GradientDescentRegressor",
    "KMeans",
    "KNeighborsClassifier",
    "KNeighborsRegressor",
    "Lasso",
    "LinearRegression",
    "LogisticRegression",
    "PolynomialRegression",
    "Ridge",
]
