"""Tables that come from a fit's sums: ANOVA, variance inflation, standardised coefficients."""

import math

import numpy as np

from squarely.errors import OptionError
from squarely.formula import term_label
from squarely.kernels.eliminate import SPREAD
from squarely.kernels.lanes import Floats, Indices
from squarely.kernels.products import times, transposed
from squarely.language import later
from squarely.linear.distributions import f_tail, t_critical
from squarely.linear.estimate import Estimate
from squarely.moments.solution import deviations, sequential_squares
from squarely.tables import Table


def conf_int(fit: Estimate, level: float) -> Table:
    reach = t_critical(level, fit.df_test) * fit.std_err
    return Table({"term": fit.terms, "lower": fit.coef - reach, "upper": fit.coef + reach})


def coefficients(fit: Estimate, level: float) -> Table:
    ends = conf_int(fit, level)
    figures = {"coef": fit.coef, "std_err": fit.std_err, "t": fit.t, "p": fit.p}
    return Table({"term": fit.terms, **figures, "lower": ends["lower"], "upper": ends["upper"]})


def anova(fit: Estimate, type: int | str) -> Table:
    kind = {"1": 1, "I": 1, "2": 2, "II": 2}.get(str(type).upper())
    if kind is None:
        raise OptionError(f"The type of ANOVA must be 1 or 2, not {type!r}.")
    columns = _kept(fit)
    squares = _in_turn(fit, columns) if kind == 1 else _each_last(fit, columns)
    df = np.array([*map(len, columns.values()), fit.df_resid])
    sums = np.array([*squares, fit.solution.loss])
    with np.errstate(all="ignore"):
        means, unit = sums / df, fit.solution.unit
        f = np.append(means[:-1] / means[-1], np.nan)
        figures = {"df": df, "sum_sq": sums * unit * unit, "mean_sq": means * unit * unit, "f": f}
    note = (
        later("Each term is added to those above it."),
        later("Each term is added to all that do not contain it."),
    )
    classical = (
        later("The F tests assume even spread, unlike the fit's errors.") if fit.sandwich else ""
    )
    table = {"term": [*columns, "Residuals"], **figures, "p": f_tail(f, df, fit.df_resid)}
    return Table(table, [note[kind - 1], classical])


def vif(fit: Estimate) -> Table:
    """Fox and Monette's generalised factor is det(S)·det(V), over a term's block of each matrix.

    S has the columns' cross-products about their means, and V is its inverse.
    """
    if not fit.design.formula.intercept:
        raise OptionError("Variance inflation is defined only for a model with an intercept.")
    solution, columns = fit.solution, _kept(fit)
    spreads, user = deviations(fit.moments, solution.basis)[1], solution.basis.order
    alone = spreads[0].diagonal()[user[:-1]] * solution.figures[SPREAD, : len(user) - 1] ** 2
    every, factors = np.flatnonzero(solution.pivots)[1:], []
    sizes = [len(column.monomial) + len(column.categories) for column in solution.basis.columns]
    simple = np.array(sizes)[user[:-1]] < 2
    for own in columns.values():
        if len(own) < 2:
            factors.append(alone[own[0]] if len(own) else math.nan)
            continue
        # The other terms' columns have the same factor, and may be far fewer. But raw powers and
        # products are so alike that their determinant has no digits.
        others = np.setdiff1d(every, own)
        block = min(own, others, key=len) if simple[others].all() else own
        matrices = (
            _covariance(fit, solution.raw[:, block]),
            spreads[:, user[block][:, None], user[block]],
        )
        pivots = [sequential_squares(each, np.zeros((2, len(block))))[1] for each in matrices]
        factors.append(np.prod(pivots[0] * pivots[1]))
    df = np.array([*map(len, columns.values())], int)
    adjusted = np.array(factors) ** (0.5 / np.maximum(df, 1))
    return Table(
        {"term": list(columns), "vif": factors, "df": df, "adjusted": adjusted},
        later(
            "adjusted is vif^(1/(2·df)): how many times wider collinearity makes a term's interval."
        ),
    )


def standardized(fit: Estimate) -> Table:
    spreads = np.sqrt(np.maximum(deviations(fit.moments, fit.solution.basis)[1][0].diagonal(), 0))
    with np.errstate(all="ignore"):
        coef, std_err = (
            np.ldexp(each, -fit.solution.exponents) * spreads[:-1] / spreads[-1]
            for each in (fit.coef, fit.std_err)
        )
    first = int(fit.design.formula.intercept)
    return Table(
        {"term": fit.terms[first:], "coef": coef[first:], "std_err": std_err[first:]},
        later("In standard deviations of the target, for one standard deviation of each column."),
    )


def _kept(fit: Estimate) -> dict[str, Indices]:
    """Each term's columns that are not aliased, by their places in the solution."""
    place, pivots = fit.solution.basis.place, fit.solution.pivots
    return {term: place[span][pivots[place[span]] > 0] for term, span in fit.coding.spans.items()}


def _in_turn(fit: Estimate, columns: dict[str, Indices]) -> list[float]:
    order = fit.solution.basis.order
    if (order[:-1] < order[1:]).all():
        return [math.fsum(fit.effects[own] ** 2) for own in columns.values()]
    each = list(columns.values())
    return [_dropping(fit, own, each[at + 1 :]) for at, own in enumerate(each)]


def _each_last(fit: Estimate, columns: dict[str, Indices]) -> list[float]:
    factors = {term_label(term): frozenset(term) for term in fit.design.formula.terms}
    interactions = [term for term in columns if len(factors[term]) > 1]
    return [
        _dropping(
            fit, own, [columns[other] for other in interactions if factors[term] < factors[other]]
        )
        for term, own in columns.items()
    ]


def _dropping(fit: Estimate, own: Indices, gone: list[Indices]) -> float:
    """What the loss gains when the columns `own` follow those that are `gone` out of the model."""
    solution, places = fit.solution, np.concatenate([*gone, own])
    first = len(places) - len(own)
    # Where the shift makes no difference, the shifted coefficients keep far more digits.
    shifted = all(map(solution.basis.keeps_shifts_without, (places[:first], places)))
    rows = (solution.inverse if shifted else solution.raw)[:, places]
    squares, pivots = sequential_squares(_covariance(fit, rows), rows[:, :, len(fit.effects)])
    return math.fsum(squares[first:]) if pivots.all() else math.nan


def _covariance(fit: Estimate, rows: Floats) -> Floats:
    """Of the coefficients with these rows of an inverse, over sigma², for classical errors."""
    loadings = fit.loadings(rows)
    return times(loadings, transposed(loadings))
