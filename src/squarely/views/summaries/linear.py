"""A fit in words and figures: the equation, the table, then the scores."""

import math

from squarely.formula import Name
from squarely.linear.estimate import Estimate
from squarely.linear.model import LinearModel
from squarely.linear.result import Fit
from squarely.scores import Scores
from squarely.views.dispatch import summary
from squarely.views.tables import aligned
from squarely.views.text import count, fill, number, p_value, paragraph, safe

_TERMS = 12  # of an equation, past which the table says it better


@summary.register
def fit(result: Fit, scores: Scores | None = None, reading: bool = True) -> str:
    """`scores` adds MAE, which needs the rows. `reading` adds what was assumed of the data."""
    notes = [*remarks(result), *([read_note(result.notes)] if reading and result.notes else [])]
    parts = [
        equation(result),
        coefficients(result),
        _score_lines(
            str(result.design.formula.target),
            result.r2,
            result.rmse,
            scores.mae if scores else None,
            result.mse,
            centred=result.design.formula.intercept,
        ),
        [line for note in [*_inference(result), *notes] for line in paragraph(note)],
    ]
    return "\n\n".join("\n".join(part) for part in parts)


@summary.register
def scores(found: Scores) -> str:
    lines = _score_lines(found.target, found.r2, found.rmse, found.mae, found.mse)
    rows = count(found.n, "row") + ", weighted" * found.weighted
    left = f"; {found.dropped:,} left out" * bool(found.dropped)
    return "\n".join([*lines, "", f"Scored on {rows}{left}."])


def equation(model: LinearModel) -> list[str]:
    digits, words = model.digits, [f"{safe(model.design.formula.target)} ="]
    shown = [
        (t, c) for t, c in zip(model.terms, model.coef.tolist(), strict=True) if not math.isnan(c)
    ]
    for at, (term, coef) in enumerate(shown[:_TERMS]):
        sign = ("- " if coef < 0 else "+ ") if at else "-" * (coef < 0)
        constant = not at and model.design.formula.intercept
        words.append(f"{sign}{number(abs(coef), digits)}{'' if constant else f' × {safe(term)}'}")
    if len(shown) > _TERMS:
        words.append(f"+ … ({count(len(shown) - _TERMS, 'more term')})")
    return fill(words if shown else [*words, "0"], "    ")


def coefficients(result: Fit) -> list[str]:
    table = result.table()
    return aligned(
        {
            "term": result.terms,
            "estimate": [number(each) for each in result.coef],
            "std. error": [number(each, 4) for each in result.std_err],
            "t": [number(each, 3) for each in result.t],
            "p": [p_value(each) for each in result.p],
            "95% from": [number(each, 5) for each in table["lower"]],
            "to": [number(each, 5) for each in table["upper"]],
        }
    )


def remarks(model: LinearModel) -> list[str]:
    """What a reader must know to read the model rightly."""
    design, found = model.design, []
    if model.dropped:
        found.append(dropped_note(model))
    if design.weights is not None:
        found.append(
            f"The fit and its scores are weighted{f' by {design.weights}' * bool(design.weights)}."
        )
    if not isinstance(design.formula.target, Name):
        found.append(scale_note(model))
    for category, levels in zip(design.categories, model.coding.levels, strict=True):
        if len(levels) == 1:
            found.append(f"{category} has the one level {levels[0]}, so it adds no term.")
        elif any(f"[T.{levels[1]}]" in term for term in model.coding.terms):
            found.append(f"Each level of {category} is compared with its baseline, {levels[0]}.")
    if times := [name for name in design.formula.columns if design.kinds.get(name) == "time"]:
        found.append(f"Times ({', '.join(times)}) are in days; dates count from 1970-01-01 UTC.")
    return found


def dropped_note(model: LinearModel) -> str:
    causes = [f"{name} is missing in {rows:,}" for name, rows in model.missing.items()]
    if model.design.weights is not None and model.dropped > max(model.missing.values(), default=0):
        causes.append("and any others have a weight of 0" if causes else "their weight is 0")
    return f"Dropped {model.dropped:,} of {count(model.moments.rows, 'row')}: {', '.join(causes)}."


def scale_note(model: LinearModel) -> str:
    target = model.design.formula.target
    names = " and ".join(field.name for field in model.design.target_fields)
    return f"Predictions and scores are on the scale of {target}, not of {names}."


def read_note(notes: tuple[str, ...]) -> str:
    return f"Reading the data: {'; '.join(notes)}."


def _score_lines(
    target: str, r2: float, rmse: float, mae: float | None, mse: float, centred: bool = True
) -> list[str]:
    if math.isnan(r2):
        share = f"undefined, since {target} does not vary"
    elif not centred:
        share = "uncentred, as there is no intercept: not comparable with the usual R²"
    elif r2 < 0:
        share = "worse than always guessing the mean"
    else:
        percent = "over 99.9" if 0.999 < r2 < 1 else f"{100 * r2:.1f}"
        share = f"the model explains {percent}% of the variation in {target}"
    nines = -math.floor(math.log10(1 - r2)) if 0 < r2 < 1 else 0
    rows = [
        ("R²", number(r2, max(6, nines + 1)), share),
        ("RMSE", number(rmse), f"a typical miss, in the units of {target}"),
        *([("MAE", number(mae), "the average miss")] if mae is not None else []),
        ("MSE", number(mse), "the average squared miss"),
    ]
    width = max(len(value) for _, value, _ in rows)
    return [
        line
        for name, value, meaning in rows
        for line in fill([f"{name:4}  {value:{width}} ", *safe(meaning).split()], " " * (width + 8))
    ]


def _inference(result: Estimate) -> list[str]:
    found = [
        f"{count(result.n, 'row')}. Sigma {number(result.sigma)} on "
        f"{count(result.df_resid, 'degree')} of freedom. Adjusted R² {number(result.adj_r2)}."
    ]
    if result.df_model and result.df_resid:
        test = f"F({result.df_model}, {result.df_test}) = {number(result.f)}"
        found.append(f"All terms together: {test}, p {_equals(p_value(result.f_p))}.")
    kind = "Classical standard errors"
    if result.sandwich:
        clusters = result.sandwich.clusters
        kind = (
            f"Clustered standard errors ({clusters:,} clusters)"
            if clusters
            else f"Robust {result.se} standard errors"
        )
    found.append(f"{kind}, in all tests and intervals." if result.sandwich else f"{kind}.")
    if result.sandwich and result.sandwich.blind is not None:
        found.append(f"{result.se} errors are undefined for what rests on a row of leverage 1.")
    if not result.df_resid:
        found.append("There are no rows to spare, so errors and tests are undefined.")
    if aliased := result.aliased:
        listed = ", ".join(aliased[:8]) + f" and {len(aliased) - 8:,} more" * (len(aliased) > 8)
        found.append(f"Aliased, so left out: {listed}.")
    return found


def _equals(p: str) -> str:
    return f"< {p[1:]}" if p.startswith("<") else f"= {p}"
