"""A logistic regression in words and figures."""

import numpy as np

from squarely.classification import ClassScores
from squarely.language import sentences, tr
from squarely.models.logistic import Logistic
from squarely.views.blocks import Block, Grid, Heading
from squarely.views.dispatch import summary
from squarely.views.summaries import classic
from squarely.views.summaries.linear import some
from squarely.views.tables import cell
from squarely.views.text import number, p_value


@summary.register
def logistic(
    model: Logistic, scores: ClassScores | None = None, reading: bool = True
) -> list[Block]:
    blocks: list[Block] = []
    baseline, *others = model.schema.classes
    for at, label in enumerate(others):
        names = {"target": model.design.formula.target, "label": label, "baseline": baseline}
        title = tr("Log odds that {target} is {label} rather than {baseline}", **names)
        blocks += [Heading(title), *_coefficients(model, at)]
    return classic.document(model, blocks, _notes(model), scores, reading)


def _coefficients(model: Logistic, at: int) -> list[Grid]:
    size, table = len(model.terms), model.table()
    own = {name: table[name][at * size : (at + 1) * size] for name in table.columns}
    with np.errstate(over="ignore"):
        lower, upper = np.exp(own["lower"]), np.exp(own["upper"])
    terms = {tr("term"): [cell("term", each) for each in model.terms]}
    estimates = terms | {tr("estimate"): [number(each) for each in own["coef"]]}
    ratios = {tr("odds ratio"): [number(each, 5) for each in own["odds_ratio"]]}
    if model.l2:
        return [Grid.of(estimates | ratios)]
    tests = {
        tr("std. error"): [number(each, 4) for each in own["std_err"]],
        "z": [number(each, 3) for each in own["z"]],
        "p": [p_value(each) for each in own["p"]],
    }
    ends = {tr("95% from"): lower, tr("to"): upper}
    interval = {name: [number(each, 4) for each in values] for name, values in ends.items()}
    return [Grid.of(estimates | tests), Grid.of(terms | ratios | interval)]


def _notes(model: Logistic) -> list[str]:
    deviance = tr(
        "Deviance {deviance}, against {null} with no features.",
        deviance=number(model.deviance),
        null=number(model.null_deviance),
    )
    notes = [
        tr("One more unit of a term multiplies the odds by its odds ratio."),
        sentences(deviance, "" if model.l2 else tr("AIC {aic}.", aic=number(model.aic))),
    ]
    if model.l2:
        l2 = number(model.l2)
        penalty = (
            tr("The penalty is l2 = {l2}, on coefficients per standard deviation.", l2=l2)
            if model.standardize
            else tr("The penalty is l2 = {l2}, on coefficients in the features' own units.", l2=l2)
        )
        notes.append(sentences(penalty, tr("It shrinks them, so there are no tests or intervals.")))
    if not model.converged:
        notes.append(tr("The fit had not settled after {steps} steps.", steps=model.steps))
    if model.aliased:
        notes.append(tr("Aliased, so left out: {terms}.", terms=some(model.aliased)))
    for name, levels in zip(model.design.categories, model.schema.features.levels, strict=True):
        if len(levels) > 1 and any(f"[T.{levels[1]}]" in term for term in model.terms):
            names = {"name": name, "level": levels[0]}
            notes.append(
                tr("Each level of {name} is compared with its baseline, {level}.", **names)
            )
    return notes
