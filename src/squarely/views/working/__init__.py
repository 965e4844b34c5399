"""The working of a fit, step by step, with the user's own numbers."""

from decimal import localcontext

from squarely.design import Dataset
from squarely.errors import DataTypeError
from squarely.language import sentences, speaking, tr
from squarely.linear.estimate import Estimate
from squarely.linear.working import EXACT, work
from squarely.showing import Text
from squarely.views.blocks import Block, Heading, Notes, Paragraph, as_text
from squarely.views.summaries.linear import remarks, some
from squarely.views.working.line import ByHand
from squarely.views.working.matrix import ByMatrix
from squarely.views.working.sheet import Sheet


def explain(fit: Estimate, data: Dataset | None, lang: str = "en") -> Text:
    """For a terminal or a notebook."""
    if data is None:
        raise DataTypeError("A fit holds no rows, so its working needs the data. Give it.")
    with speaking(lang):
        return as_text(document(fit, data))


def document(fit: Estimate, data: Dataset) -> list[Block]:
    found = work(fit, data)
    with localcontext(EXACT):
        sheet = Sheet(fit, found)
        method = ByHand(sheet, found.line) if found.line else ByMatrix(sheet)
        holds = sheet.steps.settle()
        weights = tr("Each row counts in proportion to its weight v.") * sheet.weighted
        rows = tr("Σ means the sum over all n = {n:,} rows.", n=fit.n)
        blocks: list[Block] = [Paragraph(sentences(method.opening(), rows, weights)), _notes(fit)]
        for step, (title, content) in enumerate(method.sections(), 1):
            blocks += [Heading(f"{step}. {title}"), *content]
    closing = (
        tr(
            "Figures are rounded only for print, with the digits that the next step needs. In a "
            "table, the last digit may differ from what you get."
        )
        if holds
        else tr(
            "The answers are right, but so much cancels in this model that the printed figures "
            "can't give all of their digits. Subtracting a typical value from each column helps."
        )
    )
    return [*blocks, Notes([closing])]


def _notes(fit: Estimate) -> Notes:
    notes = remarks(fit)
    if any(column.categories for column in fit.coding.basis.columns):
        notes.append(tr("A level of a category counts as 1 in its own rows, and 0 in the rest."))
    if fit.aliased:
        notes.append(
            tr(
                "Left out of the working: {terms}. Such a column is constant or follows from the "
                "others, so the data can't tell its coefficient.",
                terms=some(fit.aliased),
            )
        )
    return Notes(notes)
