"""What must give the same figures on Dask as in memory."""

from itertools import pairwise

import dask.dataframe as dd
import numpy as np

import squarely as sq

FORMULA = "y ~ x + year + g"


def cut(frame, *cuts):
    parts = [frame.iloc[a:b] for a, b in pairwise([0, *cuts, len(frame)])]
    return of_parts(parts)


def of_parts(parts):
    return dd.from_map(lambda part: part, parts, meta=parts[0].iloc[:0], enforce_metadata=False)


def figures(fit):
    return np.array([fit.n, fit.dropped, *fit.coef, *fit.std_err, fit.sigma, fit.r2, fit.aic])


def scores(found):
    return [found.n, found.mse, found.mae, found.r2]


def assert_same(fit, expected):
    assert fit.terms == expected.terms
    np.testing.assert_allclose(figures(fit), figures(expected), rtol=1e-10)


def checked(data):
    check = sq.fit(FORMULA, data).check(data)
    return [np.nan if each.statistic is None else each.statistic for each in check.findings]


WORK = {
    "plain": lambda d: figures(sq.fit(FORMULA, d)),
    "interaction": lambda d: figures(sq.fit("y ~ x * g + C(firm)", d)),
    "polynomial": lambda d: figures(sq.fit("y ~ poly(year, 4) + x", d)),
    "weights": lambda d: figures(sq.fit(FORMULA, d, weights="w")),
    "HC3": lambda d: figures(sq.fit(FORMULA, d, se="HC3", weights="w")),
    "clusters": lambda d: figures(sq.fit(FORMULA, d, cluster="firm")),
    "groups": lambda d: [figures(f) for f in sq.fit_groups("y ~ x", d, by="g").values()],
    "score": lambda d: scores(sq.fit(FORMULA, d).score(d)),
    "folds": lambda d: scores(sq.cross_validate(FORMULA, d, seed=3)),
    "cluster folds": lambda d: scores(sq.cross_validate(FORMULA, d, cluster="firm")),
    "leave one out": lambda d: scores(sq.cross_validate(FORMULA, d, "loo")),
    "test set": lambda d: figures(sq.fit(FORMULA, d, test_size=0.25)),
    "degree": lambda d: figures(sq.fit("y ~ year", d, degree="auto")),
    "ridge": lambda d: sq.ridge(FORMULA, d).coef,
    "lasso": lambda d: sq.lasso(FORMULA, d).coef,
    "descent": lambda d: sq.descend(FORMULA, d).coef,
    "check": checked,
    "update": lambda d: figures(sq.fit("y ~ x", {"x": [0, 1], "y": [1, 2]}).update(d)),
}
