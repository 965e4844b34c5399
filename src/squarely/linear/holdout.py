"""Which rows a least-squares fit is to be made of, and how it is then scored on the others."""

from functools import reduce
from typing import Any

from squarely.design import Dataset
from squarely.design.dataset import check_usable
from squarely.design.splits import Split, all_but_each
from squarely.errors import OptionError
from squarely.linear.degrees import Contest, estimate
from squarely.linear.estimate import Estimate
from squarely.linear.robust import NEED_LEVERAGE
from squarely.linear.validation import (
    LEAVE_ONE_OUT,
    Validation,
    check_folds,
    leaving_one_out,
    on_folds,
    on_test_set,
)
from squarely.moments import Moments, merge
from squarely.tables import Table


class Holdout:
    """The fit is to be of `training`, whose `moments` are known if there are folds.

    Nothing in the test set has any say in it, or in its degree.
    """

    def __init__(
        self,
        data: Dataset,
        kind: str,
        auto: bool,
        test_size: float | None,
        cv: int | str | None,
        seed: int,
    ) -> None:
        self._each_row = cv == LEAVE_ONE_OUT
        if auto and self._each_row:
            raise OptionError("Choosing the degree needs folds, not 'loo'. Give cv a number.")
        count: Any = None if self._each_row else 5 if auto and cv is None else cv
        self._split = split = Split.of(data, count, test_size, seed)
        self.test_split = split if test_size else None
        self.precise = kind in NEED_LEVERAGE
        self.degrees: Table | None = None
        self.moments: Moments | None = None
        self._folds: list[Moments] = []
        self._within: Validation | None = None
        if auto:
            contest = Contest(split.training(data), split)
            degree, self.degrees = contest.winner()
            data = data.with_degree(degree)
            self._within = contest.validate(degree) if cv else None
        self._data, self.training = data, split.training(data)
        if count and not auto:
            self._folds = split.moments(self.training, self.precise)
            self.moments = reduce(merge, self._folds)
            check_usable(data.design, self.moments)
            check_folds(self._folds)

    def validate(self, fit: Estimate) -> Validation | None:
        within = self._within
        if self._folds:
            others = [estimate(fit.design, rest) for rest in all_but_each(self._folds)]
            within = on_folds(fit, others, self.training, self._split)
        elif self._each_row:
            within = leaving_one_out(fit, self.training)
        if not self._split.test_size:
            return within
        return on_test_set(fit, self._data, self._split, within)
