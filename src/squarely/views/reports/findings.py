"""What a linear model says, in plain words. They speak of association, never of cause."""

import math
from collections import Counter

from squarely.design import Design
from squarely.formula import Factor, Name, names_in
from squarely.language import listed, tr
from squarely.linear.result import Fit
from squarely.scores import Scores
from squarely.views.summaries.linear import r2_meaning
from squarely.views.text import number


def title(design: Design) -> str:
    features, target = list(design.features), design.formula.target
    if not features:
        return tr("The mean of {target}", target=target)
    if len(features) > 4:
        return tr("Predicting {target} from {n:,} features", target=target, n=len(features))
    names = listed(features[:-1])
    names = tr("{some} and {last}", some=names, last=features[-1]) if names else features[0]
    return tr("Predicting {target} from {features}", target=target, features=names)


def accuracy(own: Scores, guess: Scores) -> str:
    if math.isnan(own.r2):
        return tr("{target} does not vary, so there is nothing to explain.", target=own.target)
    if own.r2 <= 1e-9:
        return tr("The model does no better than always guessing the mean.")
    if own.rmse <= 1e-12 * guess.rmse:
        return tr("The model fits every row exactly.")
    meaning = r2_meaning(own.target, own.r2)
    miss, guessed = _apart(own.rmse, guess.rmse)
    return tr(
        "{explains}, and typically misses by {miss}, against {guess} for always guessing the mean.",
        explains=meaning[0].upper() + meaning[1:],
        miss=miss,
        guess=guessed,
    )


def effect(result: Fit) -> str:
    """The clearest term that can be read on its own: one that is in no power or interaction."""
    design = result.design
    if not result.df_resid or not result.df_model or math.isnan(result.r2):
        return ""
    if result.f_p > 0.05:
        return tr(
            "The data shows no clear link with {target}: chance alone could give this fit "
            "(p = {p}).",
            target=design.formula.target,
            p=number(result.f_p, 2),
        )
    if not (readable := _readable(result)):
        return ""
    at = max(readable, key=lambda column: abs(result.t[column]))
    factor = readable[at]
    ends, coef, column = result.conf_int(), result.coef[at], result.coding.basis.columns[at]
    low, high = sorted(abs(ends[end][at]) for end in ("lower", "upper"))
    written = _apart(low, abs(coef), high)
    facts = dict(zip(("low", "size", "high"), written, strict=True), target=design.formula.target)
    change = (
        tr("{target} is {size} higher on average (95% interval {low} to {high})", **facts)
        if coef > 0
        else tr("{target} is {size} lower on average (95% interval {low} to {high})", **facts)
    )
    (base, _), *_ = factor.powers
    if column.categories:
        levels = result.coding.levels[column.categories[0]]
        pair = {"level": levels[column.cell[0]], "baseline": levels[0]}
        where = tr("Where {name} is {level} rather than {baseline}", name=base, **pair)
    elif isinstance(base, Name) and design.kinds.get(base.name) == "time":
        where = tr("For each day more of {name}", name=factor.label)
    else:
        where = tr("For each unit more of {name}", name=factor.label)
    if len(design.formula.terms) > 1:
        return tr("{where}, with the rest held fixed, {change}.", where=where, change=change)
    return tr("{where}, {change}.", where=where, change=change)


def _apart(*values: float) -> list[str]:
    """To three digits, or to as many more as it takes to tell them apart."""
    tries = [[number(each, digits) for each in values] for digits in range(3, 11)]
    return next((texts for texts in tries if len(set(texts)) == len(values)), tries[3])


def _readable(result: Fit) -> dict[int, Factor]:
    """The columns that differ clearly from 0, of terms whose features are in no other term."""
    terms, columns = result.design.formula.terms, result.coding.basis.columns
    names = [{n for f in term for base, _ in f.powers for n in names_in(base)} for term in terms]
    uses = Counter(name for each in names for name in each)
    return {
        at: term[0]
        for term, own in zip(terms, names, strict=True)
        if len(term) == 1 and all(uses[name] == 1 for name in own)
        for span in [result.coding.spans.get(term[0].label, range(0))]
        for at in span
        # A category that keeps its first level has a mean for each, and no baseline.
        if result.p[at] < 0.05 and columns[span[0]].cell != (0,)
    }
