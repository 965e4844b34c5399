"""A fit in words and figures: the equation, the table, then the scores."""

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING

from squarely.formula import Name
from squarely.language import listed, said, sentences, tr
from squarely.linear.estimate import Estimate
from squarely.linear.intervals import Interval
from squarely.linear.model import LinearModel
from squarely.linear.result import Fit
from squarely.scores import Scores
from squarely.views.blocks import Block, Equation, Figures, Grid, Heading, Notes, Paragraph
from squarely.views.dispatch import show, summary
from squarely.views.tables import cell, grid
from squarely.views.text import number, p_is, p_value

if TYPE_CHECKING:
    from squarely.linear.groups import Groups

_TERMS = 12  # of an equation, past which the table says it better


@summary.register
def fit(result: Fit, scores: Scores | None = None, reading: bool = True) -> list[Block]:
    """`scores` adds MAE, which needs the rows. `reading` adds what was assumed of the data."""
    formula, mae = result.design.formula, scores.mae if scores else None
    read = [read_note(result.notes)] if reading and result.notes else []
    blocks: list[Block] = [
        equation(result),
        coefficients(result),
        score_figures(
            str(formula.target), result.r2, result.rmse, mae, result.mse, formula.intercept
        ),
        Notes([*inference(result), *remarks(result), *read]),
    ]
    if result.degrees is not None:
        blocks += [Heading(tr("Choosing the degree")), grid(result.degrees)]
    if result.validation is not None:
        blocks += show("summary", result.validation)
    return blocks


@summary.register
def scores(found: Scores) -> list[Block]:
    figures = score_figures(found.target, found.r2, found.rmse, found.mae, found.mse)
    return [figures, scored_on(found.n, found.dropped, found.weighted)]


@summary.register
def interval(found: Interval) -> list[Block]:
    return [grid(found.table())]


def scored_on(n: int, dropped: int, weighted: bool) -> Paragraph:
    rows = row_count(n)
    notes = (
        tr("Scored on {rows}, weighted.", rows=rows)
        if weighted
        else tr("Scored on {rows}.", rows=rows),
        tr("Left out: {rows}.", rows=row_count(dropped)) if dropped else "",
    )
    return Paragraph(sentences(*notes))


def equation(model: LinearModel, written: Iterable[str] | None = None) -> Equation:
    """`written` has the coefficients that are not aliased, if other digits are wanted."""
    kept = {t: c for t, c in enumerate(model.coef.tolist()) if not math.isnan(c)}
    digits, terms, pieces = model.digits, model.terms, [f"{model.design.formula.target} ="]
    if written is None:
        written = (number(coef, digits) for coef in kept.values())
    shown = list(zip(kept, written, strict=True))
    for at, (term, coef) in enumerate(shown[:_TERMS]):
        signed = coef if not at else f"- {coef[1:]}" if coef.startswith("-") else f"+ {coef}"
        constant = not at and model.design.formula.intercept
        pieces.append(signed if constant else f"{signed} × {terms[term]}")
    if len(shown) > _TERMS:
        pieces.append(tr("+ … ({count:,} more)", count=len(shown) - _TERMS))
    return Equation(pieces if shown else [*pieces, "0"])


def coefficients(result: Fit) -> Grid:
    table = result.table()
    return Grid.of(
        {
            tr("term"): [cell("term", each) for each in result.terms],
            tr("estimate"): [number(each) for each in result.coef],
            tr("std. error"): [number(each, 4) for each in result.std_err],
            "t": [number(each, 3) for each in result.t],
            "p": [p_value(each) for each in result.p],
            tr("95% from"): [number(each, 5) for each in table["lower"]],
            tr("to"): [number(each, 5) for each in table["upper"]],
        }
    )


def score_figures(
    target: str, r2: float, rmse: float, mae: float | None, mse: float, centred: bool = True
) -> Figures:
    return Figures(
        [
            ("R²", r2_figure(r2), r2_meaning(target, r2, centred)),
            ("RMSE", number(rmse), tr("a typical miss, in the units of {target}", target=target)),
            *([("MAE", number(mae), tr("the average miss"))] if mae is not None else []),
            ("MSE", number(mse), tr("the average squared miss")),
        ]
    )


def r2_figure(r2: float) -> str:
    """With enough digits that a fit which is not perfect never reads as 1."""
    nines = -math.floor(math.log10(1 - r2)) if 0 < r2 < 1 else 0
    return number(r2, max(6, nines + 1))


def r2_meaning(target: str, r2: float, centred: bool = True) -> str:
    if math.isnan(r2):
        return tr("undefined, since {target} does not vary", target=target)
    if not centred:
        return tr("uncentred, as there is no intercept: not comparable with the usual R²")
    if r2 < 0:
        return tr("worse than always guessing the mean")
    if 0.999 < r2 < 1:
        return tr("the model explains over 99.9% of the variation in {target}", target=target)
    return tr(
        "the model explains {share:.1%} of the variation in {target}", share=r2, target=target
    )


def inference(result: Estimate) -> list[str]:
    """The rows, sigma, the F test, and the kind of standard errors."""
    sigma, df = number(result.sigma), result.df_resid
    found = [
        sentences(
            tr("{rows}.", rows=row_count(result.n)),
            tr("Sigma {sigma} on 1 degree of freedom.", sigma=sigma)
            if df == 1
            else tr("Sigma {sigma} on {df:,} degrees of freedom.", sigma=sigma, df=df),
            tr("Adjusted R² {value}.", value=number(result.adj_r2)),
        )
    ]
    if result.df_model and df:
        test = f"F({result.df_model}, {result.df_test}) = {number(result.f)}"
        found.append(tr("All terms together: {test}, p {p}.", test=test, p=p_is(result.f_p)))
    found.append(_errors_note(result))
    if result.sandwich and result.sandwich.blind is not None:
        found.append(
            tr("{kind} errors are undefined for what rests on a row of leverage 1.", kind=result.se)
        )
    if not df:
        found.append(tr("There are no rows to spare, so errors and tests are undefined."))
    if result.aliased:
        found.append(tr("Aliased, so left out: {terms}.", terms=some(result.aliased)))
    return found


def remarks(model: LinearModel) -> list[str]:
    """What a reader must know to read the model rightly."""
    design = model.design
    found = [*([dropped_note(model)] if model.dropped else []), *design_notes(model)]
    for category, levels in zip(design.categories, model.coding.levels, strict=True):
        names = {"name": category, "level": levels[0]}
        if len(levels) == 1:
            found.append(tr("{name} has the one level {level}, so it adds no term.", **names))
        elif any(f"[T.{levels[1]}]" in term for term in model.coding.terms):
            found.append(
                tr("Each level of {name} is compared with its baseline, {level}.", **names)
            )
    return found


def design_notes(model: "LinearModel | Groups") -> list[str]:
    """On weights, a transformed target, and times."""
    design, found = model.design, []
    if design.weights:
        found.append(tr("The fit and its scores are weighted by {name}.", name=design.weights))
    elif design.weights is not None:
        found.append(tr("The fit and its scores are weighted."))
    if not isinstance(design.formula.target, Name):
        found.append(scale_note(model))
    if times := [name for name in design.formula.columns if design.kinds.get(name) == "time"]:
        found.append(
            tr("Times ({names}) are in days; dates count from 1970-01-01 UTC.", names=listed(times))
        )
    return found


def dropped_note(model: LinearModel) -> str:
    causes = [tr("{name} is missing in {n:,}", name=name, n=n) for name, n in model.missing.items()]
    if model.design.weights is not None and model.dropped > max(model.missing.values(), default=0):
        causes.append(
            tr("and any others have a weight of 0") if causes else tr("their weight is 0")
        )
    counts = {"dropped": model.dropped, "rows": model.moments.rows}
    return tr("Dropped {dropped:,} of {rows:,} rows: {causes}.", **counts, causes=listed(causes))


def scale_note(model: "LinearModel | Groups") -> str:
    return tr(
        "Predictions and scores are on the scale of {target}, not of {names}.",
        target=model.design.formula.target,
        names=listed(field.name for field in model.design.target_fields),
    )


def read_note(notes: tuple[str, ...]) -> str:
    return tr("Reading the data: {notes}.", notes="; ".join(map(said, notes)))


def row_count(n: int) -> str:
    return tr("1 row") if n == 1 else tr("{n:,} rows", n=n)


def some(names: list[str], most: int = 8) -> str:
    """The first few, and how many more there are."""
    if len(names) <= most:
        return listed(names)
    return tr("{names} and {count:,} more", names=listed(names[:most]), count=len(names) - most)


def _errors_note(result: Estimate) -> str:
    if not result.sandwich:
        return tr("Classical standard errors.")
    if n := result.sandwich.clusters:
        return tr("Clustered standard errors ({n:,} clusters), in all tests and intervals.", n=n)
    return tr("Robust {kind} standard errors, in all tests and intervals.", kind=result.se)
