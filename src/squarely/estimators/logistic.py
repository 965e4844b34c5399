"""`LogisticRegression`."""

from numbers import Real
from typing import Any

import numpy as np

from squarely.design import Dataset
from squarely.errors import OptionError
from squarely.estimators.classic import Classifier
from squarely.kernels.lanes import Floats
from squarely.models.logistic import Logistic, fit_dataset


class LogisticRegression(Classifier):
    """Logistic regression with scikit-learn's L2 penalty, of strength 1 / `C`, solved exactly.

    `C=np.inf` or `penalty=None` is no penalty. `tol`, `solver`, `max_iter`, `random_state` and
    `n_jobs` are accepted so that existing code runs, and have no effect.

    >>> LogisticRegression().fit([[0], [1], [2], [3]], ["a", "a", "b", "b"]).predict([[2.5]])
    array(['b'], dtype='<U1')
    """

    def __init__(
        self,
        penalty: str | None = "l2",
        *,
        C: float = 1.0,
        l1_ratio: float | None = 0.0,
        fit_intercept: bool = True,
        class_weight: Any = None,
        tol: float = 1e-4,
        solver: str = "newton-cholesky",
        max_iter: int = 100,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.penalty, self.C, self.l1_ratio = penalty, C, l1_ratio
        self.fit_intercept, self.class_weight = fit_intercept, class_weight
        self.tol, self.solver, self.max_iter = tol, solver, max_iter
        self.random_state, self.n_jobs = random_state, n_jobs

    def decision_function(self, X: Any) -> Floats:
        """The log odds of the second class; or with more classes, a score for each."""
        scores: Floats = self._evaluated(X, lambda x: self.fit_.scores(x).T)
        if len(self.classes_) == 2:
            return scores[:, 1].copy()
        return self._for_all_classes(scores - scores.mean(1, keepdims=True), -np.inf)

    def _model(self, data: Dataset) -> Logistic:
        if self.penalty not in ("l2", None) or self.l1_ratio:
            raise OptionError(
                "The only penalty here is L2. Leave penalty and l1_ratio as they are."
            )
        given: object = self.C
        if not isinstance(given, Real) or not self.C > 0:
            raise OptionError(f"C must be above 0, or np.inf for no penalty, not {given!r:.40}.")
        model = fit_dataset(data, 1 / self.C if self.penalty else 0.0, standardize=False)
        coef = np.where(np.isnan(model.coefficients), 0.0, model.coefficients)
        if not self.fit_intercept:
            coef = np.pad(coef, ((0, 0), (1, 0)))
        if len(coef) > 1:  # scikit-learn has a row for every class, and they sum to 0
            coef = np.pad(coef, ((1, 0), (0, 0)))
            coef -= coef.mean(0)
        self.intercept_, self.coef_ = coef[:, 0].copy(), coef[:, 1:].copy()
        self.n_iter_ = np.array([model.steps], np.int32)
        return model
