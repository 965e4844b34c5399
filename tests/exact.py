"""Least squares in exact rational arithmetic, as an oracle that shares nothing with the product."""

import math
from decimal import Decimal, localcontext
from fractions import Fraction
from types import SimpleNamespace

import numpy as np


def whole(values):
    """A column as Python integers, and the denominator that they share."""
    ratios = [value.as_integer_ratio() for value in np.asarray(values).tolist()]
    denominator = math.lcm(*{below for _, below in ratios})
    return np.array(
        [above * (denominator // below) for above, below in ratios], object
    ), denominator


def powers(x, degree):
    values = [Fraction(value) for value in np.asarray(x).tolist()]
    return [np.array([value**k for value in values], object) for k in range(1, degree + 1)]


def root(value):
    with localcontext(prec=40):
        return float((Decimal(value.numerator) / value.denominator).sqrt())


def invert(matrix):
    size = len(matrix)
    rows = [[*row, *(Fraction(i == j) for j in range(size))] for i, row in enumerate(matrix)]
    for i in range(size):
        rows[i] = [value / rows[i][i] for value in rows[i]]
        for k in set(range(size)) - {i}:
            rows[k] = [a - rows[k][i] * b for a, b in zip(rows[k], rows[i], strict=True)]
    return np.array([row[size:] for row in rows], object)


def fit(columns, y, weights=None, intercept=True, repeats=1):
    """The fit of columns of full rank, with each row counted `repeats` times."""
    ones = np.ones(len(y), int)
    every = [whole(column) for column in (ones, *columns, y)]
    w, w_below = whole(ones if weights is None else weights)
    gram = np.zeros((len(every), len(every)), object)
    for i, (a, a_below) in enumerate(every):
        weighted = a * w
        for j, (b, b_below) in enumerate(every[: i + 1]):
            gram[i, j] = gram[j, i] = Fraction(
                repeats * weighted.dot(b), a_below * b_below * w_below
            )
    used = slice(0 if intercept else 1, -1)
    inverse = invert(gram[used, used].tolist())
    coef = inverse @ gram[used, -1]
    loss = gram[-1, -1] - coef @ gram[used, -1]
    total = gram[-1, -1] - intercept * gram[0, -1] ** 2 / gram[0, 0]
    n = repeats * np.count_nonzero(w)
    variance = loss / (int(n) - len(coef))
    return SimpleNamespace(
        n=n,
        coef=coef.astype(float),
        std_err=np.array([root(variance * each) for each in inverse.diagonal()]),
        sigma=root(variance),
        r2=float(1 - loss / total) if total else math.nan,
        exact_coef=coef,
        inverse=inverse,
        loss=loss,
    )


def design(columns, intercept=True):
    """The design matrix, as fractions."""
    every = [np.ones(len(columns[0]), int)] * intercept + list(columns)
    return np.array([[Fraction(v) for v in np.asarray(c).tolist()] for c in every], object).T


def assert_close(fit, truth, digits=10):
    """The promise for large inputs: a coefficient may be small beside the noise."""
    tolerance = 10.0**-digits
    assert fit.n == truth.n
    np.testing.assert_allclose(fit.sigma, truth.sigma, rtol=tolerance)
    np.testing.assert_allclose(fit.std_err, truth.std_err, rtol=tolerance)
    allowed = tolerance * np.maximum(abs(truth.coef), truth.std_err * math.sqrt(truth.n))
    assert (abs(fit.coef - truth.coef) <= allowed).all(), (fit.coef, truth.coef)
