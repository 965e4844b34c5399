"""Decision trees. NaN in X is a missing value. `random_state` changes nothing: no tie is random."""

import math
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from squarely.design import Dataset
from squarely.estimators.classic import Classifier, PlainRegressor, Supervised
from squarely.kernels.lanes import Floats, Indices
from squarely.models.tree.fitting import fit_tree
from squarely.models.tree.nodes import Limits


class _Tree(Supervised):
    def __init__(
        self,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_leaf_nodes: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.criterion, self.max_depth, self.max_leaf_nodes = criterion, max_depth, max_leaf_nodes
        self.min_samples_split, self.min_samples_leaf = min_samples_split, min_samples_leaf
        self.min_weight_fraction_leaf, self.random_state = min_weight_fraction_leaf, random_state

    @property
    def feature_importances_(self) -> Floats:
        """Each feature's share of the fall in impurity."""
        check_is_fitted(self)
        return np.array(list(self.fit_.importances.values()))

    def apply(self, X: Any) -> Indices:
        """The number of each row's leaf."""
        return self._evaluated(X, lambda x: self.fit_.nodes.leaves(x))  # type: ignore[no-any-return]

    def get_depth(self) -> int:
        """The most questions that a row is asked."""
        check_is_fitted(self)
        return int(self.fit_.depth)

    def get_n_leaves(self) -> int:
        """The number of leaves."""
        check_is_fitted(self)
        return int(self.fit_.leaves)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _model(self, data: Dataset) -> Any:
        def rows(given: Any, least: int) -> Any:
            """A float is a share of the rows."""
            if not (isinstance(given, float) and 0 < given <= 1):
                return given
            return max(least, math.ceil(given * sum(batch.rows for batch in data.batches())))

        sizes = rows(self.min_samples_leaf, 1), rows(self.min_samples_split, 2)
        share = self.min_weight_fraction_leaf
        limits = Limits(self.max_depth, *sizes, self.max_leaf_nodes, share).checked()
        return fit_tree(data, "entropy" if self.criterion == "log_loss" else self.criterion, limits)


class DecisionTreeClassifier(_Tree, Classifier):
    """CART, by "gini" or "entropy".

    >>> DecisionTreeClassifier().fit([[0], [9]], ["a", "b"]).predict([[2]]).tolist()
    ['a']
    """

    def __init__(
        self,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_leaf_nodes: int | None = None,
        random_state: Any = None,
        class_weight: Any = None,
    ) -> None:
        super().__init__(criterion=criterion, max_depth=max_depth, max_leaf_nodes=max_leaf_nodes)
        self.min_samples_split, self.min_samples_leaf = min_samples_split, min_samples_leaf
        self.min_weight_fraction_leaf, self.random_state = min_weight_fraction_leaf, random_state
        self.class_weight = class_weight


class DecisionTreeRegressor(_Tree, PlainRegressor):
    """CART, by squared error.

    >>> DecisionTreeRegressor().fit([[0], [9]], [1.5, 4]).predict([[2]]).tolist()
    [1.5]
    """
