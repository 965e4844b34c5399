"""A penalised fit in words and figures. It has no errors or p-values to show."""

import math

from squarely.language import sentences, tr
from squarely.linear.penalised import Penalised
from squarely.views.blocks import Block
from squarely.views.dispatch import summary
from squarely.views.summaries.searched import searched
from squarely.views.text import number


@summary.register
def penalised(result: Penalised, reading: bool = True) -> list[Block]:
    columns = {tr("estimate"): [number(each) for each in result.coef]}
    return searched(result, columns, penalty_notes(result), reading)


def penalty_notes(result: Penalised) -> list[str]:
    notes = [_penalty(result), *_choice(result)]
    if result.l1_ratio or result.penalty.positive:
        terms = len(result.terms) - result.design.formula.intercept
        notes.append(
            tr("Terms kept: {kept:,} of {terms:,}.", kept=len(result.selected), terms=terms)
        )
    if result.alpha:
        notes.append(
            tr("A penalty biases the coefficients, so they have no standard errors or tests.")
        )
    return notes


def _penalty(result: Penalised) -> str:
    alpha = number(result.alpha)
    if result.method == "ridge":
        kind = tr("Ridge regression with alpha = {alpha}.", alpha=alpha)
    elif result.method == "lasso":
        kind = tr("Lasso with alpha = {alpha}.", alpha=alpha)
    else:
        ratio = number(result.l1_ratio)
        kind = tr(
            "Elastic net with alpha = {alpha} and l1_ratio = {ratio}.", alpha=alpha, ratio=ratio
        )
    return sentences(
        kind,
        tr("The penalty is on standardised coefficients; those shown are in the data's units.")
        if result.standardize
        else tr("The penalty is on the coefficients as shown, so it depends on their units."),
        tr("No coefficient may be negative.") if result.penalty.positive else "",
    )


def _choice(result: Penalised) -> list[str]:
    if not result.curve or result.cv_mse is None:
        return []
    counts = {"count": len(result.curve.alphas), "folds": result.curve.folds}
    how = (
        tr("Of {count:,} alphas, it did best in {folds}-fold cross-validation.", **counts)
        if result.curve.choose == "best"
        else tr(
            "Of {count:,} alphas, it is the largest within one standard error of the best in "
            "{folds}-fold cross-validation.",
            **counts,
        )
    )
    score = tr("The held-out RMSE is {rmse}.", rmse=number(math.sqrt(result.cv_mse)))
    return [sentences(how, score)]
