"""What the summaries of gradient descent and of penalised fits share."""

from squarely.language import tr
from squarely.linear.searched import Searched
from squarely.views.blocks import Block, Grid, Notes
from squarely.views.summaries import linear
from squarely.views.tables import cell


def searched(
    result: Searched, columns: dict[str, list[str]], notes: list[str], reading: bool
) -> list[Block]:
    """The equation, `columns` beside the terms, the scores, and `notes` among the usual ones."""
    formula = result.design.formula
    notes = [tr("{rows}.", rows=linear.row_count(result.n)), *notes]
    if result.aliased:
        notes.append(tr("Aliased, so left out: {terms}.", terms=linear.some(result.aliased)))
    notes += linear.remarks(result)
    if reading and result.notes:
        notes.append(linear.read_note(result.notes))
    scores = result.r2, result.rmse, None, result.mse
    return [
        linear.equation(result),
        Grid.of({tr("term"): [cell("term", each) for each in result.terms], **columns}),
        linear.score_figures(str(formula.target), *scores, formula.intercept),
        Notes(notes),
    ]
