"""Ridge, lasso and elastic net, for scikit-learn.

As there, the penalty is on the coefficients as they are. The solutions are direct, so parameters
that steer scikit-learn's iterations are accepted and have no effect.
"""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy import sparse

from squarely.design import Dataset
from squarely.design.options import check_number
from squarely.errors import OptionError
from squarely.estimators.base import Regressor
from squarely.estimators.inputs import complete
from squarely.linear.model import LinearModel
from squarely.linear.penalised import Penalty, penalise
from squarely.linear.penalised.gathering import moments_of
from squarely.moments import Moments


class _Penalised(Regressor):
    alpha: Any
    _keeps_column = False

    def _penalty(self) -> Penalty:
        raise NotImplementedError

    def _moments(self, data: Dataset) -> Moments:
        return complete(data, moments_of(data))

    def _check_parameters(self, targets: int) -> None:
        super()._check_parameters(targets)
        if np.size(self.alpha) not in (1, targets):
            raise OptionError(f"Give one alpha, or one for each of the {targets} targets.")
        for alpha in np.ravel(self.alpha).tolist():
            check_number("alpha", alpha, "0 or more", 0.0, optional=False)

    def _model(self, data: Dataset, moments: Moments, target: int) -> LinearModel:
        alpha = float(np.ravel(self.alpha)[target % np.size(self.alpha)])
        return penalise(data.design, moments, self._penalty(), alpha)

    def _keep(self, models: Sequence[LinearModel], flat: bool) -> Self:
        self.n_iter_ = 1 if len(models) == 1 else [1] * len(models)  # passes over the rows
        return super()._keep(models, flat)


class Ridge(_Penalised):
    """Minimises `‖y − Xw‖² + alpha × ‖w‖²`. `alpha` may have a value for each target.

    >>> Ridge(alpha=2).fit([[1], [2], [3]], [2, 4, 6]).coef_.tolist()
    [1.0]
    """

    def __init__(
        self,
        alpha: Any = 1.0,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        max_iter: int | None = None,
        tol: float = 1e-4,
        solver: str = "auto",
        positive: bool = False,
        random_state: Any = None,
    ) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.copy_X = copy_X
        self.max_iter = max_iter
        self.tol = tol
        self.solver = solver
        self.positive = positive
        self.random_state = random_state

    def _penalty(self) -> Penalty:
        return Penalty(True, 0.0, False, bool(self.positive))


class ElasticNet(_Penalised):
    """Minimises `MSE / 2 + alpha × (l1_ratio × ‖w‖₁ + (1 − l1_ratio) × ‖w‖² / 2)`.

    >>> ElasticNet(alpha=1, l1_ratio=0.5).fit([[-1], [1]], [-2, 2]).coef_.tolist()
    [1.0]
    """

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        l1_ratio: float = 0.5,
        fit_intercept: bool = True,
        precompute: Any = False,
        max_iter: int = 1000,
        copy_X: bool = True,
        tol: float = 1e-4,
        warm_start: bool = False,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
    ) -> None:
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept
        self.precompute = precompute
        self.max_iter = max_iter
        self.copy_X = copy_X
        self.tol = tol
        self.warm_start = warm_start
        self.positive = positive
        self.random_state = random_state
        self.selection = selection

    def fit(self, X: Any, y: Any, sample_weight: Any = None, check_input: bool = True) -> Self:
        """The input is checked whatever `check_input` says, as that takes no pass of its own."""
        return super().fit(X, y, sample_weight)

    @property
    def sparse_coef_(self) -> Any:
        """`coef_` as a CSR matrix, with a row for each target."""
        return sparse.csr_matrix(np.atleast_2d(self.coef_))

    def _penalty(self) -> Penalty:
        return Penalty.mixed(self.l1_ratio, False, self.positive)


class Lasso(ElasticNet):
    """Minimises `MSE / 2 + alpha × ‖w‖₁`.

    >>> Lasso(alpha=0.5).fit([[1, 0], [2, 1], [3, 1], [4, 0]], [2, 4, 6, 8]).coef_.tolist()
    [1.6, 0.0]
    """

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        fit_intercept: bool = True,
        precompute: Any = False,
        copy_X: bool = True,
        max_iter: int = 1000,
        tol: float = 1e-4,
        warm_start: bool = False,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
    ) -> None:
        given = {
            name: value for name, value in locals().items() if name not in ("self", "__class__")
        }
        super().__init__(**given, l1_ratio=1.0)
